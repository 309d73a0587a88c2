#include "checks/tainted_ranges.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace uncanny::checks {
namespace {

using runtime::Extent;

/// Bytes from 0x38 to 0x47 make moderate numbers in every floating type. They vary with the
/// address, so that the difference of two leftovers is not zero.
std::byte part_of_a_number(uintptr_t address) {
  constexpr uint32_t kGoldenRatio = 0x9e3779b9;
  return static_cast<std::byte>(0x38 + ((static_cast<uint32_t>(address) * kGoldenRatio) >> 28));
}

}  // namespace

TaintedRange TaintedRange::within(Extent bounds) const {
  const Extent part{std::max(extent.begin, bounds.begin), std::min(extent.end, bounds.end)};
  return {part, computed, offset + (part.begin - extent.begin)};
}

std::optional<uintptr_t> TaintedRange::first_difference() const {
  if (!computed) return extent.begin;
  std::span<const std::byte> same = extent.bytes();
  for (const std::vector<std::byte>& other : computed->bytes) {
    if (std::memcmp(same.data(), &other[offset], same.size()) == 0) continue;
    same = {same.begin(), std::mismatch(same.begin(), same.end(), &other[offset]).first};
  }
  if (same.size() == extent.size()) return std::nullopt;
  return extent.begin + same.size();
}

void TaintedRange::suppose(Leftover leftover) const {
  const std::span<std::byte> bytes = extent.bytes();
  if (computed) {
    std::memcpy(bytes.data(), &computed->bytes[static_cast<size_t>(leftover)][offset],
                bytes.size());
  } else if (leftover == Leftover::NotNumbers) {
    std::ranges::fill(bytes, std::byte{0xff});
  } else {
    uintptr_t address = extent.begin;
    for (std::byte& byte : bytes) byte = part_of_a_number(address++);
  }
}

void TaintedRanges::add(const TaintedRange& range) {
  remove(range.extent);
  by_end_.emplace(range.extent.end, range);
}

void TaintedRanges::remove(Extent extent) {
  auto entry = by_end_.upper_bound(extent.begin);
  while (entry != by_end_.end() && entry->second.extent.overlaps(extent)) {
    const TaintedRange range = std::move(entry->second);
    entry = by_end_.erase(entry);
    const auto [begin, end] = range.extent;
    if (begin < extent.begin) by_end_.emplace(extent.begin, range.within({begin, extent.begin}));
    if (end > extent.end) by_end_.emplace(end, range.within({extent.end, end}));
  }
}

bool TaintedRanges::any_within(Extent extent) const {
  const auto entry = by_end_.upper_bound(extent.begin);
  return entry != by_end_.end() && entry->second.extent.overlaps(extent);
}

std::vector<TaintedRange> TaintedRanges::within(Extent extent) const {
  std::vector<TaintedRange> ranges;
  for (auto entry = by_end_.upper_bound(extent.begin);
       entry != by_end_.end() && entry->second.extent.overlaps(extent); ++entry) {
    ranges.push_back(entry->second.within(extent));
  }
  return ranges;
}

}  // namespace uncanny::checks
