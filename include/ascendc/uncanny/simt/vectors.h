// A thread's short vectors, which it loads and stores whole.
#pragma once

#include "../language.h"

namespace AscendC::machine {

template <class T>
struct OneOf {
  T x;
};

// A card's vectors are built-in types, so they can be read through volatile pointers. Constructors
// that are templates allow that, and leave the structures trivially copyable.
template <class T>
struct alignas(2 * sizeof(T)) TwoOf {
  T x, y;

  TwoOf() = default;
  constexpr TwoOf(T first, T second) : x(first), y(second) {}
  template <class = void>
  TwoOf(const volatile TwoOf& other) : x(other.x), y(other.y) {}
};

template <class T>
struct alignas(4 * sizeof(T)) FourOf {
  T x, y, z, w;

  FourOf() = default;
  constexpr FourOf(T first, T second, T third, T fourth)
      : x(first), y(second), z(third), w(fourth) {}
  template <class = void>
  FourOf(const volatile FourOf& other) : x(other.x), y(other.y), z(other.z), w(other.w) {}
};

}  // namespace AscendC::machine

#define UNCANNY_SHORT_VECTORS(name, T)                       \
  using name##1 = AscendC::machine::OneOf<T>;                \
  using name##2 = AscendC::machine::TwoOf<T>;                \
  using name##4 = AscendC::machine::FourOf<T>;               \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

UNCANNY_SHORT_VECTORS(char, int8_t)
UNCANNY_SHORT_VECTORS(uchar, uint8_t)
UNCANNY_SHORT_VECTORS(short, int16_t)
UNCANNY_SHORT_VECTORS(ushort, uint16_t)
UNCANNY_SHORT_VECTORS(int, int32_t)
UNCANNY_SHORT_VECTORS(uint, uint32_t)
UNCANNY_SHORT_VECTORS(longlong, int64_t)
UNCANNY_SHORT_VECTORS(ulonglong, uint64_t)
UNCANNY_SHORT_VECTORS(float, float)
#undef UNCANNY_SHORT_VECTORS

using half2 = AscendC::machine::TwoOf<half>;
