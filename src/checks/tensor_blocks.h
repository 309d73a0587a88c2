#pragma once

#include <cstdint>
#include <map>

#include "checks/access.h"
#include "checks/findings.h"
#include "runtime/extent_set.h"

namespace uncanny::checks {

/// Follows the blocks into which a client's allocator cuts its allocations, to find work on one
/// that was given back, or past the end of one.
///
/// What is handed out for a captured graph is left alone, since its life follows the replays.
class TensorBlocks {
 public:
  void handed_out(runtime::Extent block, bool for_graph);
  void given_back(uintptr_t first);

  /// The allocation under the blocks is gone.
  void freed(runtime::Extent allocation);

  bool is_graph_memory(runtime::Extent extent) const { return graph_memory_.covers(extent); }

  /// Checks an access. A guess, such as that for a user's kernel, is cut to its block.
  void submitted(Access& access, Findings& findings) const;

 private:
  /// The block with this address in it, or an empty extent.
  runtime::Extent holding(uintptr_t address) const;

  std::map<uintptr_t, uintptr_t> end_by_begin_;
  runtime::ExtentSet given_back_;
  runtime::ExtentSet graph_memory_;
};

}  // namespace uncanny::checks
