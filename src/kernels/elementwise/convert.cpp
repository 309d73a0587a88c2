#include "kernels/elementwise/convert.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/error.h"
#include "base/half.h"
#include "base/tiny_floats.h"

namespace uncanny::kernels {
namespace {

/// Any byte but zero is true, as on a card; reading such a byte as `bool` would be undefined.
struct Bool {
  uint8_t byte;
};

template <class T>
struct Complex {
  T real, imag;
};

template <DType kDType>
struct Tiny {
  static constexpr DType kTinyType = kDType;
  uint8_t code;
};

template <class T>
constexpr bool kIsTiny = requires { T::kTinyType; };

template <class T>
constexpr bool kIsComplex = requires(T value) { value.imag; };

template <class T>
constexpr bool kIsHalf = requires(T value) { value.bits; };

/// Truncates. What does not fit gives the lowest value, as x86 does, and not undefined behaviour.
template <class To>
To to_integer(double value) {
  if (std::is_same_v<To, uint64_t> && value >= 0 && value < 0x1p64) return static_cast<To>(value);
  const bool fits = value >= -0x1p63 && value < 0x1p63;
  return static_cast<To>(fits ? static_cast<int64_t>(value) : std::numeric_limits<int64_t>::min());
}

template <class To, class From>
To cast(From value) {
  if constexpr (std::is_same_v<From, Bool>) {
    return cast<To>(static_cast<uint8_t>(value.byte != 0));
  } else if constexpr (kIsHalf<From>) {
    return cast<To>(static_cast<float>(value));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {cast<decltype(To::real)>(value.real), cast<decltype(To::real)>(value.imag)};
  } else if constexpr (kIsComplex<From> && std::is_same_v<To, Bool>) {
    return {static_cast<uint8_t>(cast<Bool>(value.real).byte | cast<Bool>(value.imag).byte)};
  } else if constexpr (kIsComplex<From>) {
    return cast<To>(value.real);
  } else if constexpr (kIsComplex<To>) {
    return {cast<decltype(To::real)>(value), 0.0F};
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {value != 0};
  } else if constexpr (kIsHalf<To>) {
    return static_cast<float>(value);
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return to_integer<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// One half of a conversion that passes through float.
struct Leg {
  CopyKernel convert;
  int64_t element_size;
  int64_t stride;
};

/// With this, a tiny float needs just two loops: to float, and from it.
[[gnu::noinline]] void convert_through_float(Leg in, const void* source, Leg out, void* target,
                                             int64_t count) {
  std::array<float, 256> block;
  for (int64_t done = 0; done < count; done += std::ssize(block)) {
    const int64_t length = std::min<int64_t>(std::ssize(block), count - done);
    in.convert(static_cast<const char*>(source) + done * in.stride * in.element_size, in.stride,
               block.data(), 1, length);
    out.convert(block.data(), 1, static_cast<char*>(target) + done * out.stride * out.element_size,
                out.stride, length);
  }
}

template <class From, class To>
void convert_row(const void* source, int64_t source_stride, void* target, int64_t target_stride,
                 int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  if constexpr (!kIsTiny<From> && !kIsTiny<To>) {
    for (int64_t i = 0; i < count; ++i) to[i * target_stride] = cast<To>(from[i * source_stride]);
  } else if constexpr (std::is_same_v<To, float>) {
    const auto& values = tiny_format(From::kTinyType).values;
    for (int64_t i = 0; i < count; ++i)
      to[i * target_stride] = values[from[i * source_stride].code];
  } else if constexpr (std::is_same_v<From, float>) {
    const auto encode = tiny_format(To::kTinyType).encode;
    for (int64_t i = 0; i < count; ++i)
      to[i * target_stride].code = encode(from[i * source_stride]);
  } else {
    convert_through_float({convert_row<From, float>, sizeof(From), source_stride}, source,
                          {convert_row<float, To>, sizeof(To), target_stride}, target, count);
  }
}

template <int64_t kSize>
void move_row(const void* source, int64_t source_stride, void* target, int64_t target_stride,
              int64_t count) {
  const auto* from = static_cast<const char*>(source);
  auto* to = static_cast<char*>(target);
  if (target_stride == 1 && count >= 8) {
    if (source_stride == 1) {
      std::memcpy(to, from, count * kSize);
      return;
    }
    if (source_stride == -1 && kSize == sizeof(uint32_t)) {
      reverse_words(from, to, count);
      return;
    }
    if (source_stride == 0 && kSize == 1) {
      std::memset(to, *from, count);
      return;
    }
    if (source_stride == 0 && kSize == sizeof(uint32_t)) {
      fill_words(*static_cast<const uint32_t*>(source), to, count);
      return;
    }
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * target_stride * kSize, from + i * source_stride * kSize, kSize);
  }
}

/// Returns `function(T{})` for the storage type T of `dtype`.
template <class Function>
CopyKernel with_storage_type(DType dtype, const Function& function) {
  switch (dtype) {
    case DType::Bool:
      return function(Bool{});
    case DType::Int8:
      return function(int8_t{});
    case DType::Int16:
      return function(int16_t{});
    case DType::Int32:
      return function(int32_t{});
    case DType::Int64:
      return function(int64_t{});
    case DType::UInt8:
      return function(uint8_t{});
    case DType::UInt16:
      return function(uint16_t{});
    case DType::UInt32:
      return function(uint32_t{});
    case DType::UInt64:
      return function(uint64_t{});
    case DType::HiFloat8:
      return function(Tiny<DType::HiFloat8>{});
    case DType::Float8E5M2:
      return function(Tiny<DType::Float8E5M2>{});
    case DType::Float8E4M3:
      return function(Tiny<DType::Float8E4M3>{});
    case DType::Float8E8M0:
      return function(Tiny<DType::Float8E8M0>{});
    case DType::Float4E2M1:
      return function(Tiny<DType::Float4E2M1>{});
    case DType::Float4E1M2:
      return function(Tiny<DType::Float4E1M2>{});
    case DType::Float16:
      return function(Half{});
    case DType::BFloat16:
      return function(BFloat16{});
    case DType::Float32:
      return function(float{});
    case DType::Float64:
      return function(double{});
    case DType::Complex32:
      return function(Complex<Half>{});
    case DType::Complex64:
      return function(Complex<float>{});
    case DType::Complex128:
      return function(Complex<double>{});
  }
  internal_error("an element type has no storage type");
}

CopyKernel move_kernel(DType dtype) {
  return with_storage_type(dtype, []<class T>(T) -> CopyKernel { return move_row<sizeof(T)>; });
}

CopyKernel convert_kernel(DType from, DType to) {
  return with_storage_type(from, [to]<class From>(From) {
    return with_storage_type(to, []<class To>(To) -> CopyKernel { return convert_row<From, To>; });
  });
}

}  // namespace

Converter::Converter(DType from, DType to) : move_(move_kernel(to)) {
  strided_ = from == to ? move_ : convert_kernel(from, to);
  dense_ = dense_copy_kernel(from, to);
  if (dense_ == nullptr) dense_ = strided_;
}

void Converter::operator()(const void* source, int64_t source_stride, void* target,
                           int64_t target_stride, int64_t count) const {
  if (source_stride == 1 && target_stride == 1) {
    dense_(source, 1, target, 1, count);
  } else if (source_stride == 0 && strided_ != move_) {
    Complex<double> converted;
    strided_(source, 0, &converted, 0, 1);
    move_(&converted, 0, target, target_stride, count);
  } else {
    strided_(source, source_stride, target, target_stride, count);
  }
}

}  // namespace uncanny::kernels
