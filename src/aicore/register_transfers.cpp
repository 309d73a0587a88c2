// Between the Ascend 950's vector registers and the Unified Buffer.

#include <algorithm>
#include <cstring>

#include "aicore/core.h"
#include "ascendc/uncanny/registers/machine.h"

namespace uncanny::aicore {
namespace {

Operand aligned(const Core& core, const void* address, int64_t alignment) {
  core.require_vector_core_of_950();
  const uintptr_t past = reinterpret_cast<uintptr_t>(address) % alignment;
  require(past == 0,
          "its address is not aligned: it lies {} bytes past a multiple of {}\n  mend: use "
          "LoadUnAlign or StoreUnAlign",
          past, alignment);
  return {static_cast<uint8_t*>(const_cast<void*>(address)), kUnknownSize};
}

/// A load has no mask, so correct kernels read past their data, into other tensors and into memory
/// that was never written. All of it must lie in the buffer, but only its first block is checked
/// for races.
const std::byte* read_for_register(Core& core, const void* address, int64_t bytes,
                                   int64_t alignment) {
  const Operand place = aligned(core, address, alignment);
  const auto offset = static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) -
                                           reinterpret_cast<uintptr_t>(core.base(Memory::Unified)));
  const bool fits = offset >= 0 && offset <= core.capacity(Memory::Unified) - bytes;
  const std::byte* first = core.read(place, 0, fits ? 1 : bytes);
  if (PipeOrder* order = core.order()) order->excuse_unwritten();
  return first;
}

int lanes_of(const Spread& spread) { return kRegisterBytes / spread.lane_bytes; }

/// The bytes of memory that a whole register covers.
int span_of(const Spread& spread) {
  return std::min(lanes_of(spread) / spread.repeat, spread.period) * spread.step *
         spread.element_bytes;
}

int offset_of(const Spread& spread, int lane) {
  return (lane / spread.repeat % spread.period * spread.step + spread.first) * spread.element_bytes;
}

int64_t alignment_of(const Spread& spread) {
  return std::min<int64_t>(span_of(spread), kBlockBytes);
}

bool is_dense(const Spread& spread) {
  return spread.lane_bytes == spread.element_bytes && spread.step == 1 &&
         span_of(spread) == kRegisterBytes;
}

void load(Core& core, std::byte* target, const void* address, const Spread& spread) {
  const std::byte* source = read_for_register(core, address, span_of(spread), alignment_of(spread));
  if (is_dense(spread)) {
    std::memcpy(target, source, kRegisterBytes);
    return;
  }
  std::fill_n(target, kRegisterBytes, std::byte{});
  for (int lane = 0; lane < lanes_of(spread); ++lane)
    std::copy_n(source + offset_of(spread, lane), spread.element_bytes,
                target + lane * spread.lane_bytes);
}

void store(Core& core, void* address, const std::byte* source, const Spread& spread,
           const Predicate& mask) {
  const Operand place = aligned(core, address, alignment_of(spread));
  const int longest = is_dense(spread) ? kRegisterBytes : spread.lane_bytes;
  for (int first = 0, end = 0; first < kRegisterBytes;
       first = std::max(end, first + spread.lane_bytes)) {
    const int limit = std::min(first + longest, kRegisterBytes);
    for (end = first; end < limit && mask.has(end);) end += spread.lane_bytes;
    if (end == first) continue;
    const int bytes = (end - first) / spread.lane_bytes * spread.element_bytes;
    std::memcpy(core.write(place, offset_of(spread, first / spread.lane_bytes), bytes),
                source + first, bytes);
  }
}

constexpr const char* kLoad = "a register's load";
constexpr const char* kStore = "a register's store";

}  // namespace
}  // namespace uncanny::aicore

namespace AscendC::machine {

using namespace uncanny::aicore;

void uncanny_aicore_register_load(void* target, const void* address, const Spread& spread,
                                  Site site) {
  Core& core = Core::current();
  core.execute(kLoad, Pipe::Vector, site,
               [&] { load(core, static_cast<std::byte*>(target), address, spread); });
}

void uncanny_aicore_register_store(void* address, const void* source, const Spread& spread,
                                   const Predicate& mask, Site site) {
  Core& core = Core::current();
  core.execute(kStore, Pipe::Vector, site,
               [&] { store(core, address, static_cast<const std::byte*>(source), spread, mask); });
}

void uncanny_aicore_load_bytes(void* target, const void* address, int bytes, int alignment,
                               Site site) {
  Core& core = Core::current();
  core.execute(kLoad, Pipe::Vector, site, [&] {
    std::memcpy(target, read_for_register(core, address, bytes, alignment), bytes);
  });
}

void uncanny_aicore_store_bytes(void* address, const void* source, int bytes, int alignment,
                                Site site) {
  Core& core = Core::current();
  core.execute(kStore, Pipe::Vector, site, [&] {
    std::memcpy(core.write(aligned(core, address, alignment), 0, bytes), source, bytes);
  });
}

}  // namespace AscendC::machine
