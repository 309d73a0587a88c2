// The runtime's own interface, by the name under which launchers of kernels include it.
#pragma once

#include "rt_ffts.h"
