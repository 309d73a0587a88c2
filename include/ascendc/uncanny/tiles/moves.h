// From tile to tile, with no arithmetic: copying, padding, transposing and gathering.
#pragma once

#include "instruction.h"

namespace pto {

/// Which elements of each four are kept. The last digit stands for the first element.
enum class MaskPattern : uint8_t { P0101, P1010, P0001, P0010, P0100, P1000, P1111 };

namespace lowering {

template <class Dst, class Src>
constexpr bool kFeedsTheCube =
    Src::Loc == TileType::Mat && (Dst::Loc == TileType::Left || Dst::Loc == TileType::Right);

/// The cube's loads move whole fractals, so they go by the tiles' sizes and not their valid
/// regions.
[[gnu::noinline]] inline void extract(const TileInstruction& instruction, const Region& dst,
                                      const Region& src, int64_t row, int64_t column) {
  const Form& form = *src.form;
  instruction.require(
      row >= 0 && column >= 0 && row % form.fractal[0] == 0 && column % form.fractal[1] == 0,
      nullptr, "it starts at (%ld, %ld), which is no corner of a fractal of %ld x %ld", row, column,
      form.fractal[0], form.fractal[1]);
  instruction.require_room(src, row + dst.rows, column + dst.columns);
  instruction.move(dst, src.from(row, column), min(dst.form->size[0], form.size[0] - row),
                   min(dst.form->size[1], form.size[1] - column));
}

[[gnu::noinline]] inline void pad(const TileInstruction& instruction, const Region& dst,
                                  const Region& src, uint64_t bits) {
  const auto [rows, columns] = dst.form->size;
  instruction.require_room(dst, src.rows, src.columns);
  if (dst.matrix.operand.data != src.matrix.operand.data)
    instruction.move(dst, src, src.rows, src.columns);
  instruction.fill(dst.from(0, src.columns), bits, src.rows, columns - src.columns);
  instruction.fill(dst.from(src.rows, 0), bits, rows - src.rows, columns);
}

template <class Dst, class Src>
void fill_padding(const char* name, Dst& dst, const Src& src, Site site) {
  constexpr bool kIsMat = Dst::Loc == TileType::Mat && Src::Loc == TileType::Mat;
  static_assert(kIsMat || kAllVec<Dst, Src>, "padding is for two Vec tiles, or two Mat tiles");
  static_assert(kOneType<Dst, Src>, "padding does not convert");
  static_assert(kIsMat || Dst::PadVal != PadValue::Null, "the padded tile needs a PadValue");
  static_assert(Dst::Rows == Src::Rows && Dst::Cols == Src::Cols,
                "the two tiles must be of one size");
  const TileInstruction instruction(name, kIsMat ? Pipe::Mte2 : Pipe::Vector, site);
  pad(instruction, instruction(dst), instruction(src),
      padding_of<typename Dst::DType>(Dst::PadVal));
}

}  // namespace lowering

/// Fills a Left or a Right tile from a Mat tile's elements, from this row and column on.
template <class Dst, class Src>
void TEXTRACT(Dst& dst, const Src& src, int64_t row = 0, int64_t column = 0, Site site = Site()) {
  using namespace lowering;
  static_assert(kFeedsTheCube<Dst, Src>,
                "Uncanny's TEXTRACT goes from a Mat tile to a Left or a Right one");
  static_assert(kOneType<Dst, Src>, "TEXTRACT does not convert");
  const TileInstruction instruction("TEXTRACT", Pipe::Mte1, site);
  extract(instruction, instruction(dst), instruction(src), row, column);
}

template <class Dst, class Src>
void TMOV(Dst& dst, const Src& src, Site site = Site()) {
  using namespace lowering;
  static_assert(Src::Loc == TileType::Acc || kOneType<Dst, Src>,
                "TMOV converts only Acc tiles: use TCVT");
  if constexpr (kFeedsTheCube<Dst, Src>) {
    const TileInstruction instruction("TMOV", Pipe::Mte1, site);
    extract(instruction, instruction(dst), instruction(src), 0, 0);
  } else if constexpr (Src::Loc == TileType::Acc && Dst::Loc == TileType::Mat) {
    static_assert(Dst::kForm.inner == SLayout::RowMajor, "TMOV puts sums in row-major fractals");
    const TileInstruction instruction("TMOV", Pipe::Fix, site);
    const Region to = instruction(dst);
    const Region from = instruction(src);
    instruction.require_room(to, from.rows, from.columns);
    lowering::move("TMOV", Pipe::Fix, from.rows, from.columns, to.matrix, from.matrix, false, site);
  } else {
    constexpr bool kMakesFractals = kIs950 && kAllVec<Src> && Dst::Loc == TileType::Vec;
    static_assert(kAllVec<Dst, Src> || kMakesFractals,
                  "Uncanny's TMOV goes from Vec to Vec, from Mat to Left or Right, and from Acc to "
                  "Mat. On a 950 it also goes from Acc to Vec, if it is given an AccToVecMode");
    const TileInstruction instruction("TMOV", Pipe::Vector, site);
    const Region to = instruction(dst);
    const Region from = instruction(src);
    instruction.move(to, from, min(to.rows, from.rows), min(to.columns, from.columns));
  }
}

/// `dst` gets the valid region of `src`, and its own PadValue everywhere else.
template <class Dst, class Src>
void TFILLPAD(Dst& dst, const Src& src, Site site = Site()) {
  lowering::fill_padding("TFILLPAD", dst, src, site);
}

template <class Dst, class Src>
void TFILLPAD_INPLACE(Dst& dst, const Src& src, Site site = Site()) {
  lowering::fill_padding("TFILLPAD_INPLACE", dst, src, site);
}

template <class Dst>
void TEXPANDS(Dst& dst, lowering::ScalarFor<Dst> value, Site site = Site()) {
  using namespace lowering;
  static_assert(kAllVec<Dst>, "Uncanny's TEXPANDS fills a Vec tile");
  const TileInstruction instruction("TEXPANDS", Pipe::Vector, site);
  const Region to = instruction(dst);
  instruction.fill(to, bits_in(value.value), to.rows, to.columns);
}

template <class Dst, class Src, class Room>
void TTRANS(Dst& dst, const Src& src, Room& /*room*/, Site site = Site()) {
  using namespace lowering;
  static_assert(kAllRowMajor<Dst, Src> && kOneType<Dst, Src>,
                "TTRANS takes RowMajor Vec tiles of one type");
  const TileInstruction instruction("TTRANS", Pipe::Vector, site);
  const Region to = instruction(dst);
  const Region from = instruction(src).turned();
  instruction.require_room(to, from.rows, from.columns);
  instruction.move(to, from, from.rows, from.columns);
}

/// Keeps the elements that the pattern picks from each row, and packs them from the start of `dst`.
template <class Dst, class Src, MaskPattern kPattern>
void TGATHER(Dst& dst, const Src& src, Site site = Site()) {
  using namespace lowering;
  static_assert(
      kAllRowMajor<Dst, Src> && sizeof(typename Dst::DType) == sizeof(typename Src::DType),
      "TGATHER takes RowMajor Vec tiles with elements of one size");
  constexpr int kFirsts[] = {0, 1, 0, 1, 2, 3, 0};
  constexpr int kSteps[] = {2, 2, 4, 4, 4, 4, 1};
  constexpr int kFirst = kFirsts[static_cast<int>(kPattern)];
  constexpr int kStep = kSteps[static_cast<int>(kPattern)];
  const TileInstruction instruction("TGATHER", Pipe::Vector, site);
  const Region from = instruction(src);
  const int64_t kept = (from.columns + kStep - 1 - kFirst) / kStep;
  instruction.move({plain(instruction(dst).at(0), kept)},
                   {plain(from.at(0, kFirst), Src::Cols, kStep)}, from.rows, kept);
}

/// An index counts elements from the start of `table`.
template <class Dst, class Table, class Indices, class Room>
void TGATHER(Dst& dst, const Table& table, const Indices& indices, Room& /*room*/,
             Site site = Site()) {
  using namespace lowering;
  using T = typename Dst::DType;
  using Index = typename Indices::DType;
  static_assert(
      kAllRowMajor<Dst, Table, Indices> && kOneType<Dst, Table> && std::is_integral_v<Index>,
      "TGATHER takes RowMajor Vec tiles: two of one type, and one of integers");
  const TileInstruction instruction("TGATHER", Pipe::Vector, site);
  const Region to = instruction(dst);
  const Region places = instruction(indices);
  const Operand values = instruction(table).at(0);
  for (int64_t row = 0; row < to.rows; ++row) {
    T* out = elements("TGATHER", AscendC::LocalTensor<T>(to.at(row)), to.columns, true, site);
    const Index* index =
        elements("TGATHER", AscendC::LocalTensor<Index>(places.at(row)), to.columns, false, site);
    for (int64_t i = 0; i < to.columns; ++i) out[i] = instruction.read<T>(values, index[i]);
  }
}

}  // namespace pto
