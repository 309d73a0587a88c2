// What PTO has only on the Ascend 950: registers, and moves from one core's buffer to another's.
#pragma once

#include "../ascend950.h"
#include "moves.h"

#define __tf__
#define PTO_UBUF_SIZE_BYTES (256U << 10)

namespace pto {

using AscendC::Reg::MaskReg;
using AscendC::Reg::RegTensor;

template <class T>
MaskReg CreatePredicate(uint32_t& left) {
  return AscendC::Reg::UpdateMask<T>(left);
}

/// All the sums go to one of the block's vector cores, or half the rows or columns go to each.
enum class AccToVecMode : uint8_t {
  SingleModeVec0,
  SingleModeVec1,
  DualModeSplitM,
  DualModeSplitN
};

template <class Dst, class Src, AccToVecMode kMode>
void TMOV(Dst& dst, const Src& src, Site site = Site()) {
  using namespace lowering;
  constexpr bool kSplitsRows = kMode == AccToVecMode::DualModeSplitM;
  constexpr bool kSplitsColumns = kMode == AccToVecMode::DualModeSplitN;
  static_assert(Src::Loc == TileType::Acc && kAllRowMajor<Dst>,
                "Uncanny's TMOV with an AccToVecMode goes from an Acc tile to a RowMajor Vec tile");
  static_assert(!(kSplitsRows || kSplitsColumns) || kOneType<Dst, Src>,
                "Uncanny's TMOV does not convert sums that it splits");
  const TileInstruction instruction("TMOV", Pipe::Fix, site);
  instruction.require(uncanny_aicore_core().is_cube, "put it under #if defined(__DAV_CUBE__)",
                      "only a cube core has sums to move");
  const Region to = instruction.on_another_core(dst);
  const Region from = instruction(src);
  const int64_t rows = kSplitsRows ? from.rows / 2 : from.rows;
  const int64_t columns = kSplitsColumns ? from.columns / 2 : from.columns;
  instruction.require_room(to, rows, columns);
  if constexpr (kSplitsRows || kSplitsColumns) {
    instruction.require(2 * rows * columns == from.rows * from.columns, nullptr,
                        "it cannot halve %ld x %ld sums", from.rows, from.columns);
    for (const int core : {0, 1}) {
      instruction.move(to, from.from(core * (from.rows - rows), core * (from.columns - columns)),
                       rows, columns);
      uncanny_aicore_send(core, to, rows, columns, site);
    }
  } else if (rows > 0 && columns > 0) {
    lowering::move("TMOV", Pipe::Fix, rows, columns, to.matrix, from.matrix, false, site);
    uncanny_aicore_send(kMode == AccToVecMode::SingleModeVec0 ? 0 : 1, to, rows, columns, site);
  }
}

/// Puts a vector core's tile into the cube core's, from this row and column on. The fractals arrive
/// in the order of `src`, whichever order `dst` states: published kernels rely on that.
template <class Dst, class Src>
void TINSERT(Dst& dst, const Src& src, int64_t row, int64_t column, Site site = Site()) {
  using namespace lowering;
  static_assert(Src::Loc == TileType::Vec && Src::kForm.outer == BLayout::ColMajor &&
                    Src::kForm.inner == SLayout::RowMajor && Dst::Loc == TileType::Mat &&
                    Dst::kForm.inner == SLayout::RowMajor,
                "Uncanny's TINSERT goes from a Vec tile of RowMajor fractals in ColMajor order, to "
                "a Mat tile of RowMajor fractals");
  static_assert(kOneType<Dst, Src>, "TINSERT does not convert");
  const TileInstruction instruction("TINSERT", Pipe::Mte3, site);
  const Region from = instruction(src);
  Region to = instruction.on_another_core(dst);
  Form arriving = Dst::kForm;
  arriving.outer = BLayout::ColMajor;
  to.matrix = matrix_of(arriving, to.matrix.operand.data);
  instruction.require(row >= 0 && column >= 0, nullptr, "it starts at (%ld, %ld)", row, column);
  instruction.require_room(to, row + from.rows, column + from.columns);
  instruction.move(to.from(row, column), from, from.rows, from.columns);
  uncanny_aicore_send(kCubeCore, to.from(row, column), from.rows, from.columns, site);
}

}  // namespace pto
