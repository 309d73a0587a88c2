#include "../ascendc/tiling/tiling_api.h"
