// Grouped matrix products.
#pragma once

#include "ops/indexing/groups.h"

namespace uncanny::ops {

/// Each list holds a tensor for each group, or one for all with the groups along its first axis.
struct GroupedCall {
  /// What `group_type` says is cut into groups.
  static constexpr int64_t kNoAxis = -1;
  static constexpr int64_t kRows = 0;
  static constexpr int64_t kInnerAxis = 2;

  Tensors x;
  Tensors weight;
  Tensors bias;
  Tensors scale;
  Tensors offset;
  Tensors weight_scale;
  Tensors weight_offset;
  Tensors token_scale;
  Tensor group_list;  ///< It may be left out if each group has an `x`.
  int64_t group_type = kRows;
  int64_t list_type = 0;
  int64_t activation = 0;
};

GroupList group_list_kind(int64_t list_type);

/// A result for each tensor of `x`.
Tensors grouped_matmul(const GroupedCall& call, DType dtype);

}  // namespace uncanny::ops
