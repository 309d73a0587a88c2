// The tables of operators, and what their lowerings share.
#pragma once

#include "graph/lower/lowering.h"
#include "ops/core/assemble.h"
#include "ops/core/math.h"
#include "ops/core/reduce.h"
#include "ops/core/step.h"
#include "ops/resampling/grid_sample.h"

namespace uncanny::graph {

using namespace ops;  // A lowering is little else.

// ONNX's operators, and what fusion makes of them.
Operators attention_operators();
Operators elementwise_operators();
Operators image_operators();
Operators indexing_operators();
Operators product_operators();
Operators quantisation_operators();
Operators reduction_operators();
Operators sequence_operators();
Operators shape_operators();
Operators window_operators();

// In card/: the types that no ONNX operator matches, with a card's inputs and attributes.
Operators card_aipp_operators();
Operators card_attention_operators();
Operators card_elementwise_operators();
Operators card_gradient_operators();
Operators card_image_operators();
Operators card_random_operators();
Operators card_reduction_operators();
Operators card_shape_operators();

constexpr auto kVector = Operator::Unit::Vector;
constexpr auto kCube = Operator::Unit::Cube;

using Unary = Expr (*)(const Expr&);
using Binary = Expr (*)(const Expr&, const Expr&);

void lower_unary(Site& site, Unary function);
void lower_binary(Site& site, Binary function);

template <Unary function>
void unary(Site& site) {
  lower_unary(site, function);
}

template <Binary function>
void binary(Site& site) {
  lower_binary(site, function);
}

/// What the attribute padding_mode of a grid sampler names.
GridPadding grid_padding_of(const Attributes& attributes);

/// The type that the attribute dst_type names.
DType destination_type(const Site& site, std::optional<DType> fallback = std::nullopt);

/// The node's attribute `axis`, counted from the front of its first input, which must have one.
int64_t axis_of(const Site& site, int64_t fallback);

/// The one axis that a list attribute names. By default, the last.
int64_t only_axis(const Site& site, std::string_view name);

/// An input's integers, which must be few enough for a shape. Empty if it is left out.
Dims dims_input(Site& site, int index);

/// A length or a count from an attribute or an input. Refuses one so large that sums and products
/// of a few could overflow.
int64_t checked_length(int64_t value, std::string_view name, int64_t least = 0);

/// The positions along one axis of a tensor of this rank, shaped to broadcast against it.
Tensor positions(int64_t length, int64_t axis, int rank);

/// A vector with a value for each entry along an axis, or one for all, shaped likewise.
Tensor along(const Tensor& values, int64_t axis, int rank);

}  // namespace uncanny::graph
