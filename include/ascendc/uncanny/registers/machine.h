// The part of the interface between compiled kernels and the library that works on vector
// registers. Kernels that were compiled earlier rely on it: add to it, but change nothing.
#pragma once

#include "../machine.h"

namespace AscendC::machine {

constexpr int kRegisterBytes = 256;

/// A bit for each byte of a register. The bit of a lane's first byte says whether the lane is on.
struct Predicate {
  uint64_t words[kRegisterBytes / 64] = {};

  bool has(int byte) const { return (words[byte / 64] >> (byte % 64) & 1) != 0; }
  void set(int byte, bool on) { words[byte / 64] |= uint64_t{on} << (byte % 64); }

  /// The first `count` lanes of this width, or all if there are no more.
  static Predicate leading(int64_t count, int lane_bytes) {
    const uint64_t every_lane = ~uint64_t{0} / ((uint64_t{1} << lane_bytes) - 1);
    Predicate mask;
    for (int64_t word = 0, left = count * lane_bytes; word < 4 && left > 0; ++word, left -= 64)
      mask.words[word] = left >= 64 ? every_lane : every_lane & ((uint64_t{1} << left) - 1);
    return mask;
  }
};

/// The target may be a source too. Copy takes `second`.
struct RegisterCall {
  const char* name;
  Operation operation;
  Element element;  ///< Of the sources.
  void* target;
  const void* first;
  const void* second;
  bool second_is_scalar;
  const Predicate* mask;
  bool merges;  ///< Whether lanes that are off keep their values. Otherwise they become zero.
};

/// Each element of the wider type goes with one of the narrower ones that share its bytes.
struct Conversion {
  Element to;
  int part;  ///< Which of those.
  int mode;  ///< A RoundMode.
  bool saturates;
};

/// Where a register's lanes lie in memory: lane i is element `i / repeat % period * step + first`.
/// An element that is narrower than its lane is the lane's low part.
struct Spread {
  int lane_bytes;
  int element_bytes;
  int repeat = 1;
  int period = kRegisterBytes;
  int step = 1;
  int first = 0;
};

#pragma GCC visibility push(default)
extern "C" {

void uncanny_aicore_register_compute(const RegisterCall& call, Site site);
void uncanny_aicore_register_cast(const RegisterCall& call, const Conversion& how, Site site);

/// The target is a Predicate, and `mode` a CMPMODE.
void uncanny_aicore_register_compare(const RegisterCall& call, int mode, Site site);

/// Results fill the first lanes. The index of a whole register's extreme follows its value.
void uncanny_aicore_register_reduce(const RegisterCall& call, Fold fold, Site site);

// Between a register and the Unified Buffer.
void uncanny_aicore_register_load(void* target, const void* address, const Spread& spread,
                                  Site site);
void uncanny_aicore_register_store(void* address, const void* source, const Spread& spread,
                                   const Predicate& mask, Site site);

// The same for plain bytes, whose address must be a multiple of `alignment`.
void uncanny_aicore_load_bytes(void* target, const void* address, int bytes, int alignment,
                               Site site);
void uncanny_aicore_store_bytes(void* address, const void* source, int bytes, int alignment,
                                Site site);
}
#pragma GCC visibility pop

}  // namespace AscendC::machine
