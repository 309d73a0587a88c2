#include "kernels/narrow/finish_integers.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/narrow/finish_integers.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/bytes-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

// Sums are unsigned here, so that they wrap around.
constexpr hn::RebindToUnsigned<FloatTag> kWords;
constexpr hn::RebindToSigned<FloatTag> kIntegers;

template <class Tag, class T>
HWY_INLINE void store_some(hn::Vec<Tag> values, Tag tag, T* target, int64_t lanes) {
  lanes == kLanes ? hn::StoreU(values, tag, target) : hn::StoreN(values, tag, target, lanes);
}

/// Quantises to the bytes of type T.
template <class T>
class Quantiser {
 public:
  explicit Quantiser(int32_t zero_point)
      : zero_point_(hn::Set(kIntegers, zero_point)),
        lowest_(splat(static_cast<float>(std::numeric_limits<T>::min() - int64_t{zero_point}))),
        highest_(splat(static_cast<float>(std::numeric_limits<T>::max() - int64_t{zero_point}))) {}

  /// From the zero point, and not yet rounded.
  Floats saturated(Floats steps) const { return hn::Min(hn::Max(steps, lowest_), highest_); }

  void store(Floats steps, T* target, int64_t lanes) const {
    const hn::Rebind<T, FloatTag> bytes;
    const auto levels = hn::Add(hn::NearestInt(saturated(steps)), zero_point_);
    store_some(hn::DemoteTo(bytes, levels), bytes, target, lanes);
  }

 private:
  hn::Vec<hn::RebindToSigned<FloatTag>> zero_point_;
  Floats lowest_;
  Floats highest_;
};

template <class T, bool kAdds = false>
HWY_FLATTEN void finish_as(const IntegerBlock& given, const IntegerResult& result) {
  const IntegerBlock block = given;
  const Floats floor = splat(result.activation.floor());
  const Floats ceiling = splat(result.activation.ceiling());
  const Floats per_step = splat(1 / result.step);
  const IntegerAddition addition = result.addition;
  using Byte = std::conditional_t<sizeof(T) == 1, T, int8_t>;
  const Quantiser<Byte> quantiser(result.zero_point);
  const Quantiser<Byte> sum_quantiser(addition.zero_point);
  const Floats step = splat(result.step);
  const Floats sum_floor = splat(addition.rectifies ? 0 : -kInfinity);

  for_each_vector(block.columns, [&](int64_t column, int64_t lanes) HWY_ATTR {
    const int64_t filter = block.first_filter + column;
    const auto words_of = [&](const void* values) HWY_ATTR {
      return values == nullptr
                 ? hn::Zero(kWords)
                 : hn::LoadN(kWords, static_cast<const Word*>(values) + filter, lanes);
    };
    const auto totals =
        block.has_float_sums ? hn::Zero(kWords) : hn::LoadU(kWords, block.filter_totals + column);
    const auto offset =
        hn::Sub(words_of(result.bias), hn::Mul(totals, hn::Set(kWords, block.input_zero)));
    const auto filter_zero = words_of(block.filter_zeros);
    const Floats scale = result.scales ? load_lanes(result.scales + filter, lanes) : splat(1);
    const Floats shift = result.shifts ? load_lanes(result.shifts + filter, lanes) : splat(0);

    T* target = static_cast<T*>(result.data) + block.offset + column;
    for (int64_t row = 0; row < block.rows; ++row) {
      T* place = target + row * block.stride;
      auto words = hn::LoadU(kWords, block.sums + row * block.sums_stride + column);
      if (block.has_float_sums) {
        words = hn::BitCast(kWords, hn::NearestInt(hn::BitCast(kFloats, words)));
      }
      words = hn::Add(words, offset);
      if (block.input_totals != nullptr) {
        words = hn::Sub(words, hn::Mul(filter_zero, hn::Set(kWords, block.input_totals[row])));
      }
      const auto sum = hn::BitCast(kIntegers, words);
      if constexpr (std::is_same_v<T, int32_t>) {
        store_some(sum, kIntegers, place, lanes);
      } else {
        const Floats real =
            bounded(hn::MulAdd(hn::ConvertTo(kFloats, sum), scale, shift), floor, ceiling);
        if constexpr (std::is_same_v<T, float>) {
          store_lanes(real, place, lanes);
        } else if constexpr (kAdds) {
          const T* addend =
              static_cast<const T*>(addition.addend) + block.offset + column + row * block.stride;
          const Floats own = hn::Round(quantiser.saturated(hn::Mul(real, per_step)));
          const Floats other = hn::Sub(load_bytes(addend, lanes),
                                       splat(static_cast<float>(addition.addend_zero_point)));
          const Floats total =
              hn::Add(hn::Mul(own, step), hn::Mul(other, splat(addition.addend_step)));
          // Sums of two grids often fall on ties, which a reciprocal would round another way.
          sum_quantiser.store(hn::Div(hn::Max(total, sum_floor), splat(addition.step)), place,
                              lanes);
        } else {
          quantiser.store(hn::Mul(real, per_step), place, lanes);
        }
      }
    }
  });
}

void target_finish_integers(const IntegerBlock& block, const IntegerResult& result) {
  if (result.dtype == DType::Int32) return finish_as<int32_t>(block, result);
  if (result.dtype == DType::Float32) return finish_as<float>(block, result);
  const bool is_signed = result.dtype == DType::Int8;
  if (result.addition.addend != nullptr) {
    return (is_signed ? finish_as<int8_t, true> : finish_as<uint8_t, true>)(block, result);
  }
  (is_signed ? finish_as<int8_t> : finish_as<uint8_t>)(block, result);
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_finish_integers);

void finish_integers(const IntegerBlock& block, const IntegerResult& result) {
  HWY_DYNAMIC_DISPATCH(target_finish_integers)(block, result);
}

}  // namespace uncanny::kernels
#endif
