// The discrete Fourier transform in single or double precision.
#pragma once

#include <memory>

#include "kernels/spectral/fourier.h"
#include "ops/core/tensor.h"

namespace uncanny::ops {

using kernels::Fourier;

/// Transforms each row, which must have `transform.inputs()` values. Complex signals may be real.
Tensor fourier_transform(const Tensor& rows, const Fourier& transform);

/// Its table of sines costs as much as a short signal's transform, so the last plan is kept.
std::shared_ptr<const kernels::FourierPlan> fourier_plan(int64_t length);

}  // namespace uncanny::ops
