// Views of global and on-chip memory.
#pragma once

#include <initializer_list>

#include "language.h"

namespace AscendC {

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC };

/// A shape that a kernel may attach to a tensor, for the library's functions to read.
struct ShapeInfo {
  static constexpr int kMostAxes = 8;

  uint8_t shapeDim = 0;
  uint8_t originalShapeDim = 0;
  DataFormat dataFormat = DataFormat::ND;
  uint32_t shape[kMostAxes] = {};
  uint32_t originalShape[kMostAxes] = {};

  ShapeInfo() = default;
  ShapeInfo(uint8_t rank, const uint32_t* sizes, DataFormat format = DataFormat::ND)
      : ShapeInfo(rank, sizes, rank, sizes, format) {}
  ShapeInfo(uint8_t rank, const uint32_t* sizes, uint8_t original_rank,
            const uint32_t* original_sizes, DataFormat format)
      : shapeDim(min(rank, kMostAxes)),
        originalShapeDim(min(original_rank, kMostAxes)),
        dataFormat(format) {
    for (int i = 0; i < shapeDim; ++i) shape[i] = sizes[i];
    for (int i = 0; i < originalShapeDim; ++i) originalShape[i] = original_sizes[i];
  }
};

inline int GetShapeSize(const ShapeInfo& info) {
  int size = 1;
  for (int i = 0; i < info.shapeDim; ++i) size *= info.shape[i];
  return size;
}

/// A place in a core's memory. The address and length are in bytes, and the position a TPosition.
struct TBuffAddr {
  uint32_t dataLen = 0;
  uint32_t bufferAddr = 0;
  void* bufferHandle = nullptr;
  uint8_t logicPos = 0;
};

namespace machine {

constexpr Memory memory_at(TPosition position) {
  switch (position) {
    case TPosition::GM:
      return Memory::Global;
    case TPosition::A1:
    case TPosition::B1:
    case TPosition::C1:
    case TPosition::SPM:
    case TPosition::TSCM:
      return Memory::L1;
    case TPosition::A2:
      return Memory::L0A;
    case TPosition::B2:
      return Memory::L0B;
    case TPosition::C2:
      return Memory::BiasTable;
    case TPosition::CO1:
      return Memory::L0C;
    default:
      return Memory::Unified;
  }
}

/// An index that remembers where it was written, since `operator()` takes no default argument.
struct Index {
  uint64_t value;
  Site site;

  template <class Integer>
  Index(Integer index, Site where = Site()) : value(static_cast<uint64_t>(index)), site(where) {}
};

/// The fields by which kernels place a local tensor by hand. They can be set, but not read.
struct Placement {
  class Field {
   public:
    void operator=(uint64_t value) { value_ = static_cast<uint32_t>(value); }
    bool is_set() const { return value_ != kUnset; }
    uint32_t value_or(uint32_t otherwise) const { return is_set() ? value_ : otherwise; }

   private:
    static constexpr uint32_t kUnset = ~uint32_t{0};
    uint32_t value_ = kUnset;
  };

  Field dataLen;
  Field bufferAddr;
  Field logicPos;

  bool moves(const Operand& operand) const {
    return bufferAddr.is_set() || (logicPos.is_set() && operand.data == nullptr);
  }

  [[gnu::noinline]] Operand applied_to(Operand operand) const {
    using Position = TPosition;
    for (const Position each : {Position::A1, Position::A2, Position::B1, Position::B2,
                                Position::C1, Position::C2, Position::CO1, Position::TSCM}) {
      if (logicPos.value_or(0) == static_cast<uint32_t>(each)) operand.memory = memory_at(each);
    }
    operand.data = uncanny_aicore_base(operand.memory) + bufferAddr.value_or(0);
    if (dataLen.is_set()) operand.bytes = dataLen.value_or(0);
    if (operand.bytes == 0) operand.bytes = kUnknownSize;
    return operand;
  }
};

class Queue;

/// What the two kinds of tensor share.
template <class T>
class View {
 public:
  using PrimType = T;

  View() : View(Operand{}) {}
  explicit View(const Operand& operand) : operand_(operand) { operand_.element = element_of<T>(); }

