// Products of tiles, on the cube.
#pragma once

#include "instruction.h"

namespace pto {
namespace lowering {

/// The left tile's valid region gives the rows and the depth, and the right one's the columns.
[[gnu::noinline]] inline void multiply(const TileInstruction& instruction, const Region& sums,
                                       const Region& left, const Region& right, bool accumulates) {
  instruction.require_room(right, left.columns, right.columns);
  instruction.require_room(sums, left.rows, right.columns);
  if (left.rows == 0 || left.columns == 0 || right.columns == 0) return;
  uncanny_aicore_cube({instruction.name(),
                       Pipe::Cube,
                       left.rows,
                       right.columns,
                       left.columns,
                       left.matrix,
                       right.matrix,
                       sums.matrix,
                       {},
                       accumulates},
                      instruction.site());
}

template <class Sums, class Left, class Right>
constexpr void check_product() {
  using T = typename Left::DType;
  static_assert(
      Sums::Loc == TileType::Acc && Left::Loc == TileType::Left && Right::Loc == TileType::Right,
      "a product takes an Acc, a Left and a Right tile, in that order");
  static_assert(kOneType<Left, Right> && AscendC::SupportType<T, half, bfloat16_t, float, int8_t>(),
                "a product's sides are both half, bfloat16_t, float or int8_t");
  static_assert(std::is_same_v<typename Sums::DType,
                               std::conditional_t<std::is_integral_v<T>, int32_t, float>>,
                "a product's sums are float, or int32_t for int8_t");
}

}  // namespace lowering

template <class Sums, class Left, class Right>
void TMATMUL(Sums& dst, const Left& left, const Right& right, Site site = Site()) {
  using namespace lowering;
  check_product<Sums, Left, Right>();
  const TileInstruction instruction("TMATMUL", Pipe::Cube, site);
  multiply(instruction, instruction(dst), instruction(left), instruction(right), false);
}

/// dst = before + left * right.
template <class Sums, class Left, class Right>
void TMATMUL_ACC(Sums& dst, const Sums& before, const Left& left, const Right& right,
                 Site site = Site()) {
  using namespace lowering;
  check_product<Sums, Left, Right>();
  const TileInstruction instruction("TMATMUL_ACC", Pipe::Cube, site);
  instruction.require(dst.data() == before.data(), "name the same tile twice",
                      "Uncanny adds a product only to the tile that it writes");
  multiply(instruction, instruction(dst), instruction(left), instruction(right), true);
}

template <class Sums, class Left, class Right>
void TMATMUL_ACC(Sums& dst, const Left& left, const Right& right, Site site = Site()) {
  TMATMUL_ACC(dst, dst, left, right, site);
}

}  // namespace pto
