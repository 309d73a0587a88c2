#include "abi/unsupported.h"

UNSUPPORTED(rtDeviceSetLimit)
UNSUPPORTED(rtLaunch)
