// The memory transfer engines.

#include <algorithm>
#include <cstring>

#include "aicore/core.h"
#include "base/integer_math.h"

namespace uncanny::aicore {
namespace {

Pipe pipe_for(const CopyCall& call) {
  if (call.source.memory == Memory::Global) return Pipe::Mte2;
  if (call.source.memory == Memory::L1 && call.target.memory != Memory::Global) return Pipe::Mte1;
  return call.target.memory == Memory::Unified ? Pipe::Vector : Pipe::Mte3;
}

void fill(std::byte* first, int64_t bytes, uint64_t pattern, int64_t element_bytes) {
  for (int64_t i = 0; i < bytes; ++i)
    first[i] = static_cast<std::byte>(pattern >> (i % element_bytes * 8));
}

enum class Padding : bool { Given, FirstElement };

void copy(Core& core, const CopyCall& call, Padding padding) {
  require(call.source.memory != Memory::Global || call.target.memory != Memory::Global,
          "it cannot copy from global memory to global memory\n  mend: go through a local tensor");
  require(call.dropped_bytes == 0 || !core.info.checking,
          "it moves whole blocks of 32 bytes, so it drops the last {} bytes\n  mend: copy a tail "
          "with DataCopyPad",
          call.dropped_bytes);
  core.require_aligned(call.target, "the destination");
  core.require_aligned(call.source, "the source");
  const auto bytes = static_cast<int64_t>(call.row_bytes);
  const int64_t element_bytes = ceil_div(bits_of(call.target.element), 8);
  for (uint64_t row = 0; row < call.rows && bytes > 0; ++row) {
    const std::byte* from = core.read(call.source, row * call.source_pitch, bytes);
    std::byte* to = core.write(call.target, row * call.target_pitch,
                               call.left_bytes + bytes + call.right_bytes);
    if (core.atomic != Atomic::None && call.target.memory == Memory::Global) {
      const DType dtype = dtype_of(core.atomic_element);
      combine_atomically(core.atomic, dtype, from, to, bytes / size_of(dtype));
      continue;
    }
    std::memmove(to + call.left_bytes, from, bytes);
    uint64_t pattern = call.padding;
    if (padding == Padding::FirstElement)
      std::memcpy(&pattern, from, std::min(bytes, element_bytes));
    fill(to, call.left_bytes, pattern, element_bytes);
    fill(to + call.left_bytes + bytes, call.right_bytes, pattern, element_bytes);
  }
}

}  // namespace
}  // namespace uncanny::aicore

namespace AscendC::machine {

using namespace uncanny::aicore;

void uncanny_aicore_copy(const CopyCall& call, Site site) {
  Core& core = Core::current();
  core.execute("DataCopy", pipe_for(call), site, [&] { copy(core, call, Padding::Given); });
}

void uncanny_aicore_copy_repeating_first(const CopyCall& call, Site site) {
  Core& core = Core::current();
  core.execute("DataCopy", pipe_for(call), site, [&] { copy(core, call, Padding::FirstElement); });
}

}  // namespace AscendC::machine
