// One virtual core: its on-chip buffers, its registers, and every access that it makes to memory.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "aicore/cross_news.h"
#include "aicore/kernel_image.h"
#include "aicore/pipe_order.h"
#include "ascendc/uncanny/machine.h"
#include "base/barrier.h"
#include "base/dtype.h"
#include "base/error.h"
#include "runtime/task.h"

namespace uncanny::aicore {

using namespace AscendC::machine;

inline constexpr int64_t kBlockBytes = 32;

/// A stretch of global memory that a core has written.
struct GlobalWrite {
  runtime::Extent extent;
  Site site;
  int64_t phase;  ///< Cores in one phase run at once, with no wait between them.
};

/// The signals that a core has sent to others, and what it waits for.
struct CrossFlags {
  static constexpr int kModes = kToAllCores + 1;
  /// The 950's flags with the first vector core, and then those with the second.
  static constexpr int kFirstPairFlag = kSyncSomeFlag + 1;
  static constexpr int kPairFlags = 16;
  static constexpr int kIds = kFirstPairFlag + 2 * kPairFlags;

  std::array<std::array<int64_t, kIds>, kModes> sent{};
  std::array<int64_t, kIds> received{};
  int awaited = -1;
  int64_t party = 0;                 ///< How many cores take part in kSyncSomeFlag.
  const int32_t* watched = nullptr;  ///< A word of global memory, until it is `expected`.
  int32_t expected = 0;
  int64_t phase = 0;
  CrossNews news;  ///< When checking.
};

/// Bytes on their way to a buffer of another core in the block.
struct Parcel {
  int core;  ///< A vector core's number in the block, or kCubeCore.
  Memory memory;
  int64_t offset;
  std::vector<std::byte> bytes;
};

class Fiber;
class Threads;

class Core {
 public:
  Core();
  ~Core();

  /// The core whose kernel is running on this thread.
  static Core& current();
  static Core* current_if_any();

  /// Makes ready to run a kernel from its start.
  void start(const CoreInfo& identity, FunctionRef<void()> kernel);

  /// Runs until the kernel ends, faults, or waits for other cores.
  void resume();

  bool has_ended() const { return has_ended_; }

  /// Empty unless the kernel has faulted.
  const std::string& fault() const { return fault_; }

  /// The instruction that ran last.
  Site site() const { return site_; }

  /// Runs one instruction. An exception from it ends the kernel there: the user's frames are not
  /// unwound, since they may have been built against another C++ library.
  void execute(const char* name, Pipe pipe, Site site, FunctionRef<void()> instruction);

  /// What is executed between these two counts as steps of one instruction.
  void begin_compound_instruction(const char* name, Pipe pipe, Site site, Language language);
  void end_compound_instruction(Site site);

  /// Lets other cores run, until what `cross_flags` waits for has come.
  void suspend();

  /// How often it has read one place in global memory, and touched no other. A core that seems to
  /// poll lets the others run.
  int64_t polls() const { return polls_; }

  std::byte* base(Memory memory) const {
    return storage_ + starts_.at(static_cast<size_t>(memory));
  }
  int64_t capacity(Memory memory) const {
    return starts_.at(static_cast<size_t>(memory) + 1) - starts_.at(static_cast<size_t>(memory));
  }
  bool holds_buffer_at(const void* address) const;

  /// Whether the address is on the kernel's stack, or in what it is told about its core.
  bool holds_variable_at(const void* address) const;

  void receive(const Parcel& parcel);

  std::byte* allocate(Memory memory, uint64_t bytes);
  void release_buffers() { used_ = {}; }

  /// The address of bytes in an operand, which the current instruction is about to touch.
  std::byte* read(const Operand& operand, int64_t offset, int64_t bytes) {
    return access(operand, offset, bytes, false);
  }
  std::byte* write(const Operand& operand, int64_t offset, int64_t bytes) {
    return access(operand, offset, bytes, true);
  }

  /// Global bytes that the kernel gets a reference to. Whether it wrote them shows only later.
  std::byte* lend(const Operand& operand, int64_t offset, int64_t bytes);

  /// On a card, a local tensor that was never given memory lies at the start of the Unified Buffer,
  /// and published kernels rely on it. Unless checking, that gets a warning and the same place.
  Operand placed(const Operand& operand) const {
    return operand.data != nullptr || info.checking ? operand : at_address_zero(operand);
  }

  /// Refuses an on-chip operand that does not start on a block.
  void require_aligned(const Operand& operand, const char* role) const;

  void require_vector_core_of_950() const;

  void set_flag(Pipe from, Pipe to, int id);
  void wait_flag(Pipe from, Pipe to, int id);

  /// When checking; else null.
  PipeOrder* order() const { return info.checking ? order_.get() : nullptr; }

  CoreInfo info{};
  Registers registers;
  CrossFlags cross_flags;
  std::vector<Parcel> outbox;              ///< Delivered once all the cores have stopped.
  std::unique_ptr<Threads> threads;        ///< During a SIMT function.
  std::vector<GlobalWrite> global_writes;  ///< When checking. Atomic ones are left out.
  std::vector<uintptr_t> small_reads;      ///< When checking: the first few, which may be signals.
  std::array<uint64_t, 2> mask{};
  bool counts_by_mask = false;
  Atomic atomic = Atomic::None;
  Element atomic_element = Element::Float32;

 private:
  static constexpr size_t kMemories = static_cast<size_t>(Memory::BiasTable) + 1;

  struct Signal {
    Clock clock;
    Site site;
  };

  struct Loan {
    const std::byte* first = nullptr;
    std::vector<std::byte> before;
    Site site;
  };

  std::byte* access(const Operand& operand, int64_t offset, int64_t bytes, bool writes);
  Operand at_address_zero(Operand operand) const;
  void access_global(const std::byte* first, int64_t bytes, bool writes);
  void check_allocated(const std::byte* first, int64_t bytes, bool writes);
  void record_write(runtime::Extent extent, Site site);
  void settle_loan();
  void check_flags_are_paired();

  std::unique_ptr<Fiber> fiber_;
  std::unique_ptr<PipeOrder> order_;
  std::array<int64_t, kMemories + 1> starts_{};  ///< Where each buffer lies in `storage_`.
  std::array<int64_t, kMemories> used_{};
  std::byte* storage_ = nullptr;
  std::map<int, std::deque<Signal>> flags_;
  std::array<runtime::Extent, 4> known_allocations_{};
  size_t next_known_ = 0;
  std::vector<ImageSegment> image_;  ///< Of the kernel, once it has used a table of its own.
  Loan loan_;
  const std::byte* last_read_ = nullptr;
  uintptr_t last_written_page_ = 0;
  int64_t polls_ = 0;
  bool should_yield_ = false;
  const char* compound_instruction_ = nullptr;  ///< Its name, while one is under way.
  Site site_;
  std::string fault_;
  bool has_ended_ = false;
};

int64_t capacity_of(Memory memory);

/// Refuses any other chip.
void require_950();

/// Four for the types that come two to a byte.
int64_t bits_of(Element element);

/// Refuses Int4, and the floating types of eight bits and fewer.
DType dtype_of(Element element);

/// target = target (+, max or min) source.
void combine_atomically(Atomic atomic, DType dtype, const void* source, void* target,
                        int64_t count);

}  // namespace uncanny::aicore
