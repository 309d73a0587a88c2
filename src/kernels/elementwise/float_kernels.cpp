#include "kernels/elementwise/float_kernels.h"

#include <hwy/cache_control.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/float_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

const float* floats(const void* data) { return static_cast<const float*>(data); }

template <auto kFunction>
void unary(const void* a, const void* /*b*/, const void* /*c*/, void* out, int64_t count) {
  transform(count, kFunction, static_cast<float*>(out), floats(a));
}

template <auto kFunction>
void binary(const void* a, const void* b, const void* /*c*/, void* out, int64_t count) {
  transform(count, kFunction, static_cast<float*>(out), floats(a), floats(b));
}

Floats truth(hn::Mask<FloatTag> mask) { return hn::IfThenElseZero(mask, splat(1)); }

Floats negate(Floats x) { return hn::Neg(x); }
Floats absolute(Floats x) { return hn::Abs(x); }
Floats round_down(Floats x) { return hn::Floor(x); }
Floats round_up(Floats x) { return hn::Ceil(x); }
Floats round_inward(Floats x) { return hn::Trunc(x); }
Floats round_nearest(Floats x) { return hn::Round(x); }
Floats square_root(Floats x) { return hn::Sqrt(x); }
Floats add(Floats a, Floats b) { return hn::Add(a, b); }
Floats subtract(Floats a, Floats b) { return hn::Sub(a, b); }
Floats multiply(Floats a, Floats b) { return hn::Mul(a, b); }
Floats divide(Floats a, Floats b) { return hn::Div(a, b); }
Floats copy_sign(Floats a, Floats b) { return hn::CopySign(a, b); }
Floats equal(Floats a, Floats b) { return truth(hn::Eq(a, b)); }
Floats not_equal(Floats a, Floats b) { return truth(hn::Not(hn::Eq(a, b))); }
Floats less(Floats a, Floats b) { return truth(hn::Lt(a, b)); }
Floats less_equal(Floats a, Floats b) { return truth(hn::Le(a, b)); }
Floats choose(Floats a, Floats b, Floats c) { return hn::IfThenElse(hn::Eq(a, splat(0)), c, b); }
Floats unchanged(Floats x) { return x; }

void select(const void* a, const void* b, const void* c, void* out, int64_t count) {
  transform(count, choose, static_cast<float*>(out), floats(a), floats(b), floats(c));
}

float sum_lanes(Floats x) { return hn::ReduceSum(kFloats, x); }

float unless_nan(Floats x, float value) {
  return hn::AllFalse(kFloats, hn::IsNaN(x)) ? value : std::numeric_limits<float>::quiet_NaN();
}

float maximum_lane(Floats x) { return unless_nan(x, hn::ReduceMax(kFloats, x)); }
float minimum_lane(Floats x) { return unless_nan(x, hn::ReduceMin(kFloats, x)); }

/// The identity is given by its sign: 0, or an infinity.
template <auto kCombine, auto kAcrossLanes, int kIdentitySign>
void fold(const void* values, int64_t rows, int64_t length, void* out) {
  const Floats identity = splat(kIdentitySign == 0 ? 0 : kIdentitySign * kInfinity);
  const float* row = floats(values);
  for (int64_t r = 0; r < rows; ++r, row += length) {
    Floats even = identity;
    Floats odd = identity;
    int64_t i = 0;
    for (; i + 4 * kLanes <= length; i += 4 * kLanes) {
      // The processor's own prefetcher stops at the end of each page.
      constexpr int64_t kAhead = 1024;
      for (int64_t line = 0; line < 4 * kLanes; line += 16)
        __builtin_prefetch(row + i + line + kAhead);
      even = kCombine(even, kCombine(load(row + i), load(row + i + 2 * kLanes)));
      odd = kCombine(odd, kCombine(load(row + i + kLanes), load(row + i + 3 * kLanes)));
    }
    for (; i < length; i += kLanes) {
      even = kCombine(even, hn::LoadNOr(identity, kFloats, row + i, HWY_MIN(kLanes, length - i)));
    }
    static_cast<float*>(out)[r] = kAcrossLanes(kCombine(even, odd));
  }
}

