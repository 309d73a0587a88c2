// Another name that kernels use for the SIMT functions.
#pragma once

#include "asc_simt.h"
