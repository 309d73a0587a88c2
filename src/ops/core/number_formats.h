// Where a card computes in other formats than IEEE 754's. Each plan has a policy, so every route
// does. docs/reference/numbers.md says what each setting of UNCANNY_NUMERICS does.
#pragma once

#include <cstdint>
#include <string_view>

#include "ops/core/tensor.h"

namespace uncanny::runtime {
struct Chip;
}

namespace uncanny::ops {

/// The default is exact arithmetic, as for constants that are folded.
struct NumberFormats {
  /// What the matrix unit rounds float32 operands to.
  enum class Cube : uint8_t { Float32, HFloat32, Float16 };

  /// The values of cubeMathType.
  static constexpr int64_t kKeepType = 0;
  static constexpr int64_t kAllowLessPrecision = 1;
  static constexpr int64_t kUseFloat16 = 2;
  static constexpr int64_t kUseHFloat32 = 3;

  /// Those of a chip, under the process's settings.
  static NumberFormats of(const runtime::Chip& chip);

  /// Those of the plan that is being made.
  static NumberFormats& current();

  /// Takes what the next operator's arguments allow.
  void begin_operator(std::string_view name, int64_t cube_math_type, int64_t inner_precise);

  /// Whether results must be searched for infinities and NaNs.
  bool watches() const { return saturates || names_overflows; }

  bool saturates = false;        ///< An infinity becomes the largest number, and a NaN zero.
  bool names_overflows = false;  ///< For the checker.
  bool takes_demands = false;    ///< It rounds where a card must.
  bool takes_liberties = false;  ///< It also rounds where a card may.
  bool has_float32_cube = true;

  // Of the operator that is being planned.
  std::string_view operator_name;  ///< In static storage.
  Cube cube = Cube::Float32;
  bool has_half_scores = false;  ///< In attention on float16.
};

/// aclrtSetDeviceSatMode. It holds for every device, in the plans that are made from now on.
void ask_for_saturation(bool saturates);

/// An operand of a product or a convolution, as the matrix unit would take it. Its type stays.
Tensor as_cube_operand(const Tensor& operand);

}  // namespace uncanny::ops
