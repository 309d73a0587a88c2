// What matrix products, convolution and attention have in common. Their operands are float32,
// float16 or bfloat16; they compute in float32 and round once.
#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace uncanny::kernels {

/// The address `offset` elements further on, in an array of a type that widens to float.
inline const void* element_at(const void* data, DType dtype, int64_t offset) {
  return static_cast<const char*>(data) + offset * (is_half(dtype) ? 2 : 4);
}

inline void* element_at(void* data, DType dtype, int64_t offset) {
  return const_cast<void*>(element_at(static_cast<const void*>(data), dtype, offset));
}

/// A matrix to read. Strides are in elements, and may be zero or negative.
struct Matrix {
  const void* data = nullptr;
  DType dtype = DType::Float32;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  Matrix shifted(int64_t offset) const {
    return {element_at(data, dtype, offset), dtype, row_stride, column_stride};
  }

  /// The part that starts at this row and column.
  Matrix from(int64_t row, int64_t column) const {
    return shifted(row * row_stride + column * column_stride);
  }

  Matrix transposed() const { return {data, dtype, column_stride, row_stride}; }
};

/// A row-major matrix of floats.
inline Matrix float_rows(const float* data, int64_t row_stride) {
  return {data, DType::Float32, row_stride, 1};
}

struct Activation {
  enum class Kind : uint8_t {
    None,
    Relu,
    Clamp,
    LeakyRelu,
    Sigmoid,
    Tanh,
    Silu,
    HardSwish,
    Gelu,
    GeluTanh,
  };

  Kind kind = Kind::None;
  float low = 0;    ///< Of Clamp.
  float high = 0;   ///< Of Clamp.
  float slope = 0;  ///< Of LeakyRelu.

  /// Whether it only keeps values within `floor()` and `ceiling()`, which inner loops can do.
  bool is_bound() const { return kind <= Kind::Clamp; }
  float floor() const { return kind == Kind::Clamp ? low : kind == Kind::Relu ? 0 : -kNoBound; }
  float ceiling() const { return kind == Kind::Clamp ? high : kNoBound; }

  static constexpr float kNoBound = __builtin_huge_valf();
};

/// result = activation(alpha * sum + biases + beta * addend). Null terms are left out.
struct Epilogue {
  float alpha = 1;
  const float* row_bias = nullptr;
  const float* column_bias = nullptr;
  const void* addend = nullptr;  ///< Typed and laid out as the result, and may be the result.
  float beta = 1;
  Activation activation;

  /// Whether anything comes before the activation.
  bool has_terms() const {
    return alpha != 1 || row_bias != nullptr || column_bias != nullptr || addend != nullptr;
  }

  bool is_identity() const { return !has_terms() && activation.kind == Activation::Kind::None; }
};

/// A dense row-major result, and the last steps on the way to it.
struct Destination {
  void* data = nullptr;
  DType dtype = DType::Float32;
  Epilogue epilogue;

  /// Whether unfinished sums may be kept in the result itself.
  bool holds_sums() const { return dtype == DType::Float32 && epilogue.addend != data; }
};

}  // namespace uncanny::kernels
