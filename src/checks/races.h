#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>

#include "checks/access.h"
#include "checks/findings.h"
#include "checks/ordering.h"

namespace uncanny::checks {

/// Finds accesses that conflict and that nothing orders. It goes by what was submitted and waited
/// for, so a race is found even when it happens to do no harm.
class Races {
 public:
  /// The accesses of one task.
  void submitted(std::span<const Access> accesses, const Ordering& ordering, Findings& findings);

  void freed(runtime::Extent extent, Findings& findings);

  /// The last task of a stream, up to a position, that writes into the extent. Nothing if the host
  /// has seen all such tasks finish.
  std::optional<runtime::Point> last_writer(runtime::Extent extent, int stream,
                                            uint64_t position) const;

  /// Drops the accesses that the host has seen finish.
  void settle(const Ordering& ordering);

 private:
  /// By stream, in order of position.
  std::map<int, std::deque<Access>> pending_;
};

}  // namespace uncanny::checks
