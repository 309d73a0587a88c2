// MindSpore links this for decoding video, which only the channel interface does here.

#include "abi/unsupported.h"

UNSUPPORTED_NULL(hi_vdec_get_tmv_buf_size)
