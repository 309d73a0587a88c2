#include "ops/core/arena_layout.h"

#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <utility>
#include <vector>

#include "base/integer_math.h"

namespace uncanny::ops {
namespace {

/// Everything from the top on, and the gaps below it.
class FreeSpace {
 public:
  /// From the smallest gap that fits, or else from the top.
  int64_t take(int64_t bytes) {
    const auto fitting = by_size_.lower_bound({bytes, 0});
    if (fitting == by_size_.end()) return std::exchange(top_, top_ + bytes);
    const auto [size, offset] = *fitting;
    remove_gap(offset, size);
    if (size > bytes) add_gap(offset + bytes, size - bytes);
    return offset;
  }

  void give_back(int64_t begin, int64_t bytes) {
    int64_t end = begin + bytes;
    if (const auto above = by_offset_.find(end); above != by_offset_.end()) {
      end += above->second;
      remove_gap(above->first, above->second);
    }
    if (auto below = by_offset_.lower_bound(begin); below != by_offset_.begin()) {
      const auto [offset, size] = *--below;
      if (offset + size == begin) remove_gap(begin = offset, size);
    }
    if (end == top_) {
      top_ = begin;
    } else {
      add_gap(begin, end - begin);
    }
  }

 private:
  void add_gap(int64_t offset, int64_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  void remove_gap(int64_t offset, int64_t size) {
    by_offset_.erase(offset);
    by_size_.erase({size, offset});
  }

  int64_t top_ = 0;
  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

int64_t padded_bytes(const ArenaBlock& block) { return round_up(block.bytes, kArenaAlignment); }

}  // namespace

int64_t lay_out(std::span<ArenaBlock> blocks) {
  std::ranges::sort(
      blocks, {}, [](const ArenaBlock& block) { return std::pair(block.first_use, block.offset); });
  const auto ends_later = [](const ArenaBlock* a, const ArenaBlock* b) {
    return a->last_use > b->last_use;
  };
  std::priority_queue<const ArenaBlock*, std::vector<const ArenaBlock*>, decltype(ends_later)>
      alive;
  FreeSpace space;
  int64_t span = 0;
  for (const ArenaBlock& block : blocks) {
    for (; !alive.empty() && alive.top()->last_use < block.first_use; alive.pop()) {
      space.give_back(*alive.top()->offset, padded_bytes(*alive.top()));
    }
    *block.offset = 0;
    if (block.bytes == 0) continue;
    *block.offset = space.take(padded_bytes(block));
    span = std::max(span, *block.offset + block.bytes);
    alive.push(&block);
  }
  return span;
}

}  // namespace uncanny::ops
