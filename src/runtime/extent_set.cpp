#include "runtime/extent_set.h"

#include <algorithm>

namespace uncanny::runtime {

void ExtentSet::add(Extent extent) {
  if (extent.empty()) return;
  auto entry = begin_by_end_.lower_bound(extent.begin);
  while (entry != begin_by_end_.end() && entry->second <= extent.end) {
    extent = {std::min(extent.begin, entry->second), std::max(extent.end, entry->first)};
    entry = begin_by_end_.erase(entry);
  }
  begin_by_end_.emplace(extent.end, extent.begin);
}

void ExtentSet::remove(Extent extent) {
  if (extent.empty()) return;
  auto entry = begin_by_end_.upper_bound(extent.begin);
  while (entry != begin_by_end_.end() && entry->second < extent.end) {
    const auto [end, begin] = *entry;
    entry = begin_by_end_.erase(entry);
    if (begin < extent.begin) begin_by_end_.emplace(extent.begin, begin);
    if (end > extent.end) begin_by_end_.emplace(end, extent.end);
  }
}

bool ExtentSet::covers(Extent extent) const {
  const auto entry = begin_by_end_.lower_bound(extent.end);
  return entry != begin_by_end_.end() && entry->second <= extent.begin;
}

bool ExtentSet::any_within(Extent extent) const {
  const auto entry = begin_by_end_.upper_bound(extent.begin);
  return !extent.empty() && entry != begin_by_end_.end() && entry->second < extent.end;
}

std::vector<Extent> ExtentSet::parts_within(Extent extent) const {
  std::vector<Extent> parts;
  for (auto entry = begin_by_end_.upper_bound(extent.begin);
       entry != begin_by_end_.end() && entry->second < extent.end; ++entry) {
    parts.push_back({std::max(entry->second, extent.begin), std::min(entry->first, extent.end)});
  }
  return parts;
}

}  // namespace uncanny::runtime
