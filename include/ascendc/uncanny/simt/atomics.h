// A thread's atomic functions, and its loads and stores that carry a hint for a card's cache.
#pragma once

#include "../vector.h"
#include "threads.h"

namespace AscendC::machine {

/// Replaces a value with `change` of it, and returns the old one.
template <class T, class Change>
[[gnu::no_sanitize_address]] T update_atomically(volatile T* address, Site site, Change change) {
  T* place = const_cast<T*>(address);
  uncanny_aicore_atomic_access(place, sizeof(T), false, site);
  T old, replacement;
  __atomic_load(place, &old, __ATOMIC_SEQ_CST);
  do {
    replacement = change(old);
    // A loop that changes nothing is waiting for another thread, and so must count as polling.
    if (__builtin_memcmp(&old, &replacement, sizeof(T)) == 0) return old;
    uncanny_aicore_atomic_access(place, sizeof(T), true, site);
  } while (!__atomic_compare_exchange(place, &old, &replacement, false, __ATOMIC_SEQ_CST,
                                      __ATOMIC_SEQ_CST));
  return old;
}

/// The type in which sums of T wrap round.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, float>;

}  // namespace AscendC::machine

#define UNCANNY_ATOMIC_AS(name, result)                                                      \
  template <class T>                                                                         \
  T name(volatile T* address, AscendC::machine::Scalar<T> operand,                           \
         AscendC::Site site = AscendC::Site()) {                                             \
    using Wide [[maybe_unused]] = AscendC::machine::Wrapping<T>;                             \
    return AscendC::machine::update_atomically(                                              \
        address, site,                                                                       \
        [value = operand.value]([[maybe_unused]] T old) { return static_cast<T>(result); }); \
  }

#define UNCANNY_ATOMIC(Name, name, result) \
  namespace AscendC::Simt {                \
  UNCANNY_ATOMIC_AS(Atomic##Name, result)  \
  }                                        \
  UNCANNY_ATOMIC_AS(atomic##Name, result)  \
  UNCANNY_ATOMIC_AS(asc_atomic_##name, result)

UNCANNY_ATOMIC(Add, add, static_cast<Wide>(old) + static_cast<Wide>(value))
UNCANNY_ATOMIC(Sub, sub, static_cast<Wide>(old) - static_cast<Wide>(value))
UNCANNY_ATOMIC(Max, max, old < value ? value : old)
UNCANNY_ATOMIC(Min, min, value < old ? value : old)
UNCANNY_ATOMIC(Exch, exch, value)
UNCANNY_ATOMIC(And, and, (old & value))
UNCANNY_ATOMIC(Or, or, old | value)
UNCANNY_ATOMIC(Xor, xor, old ^ value)
UNCANNY_ATOMIC(Inc, inc, old >= value ? 0 : old + 1)
UNCANNY_ATOMIC(Dec, dec, old == 0 || old > value ? value : old - 1)
#undef UNCANNY_ATOMIC
#undef UNCANNY_ATOMIC_AS

#define UNCANNY_COMPARE_AND_SWAP(name)                                                          \
  template <class T>                                                                            \
  T name(volatile T* address, AscendC::machine::Scalar<T> expected,                             \
         AscendC::machine::Scalar<T> replacement, AscendC::Site site = AscendC::Site()) {       \
    return AscendC::machine::update_atomically(                                                 \
        address, site, [=](T old) { return old == expected.value ? replacement.value : old; }); \
  }

namespace AscendC::Simt {
UNCANNY_COMPARE_AND_SWAP(AtomicCas)
}
UNCANNY_COMPARE_AND_SWAP(atomicCAS)
UNCANNY_COMPARE_AND_SWAP(asc_atomic_cas)
#undef UNCANNY_COMPARE_AND_SWAP

#define UNCANNY_HINTED_LOAD(name) \
  template <class T>              \
  T name(const T* address) {      \
    return *address;              \
  }
#define UNCANNY_HINTED_STORE(name)                                   \
  template <class T>                                                 \
  void name(T* address, const AscendC::machine::Exactly<T>& value) { \
    *address = value;                                                \
  }

// clang-format off
UNCANNY_HINTED_LOAD(__ldg) UNCANNY_HINTED_LOAD(asc_ldca) UNCANNY_HINTED_LOAD(asc_ldcg)
UNCANNY_HINTED_STORE(asc_stwt) UNCANNY_HINTED_STORE(asc_stcg)
// clang-format on
#undef UNCANNY_HINTED_LOAD
#undef UNCANNY_HINTED_STORE
