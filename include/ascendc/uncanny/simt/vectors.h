// A thread's short vectors, which it loads and stores whole.
#pragma once

#include "../language.h"

#define UNCANNY_SHORT_VECTORS(name, T)                       \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };         \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };   \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

UNCANNY_SHORT_VECTORS(char, int8_t)
UNCANNY_SHORT_VECTORS(uchar, uint8_t)
UNCANNY_SHORT_VECTORS(short, int16_t)
UNCANNY_SHORT_VECTORS(ushort, uint16_t)
UNCANNY_SHORT_VECTORS(int, int32_t)
UNCANNY_SHORT_VECTORS(uint, uint32_t)
UNCANNY_SHORT_VECTORS(float, float)
#undef UNCANNY_SHORT_VECTORS

struct alignas(2 * sizeof(half)) half2 {
  half x, y;
};
