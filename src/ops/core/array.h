// Tensors that have their values: weights, folded constants and the arguments of a run.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "base/dims.h"
#include "base/dtype.h"
#include "ops/core/scalar.h"

namespace uncanny::ops {

struct TensorType {
  DType dtype = DType::Float32;
  Dims shape;

  /// Refuses a negative length, and more bytes than any card holds.
  int64_t bytes() const;
  bool is_static() const;

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// "DT_FLOAT[1, 3, 224, 224]".
std::string format_as(const TensorType& type);

/// Contiguous elements in memory. Copies share them, and nobody writes to a shared array.
struct Array : TensorType {
  std::shared_ptr<std::byte> data;

  /// Uninitialised.
  static Array allocate(const TensorType& type);

  /// Memory that somebody else keeps alive. It may be null if the type has no elements.
  static Array borrow(const TensorType& type, const void* memory);

  static Array of(const Ints& values);
  static Array of(const std::vector<float>& values);
  static Array of(const Scalar& value, DType dtype);

  explicit operator bool() const { return data != nullptr; }
  const TensorType& type() const { return *this; }
  int64_t numel() const { return shape.product(); }

  /// The element with this row-major index.
  Scalar at(int64_t index) const;

  /// The only element. Refuses an array that has more, or none.
  Scalar item() const;

  Ints integers() const;
  Array clone() const;
  bool same_contents(const Array& other) const;
};

using Arrays = std::vector<Array>;

}  // namespace uncanny::ops

template <>
struct fmt::formatter<uncanny::ops::TensorType> : uncanny::TextFormatter {};
