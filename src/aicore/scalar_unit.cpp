// What a kernel asks of its core's scalar unit: buffers, single elements, registers and flags.

#include <atomic>

#include "aicore/core.h"

namespace AscendC::machine {

using namespace uncanny;
using aicore::Core;

CoreInfo& uncanny_aicore_core() { return Core::current().info; }

Registers& uncanny_aicore_registers() { return Core::current().registers; }

void uncanny_aicore_fault(const char* what, const char* mend, Site site) {
  Core::current().execute("", Pipe::Scalar, site, [&] {
    refuse("{}{}{}", what, mend == nullptr ? "" : "\n  mend: ", mend == nullptr ? "" : mend);
  });
  __builtin_unreachable();
}

uint8_t* uncanny_aicore_allocate(Memory memory, uint64_t bytes, Site site) {
  Core& core = Core::current();
  std::byte* first = nullptr;
  core.execute("InitBuffer", Pipe::Scalar, site, [&] { first = core.allocate(memory, bytes); });
  return reinterpret_cast<uint8_t*>(first);
}

void uncanny_aicore_release_buffers() { Core::current().release_buffers(); }

uint8_t* uncanny_aicore_base(Memory memory) {
  return reinterpret_cast<uint8_t*>(Core::current().base(memory));
}

void* uncanny_aicore_element(const Operand& operand, uint64_t offset, uint32_t bytes, bool writes,
                             Site site) {
  Core& core = Core::current();
  const auto start = static_cast<int64_t>(offset);
  void* element = nullptr;
  core.execute(writes ? "SetValue" : "GetValue", Pipe::Scalar, site, [&] {
    element = writes ? core.write(operand, start, bytes) : core.read(operand, start, bytes);
  });
  return element;
}

void* uncanny_aicore_lend(const Operand& operand, uint64_t offset, uint32_t bytes, Site site) {
  Core& core = Core::current();
  void* element = nullptr;
  core.execute("operator()", Pipe::Scalar, site,
               [&] { element = core.lend(operand, static_cast<int64_t>(offset), bytes); });
  return element;
}

void uncanny_aicore_touch(const char* name, const Operand& operand, uint64_t bytes, bool writes,
                          Site site) {
  const Pipe pipe = operand.memory == Memory::Global ? Pipe::Mte3 : Pipe::Vector;
  uncanny_aicore_touch_on(pipe, name, operand, bytes, writes, site);
}

void uncanny_aicore_touch_on(Pipe pipe, const char* name, const Operand& operand, uint64_t bytes,
                             bool writes, Site site) {
  Core& core = Core::current();
  const auto count = static_cast<int64_t>(bytes);
  core.execute(name, pipe, site, [&] {
    core.require_aligned(operand, "a tensor");
    writes ? core.write(operand, 0, count) : core.read(operand, 0, count);
  });
}

void uncanny_aicore_set_atomic(Atomic atomic, Element element) {
  Core::current().atomic = atomic;
  Core::current().atomic_element = element;
}

void uncanny_aicore_set_mask(uint64_t high, uint64_t low) { Core::current().mask = {low, high}; }

void uncanny_aicore_count_by_mask(bool counts) { Core::current().counts_by_mask = counts; }

Clock uncanny_aicore_signal(Pipe pipe) {
  const aicore::PipeOrder* order = Core::current().order();
  return order == nullptr ? Clock{} : order->signal(pipe);
}

void uncanny_aicore_await(Pipe pipe, const Clock& clock) {
  if (aicore::PipeOrder* order = Core::current().order()) order->await(pipe, clock);
}

void uncanny_aicore_set_flag(Pipe from, Pipe to, int id, Site site) {
  Core& core = Core::current();
  core.execute("SetFlag", Pipe::Scalar, site, [&] { core.set_flag(from, to, id); });
}

void uncanny_aicore_wait_flag(Pipe from, Pipe to, int id, Site site) {
  Core& core = Core::current();
  core.execute("WaitFlag", Pipe::Scalar, site, [&] { core.wait_flag(from, to, id); });
}

void uncanny_aicore_set_cross_flag(int mode, int id, Site site) {
  uncanny_aicore_set_cross_flag_on(Pipe::Scalar, mode, id, site);
}

void uncanny_aicore_set_cross_flag_on(Pipe pipe, int mode, int id, Site site) {
  Core& core = Core::current();
  core.execute("CrossCoreSetFlag", Pipe::Scalar, site, [&] {
    require(mode >= 0 && mode < aicore::CrossFlags::kModes, "its mode must be 0, 1 or 2, but is {}",
            mode);
    const int64_t number = core.cross_flags.sent[mode].at(id)++;
    if (const aicore::PipeOrder* order = core.order())
      core.cross_flags.news.send(mode, id, number, order->signal(pipe));
  });
}

void uncanny_aicore_wait_cross_flag(int id, Site site) {
  Core& core = Core::current();
  core.execute("CrossCoreWaitFlag", Pipe::Scalar, site, [&] { core.cross_flags.awaited = id; });
  core.suspend();
  core.cross_flags.awaited = -1;
  ++core.cross_flags.received[id];
}

static int pair_flag(const char* name, int id, Site site) {
  using aicore::CrossFlags;
  Core& core = Core::current();
  core.execute(name, Pipe::Scalar, site, [&] {
    aicore::require_950();
    const int count = CrossFlags::kPairFlags * (core.info.is_cube ? 2 : 1);
    require(id >= 0 && id < count, "its id must be from 0 to {}, but is {}", count - 1, id);
  });
  return CrossFlags::kFirstPairFlag + core.info.sub_block * CrossFlags::kPairFlags + id;
}

void uncanny_aicore_set_pair_flag(Pipe pipe, int id, Site site) {
  uncanny_aicore_set_cross_flag_on(pipe, kToOtherKindInBlock,
                                   pair_flag("CrossCoreSetFlag", id, site), site);
}

void uncanny_aicore_wait_pair_flag(int id, Site site) {
  uncanny_aicore_wait_cross_flag(pair_flag("CrossCoreWaitFlag", id, site), site);
}

void uncanny_aicore_meet(int cores, Site site) {
  Core::current().cross_flags.party = cores;
  uncanny_aicore_set_cross_flag(kToOwnKind, kSyncSomeFlag, site);
  uncanny_aicore_wait_cross_flag(kSyncSomeFlag, site);
}

void uncanny_aicore_exchange(const char* name, const Operand& word, int32_t expected,
                             int32_t replacement, Site site) {
  Core& core = Core::current();
  int32_t* place = nullptr;
  core.execute(name, Pipe::Scalar, site,
               [&] { place = reinterpret_cast<int32_t*>(core.read(word, 0, sizeof(int32_t))); });
  core.cross_flags.watched = place;
  core.cross_flags.expected = expected;
  // Another core may be waiting for the same signal, and take it first.
  for (bool taken = false; !taken;) {
    core.suspend();
    int32_t seen = expected;
    taken = std::atomic_ref(*place).compare_exchange_strong(seen, replacement);
  }
  core.cross_flags.watched = nullptr;
}

}  // namespace AscendC::machine
