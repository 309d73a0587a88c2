// aclnnGelu and aclnnGeluBackward are not told which form of GELU to compute. A card computes the
// tanh form. torch_npu calls them for PyTorch's default, the exact form, so that is our default.
#pragma once

#include <atomic>

namespace uncanny::ops {

/// Set for a client that calls them only when a program asks for the tanh form.
inline std::atomic<bool> unnamed_gelu_is_tanh = false;

}  // namespace uncanny::ops