template <class From, class To>
void convert_floats(const void* source, int64_t /*unit*/, void* target, int64_t /*unit*/,
                    int64_t count) {
  transform(count, unchanged, static_cast<To*>(target), static_cast<const From*>(source));
}

constexpr hn::Rebind<uint8_t, FloatTag> kBytes;
constexpr hn::RebindToSigned<FloatTag> kWords;

void widen_bools(const void* source, int64_t /*unit*/, void* target, int64_t /*unit*/,
                 int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const int64_t lanes = HWY_MIN(kLanes, count - i);
    const auto bytes = hn::LoadN(kBytes, static_cast<const uint8_t*>(source) + i, lanes);
    const Floats values = hn::ConvertTo(kFloats, hn::PromoteTo(kWords, bytes));
    store_first(hn::Min(values, splat(1)), static_cast<float*>(target) + i, lanes);
  }
}

void narrow_to_bools(const void* source, int64_t /*unit*/, void* target, int64_t /*unit*/,
                     int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const int64_t lanes = HWY_MIN(kLanes, count - i);
    const Floats values = not_equal(load_first(floats(source) + i, lanes), splat(0));
    hn::StoreN(hn::DemoteTo(kBytes, hn::ConvertTo(kWords, values)), kBytes,
               static_cast<uint8_t*>(target) + i, lanes);
  }
}

template <class From>
void widen_integers(const void* source, int64_t /*unit*/, void* target, int64_t /*unit*/,
                    int64_t count) {
  const hn::Rebind<From, FloatTag> stored;
  for_each_vector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const From* first = static_cast<const From*>(source) + i;
    const auto values =
        lanes == kLanes ? hn::LoadU(stored, first) : hn::LoadN(stored, first, lanes);
    if constexpr (sizeof(From) == sizeof(float)) {
      store_lanes(hn::ConvertTo(kFloats, values), static_cast<float*>(target) + i, lanes);
    } else {
      store_lanes(hn::ConvertTo(kFloats, hn::PromoteTo(kWords, values)),
                  static_cast<float*>(target) + i, lanes);
    }
  });
}

/// Truncates, and keeps the low bits. Those of a float that is too large for 32 bits are zero.
void narrow_to_bytes(const void* source, int64_t /*unit*/, void* target, int64_t /*unit*/,
                     int64_t count) {
  const hn::RebindToUnsigned<FloatTag> bits;
  for_each_vector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Floats values = load_lanes(floats(source) + i, lanes);
    const auto words = hn::ConvertInRangeTo(
        kWords, hn::IfThenElseZero(hn::Lt(hn::Abs(values), splat(0x1p31F)), values));
    const auto bytes = hn::TruncateTo(kBytes, hn::BitCast(bits, words));
    uint8_t* first = static_cast<uint8_t*>(target) + i;
    lanes == kLanes ? hn::StoreU(bytes, kBytes, first) : hn::StoreN(bytes, kBytes, first, lanes);
  });
}

const FloatKernels* target_float_kernels() {
  static constexpr FloatKernels kKernels = {
      .negate = unary<negate>,
      .abs = unary<absolute>,
      .floor = unary<round_down>,
      .ceil = unary<round_up>,
      .trunc = unary<round_inward>,
      .round = unary<round_nearest>,
      .sqrt = unary<square_root>,
      .exp = unary<exp>,
      .log = unary<log>,
      .tanh = unary<tanh>,
      .erf = unary<erf>,
      .sigmoid = unary<sigmoid>,
      .relu = unary<relu>,
      .silu = unary<silu>,
      .gelu = unary<gelu>,
      .gelu_tanh = unary<gelu_tanh>,
      .add = binary<add>,
      .subtract = binary<subtract>,
      .multiply = binary<multiply>,
      .divide = binary<divide>,
      .maximum = binary<maximum>,
      .minimum = binary<minimum>,
      .copy_sign = binary<copy_sign>,
      .equal = binary<equal>,
      .not_equal = binary<not_equal>,
      .less = binary<less>,
      .less_equal = binary<less_equal>,
      .select = select,
      .fold_sum = fold<add, sum_lanes, 0>,
      .fold_maximum = fold<maximum, maximum_lane, -1>,
      .fold_minimum = fold<minimum, minimum_lane, 1>,
  };
  return &kKernels;
}

