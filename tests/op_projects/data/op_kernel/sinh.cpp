// Not a sinh, so that a test can tell it from the built-in one.
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void sinh(GM_ADDR x, GM_ADDR y, GM_ADDR, GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(int64_t, count, tiling);
  count = count ASSERT(count > 0);  // It compiles on a card, where the macro is empty.
  for (int64_t i = 0; i < count; ++i) ((float*)y)[i] = ((float*)x)[i] + 100;
}

// Host code, which a card's build of a project does not check.
void launch(void* stream) { sinh<<<1, nullptr, stream>>>(undeclared); }
