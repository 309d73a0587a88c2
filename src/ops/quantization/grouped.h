// Quantisation along the rows of groups, such as the tokens of each expert. No block spans two
// groups.
#pragma once

#include "ops/indexing/groups.h"
#include "ops/quantization/microscaling.h"

namespace uncanny::ops {

/// As `store_mx` along the rows of a matrix. `ends` has the row after each group's last, and group
/// g's pairs of scales start at its first row / 64 + g. Without `ends`, the rows are one group.
void store_grouped_mx(const Tensor& values, const Tensor& scale, const Tensor& x,
                      const Tensor& ends, Microscaling how);

/// Float32 [groups, 1]: the largest magnitude in each group's `rows`, and zero in an empty one.
Tensor group_magnitudes(const Tensor& rows, const Groups& groups);

}  // namespace uncanny::ops
