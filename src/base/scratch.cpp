#include "base/scratch.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <new>

namespace uncanny {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kHugePage = size_t{2} << 20;

/// Each thread keeps the smaller blocks, which stay in its core's cache. Larger ones are shared, or
/// every stream would hold the largest that it ever needed.
constexpr size_t kLeastSharedBytes = size_t{1} << 20;
constexpr size_t kThreadBudget = size_t{4} << 20;
constexpr size_t kSharedBudget = size_t{256} << 20;

struct Block {
  void* data = nullptr;
  size_t capacity = 0;
};

Block allocate(size_t bytes) {
  const size_t unit = bytes >= kHugePage ? kHugePage : kPage;
  const size_t capacity = (bytes + unit - 1) / unit * unit;
  void* data = capacity >= bytes ? std::aligned_alloc(unit, capacity) : nullptr;
  if (data == nullptr) throw std::bad_alloc();
  if (unit == kHugePage) madvise(data, capacity, MADV_HUGEPAGE);
  return {data, capacity};
}

void give_back(Block block) {
  // The allocator may hold on to the pages of a block that is freed.
  if (block.capacity > kLeastSharedBytes) madvise(block.data, block.capacity, MADV_DONTNEED);
  std::free(block.data);
}

/// Released blocks, oldest first.
template <size_t kBudget, size_t kMostBlocks>
class BlockCache {
 public:
  ~BlockCache() { clear(); }

  void clear() {
    while (count_ > 0) give_back(remove(0));
  }

  /// The smallest kept block that fits, or a new one.
  Block take(size_t bytes) {
    size_t best = count_;
    for (size_t i = 0; i < count_; ++i) {
      const size_t capacity = blocks_[i].capacity;
      if (capacity >= bytes && (best == count_ || capacity <= blocks_[best].capacity)) best = i;
    }
    return best == count_ ? allocate(bytes) : remove(best);
  }

  void keep(Block block) {
    if (block.capacity > kBudget) {
      give_back(block);
      return;
    }
    while (count_ == kMostBlocks || bytes_ + block.capacity > kBudget) give_back(remove(0));
    blocks_[count_++] = block;
    bytes_ += block.capacity;
  }

 private:
  Block remove(size_t position) {
    const Block block = blocks_[position];
    std::shift_left(blocks_.begin() + position, blocks_.begin() + count_, 1);
    --count_;
    bytes_ -= block.capacity;
    return block;
  }

  std::array<Block, kMostBlocks> blocks_;
  size_t count_ = 0;
  size_t bytes_ = 0;
};

thread_local BlockCache<kThreadBudget, 16> own_blocks;

struct SharedBlocks {
  std::mutex mutex;
  BlockCache<kSharedBudget, kSharedBudget / kLeastSharedBytes> cache;
};

/// Never destroyed, since threads outlive static destructors. Its lock is held across a fork.
SharedBlocks& shared_blocks() {
  static SharedBlocks* instance = [] {
    const auto unlock = [] { shared_blocks().mutex.unlock(); };
    pthread_atfork([] { shared_blocks().mutex.lock(); }, unlock, unlock);
    return new SharedBlocks;
  }();
  return *instance;
}

/// Calls `action` with the cache for blocks of this size.
template <class Action>
auto with_cache_for(size_t bytes, const Action& action) {
  if (bytes <= kLeastSharedBytes) return action(own_blocks);
  const std::scoped_lock lock(shared_blocks().mutex);
  return action(shared_blocks().cache);
}

}  // namespace

ScratchBlock::ScratchBlock(size_t bytes) {
  if (bytes == 0) return;
  const Block block = with_cache_for(bytes, [&](auto& cache) { return cache.take(bytes); });
  data_ = block.data;
  capacity_ = block.capacity;
  ASAN_POISON_MEMORY_REGION(static_cast<char*>(data_) + bytes, capacity_ - bytes);
}

ScratchBlock::~ScratchBlock() {
  if (data_ == nullptr) return;
  ASAN_UNPOISON_MEMORY_REGION(data_, capacity_);
  with_cache_for(capacity_, [&](auto& cache) { cache.keep({data_, capacity_}); });
}

void give_back_spare_scratch() {
  with_cache_for(kSharedBudget, [](auto& cache) { cache.clear(); });
}

}  // namespace uncanny
