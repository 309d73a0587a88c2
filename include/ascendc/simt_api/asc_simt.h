// The Ascend 950's SIMT functions.
#pragma once

#if __CCE_AICORE__ != 310
#error "only the Ascend 950 has SIMT functions: compile with --npu-arch=dav-3510"
#endif

#include "../kernel_operator.h"
