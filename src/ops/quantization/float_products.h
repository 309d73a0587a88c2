// Matrix products of tiny floats. Their sums are Float32.
#pragma once

#include "ops/quantization/products.h"

namespace uncanny::ops {

/// A scale that is a vector has one value, or one for each row of `x` or column of the weight. Any
/// other has one for each block, as in a `ScaledMatrix`. Either may be left out.
Expr tiny_float_product(const QuantizedProduct& product, DType dtype);

/// The weight of a product with a real `x`, rounded to the type of `x`.
Tensor widened_weight(const WeightOnlyProduct& product);

}  // namespace uncanny::ops
