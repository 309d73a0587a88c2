// Places blocks of known lifetimes in one stretch of memory.
#pragma once

#include <cstdint>
#include <span>

namespace uncanny::ops {

struct ArenaBlock {
  int64_t bytes;
  int first_use;  ///< Steps.
  int last_use;
  int64_t* offset;  ///< Receives its place, which is a multiple of `kArenaAlignment`.
};

constexpr int64_t kArenaAlignment = 64;

/// Blocks that are alive at the same step get disjoint places. Returns the bytes that they span.
/// It reorders them, and takes time in proportion to n log n.
int64_t lay_out(std::span<ArenaBlock> blocks);

}  // namespace uncanny::ops
