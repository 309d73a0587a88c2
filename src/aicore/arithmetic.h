// The arithmetic of vector instructions, on plain arrays.
#pragma once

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

/// Cast. `mode` is a RoundMode. Integers saturate. `scale` applies from Int32 to Float16 alone.
void convert(Element from, const void* source, Element to, void* target, int64_t count, int mode,
             float scale);

}  // namespace uncanny::aicore
