#include "kernels/attention/score_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/score_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToUnsigned<FloatTag> kWords;

HWY_INLINE Floats load_bias(const ScoreRow& row, int64_t i, int64_t lanes) {
  if (row.bias_dtype == DType::Float16) {
    return load_lanes(static_cast<const Half*>(row.bias) + i, lanes);
  }
  if (row.bias_dtype == DType::BFloat16) {
    return load_lanes(static_cast<const BFloat16*>(row.bias) + i, lanes);
  }
  return load_lanes(static_cast<const float*>(row.bias) + i, lanes);
}

/// Scores in place, and minus infinity for what is hidden or past the end. Returns the largest.
HWY_NOINLINE float make_scores(const ScoreRow& row, float* products) {
  const Floats scale = splat(row.scale);
  const Floats nothing = splat(-kInfinity);
  Floats largest = nothing;
  int64_t i = 0;
  if (row.bias == nullptr && row.hidden == nullptr && !row.has_half_scores) {
    for (const int64_t count = row.count; i + kLanes <= count; i += kLanes) {
      const Floats scores = hn::Mul(load(products + i), scale);
      store(scores, products + i);
      largest = hn::Max(largest, scores);
    }
  }
  for (; i < row.count; i += kLanes) {
    const int64_t lanes = HWY_MIN(row.count - i, kLanes);
    Floats scores = hn::Mul(load(products + i), scale);
    if (row.bias != nullptr) {
      scores = hn::MulAdd(load_bias(row, i, lanes), splat(row.bias_scale), scores);
    }
    if (row.has_half_scores) {
      Half halves[kLanes];
      store_lanes(scores, halves, kLanes);
      scores = load_lanes(halves, kLanes);
    }
    if (row.hidden != nullptr) {
      const hn::Rebind<uint8_t, FloatTag> bytes;
      const auto flags = hn::PromoteTo(kWords, hn::LoadN(bytes, row.hidden + i, lanes));
      const auto visible = hn::RebindMask(kFloats, hn::Eq(flags, hn::Zero(kWords)));
      scores = hn::IfThenElse(visible, scores, nothing);
    }
    scores = hn::IfThenElse(hn::FirstN(kFloats, lanes), scores, nothing);
    store(scores, products + i);
    largest = hn::Max(largest, scores);
  }
  return hn::ReduceMax(kFloats, largest);
}

/// The dropout scale where an element is kept, and zero elsewhere.
HWY_INLINE Floats dropout_factors(const ScoreRow& row, int64_t i, int64_t lanes) {
  const auto first = static_cast<uint64_t>(row.first_dropout_bit + i);
  uint32_t bits = 0;
  for (uint64_t byte = first / 8, shift = 0; byte * 8 < first + lanes; ++byte, shift += 8) {
    bits |= uint32_t{row.dropout[byte]} << shift;
  }
  const auto lane_bits = hn::Shl(hn::Set(kWords, 1), hn::Iota(kWords, 0));
  const auto kept = hn::TestBit(hn::Set(kWords, bits >> first % 8), lane_bits);
  return hn::IfThenElseZero(hn::RebindMask(kFloats, kept), splat(row.dropout_scale));
}

/// What to subtract from scores. While all are hidden, their maximum would make them NaN.
HWY_INLINE Floats shift_for(float maximum) { return splat(maximum == -kInfinity ? 0 : maximum); }

void target_advance_softmax(const ScoreRow& row, float* products, RunningSoftmax& softmax,
                            float* accumulated, int64_t width) {
  const float largest = make_scores(row, products);
  if (largest > softmax.maximum) {
    if (softmax.maximum != -kInfinity) {
      const Floats factor = exp_nonpositive(splat(softmax.maximum - largest));
      softmax.sum *= hn::GetLane(factor);
      for (int64_t i = 0; i < width; i += kLanes) {
        store(hn::Mul(load(accumulated + i), factor), accumulated + i);
      }
    }
    softmax.maximum = largest;
  }
  const Floats shift = shift_for(softmax.maximum);
  Floats sum = hn::Zero(kFloats);
  for (int64_t i = 0, count = row.count; i < count; i += kLanes) {
    const Floats weights = exp_nonpositive(hn::Sub(load(products + i), shift));
    sum = hn::Add(sum, weights);
    store(weights, products + i);
  }
  softmax.sum += hn::ReduceSum(kFloats, sum);
  if (row.dropout == nullptr) return;
  for_each_vector(row.count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    store(hn::Mul(load(products + i), dropout_factors(row, i, lanes)), products + i);
  });
}

void target_differentiate_softmax(const ScoreRow& row, float* products, float* gradients,
                                  const RunningSoftmax& softmax, float expected_gradient,
                                  float* bias_gradient) {
  make_scores(row, products);
  const Floats shift = shift_for(softmax.maximum);
  const Floats normaliser = splat(softmax.sum == 0 ? 0 : 1 / softmax.sum);
  for_each_vector(row.count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Floats weights = hn::Mul(exp_nonpositive(hn::Sub(load(products + i), shift)), normaliser);
    const Floats kept = row.dropout != nullptr ? dropout_factors(row, i, lanes) : splat(1);
    const Floats excess =
        hn::MulSub(load_lanes(gradients + i, lanes), kept, splat(expected_gradient));
    const Floats of_scores = hn::Mul(weights, excess);
    store(hn::Mul(weights, kept), products + i);
    store(hn::Mul(of_scores, splat(row.scale)), gradients + i);
    if (bias_gradient == nullptr) return;
    const Floats before = load_first(bias_gradient + i, lanes);
    store_first(hn::MulAdd(of_scores, splat(row.bias_scale), before), bias_gradient + i, lanes);
  });
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_advance_softmax);
HWY_EXPORT(target_differentiate_softmax);

void advance_softmax(const ScoreRow& row, float* products, RunningSoftmax& softmax,
                     float* accumulated, int64_t width) {
  HWY_DYNAMIC_DISPATCH(target_advance_softmax)(row, products, softmax, accumulated, width);
}

void differentiate_softmax(const ScoreRow& row, float* products, float* gradients,
                           const RunningSoftmax& softmax, float expected_gradient,
                           float* bias_gradient) {
  HWY_DYNAMIC_DISPATCH(target_differentiate_softmax)
  (row, products, gradients, softmax, expected_gradient, bias_gradient);
}

}  // namespace uncanny::kernels
#endif