/// Between float and double.
template <class From, class To>
void convert_precision(const void* source, int64_t /*stride*/, void* target, int64_t /*stride*/,
                       int64_t count) {
  const hn::ScalableTag<double> doubles;
  const hn::Rebind<float, decltype(doubles)> floats;
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  int64_t i = 0;
  for (constexpr int64_t kStep = hn::MaxLanes(doubles); i + kStep <= count; i += kStep) {
    if constexpr (std::is_same_v<To, double>) {
      hn::StoreU(hn::PromoteTo(doubles, hn::LoadU(floats, from + i)), doubles, to + i);
    } else {
      hn::StoreU(hn::DemoteTo(floats, hn::LoadU(doubles, from + i)), floats, to + i);
    }
  }
  for (; i < count; ++i) to[i] = static_cast<To>(from[i]);
}

CopyKernel target_dense_copy_kernel(DType from, DType to) {
  if (to == DType::Float32) {
    if (from == DType::Float64) return convert_precision<double, float>;
    if (from == DType::Float16) return convert_floats<Half, float>;
    if (from == DType::BFloat16) return convert_floats<BFloat16, float>;
    if (from == DType::Bool) return widen_bools;
    if (from == DType::Int8) return widen_integers<int8_t>;
    if (from == DType::UInt8) return widen_integers<uint8_t>;
    if (from == DType::Int32) return widen_integers<int32_t>;
  } else if (from == DType::Float32) {
    if (to == DType::Float64) return convert_precision<float, double>;
    if (to == DType::Float16) return convert_floats<float, Half>;
    if (to == DType::BFloat16) return convert_floats<float, BFloat16>;
    if (to == DType::Bool) return narrow_to_bools;
    if (to == DType::Int8 || to == DType::UInt8) return narrow_to_bytes;
  }
  return nullptr;
}

void target_fill_words(uint32_t pattern, void* target, int64_t count) {
  const hn::RebindToUnsigned<FloatTag> tag;
  auto* words = static_cast<uint32_t*>(target);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(hn::Set(tag, pattern), tag, words + i);
  hn::StoreN(hn::Set(tag, pattern), tag, words + i, count - i);
}

void target_reverse_words(const void* last, void* target, int64_t count) {
  const hn::RebindToUnsigned<FloatTag> tag;
  const auto* from = static_cast<const uint32_t*>(last);
  auto* to = static_cast<uint32_t*>(target);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(hn::Reverse(tag, hn::LoadU(tag, from - i - (kLanes - 1))), tag, to + i);
  }
  for (; i < count; ++i) to[i] = from[-i];
}

void target_stream_bytes(const void* source, void* target, int64_t count) {
  constexpr int64_t kVector = kLanes * sizeof(float);
  const auto* from = static_cast<const char*>(source);
  auto* to = static_cast<char*>(target);
  int64_t i = HWY_MIN(count, static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % kVector));
  std::memcpy(to, from, i);
  for (; i + kVector <= count; i += kVector) {
    hn::Stream(load(reinterpret_cast<const float*>(from + i)), kFloats,
               reinterpret_cast<float*>(to + i));
  }
  std::memcpy(to + i, from + i, count - i);
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_float_kernels);
HWY_EXPORT(target_dense_copy_kernel);
HWY_EXPORT(target_stream_bytes);
HWY_EXPORT(target_fill_words);
HWY_EXPORT(target_reverse_words);

const FloatKernels& float_kernels() { return *HWY_DYNAMIC_DISPATCH(target_float_kernels)(); }

CopyKernel dense_copy_kernel(DType from, DType to) {
  return HWY_DYNAMIC_DISPATCH(target_dense_copy_kernel)(from, to);
}

void stream_bytes(const void* source, void* target, int64_t count) {
  HWY_DYNAMIC_DISPATCH(target_stream_bytes)(source, target, count);
}

void end_streaming() { hwy::FlushStream(); }

void fill_words(uint32_t pattern, void* target, int64_t count) {
  HWY_DYNAMIC_DISPATCH(target_fill_words)(pattern, target, count);
}

void reverse_words(const void* last, void* target, int64_t count) {
  HWY_DYNAMIC_DISPATCH(target_reverse_words)(last, target, count);
}

}  // namespace uncanny::kernels
#endif
