// SwiGLU between two products of integers: dequantise, activate, and quantise again.
#pragma once

#include <optional>
#include <string_view>

#include "ops/quantization/operators.h"
#include "ops/transformer/gated.h"
#include "ops/transformer/grouped_matmul.h"

namespace uncanny::ops {

/// Kimi's SiTU bounds both halves smoothly, each by `limit * tanh(half / limit)`. The gate's
/// sigmoid sees the unbounded value.
struct SoftLimits {
  double gate;
  double other;  ///< Zero stands for none.
};

struct SwigluForm {
  bool activates_left = true;  ///< Interleaved halves always have the gate first.
  std::optional<SwigluClipping> clipping;
  std::optional<SoftLimits> soft_limits;  ///< In place of `clipping`.
};

/// The usual SwiGLU, with the gate at most `limit` and the other half within it on both sides.
/// A limit of zero stands for none.
SwigluForm limited_swiglu(double limit);

struct GroupedSwiglu {
  Tensor x;        ///< [rows, depth]: Int8, or 4-bit integers.
  Tensors weight;  ///< Like this, the next two are lists as in a `GroupedCall`.
  Tensors weight_scale;
  Tensors bias;  ///< For an 8-bit `x` with a 4-bit weight, CANN's "assist matrix".
  Tensor token_scale;
  Tensor group_list;
  int64_t list_type = 0;
  Tensor smoothing;  ///< [groups, columns / 2] or [groups]. It may be left out.
  SwigluForm form;
  DType product_type = DType::Float32;  ///< To which the product is rounded.
};

/// Int8 [rows, columns / 2] and a scale for each row. Both are zero for rows in no group.
DynamicallyQuantized grouped_swiglu_quantized(const GroupedSwiglu& call);

/// The tensors after `x` may be left out. Those for each group have the groups on their first axis.
struct DequantizedSwiglu {
  Tensor x;             ///< Int32 sums, or floats, which take none of the next three.
  Tensor weight_scale;  ///< For each group.
  Tensor token_scale;
  Tensor bias;    ///< For each group. An integer one is added before the scales.
  Tensor scale;   ///< For each group. It divides if static, and multiplies if dynamic.
  Tensor offset;  ///< For each group, if static.
  Tensor group_sizes;
  bool is_dynamic = true;
  SwigluForm form;
  DType dtype = DType::Int8;  ///< Or a tiny float.
  std::string_view rounding = "rint";
};

/// Quantised values, and a scale for each row, which is zero if static.
DynamicallyQuantized requantize_through_swiglu(const DequantizedSwiglu& call);

/// Hands such a result to the caller. `values` must be of its type.
void store_with_scale(const Tensor& values, const Tensor& scale,
                      const DynamicallyQuantized& result);

}  // namespace uncanny::ops
