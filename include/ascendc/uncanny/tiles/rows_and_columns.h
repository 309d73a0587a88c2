// Reducing a Vec tile to a column or a row, and spreading one over a tile.
#pragma once

#include "elementwise.h"

namespace pto {
namespace lowering {

template <class Dst, class Src>
void reduce_rows(const char* name, Operation operation, Dst& dst, const Src& src, Site site) {
  static_assert(kAllVec<Dst> && kAllRowMajor<Src> && kOneType<Dst, Src>,
                "a reduction takes Vec tiles of one type, and a RowMajor source");
  const TileInstruction instruction(name, Pipe::Vector, site);
  const Region to = instruction(dst);
  const Region from = instruction(src);
  instruction.require_room(to, from.rows, 1);
  VectorCall call = call_of(operation, static_cast<int>(AscendC::ReduceOrder::ORDER_ONLY_VALUE));
  call.lanes = counted(from.columns);
  for (int64_t row = 0; row < from.rows; ++row) {
    call.operands[0] = to.at(row);
    call.operands[1] = from.at(row);
    uncanny_aicore_reduce(call, Fold::All, site);
  }
}

template <class Dst, class Src>
void reduce_columns(const char* name, Operation operation, Dst& dst, const Src& src, Site site) {
  static_assert(kAllRowMajor<Dst, Src> && kOneType<Dst, Src>,
                "a reduction of columns takes RowMajor Vec tiles of one type");
  const TileInstruction instruction(name, Pipe::Vector, site);
  const Region to = instruction(dst).repeating_first_row();
  const Region from = instruction(src);
  instruction.require_room(to, 1, from.columns);
  if (from.rows == 0) return;
  instruction.move(to, from, 1, from.columns);
  Region below = from;
  below.matrix.operand = from.at(1);
  for_rows(instruction, call_of(operation), from.rows - 1, from.columns, {to, to, below});
}

/// Combines each row of `src` with that row's element of `column`.
template <class Dst, class Src, class Column>
void with_column(const char* name, Operation operation, Dst& dst, const Src& src,
                 const Column& column, Site site) {
  using T = typename Dst::DType;
  static_assert(kAllRowMajor<Dst, Src> && kAllVec<Column> && kOneType<Dst, Src, Column>,
                "it takes Vec tiles of one type, the first two RowMajor");
  const TileInstruction instruction(name, Pipe::Vector, site);
  const Region to = instruction(dst);
  const Region from = instruction(src);
  const Region scalars = instruction(column);
  instruction.require_room(scalars, to.rows, 1);
  for (int64_t row = 0; row < to.rows; ++row) {
    Instruction(name, operation, counted(to.columns))
        .with(AscendC::LocalTensor<T>(to.at(row)), AscendC::LocalTensor<T>(from.at(row)),
              instruction.read<T>(scalars.at(row)))
        .run(site);
  }
}

/// Combines each row of `src` with the first row of `row`.
template <class Dst, class Src, class Row>
void with_row(const char* name, Operation operation, Dst& dst, const Src& src, const Row& row,
              Site site) {
  static_assert(kAllRowMajor<Dst, Src, Row> && kOneType<Dst, Src, Row>,
                "it takes RowMajor Vec tiles of one type");
  const TileInstruction instruction(name, Pipe::Vector, site);
  const Region to = instruction(dst);
  for_rows(instruction, call_of(operation), to.rows, to.columns,
           {to, instruction(src), instruction(row).repeating_first_row()});
}

}  // namespace lowering

#define UNCANNY_TILE_ROW_REDUCTION(NAME, What)                               \
  template <class Dst, class Src, class Room>                                \
  void NAME(Dst& dst, const Src& src, Room& /*room*/, Site site = Site()) {  \
    lowering::reduce_rows(#NAME, lowering::Operation::What, dst, src, site); \
  }

#define UNCANNY_TILE_WITH_COLUMN(NAME, What)                                                      \
  template <class Dst, class Src, class Column>                                                   \
  void NAME(Dst& dst, const Src& src, const Column& column, Site site = Site()) {                 \
    lowering::with_column(#NAME, lowering::Operation::What, dst, src, column, site);              \
  }                                                                                               \
  template <class Dst, class Src, class Column, class Room, TileType = Room::Loc>                 \
  void NAME(Dst& dst, const Src& src, const Column& column, Room& /*room*/, Site site = Site()) { \
    NAME(dst, src, column, site);                                                                 \
  }

UNCANNY_TILE_ROW_REDUCTION(TROWSUM, Add)
UNCANNY_TILE_ROW_REDUCTION(TROWMAX, Max)
UNCANNY_TILE_ROW_REDUCTION(TROWMIN, Min)
UNCANNY_TILE_WITH_COLUMN(TROWEXPANDSUB, Sub)
UNCANNY_TILE_WITH_COLUMN(TROWEXPANDMUL, Mul)
UNCANNY_TILE_WITH_COLUMN(TROWEXPANDDIV, Div)
#undef UNCANNY_TILE_ROW_REDUCTION
#undef UNCANNY_TILE_WITH_COLUMN

/// Adds the rows from the top down, whichever order is asked for.
template <class Dst, class Src, class Room>
void TCOLSUM(Dst& dst, const Src& src, Room& /*room*/, bool /*in_pairs*/, Site site = Site()) {
  lowering::reduce_columns("TCOLSUM", lowering::Operation::Add, dst, src, site);
}

template <class Dst, class Src>
void TCOLMAX(Dst& dst, const Src& src, Site site = Site()) {
  lowering::reduce_columns("TCOLMAX", lowering::Operation::Max, dst, src, site);
}

template <class Dst, class Src>
void TCOLMIN(Dst& dst, const Src& src, Site site = Site()) {
  lowering::reduce_columns("TCOLMIN", lowering::Operation::Min, dst, src, site);
}

template <class Dst, class Src, class Row>
void TCOLEXPANDSUB(Dst& dst, const Src& src, const Row& row, Site site = Site()) {
  lowering::with_row("TCOLEXPANDSUB", lowering::Operation::Sub, dst, src, row, site);
}

template <class Dst, class Src, class Row>
void TCOLEXPANDMUL(Dst& dst, const Src& src, const Row& row, Site site = Site()) {
  lowering::with_row("TCOLEXPANDMUL", lowering::Operation::Mul, dst, src, row, site);
}

/// Fills each row of `dst` with the first element of that row of `src`.
template <class Dst, class Src>
void TROWEXPAND(Dst& dst, const Src& src, Site site = Site()) {
  using namespace lowering;
  static_assert(kAllVec<Dst, Src> && kOneType<Dst, Src>, "TROWEXPAND takes Vec tiles of one type");
  const TileInstruction instruction("TROWEXPAND", Pipe::Vector, site);
  const Region to = instruction(dst);
  const Region from = instruction(src);
  instruction.require_room(from, to.rows, 1);
  instruction.move(to, from.turned().repeating_first_row().turned(), to.rows, to.columns);
}

/// Fills each row of `dst` with the first row of `src`.
template <class Dst, class Src>
void TCOLEXPAND(Dst& dst, const Src& src, Site site = Site()) {
  using namespace lowering;
  static_assert(kAllVec<Dst, Src> && kOneType<Dst, Src>, "TCOLEXPAND takes Vec tiles of one type");
  const TileInstruction instruction("TCOLEXPAND", Pipe::Vector, site);
  const Region to = instruction(dst);
  const Region from = instruction(src);
  instruction.require_room(from, 1, to.columns);
  instruction.move(to, from.repeating_first_row(), to.rows, to.columns);
}

}  // namespace pto
