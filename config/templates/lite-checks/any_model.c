/* Runs a model through the C API, with no delegate, so that every kernel is used. */
#include "any_input.h"
#include "tensorflow/lite/c/c_api.h"

int main(int argc, char** argv) {
  TfLiteModel* model = argc == 2 ? TfLiteModelCreateFromFile(argv[1]) : NULL;
  TfLiteInterpreter* interpreter = model ? TfLiteInterpreterCreate(model, NULL) : NULL;
  if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk) return FAILED;

  limit_time();
  int failure = FAILED;
  for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(interpreter); ++i) {
    TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, i);
    if (input->type == kTfLiteString) return NEEDS_REAL_INPUT;
    if (fill(input) != FAILED) failure = NEEDS_REAL_INPUT;
  }
  return TfLiteInterpreterInvoke(interpreter) == kTfLiteOk ? 0 : failure;
}
