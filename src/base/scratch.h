#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace uncanny {

/// Uninitialised working memory, aligned to a cache line. Blocks that are released are kept, up to
/// a budget, so repeated work takes no page faults.
class ScratchBlock {
 public:
  explicit ScratchBlock(size_t bytes);
  ~ScratchBlock();
  ScratchBlock(const ScratchBlock&) = delete;
  ScratchBlock& operator=(const ScratchBlock&) = delete;

  void* data() const { return data_; }

 private:
  void* data_ = nullptr;
  size_t capacity_ = 0;
};

/// A scratch block seen as an array.
template <class T>
class Scratch {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  explicit Scratch(int64_t count) : block_(static_cast<size_t>(count) * sizeof(T)) {}

  T* data() const { return static_cast<T*>(block_.data()); }
  T& operator[](int64_t i) const { return data()[i]; }

 private:
  ScratchBlock block_;
};

/// Returns the large blocks that are not in use to the host.
void give_back_spare_scratch();

}  // namespace uncanny
