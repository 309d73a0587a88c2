// Needs its tiling key while it compiles.
#include "kernel_operator.h"

#define THIRD 3UL

extern "C" __global__ __aicore__ void keyed(GM_ADDR, GM_ADDR y, GM_ADDR, GM_ADDR tiling) {
  TILING_KEY_IS(2);
  KERNEL_TASK_TYPE(THIRD, KERNEL_TYPE_MIX_AIC_1_2);
  if ASCEND_IS_AIC
    return;
#if TILING_KEY_VAR == THIRD
  GET_TILING_DATA(data, tiling);
  const float value = data.own;
#else
  const float value = std::integral_constant<int, TILING_KEY_VAR>();
#endif
  ((float*)y)[AscendC::GetBlockIdx()] = value;
}
