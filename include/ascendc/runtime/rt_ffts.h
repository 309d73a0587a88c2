// Where launchers of kernels look for rtGetC2cCtrlAddr.
#pragma once

#include "../../experiment/runtime/runtime/rt.h"
