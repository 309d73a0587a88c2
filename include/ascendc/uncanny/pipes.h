// On-chip buffers, and the queues that pass them from pipe to pipe.
#pragma once

#include "flags.h"

namespace AscendC {
namespace machine {

/// The pipes of the cube's positions differ by chip, so their queues order all pipes.
constexpr Pipe producer_at(TPosition position) {
  if (position == TPosition::VECIN) return Pipe::Mte2;
  return position == TPosition::VECOUT ? Pipe::Vector : Pipe::All;
}

constexpr Pipe consumer_at(TPosition position) {
  if (position == TPosition::VECIN) return Pipe::Vector;
  return position == TPosition::VECOUT ? Pipe::Mte3 : Pipe::All;
}

constexpr uint64_t in_whole_blocks(uint64_t bytes) {
  return (bytes + ONE_BLK_SIZE - 1) / ONE_BLK_SIZE * ONE_BLK_SIZE;
}

/// A queue's buffers, and the order in which they wait. A signal travels with each buffer.
class Queue {
 public:
  static constexpr int kMostBuffers = 64;

  Queue(Memory memory, Pipe producer, Pipe consumer)
      : memory_(memory), producer_(producer), consumer_(consumer) {}

  /// `source.take(memory, bytes, site)` gives the buffers' memory.
  template <class Source>
  void initialise(Source& source, int count, uint64_t bytes, Site site) {
    if (count < 1 || count > kMostBuffers)
      uncanny_aicore_fault("a queue must have 1 to 64 buffers", nullptr, site);
    count_ = count;
    bytes_ = in_whole_blocks(bytes);
    first_ = source.take(memory_, count * bytes_, site);
    checking_ = uncanny_aicore_core().checking;
    FreeAllEvent();
  }

  template <class T>
  LocalTensor<T> AllocTensor(Site site = Site()) {
    if (count_ == 0)
      uncanny_aicore_fault("AllocTensor on a queue that has no buffers",
                           "call InitBuffer for it first", site);
    for (int tried = 0; tried < count_; ++tried) {
      const int buffer = next_;
      next_ = (next_ + 1) % count_;
      if ((in_use_ >> buffer & 1) != 0) continue;
      in_use_ |= uint64_t{1} << buffer;
      return take<T>(buffer, producer_);
    }
    uncanny_aicore_fault(
        "deadlock: AllocTensor waits for ever, since all the queue's buffers are in use",
        "call FreeTensor on each tensor once it has been used", site);
  }

  template <class T>
  void AllocTensor(LocalTensor<T>& tensor, Site site = Site()) {
    tensor = AllocTensor<T>(site);
  }

  template <class T>
  bool EnQue(const LocalTensor<T>& tensor, Site site = Site()) {
    return push(tensor.operand(), producer_, site);
  }

  /// For a buffer that makes several journeys, such as GM to VECIN and then VECOUT to GM.
  template <TPosition kFrom, TPosition kTo, class T>
  bool EnQue(const LocalTensor<T>& tensor, Site site = Site()) {
    return push(tensor.operand(), producer_at(kFrom == TPosition::GM ? kTo : kFrom), site);
  }

  template <class T>
  LocalTensor<T> DeQue(Site site = Site()) {
    return take<T>(pop(site), consumer_);
  }

  template <TPosition kFrom, TPosition kTo, class T>
  LocalTensor<T> DeQue(Site site = Site()) {
    return take<T>(pop(site), consumer_at(kTo == TPosition::GM ? kFrom : kTo));
  }

  template <class T>
  void DeQue(LocalTensor<T>& tensor, Site site = Site()) {
    tensor = DeQue<T>(site);
  }

  /// On a card a tensor names its buffer, so any queue between the same pipes can free it.
  template <class T>
  void FreeTensor(const LocalTensor<T>& tensor, Site site = Site()) {
    Queue* lender = holds(tensor.operand()) ? nullptr : tensor.lender_;
    const bool is_alike =
        lender != nullptr && lender->producer_ == producer_ && lender->consumer_ == consumer_;
    Queue& owner = is_alike ? *lender : *this;
    owner.in_use_ &= ~(uint64_t{1} << owner.give(tensor.operand(), consumer_, site));
  }

  bool HasTensorInQue() const { return waiting_ > 0; }
  int32_t GetTensorCountInQue() const { return waiting_; }
  bool HasIdleBuffer() const { return __builtin_popcountll(in_use_) < count_; }
  void FreeAllEvent() { in_use_ = next_ = head_ = waiting_ = 0; }

