#include "ops/transformer/feed_forward.h"

#include "ops/aclnn/entry.h"
#include "ops/elementwise/activations.h"
#include "ops/quantization/quantize.h"
#include "ops/transformer/experts.h"
#include "ops/transformer/gated.h"

namespace uncanny::ops {
namespace {

Expr activate(const Tensor& x, std::string_view name) {
  if (name == "relu") return relu(x);
  if (name == "gelu") return gelu(x);
  if (name == "fastgelu") return fast_gelu(x);
  if (name == "silu") return silu(x);
  require(name == "reglu" || name == "geglu" || name == "swiglu",
          "activation must be relu, gelu, fastgelu, silu, reglu, geglu or swiglu, but is '{}'",
          name);
  const auto [gate, value] = halves_of(x, -1);
  return activate(gate, name == "reglu" ? "relu" : (name == "geglu" ? "gelu" : "silu")) * value;
}

}  // namespace

Tensor feed_forward(const Tensor& x, const FeedForward& block, DType dtype) {
  const Tensor rows = token_rows(x);
  const bool has_experts = !block.expert_tokens.empty();
  const GroupList kind = block.tokens_are_totals ? GroupList::Ends : GroupList::Lengths;
  const Groups groups = has_experts ? Groups(constant(block.expert_tokens), kind,
                                             std::ssize(block.expert_tokens), rows.shape[0])
                                    : Groups(rows.shape[0]);
  // With a first axis for the experts, and at least one more.
  const auto each = [&](const Tensor& tensor) {
    if (!tensor.defined() || (has_experts && tensor.rank() > 1)) return tensor;
    return tensor.unsqueeze(has_experts ? -1 : 0);
  };
  const auto through = [&](const FeedForwardLayer& layer, const Tensor& input) {
    const ExpertLayer experts{.weights = unstack(each(layer.weight)),
                              .bias = each(layer.bias),
                              .scale = each(layer.product_scale),
                              .weight_scale = each(layer.weight_scale),
                              .weight_offset = each(layer.weight_offset)};
    return eval(apply_experts(input, experts, groups, dtype), dtype);
  };

  Expr hidden = activate(through(block.up, rows), block.activation);
  if (x.dtype == DType::Int8) {
    require(block.hidden_scale.defined() && block.hidden_offset.defined(),
            "scale and offset must be given for an 8-bit x");
    // The card works in the output's type here, which decides many roundings to integers.
    const auto narrow = [&](const Expr& value) { return cast(value, dtype); };
    const Expr scaled = narrow(narrow(hidden) * narrow(groups.spread(each(block.hidden_scale))));
    hidden = saturate(narrow(scaled + groups.spread(each(block.hidden_offset))), x.dtype);
  }
  const Tensor result = through(block.down, eval(hidden));
  return result.reshape(x.shape.with(-1, result.shape[1]));
}

ACLNN(FFNV2, (In, x), (In, weight1), (In, weight2), (IntList, expertTokens), (MaybeIn, bias1),
      (MaybeIn, bias2), (MaybeIn, scale), (MaybeIn, offset), (MaybeIn, deqScale1),
      (MaybeIn, deqScale2), (MaybeIn, antiquantScale1), (MaybeIn, antiquantScale2),
      (MaybeIn, antiquantOffset1), (MaybeIn, antiquantOffset2), (Text, activation),
      (int64_t, innerPrecise), (bool, tokensIndexFlag), (Out, y)) {
  const FeedForward block{{weight1, bias1, deqScale1, antiquantScale1, antiquantOffset1},
                          {weight2, bias2, deqScale2, antiquantScale2, antiquantOffset2},
                          activation,
                          scale,
                          offset,
                          expertTokens,
                          tokensIndexFlag};
  store(y, feed_forward(x, block, y.dtype));
}

}  // namespace uncanny::ops
