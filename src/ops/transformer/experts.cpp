#include "ops/transformer/experts.h"

#include <algorithm>
#include <cstring>

#include "base/integer_math.h"
#include "kernels/matmul/gemm.h"
#include "ops/core/assemble.h"
#include "ops/core/math.h"
#include "ops/core/step.h"
#include "ops/quantization/quantize.h"
#include "ops/quantization/quantized_weight.h"
#include "ops/quantization/scaled_matrix.h"

namespace uncanny::ops {
namespace {

using kernels::Matrix;

void require_tuned_type(const Tensor& tensor) {
  require_dtype(tensor, {DType::Float32, DType::Float16, DType::BFloat16});
}

Matrix matrix_at(const Frame& frame, const Tensor& tensor) {
  return {frame.in(tensor), tensor.dtype, tensor.strides[0], tensor.strides[1]};
}

using QuantizedWeights = std::vector<QuantizedWeight>;

/// Multiplies the rows of each group by its expert's weight. Idle experts cost nothing.
template <class Weight>
Tensor grouped_product(const Tensor& x, const std::vector<Weight>& weights, const Groups& groups,
                       DType dtype) {
  Tensors reads;
  int64_t columns = 0;
  for (const Weight& weight : weights) {
    if constexpr (std::is_same_v<Weight, Tensor>) {
      columns = weights[0].shape[1];
      require_shape(weight, {x.shape[1], columns});
      reads.push_back(weight);
    } else {
      columns = weights[0].shape()[1];
      require(weight.shape() == Dims{x.shape[1], columns},
              "each weight must have shape {}, but one has {}", Dims{x.shape[1], columns},
              weight.shape());
      for (const Tensor& tensor : weight.tensors()) reads.push_back(tensor);
    }
  }
  const Tensor result = empty({x.shape[0], columns}, dtype);
  require_tuned_type(result);
  const Tensor spans = groups.spans();
  reads.insert(reads.end(), {x, spans});
  step(reads, {result}, [=](const Frame& frame) {
    const auto* span = frame.in<int64_t>(spans);
    const auto row_at = [&](int64_t row) {
      return kernels::element_at(frame.out(result), dtype, row * columns);
    };
    int64_t done = 0;
    for (int64_t group = 0; x.shape[1] > 0 && group < std::ssize(weights); ++group, span += 2) {
      if (span[0] == span[1]) continue;
      const Matrix left = matrix_at(frame, x).from(span[0], 0);
      const kernels::Destination target{row_at(span[0]), dtype};
      if constexpr (std::is_same_v<Weight, Tensor>) {
        kernels::gemm(
            {span[1] - span[0], columns, x.shape[1], left, matrix_at(frame, weights[group])},
            target);
      } else {
        weights[group].multiply(frame, left, span[1] - span[0], target);
      }
      done = std::max(done, span[1]);
    }
    std::memset(row_at(done), 0, (x.shape[0] - done) * columns * size_of(dtype));
  });
  return result;
}

/// `scale` has for each expert a row for each block of its weight's rows, or just one.
QuantizedWeights scaled(const Tensors& weights, int64_t depth, const Tensor& scale,
                        const Tensor& offset, DType dtype) {
  require_rank(scale, 2, 3);
  require(scale.shape[0] == std::ssize(weights) && scale.numel() > 0,
          "{} must have values for each of {} groups, but has shape {}", name_of(scale),
          weights.size(), scale.shape);
  require_shape(offset, scale.shape);
  const Tensor scales = dense(scale_values(scale), DType::Float32);
  const Tensor offsets = dense(offset, DType::Float32);
  const int64_t block = scale.rank() == 3 ? ceil_div(depth, scale.shape[1]) : 0;
  QuantizedWeights result;
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    result.emplace_back(weights[i], depth, scales.select(0, i),
                        offset.defined() ? offsets.select(0, i) : offset, block, dtype);
  }
  return result;
}

Expr integer_experts(const Tensor& x, const Tensors& weights, const ExpertLayer& layer,
                     const Groups& groups) {
  const int64_t depth = x.shape[1];
  for (const Tensor& weight : weights) {
    require_dtype(weight, {DType::Int8});
    require_shape(weight, weight.shape.with(0, depth));
  }
  const Tensor left = dense(x, DType::Float32);
  const auto part = [&](int64_t start, int64_t length) {
    QuantizedWeights stretches;
    for (const Tensor& weight : weights)
      stretches.emplace_back(weight.narrow(0, start, length), length);
    return grouped_product(left.narrow(1, start, length), stretches, groups, DType::Float32);
  };
  // Without a scale the sums themselves are the result, so they must be exact.
  constexpr int64_t kExactDepth = 1024;  // Its sums stay within the 24 bits of a float.
  const auto exact_sums = [&] {
    const Tensor total = eval(part(0, std::min(kExactDepth, depth)), DType::Int64);
    for (int64_t start = kExactDepth; start < depth; start += kExactDepth) {
      assign(total, total + cast(part(start, std::min(kExactDepth, depth - start)), DType::Int64));
    }
    return total;
  };
  Expr value = layer.scale.defined() ? part(0, depth) : exact_sums();
  const bool early = layer.bias.defined() && is_integer(layer.bias.dtype);
  if (early) value = value + groups.spread(layer.bias);
  if (layer.scale.defined()) value = value * groups.spread(scale_values(layer.scale));
  if (layer.token_scale.defined()) value = value * layer.token_scale.reshape({x.shape[0], 1});
  return layer.bias.defined() && !early ? value + groups.spread(layer.bias) : value;
}

/// The card multiplies 8 bits by 4 as two signed halves, which lowers `x` by 8. Callers make up for
/// that in the bias, so it comes before the tokens' scales.
Expr mixed_experts(const Tensor& x, const Tensors& weights, const ExpertLayer& layer,
                   const Groups& groups) {
  require(layer.scale.defined() && layer.bias.defined() && layer.token_scale.defined(),
          "an 8-bit x with a 4-bit weight needs scale, bias and perTokenScale");
  const Tensor sums = grouped_product(eval(retype(x, DType::Float32) - 8),
                                      scaled(weights, x.shape[1], layer.scale, {}, DType::Float32),
                                      groups, DType::Float32);
  return (sums + groups.spread(layer.bias)) * layer.token_scale.reshape({x.shape[0], 1});
}

/// Scales that are not vectors are by blocks: the MX ones, or floats for squares of 128.
Expr tiny_float_experts(const Tensor& x, const ExpertLayer& layer, const Groups& groups) {
  constexpr int64_t kSquare = 128;
  const auto depth_of = [](const Tensor& scales) {
    return scales.dtype == DType::Float8E8M0 ? 0 : kSquare;
  };
  require(
      !layer.weight_offset.defined() && !(layer.scale.defined() && layer.weight_scale.defined()),
      "a weight of {} takes either scale or antiquantScale, and no offset", layer.weights[0].dtype);
  const Tensor& scale = layer.scale.defined() ? layer.scale : layer.weight_scale;
  require(!scale.defined() || scale.size(0) == groups.count(),
          "{} must have values for each of {} groups, but has shape {}", name_of(scale),
          groups.count(), scale.shape);
  require(!layer.bias.defined() || !scale.defined() || !is_integer(scale.dtype),
          "Uncanny lacks a bias with floating operands and a packed scale");
  std::vector<ScaledMatrix> weights;
  for (const Tensor& weight : layer.weights) {
    const Tensor own = scale.rank() > 2 ? scale.select(0, std::ssize(weights)) : Tensor{};
    const bool is_by_squares = own.rank() == 2 && own.shape[1] != weight.shape[1];
    weights.push_back(ScaledMatrix::right(weight, own, depth_of(own), is_by_squares ? kSquare : 1));
  }
  const Tensor& tokens = layer.token_scale;
  const Tensor by_blocks = tokens.rank() > 1 ? tokens : Tensor{};
  require(is_tiny_float(x.dtype) || (widens_to_float(x.dtype) && !tokens.defined()),
          "x must be floating when the weight is, and has a perTokenScale only if it is quantised");
  const Tensor left =
      is_tiny_float(x.dtype) ? ScaledMatrix::left(x, by_blocks, 1, depth_of(by_blocks)).real() : x;
  Expr value = grouped_product(left, weights, groups, DType::Float32);
  if (scale.defined() && scale.rank() <= 2) value = value * groups.spread(scale_values(scale));
  if (tokens.defined() && !by_blocks.defined()) {
    // One for each row, or else for each group.
    const Tensor column = tokens.reshape({tokens.numel(), 1});
    value = value * (tokens.numel() == x.shape[0] ? column : groups.spread(column));
  }
  return layer.bias.defined() ? value + groups.spread(layer.bias) : value;
}

}  // namespace

