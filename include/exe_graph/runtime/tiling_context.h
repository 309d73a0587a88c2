// What an operator's tiling function gets.
#ifndef UNCANNY_EXE_GRAPH_TILING_CONTEXT_H
#define UNCANNY_EXE_GRAPH_TILING_CONTEXT_H

#include <cstring>

#include "extended_kernel_context.h"

namespace fe {
class PlatFormInfos;
}

namespace gert {

/// The bytes that the kernel will get. A size above the capacity fails the call.
class TilingData {
 public:
  explicit TilingData(uncanny_host::Tiling& tiling) : tiling_(tiling) {}

  void* GetData() const { return tiling_.data; }
  size_t GetCapacity() const { return tiling_.capacity; }
  size_t GetDataSize() const { return tiling_.size; }
  void SetDataSize(size_t size) { tiling_.size = size; }

  template <class T>
  ge::graphStatus Append(const T* values, size_t count) {
    const size_t start = tiling_.size;
    tiling_.size += count * sizeof(T);
    if (tiling_.size > tiling_.capacity) return ge::GRAPH_FAILED;
    std::memcpy(static_cast<char*>(tiling_.data) + start, values, count * sizeof(T));
    return ge::GRAPH_SUCCESS;
  }
  template <class T>
  ge::graphStatus Append(const T& value) {
    return Append(&value, 1);
  }

 private:
  uncanny_host::Tiling& tiling_;
};

class TilingContext : public ExtendedKernelContext {
 public:
  explicit TilingContext(uncanny_host::Frame& frame)
      : ExtendedKernelContext(frame), data_(frame.call.tiling) {}

  UNCANNY_INPUT_GETTERS(const StorageShape*, Shape, ShapeOf)
  const StorageShape* GetOutputShape(size_t index) const {
    return ShapeOf(frame_.outputs.At(index));
  }

  /// Only for PlatformAscendC, which describes the process's chip whatever it is given.
  fe::PlatFormInfos* GetPlatformInfo() const {
    return reinterpret_cast<fe::PlatFormInfos*>(&frame_);
  }

  uint32_t GetBlockDim() const { return frame_.call.tiling.blocks; }
  ge::graphStatus SetBlockDim(uint32_t blocks) { return Set(frame_.call.tiling.blocks, blocks); }
  uint64_t GetTilingKey() const { return frame_.call.tiling.key; }
  ge::graphStatus SetTilingKey(uint64_t key) { return Set(frame_.call.tiling.key, key); }

  /// Whether the outputs that have an InitValue are filled. Here they always are.
  ge::graphStatus SetNeedAtomic(bool needs) { return Set(needs_atomic_, needs); }
  bool NeedAtomic() const { return needs_atomic_; }

  /// The part of a 950's Unified Buffer that is kept from the SIMT threads' cache. Here they have
  /// no cache, and the kernel may use all of the buffer.
  ge::graphStatus SetLocalMemorySize(uint32_t bytes) { return Set(local_memory_, bytes); }
  uint32_t GetLocalMemorySize() const { return local_memory_; }

  TilingData* GetRawTilingData() { return &data_; }

  /// The tiling data as a plain structure. One that is too large fails the call.
  template <class T>
  T* GetTilingData() {
    data_.SetDataSize(sizeof(T));
    if (sizeof(T) <= data_.GetCapacity()) return static_cast<T*>(data_.GetData());
    // Few tiling functions test for null, and a crash would not name the mistake.
    overflow_.resize(sizeof(T));
    return reinterpret_cast<T*>(overflow_.data());
  }

  /// The kernel gets the first workspace. Null for more than 16.
  size_t* GetWorkspaceSizes(size_t count) {
    if (count > sizeof(workspaces_) / sizeof(size_t)) return nullptr;
    workspace_count_ = count;
    return workspaces_;
  }
  size_t GetWorkspaceNum() const { return workspace_count_; }

 private:
  static const StorageShape* ShapeOf(const Tensor* tensor) {
    return tensor != nullptr ? &tensor->GetShape() : nullptr;
  }

  template <class T>
  static ge::graphStatus Set(T& setting, T value) {
    setting = value;
    return ge::GRAPH_SUCCESS;
  }

  TilingData data_;
  std::vector<char> overflow_;
  size_t workspaces_[16] = {};
  size_t workspace_count_ = 0;
  bool needs_atomic_ = false;
  uint32_t local_memory_ = 0;
};

}  // namespace gert

#endif
