// The feed-forward block: two layers, of experts or not, with an activation between them.
#pragma once

#include <string_view>

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// With `expert_tokens`, the tensors have a first axis for the experts. All but the weight may be
/// left out.
struct FeedForwardLayer {
  Tensor weight;
  Tensor bias;
  Tensor product_scale;  ///< For an 8-bit input.
  Tensor weight_scale;   ///< For a real input and an integer weight, as is the next.
  Tensor weight_offset;
};

struct FeedForward {
  FeedForwardLayer up;
  FeedForwardLayer down;
  std::string_view activation;
  Tensor hidden_scale;  ///< These two quantise what the activation gives, for an 8-bit input.
  Tensor hidden_offset;
  Ints expert_tokens;  ///< Empty if there are no experts.
  bool tokens_are_totals = false;
};

Tensor feed_forward(const Tensor& x, const FeedForward& block, DType dtype);

}  // namespace uncanny::ops
