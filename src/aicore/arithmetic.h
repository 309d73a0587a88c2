// The arithmetic of vector instructions, on plain arrays.
#pragma once

#include <array>

#include "ascendc/uncanny/machine.h"

namespace uncanny::aicore {

using namespace AscendC::machine;

/// Whether the destination is an operand too.
inline bool reads_destination(Operation operation) {
  return operation == Operation::MulAddDst || operation == Operation::FusedMulAdd ||
         operation == Operation::FusedMulAddRelu || operation == Operation::HalfMulAddDst;
}

/// out[i] = f(a[i], b[i], out[i]). Both refuse an operation that their type lacks.
void compute(Operation operation, const float* a, const float* b, float* out, int64_t count);
void compute(Operation operation, const int64_t* a, const int64_t* b, int64_t* out, int64_t count);

/// Combines one or more values in pairs, overwriting them.
template <class T>
T fold(Operation operation, T* values, int64_t count) {
  for (; count > 1; count -= count / 2)
    compute(operation, values, values + count - count / 2, values, count / 2);
  return values[0];
}

/// `mode` is a CMPMODE.
template <class T>
bool compares(int mode, T a, T b) {
  return std::array{(a < b), (a > b), a == b, a <= b, a >= b, a != b}.at(mode);
}

bool holds_floats(Element element);

/// Cast. `mode` is a RoundMode. Integers always saturate, and floating types if they are told to.
/// `scale` applies from Int32 to Float16 alone.
void convert(Element from, const void* source, Element to, void* target, int64_t count, int mode,
             float scale, bool saturates = false);

}  // namespace uncanny::aicore
