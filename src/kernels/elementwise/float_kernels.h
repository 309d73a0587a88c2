// Vectorised loops over blocks of floats.
#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace uncanny::kernels {

/// out[i] = f(a[i], b[i], c[i]) over dense arrays of one type. Operands that f lacks are ignored,
/// and `out` may be one of them. Truth is 1 and falsehood 0.
using BlockKernel = void (*)(const void* a, const void* b, const void* c, void* out, int64_t count);

/// Folds each of `rows` consecutive rows of `length` >= 1 values into one.
using FoldKernel = void (*)(const void* values, int64_t rows, int64_t length, void* out);

/// Copies `count` values, converting their type. Strides are in elements.
using CopyKernel = void (*)(const void* source, int64_t source_stride, void* target,
                            int64_t target_stride, int64_t count);

struct FloatKernels {
  BlockKernel negate, abs, floor, ceil, trunc, round, sqrt;
  BlockKernel exp, log, tanh, erf, sigmoid, relu, silu, gelu, gelu_tanh;
  BlockKernel add, subtract, multiply, divide, maximum, minimum, copy_sign;
  BlockKernel equal, not_equal, less, less_equal;
  BlockKernel select;  ///< a ? b : c
  FoldKernel fold_sum, fold_maximum, fold_minimum;
};

/// The kernels for the best instruction set that this machine has.
const FloatKernels& float_kernels();

/// A vectorised copy for dense arrays only, or null if there is none for this pair of types.
CopyKernel dense_copy_kernel(DType from, DType to);

/// A copy that goes past the caches, and so need not read the target first. Call `end_streaming`
/// before another thread may read it.
void stream_bytes(const void* source, void* target, int64_t count);
void end_streaming();

/// Writes a four-byte pattern `count` times.
void fill_words(uint32_t pattern, void* target, int64_t count);

/// Copies `count` four-byte words, going backward from `last`.
void reverse_words(const void* last, void* target, int64_t count);

}  // namespace uncanny::kernels
