// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/format.h"

namespace uncanny {

/// The values are those of aclDataType.
enum class DType : uint8_t {
  Float32 = 0,
  Float16 = 1,
  Int8 = 2,
  Int32 = 3,
  UInt8 = 4,
  Int16 = 6,
  UInt16 = 7,
  UInt32 = 8,
  Int64 = 9,
  UInt64 = 10,
  Float64 = 11,
  Bool = 12,
  Complex64 = 16,
  Complex128 = 17,
  BFloat16 = 27,
  Complex32 = 33,
  // The Ascend 950's tiny floats, whose formats are in tiny_floats.h.
  HiFloat8 = 34,
  Float8E5M2 = 35,
  Float8E4M3 = 36,
  Float8E8M0 = 37,
  // A plan keeps each of these in a byte of its own. Callers pack two in a byte.
  Float4E2M1 = 40,
  Float4E1M2 = 41,
};

/// Kinds of number, in the order in which they absorb one another.
enum class Category : uint8_t { Bool, Integer, Floating, Complex };

/// The type with this aclDataType value, if Uncanny has it and its elements are whole bytes.
std::optional<DType> find_dtype(int64_t code);

/// The 4-bit floating type with this value. Only code that unpacks its elements may ask.
std::optional<DType> find_float4(int64_t code);

/// As `find_dtype`, but refuses an unknown code in the name of `argument`.
DType dtype_from_code(int64_t code, std::string_view argument);

int64_t size_of(DType dtype);
Category category_of(DType dtype);

inline bool is_floating(DType dtype) { return category_of(dtype) == Category::Floating; }
inline bool is_complex(DType dtype) { return category_of(dtype) == Category::Complex; }
inline bool is_integer(DType dtype) { return category_of(dtype) == Category::Integer; }
inline bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }

/// A floating type of 8 or 4 bits.
inline bool is_tiny_float(DType dtype) { return is_floating(dtype) && size_of(dtype) == 1; }
inline bool is_float4(DType dtype) {
  return dtype == DType::Float4E2M1 || dtype == DType::Float4E1M2;
}

/// Whether the tuned kernels take this type.
inline bool widens_to_float(DType dtype) { return dtype == DType::Float32 || is_half(dtype); }

/// The smallest type that holds both, by PyTorch's table. A tiny float with another floating type
/// counts as Float32.
DType promote(DType a, DType b);

/// The type of a complex type's parts; any other type itself.
DType real_of(DType dtype);

/// The complex type with parts of this floating type; a complex type itself.
DType complex_of(DType dtype);

/// CANN's name, such as DT_FLOAT16.
std::string_view format_as(DType dtype);

}  // namespace uncanny

template <>
struct fmt::formatter<uncanny::DType> : uncanny::TextFormatter {};
