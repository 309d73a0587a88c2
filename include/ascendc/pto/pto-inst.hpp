// PTO's tiles, for kernels that run on Uncanny's virtual cores. What is not declared here is absent.
#pragma once

#include "../uncanny/cube_intrinsics.h"
#include "../uncanny/launch.h"
#include "../uncanny/tiles/cores.h"
#include "../uncanny/tiles/elementwise.h"
#include "../uncanny/tiles/moves.h"
#include "../uncanny/tiles/products.h"
#include "../uncanny/tiles/rows_and_columns.h"
#include "../uncanny/tiles/sorting.h"
#include "../uncanny/tiles/transfers.h"
#include "../uncanny/vector_intrinsics.h"

#if defined(__CCE_AICORE__) && __CCE_AICORE__ == 310
#include "../uncanny/tiles/ascend950.h"
#endif
