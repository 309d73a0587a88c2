#include "checks/memory_history.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "runtime/machine.h"

namespace uncanny::checks {
namespace {

constexpr size_t kListedTensors = 10;
constexpr size_t kMostPoints = 1024;

}  // namespace

MemoryHistory::Level MemoryHistory::Level::highest_with(const Level& other) const {
  return {std::max(reserved, other.reserved), std::max(in_tensors, other.in_tensors)};
}

std::map<uintptr_t, MemoryHistory::Tensor>::iterator MemoryHistory::holder_of(uintptr_t address) {
  auto entry = tensors_.upper_bound(address);
  if (entry == tensors_.begin()) return tensors_.end();
  --entry;
  return address < entry->first + entry->second.bytes ? entry : tensors_.end();
}

void MemoryHistory::add_tensor(runtime::Extent extent) {
  remove_tensors(extent);
  tensors_[extent.begin] = {extent.size(), next_age_};
  by_size_.emplace(extent.size(), next_age_--, extent.begin);
  now_.in_tensors += extent.size();
}

void MemoryHistory::remove_tensors(runtime::Extent extent) {
  auto entry = holder_of(extent.begin);
  if (entry == tensors_.end()) entry = tensors_.lower_bound(extent.begin);
  for (; entry != tensors_.end() && entry->first < extent.end; entry = tensors_.erase(entry)) {
    note_largest();
    by_size_.erase({entry->second.bytes, entry->second.age, entry->first});
    now_.in_tensors -= entry->second.bytes;
  }
}

void MemoryHistory::written(const runtime::Region& region, std::string_view task,
                            std::string_view line) {
  const auto entry = holder_of(reinterpret_cast<uintptr_t>(region.first));
  if (entry == tensors_.end() || !entry->second.maker.empty()) return;
  // A copy knows only bytes.
  const Dims shape = task.starts_with("copy") ? Dims{} : region.shape;
  entry->second = {entry->second.bytes, entry->second.age, std::string(task), shape, line};
}

bool MemoryHistory::measure(uint64_t reserved, std::string_view line) {
  now_.reserved = reserved;
  if (reserved > runtime::device_memory() && !overdrawn_line_) overdrawn_line_ = line;
  const bool rises = now_.reserved > peak_.reserved || now_.in_tensors > peak_.in_tensors;
  is_at_peak_ |= now_.in_tensors > peak_.in_tensors;
  if (is_at_peak_) peak_line_ = line;
  peak_ = peak_.highest_with(now_);
  return rises;
}

void MemoryHistory::advance() {
  if (launches_ / launches_per_point_ == kMostPoints) {
    for (size_t i = 0; i < kMostPoints / 2; ++i) {
      timeline_[i] = timeline_[2 * i].highest_with(timeline_[2 * i + 1]);
    }
    timeline_.resize(kMostPoints / 2);
    launches_per_point_ *= 2;
  }
  timeline_.resize(launches_++ / launches_per_point_ + 1);
  timeline_.back() = timeline_.back().highest_with(now_);
}

void MemoryHistory::note_largest() {
  if (!std::exchange(is_at_peak_, false)) return;
  largest_.clear();
  for (const auto& [bytes, age, first] : by_size_ | std::views::take(kListedTensors)) {
    largest_.push_back(tensors_.at(first));
  }
}

nlohmann::json MemoryHistory::describe() {
  const bool was_at_peak = is_at_peak_;
  note_largest();
  is_at_peak_ = was_at_peak;
  auto largest = nlohmann::json::array();
  for (const Tensor& tensor : largest_) {
    largest.push_back({{"bytes", tensor.bytes},
                       {"maker", tensor.maker},
                       {"shape", tensor.shape.to_ints()},
                       {"line", tensor.line}});
  }
  auto timeline = nlohmann::json::array();
  for (const Level& level : timeline_) timeline.push_back({level.reserved, level.in_tensors});
  return {{"usable", runtime::device_memory()},
          {"peak", peak_.reserved},
          {"peak_in_tensors", peak_.in_tensors},
          {"peak_line", peak_line_},
          {"overdrawn_line", overdrawn_line_.value_or("")},
          {"largest", largest},
          {"launches", launches_},
          {"timeline", timeline}};
}

}  // namespace uncanny::checks
