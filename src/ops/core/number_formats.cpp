#include "ops/core/number_formats.h"

#include <atomic>

#include "base/parallel.h"
#include "base/settings.h"
#include "ops/core/layout.h"
#include "ops/core/overflow.h"
#include "ops/core/plan.h"
#include "runtime/chip.h"
#include "runtime/observer.h"

namespace uncanny::ops {
namespace {

enum class Numerics : uint8_t { Exact, Required, Card };

std::atomic<bool> saturation_is_asked_for = false;

/// No open source gives HF32's width. With 12 significant bits, a product keeps the 12.7 bits that
/// were measured on a card (Jittor/jittor#18025).
uint32_t round_to_hfloat32(uint32_t bits) {
  constexpr int kDropped = 12;
  constexpr uint32_t kExponent = 0x7f800000;
  if ((bits & kExponent) == kExponent) return bits;
  const uint32_t to_even = (1U << (kDropped - 1)) - 1 + (bits >> kDropped & 1);
  return (bits + to_even) >> kDropped << kDropped;
}

Tensor as_hfloat32(const Tensor& operand) {
  const Tensor copy = eval_in_layout(operand, DType::Float32);
  step({copy}, {copy}, [=](const Frame& frame) {
    auto* bits = frame.out<uint32_t>(copy);
    parallel_for(copy.numel(), grain_for(1), [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) bits[i] = round_to_hfloat32(bits[i]);
    });
  });
  return copy;
}

}  // namespace

NumberFormats NumberFormats::of(const runtime::Chip& chip) {
  using enum Numerics;
  static const Numerics numerics =
      choice_setting<Numerics>("UNCANNY_NUMERICS",
                               {{"required", Required}, {"card", Card}, {"exact", Exact}})
          .value_or(Required);
  const bool can_saturate = chip.family != runtime::ChipFamily::Ascend950;
  return {.saturates = numerics != Exact &&
                       (!chip.has_inf_nan() || (can_saturate && saturation_is_asked_for)),
          .names_overflows = runtime::checking_is_on(),
          .takes_demands = numerics != Exact,
          .takes_liberties = numerics == Card,
          .has_float32_cube = chip.has_float32_cube()};
}

NumberFormats& NumberFormats::current() { return Plan::current().formats; }

void NumberFormats::begin_operator(std::string_view name, int64_t cube_math_type,
                                   int64_t inner_precise) {
  operator_name = name;
  const bool allows_less = cube_math_type == kAllowLessPrecision || cube_math_type == kUseHFloat32;
  cube = Cube::Float32;
  if (takes_liberties && allows_less) cube = Cube::HFloat32;
  if (takes_demands && (cube_math_type == kUseFloat16 || (allows_less && !has_float32_cube)))
    cube = Cube::Float16;
  // Its lowest bit chooses speed over precision.
  has_half_scores = takes_liberties && inner_precise % 2 == 1;
}

void ask_for_saturation(bool saturates) { saturation_is_asked_for = saturates; }

Tensor as_cube_operand(const Tensor& operand) {
  const NumberFormats::Cube cube = NumberFormats::current().cube;
  if (cube == NumberFormats::Cube::Float32 || operand.dtype != DType::Float32) return operand;
  if (operand.rank() == 2 && operand.strides[0] == 1 && operand.strides[1] != 1) {
    return as_cube_operand(operand.transpose()).transpose();
  }
  if (cube == NumberFormats::Cube::HFloat32) return as_hfloat32(operand);
  const Tensor halves = eval_in_layout(operand, DType::Float16);
  watch_result(halves, {operand});
  return eval_in_layout(halves, DType::Float32);
}

}  // namespace uncanny::ops
