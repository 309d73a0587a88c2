// Rows that lie in consecutive runs: the tokens of each expert, or of each sequence.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

/// How a list gives the runs. The values are aclnn's.
enum class GroupList : uint8_t {
  Ends,
  Lengths,
  Pairs,  ///< [n, 2]: a group and its length, in the order of the rows.
};

class Groups {
 public:
  /// One group of all rows.
  explicit Groups(int64_t rows);

  /// The list is read when the plan runs, and faults unless its runs fit within `rows`.
  Groups(const Tensor& list, GroupList kind, int64_t count, int64_t rows);

  /// A group for each entry of `list`, or one of all rows if it is left out.
  static Groups or_one(const Tensor& list, GroupList kind, int64_t rows) {
    return list.defined() ? Groups(list, kind, list.size(0), rows) : Groups(rows);
  }

  int64_t count() const { return spans_.shape[0]; }

  /// Int64 [count, 2]: each group's first row and the one after its last.
  const Tensor& spans() const { return spans_; }

  /// From [count, n] to something that broadcasts to [rows, n]: the values of each row's group.
  /// Rows in no group get zeros.
  Expr spread(const Tensor& per_group) const;

  /// `value`, which broadcasts to [rows, n], but `otherwise` for the rows in no group.
  Expr within(const Expr& value, const Expr& otherwise = 0) const;

 private:
  Tensor spans_;
  Tensor owners_;  ///< The group of each row, or -1. Left out if one group has them all.
};

}  // namespace uncanny::ops
