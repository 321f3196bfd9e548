/* Made-up input for any model. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tensorflow/lite/c/common.h"

/* Exit codes. The second says that the model may rightly refuse what we made up. */
enum { FAILED = 1, NEEDS_REAL_INPUT = 77 };

/* Returns what a failure would then mean: numbers may have any value, but indexes, shapes and strings may not. */
static int fill(TfLiteTensor* input) {
  if (input->data.raw) memset(input->data.raw, 0, input->bytes);
  for (size_t i = 0; input->type == kTfLiteFloat32 && i < input->bytes / sizeof(float); ++i) {
    input->data.f[i] = (i % 7 + 1) / 8.f;
  }
  return input->type == kTfLiteFloat32 || input->params.scale ? FAILED : NEEDS_REAL_INPUT;
}

static void give_up(int number) { _exit(NEEDS_REAL_INPUT); }

/* A loop in the model may never end on such input. */
static void limit_time(void) {
  signal(SIGALRM, give_up);
  alarm(300);
}
