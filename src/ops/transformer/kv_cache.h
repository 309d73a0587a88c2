// Writing to caches of keys and values.
#pragma once

#include <string_view>

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// Puts each token in its slot of a paged cache, whose `mode` is Norm or PA_NZ. A negative slot
/// marks padding, which is passed over.
void write_to_pages(const Tensor& cache, std::string_view mode, const Tensor& slot_mapping,
                    const Tensor& tokens);

/// `update_windows` with updates / scales + zero_points, for an Int8 cache. The zero points may be
/// left out.
void update_quantized(const Tensor& cache, const Tensor& indices, const Tensor& updates,
                      const Tensor& scales, const Tensor& zero_points, int64_t axis,
                      int64_t quant_axis);

}  // namespace uncanny::ops
