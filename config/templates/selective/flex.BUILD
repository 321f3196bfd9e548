load("//tensorflow/lite/delegates/flex:build_def.bzl", "tflite_flex_shared_library")

tflite_flex_shared_library(name = "tensorflowlite_flex", models = glob(["*.tflite"], allow_empty = True))