  Operand operand() const {
    return address_.moves(operand_) ? address_.applied_to(operand_) : operand_;
  }

  void SetShapeInfo(const ShapeInfo& shape) { shape_ = shape; }
  const ShapeInfo& GetShapeInfo() const { return shape_; }

  T GetValue(Index index) const { return *element(index, false); }
  T& operator()(Index index) const {
    if (operand_.memory != Memory::Global) return *element(index, true);
    return *static_cast<T*>(
        uncanny_aicore_lend(operand_, index.value * sizeof(T), sizeof(T), index.site));
  }

  template <class Value>
  void SetValue(Index index, Value value) const {
    *element(index, true) = static_cast<T>(value);
  }

  template <class... Template, class... Args>
  View GetTensor(Args... /*args*/) const {
    static_assert(
        sizeof...(Args) < 0,
        "Ascend C has no GetTensor. Take a LocalTensor from a queue with AllocTensor, and fill it "
        "with DataCopy. examples/ascendc/times_two.asc in Uncanny's sources is a whole kernel");
    return *this;
  }

  template <class... Template, class... Args>
  void SetTensor(Args... /*args*/) const {
    static_assert(sizeof...(Args) < 0,
                  "Ascend C has no SetTensor. Write results to a LocalTensor that was allocated "
                  "with AllocTensor, and copy it out with DataCopy, as "
                  "examples/ascendc/times_two.asc in Uncanny's "
                  "sources does");
  }

 protected:
  /// A slice past the end is empty. That is no fault until it is used.
  Operand from(int64_t first) const {
    const int64_t skipped =
        first < 0 ? -static_cast<int64_t>(bytes_of<T>(-first)) : bytes_of<T>(first);
    Operand rest = operand();
    rest.data = reinterpret_cast<uint8_t*>(reinterpret_cast<uintptr_t>(rest.data) + skipped);
    if (rest.bytes != kUnknownSize)
      rest.bytes = skipped > static_cast<int64_t>(rest.bytes) ? 0 : rest.bytes - skipped;
    return rest;
  }

  uint64_t count() const { return operand().bytes * 2 / bytes_of<T>(2); }

  Operand operand_;
  Placement address_;

 private:
  ShapeInfo shape_;

  T* element(Index index, bool writes) const {
    return static_cast<T*>(
        uncanny_aicore_element(operand(), index.value * sizeof(T), sizeof(T), writes, index.site));
  }
};

}  // namespace machine

template <class T>
class LocalTensor : public machine::View<T> {
 public:
  using machine::View<T>::View;

  /// At a fixed number of bytes into the position's memory, with no TPipe.
  LocalTensor(TPosition position, uint32_t address, uint32_t count)
      : machine::View<T>({uncanny_aicore_base(machine::memory_at(position)) + address,
                          machine::bytes_of<T>(count), machine::Element::UInt8,
                          machine::memory_at(position)}) {}
  LocalTensor() = default;

  LocalTensor operator[](int64_t first) const { return LocalTensor(this->from(first)); }

  /// `z = x + y` and the like: one instruction over the whole of this tensor.
  template <class Instruction, class = typename Instruction::IsPending>
  const LocalTensor& operator=(const Instruction& pending) const {
    pending(*this);
    return *this;
  }

  template <class Other>
  LocalTensor<Other> ReinterpretCast() const {
    return LocalTensor<Other>(this->operand());
  }

  uint32_t GetSize() const { return static_cast<uint32_t>(this->count()); }
  uint32_t GetLength() const { return static_cast<uint32_t>(this->operand().bytes); }
  void SetSize(uint32_t count) { SetBufferLen(machine::bytes_of<T>(count)); }
  void SetBufferLen(uint32_t bytes) {
    this->operand_.bytes = bytes;
    address_.dataLen = bytes;
  }

  using machine::View<T>::address_;

  void InitBuffer(uint32_t address, uint32_t count) {
    address_.bufferAddr = address;
    SetSize(count);
  }

  void SetAddr(const TBuffAddr& place) {
    this->operand_.memory = machine::Memory::Unified;
    address_.logicPos = place.logicPos;
    address_.bufferAddr = place.bufferAddr;
    SetBufferLen(place.dataLen);
  }

