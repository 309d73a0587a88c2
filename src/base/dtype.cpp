#include "base/dtype.h"

#include <array>
#include <utility>

#include "base/error.h"

namespace uncanny {
namespace {

struct Traits {
  std::string_view name;
  int size = 0;
  Category category = Category::Bool;
  bool is_unsigned = false;
  std::optional<DType> dtype;  ///< Nothing for a code that is none of ours.
};

constexpr auto kTraits = [] {
  std::array<Traits, static_cast<size_t>(DType::Float4E1M2) + 1> table;
  const auto set = [&](DType dtype, Traits traits) {
    traits.dtype = dtype;
    table[static_cast<size_t>(dtype)] = traits;
  };
  set(DType::Bool, {"DT_BOOL", 1, Category::Bool});
  set(DType::Int8, {"DT_INT8", 1, Category::Integer});
  set(DType::Int16, {"DT_INT16", 2, Category::Integer});
  set(DType::Int32, {"DT_INT32", 4, Category::Integer});
  set(DType::Int64, {"DT_INT64", 8, Category::Integer});
  set(DType::UInt8, {"DT_UINT8", 1, Category::Integer, true});
  set(DType::UInt16, {"DT_UINT16", 2, Category::Integer, true});
  set(DType::UInt32, {"DT_UINT32", 4, Category::Integer, true});
  set(DType::UInt64, {"DT_UINT64", 8, Category::Integer, true});
  set(DType::HiFloat8, {"DT_HIFLOAT8", 1, Category::Floating});
  set(DType::Float8E5M2, {"DT_FLOAT8_E5M2", 1, Category::Floating});
  set(DType::Float8E4M3, {"DT_FLOAT8_E4M3FN", 1, Category::Floating});
  set(DType::Float8E8M0, {"DT_FLOAT8_E8M0", 1, Category::Floating});
  set(DType::Float4E2M1, {"DT_FLOAT4_E2M1", 1, Category::Floating});
  set(DType::Float4E1M2, {"DT_FLOAT4_E1M2", 1, Category::Floating});
  set(DType::Float16, {"DT_FLOAT16", 2, Category::Floating});
  set(DType::BFloat16, {"DT_BFLOAT16", 2, Category::Floating});
  set(DType::Float32, {"DT_FLOAT", 4, Category::Floating});
  set(DType::Float64, {"DT_DOUBLE", 8, Category::Floating});
  set(DType::Complex32, {"DT_COMPLEX32", 4, Category::Complex});
  set(DType::Complex64, {"DT_COMPLEX64", 8, Category::Complex});
  set(DType::Complex128, {"DT_COMPLEX128", 16, Category::Complex});
  return table;
}();

const Traits& traits_of(DType dtype) { return kTraits[static_cast<size_t>(dtype)]; }

DType promote_integers(DType a, DType b) {
  if (size_of(a) < size_of(b)) std::swap(a, b);
  if (traits_of(a).is_unsigned == traits_of(b).is_unsigned) return a;
  if (!traits_of(a).is_unsigned && size_of(a) > size_of(b)) return a;
  if (size_of(a) == 1) return DType::Int16;
  return size_of(a) == 2 ? DType::Int32 : DType::Int64;
}

std::optional<DType> with_code(int64_t code) {
  return code >= 0 && code < std::ssize(kTraits) ? kTraits[code].dtype : std::nullopt;
}

}  // namespace

std::optional<DType> find_dtype(int64_t code) {
  const auto dtype = with_code(code);
  return dtype && !is_float4(*dtype) ? dtype : std::nullopt;
}

std::optional<DType> find_float4(int64_t code) {
  const auto dtype = with_code(code);
  return dtype && is_float4(*dtype) ? dtype : std::nullopt;
}

DType dtype_from_code(int64_t code, std::string_view argument) {
  if (const auto dtype = find_dtype(code)) return *dtype;
  if (const auto dtype = find_float4(code)) {
    refuse("{} is {}, which Uncanny takes only as a tensor of an aclnn operator", argument, *dtype);
  }
  refuse(
      "{} has data type {}, which Uncanny lacks; it has bool, integers of 8 to 64 bits, "
      "floating types of 8 to 64 bits and the complex types",
      argument, code);
}

int64_t size_of(DType dtype) { return traits_of(dtype).size; }

Category category_of(DType dtype) { return traits_of(dtype).category; }

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (category_of(a) < category_of(b)) std::swap(a, b);
  if (is_complex(a)) return complex_of(promote(real_of(a), real_of(b)));
  if (category_of(a) != category_of(b)) return a;
  if (is_integer(a)) return promote_integers(a, b);
  return a == DType::Float64 || b == DType::Float64 ? DType::Float64 : DType::Float32;
}

DType real_of(DType dtype) {
  if (dtype == DType::Complex32) return DType::Float16;
  if (dtype == DType::Complex64) return DType::Float32;
  return dtype == DType::Complex128 ? DType::Float64 : dtype;
}

DType complex_of(DType dtype) {
  if (is_complex(dtype)) return dtype;
  if (dtype == DType::Float16) return DType::Complex32;
  return dtype == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

std::string_view format_as(DType dtype) { return traits_of(dtype).name; }

}  // namespace uncanny
