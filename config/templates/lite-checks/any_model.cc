// Runs a model through the C++ API, with the default delegate.
#include <memory>

#include "any_input.h"
#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/kernels/register.h"
#include "tensorflow/lite/model.h"

int main(int argc, char** argv) {
  auto model = argc == 2 ? tflite::FlatBufferModel::BuildFromFile(argv[1]) : nullptr;
  if (!model) return FAILED;
  tflite::ops::builtin::BuiltinOpResolver resolver;
  std::unique_ptr<tflite::Interpreter> interpreter;
  tflite::InterpreterBuilder(*model, resolver)(&interpreter);
  if (!interpreter || interpreter->AllocateTensors() != kTfLiteOk) return FAILED;

  limit_time();
  int failure = FAILED;
  for (int index : interpreter->inputs()) {
    if (interpreter->tensor(index)->type == kTfLiteString) return NEEDS_REAL_INPUT;
    if (fill(interpreter->tensor(index)) != FAILED) failure = NEEDS_REAL_INPUT;
  }
  return interpreter->Invoke() == kTfLiteOk ? 0 : failure;
}