 private:
  bool push(const Operand& tensor, Pipe pipe, Site site) {
    if (waiting_ == kMostBuffers)
      uncanny_aicore_fault("EnQue on a queue that is full", "pair each EnQue with a DeQue", site);
    order_[(head_ + waiting_++) % kMostBuffers] = give(tensor, pipe, site);
    return true;
  }

  int pop(Site site) {
    if (waiting_ == 0) {
      uncanny_aicore_fault("deadlock: DeQue waits for ever, since the queue is empty",
                           "call EnQue after filling the tensor", site);
    }
    const int buffer = order_[head_];
    head_ = (head_ + 1) % kMostBuffers;
    --waiting_;
    return buffer;
  }

  template <class T>
  LocalTensor<T> take(int buffer, Pipe pipe) {
    if (checking_) uncanny_aicore_await(pipe, signals_[buffer]);
    LocalTensor<T> tensor({first_ + buffer * bytes_, bytes_, Element::UInt8, memory_});
    tensor.lender_ = this;
    return tensor;
  }

  uint64_t offset_of(const Operand& tensor) const {
    return reinterpret_cast<uintptr_t>(tensor.data) - reinterpret_cast<uintptr_t>(first_);
  }
  bool holds(const Operand& tensor) const { return offset_of(tensor) < count_ * bytes_; }

  uint8_t give(const Operand& tensor, Pipe pipe, Site site) {
    const uint64_t offset = offset_of(tensor);
    if (count_ > 0 && bytes_ == 0) return 0;
    if (!holds(tensor)) {
      uncanny_aicore_fault("this tensor does not belong to the queue",
                           "give it back to the queue that allocated it", site);
    }
    if (checking_) signals_[offset / bytes_] = uncanny_aicore_signal(pipe);
    return static_cast<uint8_t>(offset / bytes_);
  }

  Memory memory_;
  Pipe producer_;
  Pipe consumer_;
  bool checking_ = false;
  uint8_t* first_ = nullptr;
  uint64_t bytes_ = 0;
  uint64_t in_use_ = 0;
  int count_ = 0;
  int next_ = 0;
  int head_ = 0;
  int waiting_ = 0;
  uint8_t order_[kMostBuffers] = {};
  Clock signals_[kMostBuffers];
};

}  // namespace machine

template <TPosition kFrom, TPosition kTo, int32_t kDepth, auto kConfiguration = 0>
class TQueBind : public machine::Queue {
 public:
  TQueBind()
      : Queue(machine::memory_at(kFrom == TPosition::GM ? kTo : kFrom), machine::producer_at(kFrom),
              machine::consumer_at(kTo)) {}

  bool VacantInQue() const { return GetTensorCountInQue() < kDepth; }
};

template <TPosition kPosition, int32_t kDepth, auto kConfiguration = 0>
class TQue : public TQueBind<kPosition, kPosition, kDepth> {};

/// A queue in L1, for Matmul's inputs.
template <TPosition kFrom, int32_t kDepth = 1, auto kConfiguration = 0>
class TSCM : public TQueBind<TPosition::TSCM, TPosition::TSCM, kDepth> {};

template <TPosition kPosition = TPosition::VECCALC>
class TBuf {
 public:
  template <class T>
  LocalTensor<T> Get() const {
    return LocalTensor<T>(buffer_);
  }

  template <class T>
  LocalTensor<T> Get(uint32_t count) const {
    return GetWithOffset<T>(count, 0);
  }

  template <class Source>
  void initialise(Source& source, uint32_t bytes, Site site) {
    constexpr machine::Memory kMemory = machine::memory_at(kPosition);
    const uint64_t whole = machine::in_whole_blocks(bytes);
    buffer_ = {source.take(kMemory, whole, site), whole, machine::Element::UInt8, kMemory};
  }

  template <class T>
  LocalTensor<T> AllocTensor() const {
    return Get<T>();
  }

  /// A TBuf has one buffer, and orders nothing.
  template <class T>
  void FreeTensor(const LocalTensor<T>& /*tensor*/) const {}

  template <class T>
  bool EnQue(const LocalTensor<T>& /*tensor*/) const {
    return true;
  }

  template <class T>
  LocalTensor<T> DeQue() const {
    return Get<T>();
  }

