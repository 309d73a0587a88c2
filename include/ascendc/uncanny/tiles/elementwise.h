// Elementwise instructions on Vec tiles. Each is one of Ascend C's, on every row of the
// destination's valid region.
#pragma once

#include "instruction.h"

namespace pto {

using AscendC::RoundMode;
using CmpMode = AscendC::CMPMODE;

namespace lowering {

/// A call that lacks its tiles. Its last operand is the scalar, if one is given.
inline VectorCall call_of(Operation operation, int mode = 0) {
  return Instruction("", operation, {}).in_mode(mode).call();
}

template <class T>
VectorCall call_with_scalar(Operation operation, T scalar, int mode = 0) {
  const AscendC::LocalTensor<T> later;
  return Instruction("", operation, {}).with(later, later, scalar).in_mode(mode).call();
}

/// Makes a call for each of `rows` rows. `selection` has a row of bits for each.
[[gnu::noinline]] inline void for_rows(const TileInstruction& instruction, VectorCall call,
                                       int64_t rows, int64_t columns,
                                       std::initializer_list<Region> tiles,
                                       const Region* selection = nullptr) {
  bool has_gaps = selection != nullptr;
  for (const Region& tile : tiles) has_gaps = has_gaps || tile.matrix.inner[0] != columns;
  call.lanes = counted(has_gaps ? columns : rows * columns);
  for (int64_t row = 0; row < (has_gaps ? rows : 1); ++row) {
    Operand* operand = call.operands;
    for (const Region& tile : tiles) *operand++ = tile.at(row);
    if (selection != nullptr) call.selection = selection->at(row);
    uncanny_aicore_vector(call, instruction.site());
  }
}

template <class Dst, class... Sources>
void elementwise(const char* name, const VectorCall& call, Site site, Dst& dst,
                 const Sources&... sources) {
  static_assert(kAllVec<Dst, Sources...>, "an elementwise instruction takes Vec tiles");
  static_assert(
      ((Sources::kForm.outer == Dst::kForm.outer) && ...),
      "an elementwise instruction's tiles are all RowMajor or all ColMajor: use TRESHAPE");
  const TileInstruction instruction(name, Pipe::Vector, site);
  const auto in_lines = [&](const auto& tile) {
    return kAllRowMajor<Dst> ? instruction(tile) : instruction(tile).turned();
  };
  const Region to = in_lines(dst);
  for_rows(instruction, call, to.rows, to.columns, {to, in_lines(sources)...});
}

/// The result has a bit for each valid element of the first source.
template <class Bits, class First, class... Rest>
void compare(const char* name, const VectorCall& call, Site site, Bits& dst, const First& first,
             const Rest&... rest) {
  static_assert(kAllRowMajor<Bits, First, Rest...> && kOneType<First, Rest...>,
                "a comparison takes RowMajor Vec tiles, and sources of one type");
  const TileInstruction instruction(name, Pipe::Vector, site);
  const Region bits = instruction(dst);
  const Region from = instruction(first);
  for_rows(instruction, call, from.rows, from.columns, {bits, from, instruction(rest)...}, &bits);
}

template <class Dst, class Bits, class... Sources>
void select(const char* name, VectorCall call, Site site, Dst& dst, const Bits& mask,
            const Sources&... sources) {
  static_assert(kAllRowMajor<Dst, Bits, Sources...> && kOneType<Dst, Sources...>,
                "a selection takes RowMajor Vec tiles, all but the mask of one type");
  call.mode = static_cast<int>(AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE);
  const TileInstruction instruction(name, Pipe::Vector, site);
  const Region to = instruction(dst);
  const Region bits = instruction(mask);
  for_rows(instruction, call, to.rows, to.columns, {to, instruction(sources)...}, &bits);
}

}  // namespace lowering

#define UNCANNY_TILE_UNARY(NAME, What)                                             \
  template <class Dst, class Src>                                                  \
  void NAME(Dst& dst, const Src& src, Site site = Site()) {                        \
    using namespace lowering;                                                      \
    static_assert(kOneType<Dst, Src>, #NAME " takes tiles of one type: use TCVT"); \
    elementwise(#NAME, call_of(Operation::What), site, dst, src);                  \
  }

#define UNCANNY_TILE_BINARY(NAME, What)                                             \
  template <class Dst, class A, class B>                                            \
  void NAME(Dst& dst, const A& a, const B& b, Site site = Site()) {                 \
    using namespace lowering;                                                       \
    static_assert(kOneType<Dst, A, B>, #NAME " takes tiles of one type: use TCVT"); \
    elementwise(#NAME, call_of(Operation::What), site, dst, a, b);                  \
  }

#define UNCANNY_TILE_WITH_SCALAR(NAME, What)                                                 \
  template <class Dst, class Src>                                                            \
  void NAME(Dst& dst, const Src& src, lowering::ScalarFor<Src> scalar, Site site = Site()) { \
    using namespace lowering;                                                                \
    static_assert(kOneType<Dst, Src>, #NAME " takes tiles of one type: use TCVT");           \
    elementwise(#NAME, call_with_scalar(Operation::What, scalar.value), site, dst, src);     \
  }

// clang-format off
UNCANNY_TILE_UNARY(TABS, Abs) UNCANNY_TILE_UNARY(TEXP, Exp) UNCANNY_TILE_UNARY(TLOG, Ln)
UNCANNY_TILE_UNARY(TSQRT, Sqrt) UNCANNY_TILE_UNARY(TRSQRT, Rsqrt) UNCANNY_TILE_UNARY(TNOT, Not)
UNCANNY_TILE_UNARY(TRECIP, Reciprocal) UNCANNY_TILE_UNARY(TRELU, Relu)

UNCANNY_TILE_BINARY(TADD, Add) UNCANNY_TILE_BINARY(TSUB, Sub) UNCANNY_TILE_BINARY(TMUL, Mul)
UNCANNY_TILE_BINARY(TDIV, Div) UNCANNY_TILE_BINARY(TMAX, Max) UNCANNY_TILE_BINARY(TMIN, Min)
UNCANNY_TILE_BINARY(TAND, And) UNCANNY_TILE_BINARY(TOR, Or)

UNCANNY_TILE_WITH_SCALAR(TADDS, Add) UNCANNY_TILE_WITH_SCALAR(TSUBS, Sub)
UNCANNY_TILE_WITH_SCALAR(TMULS, Mul) UNCANNY_TILE_WITH_SCALAR(TDIVS, Div)
UNCANNY_TILE_WITH_SCALAR(TMAXS, Max) UNCANNY_TILE_WITH_SCALAR(TMINS, Min)
UNCANNY_TILE_WITH_SCALAR(TSHLS, ShiftLeft) UNCANNY_TILE_WITH_SCALAR(TSHRS, ShiftRight)
UNCANNY_TILE_WITH_SCALAR(TLRELU, LeakyRelu)
#undef UNCANNY_TILE_UNARY
#undef UNCANNY_TILE_BINARY
#undef UNCANNY_TILE_WITH_SCALAR

template <class Dst, class A, class B, class Room>
void TXOR(Dst& dst, const A& a, const B& b, Room& /*room*/, Site site = Site()) {
  using namespace lowering;
  static_assert(kOneType<Dst, A, B>, "TXOR takes tiles of one type: use TCVT");
  elementwise("TXOR", call_of(Operation::Xor), site, dst, a, b);
}
// clang-format on

/// dst += src * scalar.
template <class Dst, class Src>
void TAXPY(Dst& dst, const Src& src, lowering::ScalarFor<Src> scalar, Site site = Site()) {
  using namespace lowering;
  static_assert(kOneType<Dst, Src>, "TAXPY takes tiles of one type: use TCVT");
  const Operation operation = AscendC::machine::kAxpy<typename Dst::DType>;
  elementwise("TAXPY", call_with_scalar(operation, scalar.value), site, dst, src);
}

template <class Dst, class Src>
void TCVT(Dst& dst, const Src& src, RoundMode mode, Site site = Site()) {
  using namespace lowering;
  elementwise("TCVT", call_of(Operation::Cast, static_cast<int>(mode)), site, dst, src);
}

/// Counts up from `first`.
template <class Dst, class T, int kDescending>
void TCI(Dst& dst, T first, Site site = Site()) {
  using namespace lowering;
  using Value = typename Dst::DType;
  static_assert(kAllRowMajor<Dst> && Dst::Rows == 1 && kDescending == 0,
                "Uncanny's TCI counts up, along a Vec tile of one row");
  const TileInstruction instruction("TCI", Pipe::Vector, site);
  const Region to = instruction(dst);
  Instruction("TCI", Operation::Index, counted(to.rows * to.columns))
      .with(AscendC::LocalTensor<Value>(to.at(0)), static_cast<Value>(first))
      .run(site);
}

template <class Bits, class A, class B>
void TCMP(Bits& dst, const A& a, const B& b, CmpMode mode, Site site = Site()) {
  using namespace lowering;
  compare("TCMP", call_of(Operation::Compare, static_cast<int>(mode)), site, dst, a, b);
}

template <class Bits, class Src>
void TCMPS(Bits& dst, const Src& src, lowering::ScalarFor<Src> scalar, CmpMode mode,
           Site site = Site()) {
  using namespace lowering;
  compare("TCMPS", call_with_scalar(Operation::Compare, scalar.value, static_cast<int>(mode)), site,
          dst, src);
}

/// Takes `a` where a bit is set, and `b` elsewhere.
template <class Dst, class Bits, class A, class B, class Room>
void TSEL(Dst& dst, const Bits& mask, const A& a, const B& b, Room& /*room*/, Site site = Site()) {
  lowering::select("TSEL", lowering::call_of(lowering::Operation::Select), site, dst, mask, a, b);
}

template <class Dst, class Bits, class Src, class Room>
void TSELS(Dst& dst, const Bits& mask, const Src& src, Room& /*room*/,
           lowering::ScalarFor<Src> otherwise, Site site = Site()) {
  using namespace lowering;
  lowering::select("TSELS", call_with_scalar(Operation::Select, otherwise.value), site, dst, mask,
                   src);
}

}  // namespace pto
