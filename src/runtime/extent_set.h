#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runtime/task.h"

namespace uncanny::runtime {

/// A set of addresses, kept as extents that neither overlap nor touch.
class ExtentSet {
 public:
  void add(Extent extent);
  void remove(Extent extent);

  /// Whether every address of an extent, which is not empty, is in the set.
  bool covers(Extent extent) const;

  bool any_within(Extent extent) const;

  /// What the set has of an extent, in order of address.
  std::vector<Extent> parts_within(Extent extent) const;

 private:
  std::map<uintptr_t, uintptr_t> begin_by_end_;
};

}  // namespace uncanny::runtime