  template <class T>
  LocalTensor<T> GetWithOffset(uint32_t count, uint32_t byte_offset) const {
    LocalTensor<T> tensor = Get<uint8_t>()[byte_offset].template ReinterpretCast<T>();
    if (count < tensor.GetSize())
      tensor.SetSize(static_cast<uint32_t>(AlignUp(machine::bytes_of<T>(count), ONE_BLK_SIZE) * 2 /
                                           machine::bytes_of<T>(2)));
    return tensor;
  }

 private:
  machine::Operand buffer_;
};

namespace machine {

/// What TPipe and TBufPool share. `Source::take` gives out the memory.
template <class Source>
class BufferSource {
 public:
  bool InitBuffer(Queue& queue, uint8_t count, uint32_t bytes, Site site = Site()) {
    queue.initialise(source(), count, bytes, site);
    return true;
  }

  template <TPosition kPosition>
  bool InitBuffer(TBuf<kPosition>& buffer, uint32_t bytes, Site site = Site()) {
    buffer.initialise(source(), bytes, site);
    return true;
  }

  template <class Pool>
  bool InitBufPool(Pool& pool, uint32_t bytes, Site site = Site()) {
    pool.place(source().take(Pool::kMemory, in_whole_blocks(bytes), site), in_whole_blocks(bytes));
    return true;
  }

  /// The two pools use the same memory, in turn.
  template <class Pool, class Shared>
  bool InitBufPool(Pool& pool, uint32_t bytes, Shared& shared, Site site = Site()) {
    Shared whole = shared;
    whole.Reset();
    return whole.InitBufPool(pool, bytes, site);
  }

 private:
  Source& source() { return static_cast<Source&>(*this); }
};

}  // namespace machine

template <TPosition kPosition, uint32_t kMostBuffers = 4>
class TBufPool : public machine::BufferSource<TBufPool<kPosition, kMostBuffers>> {
 public:
  static constexpr machine::Memory kMemory = machine::memory_at(kPosition);

  /// Gives back all buffers, once every pipe has finished with them.
  void Reset() {
    pipe_barrier(PIPE_ALL);
    used_ = 0;
  }

  void place(uint8_t* first, uint64_t bytes) {
    first_ = first;
    bytes_ = bytes;
    used_ = 0;
  }

  uint8_t* take(machine::Memory memory, uint64_t bytes, Site site) {
    if (memory != kMemory || bytes > bytes_ - used_) {
      machine::uncanny_aicore_fault("the buffer does not fit in its pool",
                                    "give InitBufPool room for all of the pool's buffers", site);
    }
    used_ += bytes;
    return first_ + used_ - bytes;
  }

 private:
  uint8_t* first_ = nullptr;
  uint64_t bytes_ = 0;
  uint64_t used_ = 0;
};

class TPipe : public machine::BufferSource<TPipe> {
 public:
  TPipe() { Init(); }

  void Init() {
    machine::uncanny_aicore_core().pipe = this;
    Reset();
  }

  /// Gives back all buffers, once every pipe has finished with them.
  void Reset() {
    pipe_barrier(PIPE_ALL);
    machine::uncanny_aicore_release_buffers();
    for (uint8_t& ids : events_in_use_) ids = 0;
  }
  void Destroy() { Reset(); }

  static uint8_t* take(machine::Memory memory, uint64_t bytes, Site site) {
    return uncanny_aicore_allocate(memory, bytes, site);
  }

  /// A free id, which stays free.
  TEventID FetchEventID(HardEvent event) const {
    return static_cast<TEventID>(ScalarGetSFFValue<0>(events_in_use_[static_cast<int>(event)]));
  }

  template <HardEvent kEvent>
  TEventID FetchEventID() const {
    return FetchEventID(kEvent);
  }

  template <HardEvent kEvent>
  TEventID AllocEventID() {
    const TEventID id = FetchEventID(kEvent);
    events_in_use_[static_cast<int>(kEvent)] |= 1U << id;
    return id;
  }

  template <HardEvent kEvent>
  void ReleaseEventID(TEventID id) {
    events_in_use_[static_cast<int>(kEvent)] &= ~(1U << id);
  }

 private:
  uint8_t events_in_use_[64] = {};
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() {
  return static_cast<AscendC::TPipe*>(AscendC::machine::uncanny_aicore_core().pipe);
}

namespace AscendC {
using ::GetTPipePtr;
}