Tensor token_rows(const Tensor& x) {
  require_rank(x, 2, 8);
  return x.reshape({x.shape.slice(0, -1).product(), x.shape[-1]});
}

Tensors unstack(const Tensor& tensor) {
  Tensors slices;
  for (int64_t i = 0; i < tensor.size(0); ++i) slices.push_back(tensor.select(0, i));
  return slices;
}

Expr apply_experts(const Tensor& x, const ExpertLayer& layer, const Groups& groups, DType dtype) {
  require_rank(x, 2);
  require(std::ssize(layer.weights) == groups.count() && groups.count() > 0,
          "there must be a weight for each of {} groups, but there are {}", groups.count(),
          layer.weights.size());
  const Tensors& weights = layer.weights;
  for (const Tensor& weight : weights) require_rank(weight, 2);
  if (is_tiny_float(weights[0].dtype)) return tiny_float_experts(x, layer, groups);
  if (x.dtype == DType::Int8) {
    const bool is_mixed = layer.weights[0].dtype == DType::Int32;
    return (is_mixed ? mixed_experts : integer_experts)(x, weights, layer, groups);
  }
  require_tuned_type(x);
  require(!layer.scale.defined() && !layer.token_scale.defined(),
          "the scales of a product of integers must be null, since x is {}", x.dtype);
  const auto with_bias = [&](const auto& operands) -> Expr {
    if (!layer.bias.defined()) return grouped_product(x, operands, groups, dtype);
    return grouped_product(x, operands, groups, DType::Float32) + groups.spread(layer.bias);
  };
  if (layer.weight_scale.defined()) {
    return with_bias(scaled(weights, x.shape[1], layer.weight_scale, layer.weight_offset, x.dtype));
  }
  for (const Tensor& weight : weights) require_dtype(weight, {x.dtype});
  return with_bias(weights);
}

Tensor product_by_inner_groups(const Tensor& a, const Tensor& b, const Groups& groups,
                               DType dtype) {
  require_rank(a, 2);
  require_shape(b, {a.shape[1], b.size(-1)});
  const Tensor result = empty({groups.count(), a.shape[0], b.shape[1]}, dtype);
  for (const Tensor& tensor : {a, b, result}) require_tuned_type(tensor);
  const Tensor spans = groups.spans();
  step({a, b, spans}, {result}, [=](const Frame& frame) {
    const auto* span = frame.in<int64_t>(spans);
    const int64_t size = a.shape[0] * b.shape[1];
    for (int64_t group = 0; group < spans.shape[0]; ++group, span += 2) {
      void* target = kernels::element_at(frame.out(result), dtype, group * size);
      if (span[0] == span[1]) {
        std::memset(target, 0, size * size_of(dtype));
        continue;
      }
      kernels::gemm({.rows = a.shape[0],
                     .columns = b.shape[1],
                     .depth = span[1] - span[0],
                     .left = matrix_at(frame, a).from(0, span[0]),
                     .right = matrix_at(frame, b).from(span[0], 0)},
                    {target, dtype});
    }
  });
  return result;
}

}  // namespace uncanny::ops
