// Device bytes that depend on what was left in memory before, and what else they might have been.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "checks/access.h"

namespace uncanny::checks {

/// What memory that was never written might hold on a card.
enum class Leftover : uint8_t { NotNumbers, Numbers };
inline constexpr std::array kLeftovers{Leftover::NotNumbers, Leftover::Numbers};

/// What a task's results would have been with each kind of leftover.
struct OtherResults {
  std::array<std::vector<std::byte>, kLeftovers.size()> bytes;
  Access origin;  ///< The read of unwritten memory that they go back to.
};

struct TaintedRange {
  runtime::Extent extent;
  std::shared_ptr<const OtherResults> computed;  ///< Null if the bytes were never written.
  uint64_t offset = 0;                           ///< Where the extent starts in `computed`.

  /// The part of this range within an extent that overlaps it.
  TaintedRange within(runtime::Extent bounds) const;

  /// The first address that another leftover would change, judged by what the memory holds now.
  std::optional<uintptr_t> first_difference() const;

  /// Writes to the memory what it would hold with this leftover.
  void suppose(Leftover leftover) const;
};

/// A tainted range, and the access that reads it.
struct TaintedRead {
  const Access* access;
  TaintedRange range;
};

/// Tainted ranges that do not overlap.
class TaintedRanges {
 public:
  /// Replaces whatever was known of its extent.
  void add(const TaintedRange& range);
  void remove(runtime::Extent extent);

  bool any_within(runtime::Extent extent) const;

  /// In order of address.
  std::vector<TaintedRange> within(runtime::Extent extent) const;

 private:
  std::map<uintptr_t, TaintedRange> by_end_;
};

}  // namespace uncanny::checks