  uint64_t GetPhyAddr(uint32_t first = 0) const {
    return reinterpret_cast<uint64_t>(this->from(first).data);
  }

 private:
  friend class machine::Queue;
  machine::Queue* lender_ = nullptr;  ///< If it came straight from a queue.
};

template <class T>
class GlobalTensor : public machine::View<T> {
 public:
  using machine::View<T>::View;

  GlobalTensor() { SetGlobalBuffer(nullptr); }

  void SetGlobalBuffer(const T* data) { point_to(data, machine::kUnknownSize); }
  void SetGlobalBuffer(const T* data, uint64_t count) {
    point_to(data, machine::bytes_of<T>(count));
  }

  GlobalTensor operator[](int64_t first) const { return GlobalTensor(this->from(first)); }

  template <class Other>
  GlobalTensor<Other> ReinterpretCast() const {
    return GlobalTensor<Other>(this->operand());
  }

  uint64_t GetSize() const {
    return this->operand_.bytes == machine::kUnknownSize ? 0 : this->count();
  }
  T* GetPhyAddr(uint64_t first = 0) const { return reinterpret_cast<T*>(this->from(first).data); }

  /// A hint for the card's cache.
  template <auto... kWhen>
  void SetL2CacheHint(CacheMode /*mode*/) {}

 private:
  void point_to(const T* data, uint64_t bytes) {
    this->operand_ = {reinterpret_cast<uint8_t*>(const_cast<T*>(data)), bytes,
                      machine::element_of<T>(), machine::Memory::Global};
  }
};

namespace machine {

/// Elements for code in the headers to read or write, checked as the vector pipe's access.
template <class T>
T* elements(const char* name, const LocalTensor<T>& tensor, uint64_t count, bool writes,
            Site site) {
  uncanny_aicore_touch(name, tensor.operand(), count * sizeof(T), writes, site);
  return reinterpret_cast<T*>(tensor.operand().data);
}

}  // namespace machine

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS };

/// Hands out one memory from its start, for kernels that place their own flags.
template <Hardware kMemory = Hardware::UB>
class LocalMemAllocator {
 public:
  explicit LocalMemAllocator(uint32_t address = 0) : next_(address) {}

  uint32_t GetCurAddr() const { return next_; }

  template <TPosition kPosition, class T>
  LocalTensor<T> Alloc(uint32_t count) {
    static_assert(machine::memory_at(kPosition) == static_cast<machine::Memory>(kMemory),
                  "the position is not in this allocator's memory");
    const LocalTensor<T> tensor(kPosition, next_, count);
    next_ += AlignUp(machine::bytes_of<T>(count), ONE_BLK_SIZE);
    return tensor;
  }

  template <TPosition kPosition, class T, uint32_t kCount>
  LocalTensor<T> Alloc() {
    return Alloc<kPosition, T>(kCount);
  }

  template <class T>
  LocalTensor<T> Alloc(uint32_t count) {
    constexpr TPosition kPositions[] = {TPosition::GM, TPosition::VECCALC, TPosition::A1,
                                        TPosition::A2, TPosition::B2,      TPosition::CO1,
                                        TPosition::C2};
    return Alloc<kPositions[static_cast<int>(kMemory)], T>(count);
  }

  template <class T, uint32_t kCount>
  LocalTensor<T> Alloc() {
    return Alloc<T>(kCount);
  }

 private:
  uint32_t next_;
};

/// The host's caches are coherent, so there is nothing to flush.
template <class T, CacheLine kLine, DcciDst kTarget = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const machine::View<T>& /*tensor*/) {}

template <class T>
void DumpTensor(const machine::View<T>& tensor, uint32_t label, uint32_t count,
                Site site = Site()) {
  std::printf("DumpTensor: desc=%u, block=%d\n[", label, static_cast<int>(GetBlockIdx()));
  for (uint32_t i = 0; i < count; ++i) {
    std::printf(i == 0 ? "%g" : ", %g",
                static_cast<double>(machine::printable(tensor.GetValue({i, site}))));
  }
  AscendC::printf("]\n");
}

}  // namespace AscendC
