#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "runtime/task.h"

namespace uncanny::runtime {

/// A set of addresses.
class ExtentSet {
 public:
  void add(Extent extent) {
    if (extent.empty()) return;
    auto next = begins_.lower_bound(extent.begin);
    for (; next != begins_.end() && next->second <= extent.end; next = begins_.erase(next)) {
      extent = {std::min(extent.begin, next->second), std::max(extent.end, next->first)};
    }
    begins_.emplace_hint(next, extent.end, extent.begin);
  }

  bool overlaps(const Extent& extent) const {
    const auto next = begins_.upper_bound(extent.begin);
    return !extent.empty() && next != begins_.end() && next->second < extent.end;
  }

 private:
  std::map<uintptr_t, uintptr_t> begins_;  ///< Of extents that do not touch, by their ends.
};

}  // namespace uncanny::runtime
