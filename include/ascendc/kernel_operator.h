// Ascend C, for kernels that run on Uncanny's virtual cores. What is not declared here is absent.
#pragma once

#include "uncanny/cube.h"
#include "uncanny/cube_intrinsics.h"
#include "uncanny/cube_loads.h"
#include "uncanny/fixpipe.h"
#include "uncanny/gates.h"
#include "uncanny/intrinsics.h"
#include "uncanny/launch.h"
#include "uncanny/matmul.h"
#include "uncanny/norms.h"
#include "uncanny/operators.h"
#include "uncanny/padding.h"
#include "uncanny/pipes.h"
#include "uncanny/quantisation.h"
#include "uncanny/rearranging.h"
#include "uncanny/reductions.h"
#include "uncanny/rows.h"
#include "uncanny/slices.h"
#include "uncanny/softmax.h"
#include "uncanny/sorting.h"
#include "uncanny/tensor_lists.h"
#include "uncanny/vector_intrinsics.h"

#if defined(__CCE_AICORE__) && __CCE_AICORE__ == 310
#include "uncanny/ascend950.h"
#endif
