#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "checks/access.h"
#include "checks/tainted_ranges.h"
#include "runtime/extent_set.h"

namespace uncanny::checks {

/// Follows the device memory that was never written, and what is computed from it. Bytes that are
/// too scattered to follow count as written.
///
/// An allocator hands out a block while queued tasks still use it for an earlier tensor. So its
/// bytes become tainted only when the first task that reads them for the new tensor starts.
class Contents {
 public:
  void handed_out(runtime::Extent extent) { untouched_.add(extent); }
  void forget(runtime::Extent extent);

  /// The accesses of one task.
  void submitted(std::span<const Access> accesses);

  /// The same for a task behind an open wait, whose inputs a later submission may yet write.
  void submitted_early(std::span<const Access> accesses);

  /// The tainted ranges among what a task reads. What it writes is clean, unless `taint` says so.
  std::vector<TaintedRead> started(const runtime::Point& point, std::span<const Access> accesses);
  void taint(const TaintedRange& result) { tainted_.add(result); }

 private:
  struct FirstRead {
    uint64_t position;
    runtime::Extent extent;
  };

  void touch(const Access& access, bool reads);

  /// Handed out, and in no task that was submitted since.
  runtime::ExtentSet untouched_;
  /// By stream: reads of untouched bytes by tasks that have not started.
  std::map<int, std::deque<FirstRead>> first_reads_;
  TaintedRanges tainted_;
};

}  // namespace uncanny::checks
