#include "kernels/narrow/finish_integers.h"

#include <algorithm>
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
using Integers = hn::Vec<hn::RebindToSigned<FloatTag>>;

template <class Tag, class T>
HWY_INLINE void store_some(hn::Vec<Tag> values, Tag tag, T* target, int64_t lanes) {
  lanes == kLanes ? hn::StoreU(values, tag, target) : hn::StoreN(values, tag, target, lanes);
}

/// Quantises to the bytes of type T, from steps that count from the zero point.
template <class T>
class Quantiser {
 public:
  /// The bounds are in steps too, and in either order.
  Quantiser(int32_t zero_point, float bound, float other_bound)
      : zero_point_(hn::Set(kIntegers, zero_point)) {
    const auto in_range = [&](float steps) {
      const auto zero = static_cast<float>(zero_point);
      return std::clamp(steps, std::numeric_limits<T>::min() - zero,
                        std::numeric_limits<T>::max() - zero);
    };
    lowest_ = splat(in_range(std::min(bound, other_bound)));
    highest_ = splat(in_range(std::max(bound, other_bound)));
  }

  Floats saturated(Floats steps) const { return hn::Min(hn::Max(steps, lowest_), highest_); }

  void store(Floats steps, T* target, int64_t lanes) const {
    const hn::Rebind<T, FloatTag> bytes;
    const auto levels = hn::Add(hn::NearestInt(saturated(steps)), zero_point_);
    store_some(hn::DemoteTo(bytes, levels), bytes, target, lanes);
  }

 private:
  Integers zero_point_;
  Floats lowest_;
  Floats highest_;
};

/// Calls `deliver(sums, scale, shift, place, lanes)` on each vector of the block, with `place` an
/// offset in the result. The scale and the shift have been multiplied by `factor`.
template <class Deliver>
HWY_INLINE void for_each_sum(const IntegerBlock& given, const IntegerResult& result, float factor,
                             const Deliver& deliver) {
  const IntegerBlock block = given;
  for_each_vector(block.columns, [&](int64_t column, int64_t lanes) HWY_ATTR {
    const int64_t filter = block.first_filter + column;
    const auto words_of = [&](const void* values) HWY_ATTR {
      return values == nullptr
                 ? hn::Zero(kWords)
                 : hn::LoadN(kWords, static_cast<const Word*>(values) + filter, lanes);
    };
    const auto floats_of = [&](const float* values, float otherwise) HWY_ATTR {
      return hn::Mul(values ? load_lanes(values + filter, lanes) : splat(otherwise), splat(factor));
    };
    const Floats scale = floats_of(result.scales, 1);
    const Floats shift = floats_of(result.shifts, 0);
    auto offset = words_of(result.bias);
    const auto for_each_row = [&](const auto& whole) HWY_ATTR {
      for (int64_t row = 0; row < block.rows; ++row) {
        const auto words = hn::LoadU(kWords, block.sums + row * block.sums_stride + column);
        deliver(hn::BitCast(kIntegers, hn::Add(whole(words, row), offset)), scale, shift,
                block.offset + column + row * block.stride, lanes);
      }
    };
    if (block.has_float_sums) {
      return for_each_row([](auto words, int64_t) HWY_ATTR {
        return hn::BitCast(kWords, hn::NearestInt(hn::BitCast(kFloats, words)));
      });
    }
    offset = hn::Sub(offset, hn::Mul(hn::LoadU(kWords, block.filter_totals + column),
                                     hn::Set(kWords, block.input_zero)));
    if (block.input_totals == nullptr) {
      return for_each_row([](auto words, int64_t) HWY_ATTR { return words; });
    }
    const auto filter_zero = words_of(block.filter_zeros);
    for_each_row([&](auto words, int64_t row) HWY_ATTR {
      return hn::Sub(words, hn::Mul(filter_zero, hn::Set(kWords, block.input_totals[row])));
    });
  });
}

HWY_FLATTEN void finish_words(const IntegerBlock& block, const IntegerResult& result) {
  auto* data = static_cast<int32_t*>(result.data);
  for_each_sum(block, result, 1,
               [&](Integers sums, Floats, Floats, int64_t place, int64_t lanes)
                   HWY_ATTR { store_some(sums, kIntegers, data + place, lanes); });
}

HWY_FLATTEN void finish_floats(const IntegerBlock& block, const IntegerResult& result) {
  auto* data = static_cast<float*>(result.data);
  const Floats floor = splat(result.activation.floor());
  const Floats ceiling = splat(result.activation.ceiling());
  for_each_sum(block, result, 1,
               [&](Integers sums, Floats scale, Floats shift, int64_t place, int64_t lanes)
                   HWY_ATTR {
                     const Floats real = hn::MulAdd(hn::ConvertTo(kFloats, sums), scale, shift);
                     store_lanes(bounded(real, floor, ceiling), data + place, lanes);
                   });
}

template <class T>
HWY_FLATTEN void finish_bytes(const IntegerBlock& block, const IntegerResult& result) {
  T* data = static_cast<T*>(result.data);
  const float per_step = 1 / result.step;
  const float ceiling = result.activation.ceiling();
  const float floor = std::min(result.activation.floor(), ceiling);
  const Quantiser<T> quantiser(result.zero_point, floor * per_step, ceiling * per_step);
  const IntegerAddition addition = result.addition;
  const T* addend = static_cast<const T*>(addition.addend);
  if (addend == nullptr) {
    return for_each_sum(
        block, result, per_step,
        [&](Integers sums, Floats scale, Floats shift, int64_t place, int64_t lanes) HWY_ATTR {
          quantiser.store(hn::MulAdd(hn::ConvertTo(kFloats, sums), scale, shift), data + place,
                          lanes);
        });
  }

  // The rows below usually come next, after a product that takes long enough to fetch them.
  for (int64_t row = block.rows; row < 2 * block.rows; ++row) {
    __builtin_prefetch(addend + block.offset + row * block.stride, 0, 2);
  }
  const Quantiser<T> sum_quantiser(addition.zero_point,
                                   addition.rectifies ? 0 : -kInfinity / addition.step,
                                   kInfinity / addition.step);
  const Floats step = splat(result.step);
  const Floats addend_zero = splat(static_cast<float>(addition.addend_zero_point));
  for_each_sum(
      block, result, per_step,
      [&](Integers sums, Floats scale, Floats shift, int64_t place, int64_t lanes) HWY_ATTR {
        const Floats own =
            hn::Round(quantiser.saturated(hn::MulAdd(hn::ConvertTo(kFloats, sums), scale, shift)));
        const Floats other = hn::Sub(load_bytes(addend + place, lanes), addend_zero);
        const Floats total =
            hn::Add(hn::Mul(own, step), hn::Mul(other, splat(addition.addend_step)));
        // Sums of two grids often fall on ties, which a reciprocal would round another way.
        sum_quantiser.store(hn::Div(total, splat(addition.step)), data + place, lanes);
      });
}

void target_finish_integers(const IntegerBlock& block, const IntegerResult& result) {
  if (result.dtype == DType::Int32) return finish_words(block, result);
  if (result.dtype == DType::Float32) return finish_floats(block, result);
  (result.dtype == DType::Int8 ? finish_bytes<int8_t> : finish_bytes<uint8_t>)(block, result);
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
