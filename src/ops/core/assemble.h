// Making tensors from numbers and from pieces. Results are new and contiguous.
#pragma once

#include "ops/core/layout.h"

namespace uncanny::ops {

Tensor full(const Dims& shape, const Scalar& value, DType dtype);

inline Tensor zeros(const Dims& shape, DType dtype) { return full(shape, 0, dtype); }

/// 0, 1, ..., count - 1, as Int64.
Tensor iota(int64_t count);

/// Joins along an axis, in the promoted type. As in PyTorch, pieces of shape [0] are ignored.
Tensor cat(const Tensors& pieces, int64_t axis, ResultLayout layout = ResultLayout::Contiguous);

/// Joins along a new axis.
Tensor stack(const Tensors& pieces, int64_t axis);

/// Adds `before[i]` and `after[i]` entries to each of the last axes. Negative amounts crop.
Tensor pad(const Tensor& tensor, const Dims& before, const Dims& after, const Scalar& value = 0,
           ResultLayout layout = ResultLayout::Contiguous);

/// Checks the amounts, and gives the shape of that result.
Dims padded_shape(const Tensor& tensor, const Dims& before, const Dims& after);

}  // namespace uncanny::ops
