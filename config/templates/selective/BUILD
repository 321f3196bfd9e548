# Upstream's two libraries, with our registration in place of theirs and without the kernels that it does not name.
load("//tensorflow/lite:build_def.bzl", "tflite_cc_shared_object", "tflite_copts", "tflite_linkopts_no_undefined")
load(":selection.bzl", "CUSTOM_FOLDERS", "LEFT_OUT", "LINK_FLAGS")
load(":without.bzl", "edited", "without")

cc_library(
    name = "custom",
    srcs = glob(["custom/**"], allow_empty = True),
    copts = tflite_copts(),
    includes = CUSTOM_FOLDERS,
    deps = ["//tensorflow/lite/kernels:builtin_ops"],
)

cc_library(
    name = "register",
    srcs = ["register.cc"],
    copts = tflite_copts(),
    deps = [":custom"],
    alwayslink = True,
)

edited(name = "xnnpack", src = "xnnpack_delegate.cc", of = "//tensorflow/lite/delegates/xnnpack:xnnpack_delegate")

# As in upstream's CMake build, only Android gets a working NNAPI.
edited(name = "no_nnapi", src = "nnapi_delegate.cc", of = "//tensorflow/lite/delegates/nnapi:nnapi_delegate")

SWAPS = [":xnnpack"] + select({"//tensorflow:android": [], "//conditions:default": [":no_nnapi"]})

[
    (
        without(name = name + "_objects", deps = [":register"] + deps, sources = LEFT_OUT, swaps = SWAPS),
        tflite_cc_shared_object(
            name = name,
            linkopts = tflite_linkopts_no_undefined() + LINK_FLAGS + ["-Wl,--version-script,$(location %s)" % exports],
            per_os_targets = True,
            deps = [name + "_objects", exports],
        ),
    )
    for name, exports, deps in [
        ("tensorflowlite", ":exports.lds", ["//tensorflow/lite:framework"]),
        (
            "tensorflowlite_c",
            "//tensorflow/lite/c:version_script.lds",
            ["//tensorflow/lite/c:c_api", "//tensorflow/lite/c:c_api_experimental"],
        ),
    ]
]
