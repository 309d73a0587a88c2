#include "kernels/narrow/finish_integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/narrow/finish_integers.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes-inl.h"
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

template <class T>
HWY_FLATTEN void finish_as(const IntegerBlock& given, const IntegerResult& result) {
  const IntegerBlock block = given;
  const Floats floor = splat(result.activation.floor());
  const Floats ceiling = splat(result.activation.ceiling());
  const Floats per_step = splat(1 / result.step);
  const auto zero_point = hn::Set(kIntegers, result.zero_point);

  for_each_vector(block.columns, [&](int64_t column, int64_t lanes) HWY_ATTR {
    const int64_t filter = block.first_filter + column;
    const auto words_of = [&](const void* values) HWY_ATTR {
      return values == nullptr
                 ? hn::Zero(kWords)
                 : hn::LoadN(kWords, static_cast<const Word*>(values) + filter, lanes);
    };
    const auto offset =
        hn::Sub(words_of(result.bias), hn::Mul(hn::LoadU(kWords, block.filter_totals + column),
                                               hn::Set(kWords, block.input_zero)));
    const auto filter_zero = words_of(block.filter_zeros);
    const Floats scale = result.scales ? load_lanes(result.scales + filter, lanes) : splat(1);
    const Floats shift = result.shifts ? load_lanes(result.shifts + filter, lanes) : splat(0);

    T* target = static_cast<T*>(result.data) + block.offset + column;
    for (int64_t row = 0; row < block.rows; ++row) {
      T* place = target + row * block.stride;
      auto words =
          hn::Add(hn::LoadU(kWords, block.sums + row * block.sums_stride + column), offset);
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
        } else {
          // Far enough out to saturate with any zero point, and near enough not to overflow.
          const Floats steps = hn::Min(hn::Max(hn::Mul(real, per_step), splat(-512)), splat(512));
          const hn::Rebind<T, FloatTag> bytes;
          store_some(hn::DemoteTo(bytes, hn::Add(hn::NearestInt(steps), zero_point)), bytes, place,
                     lanes);
        }
      }
    }
  });
}

void target_finish_integers(const IntegerBlock& block, const IntegerResult& result) {
  if (result.dtype == DType::Int32) return finish_as<int32_t>(block, result);
  if (result.dtype == DType::Float32) return finish_as<float>(block, result);
  if (result.dtype == DType::Int8) return finish_as<int8_t>(block, result);
  finish_as<uint8_t>(block, result);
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
