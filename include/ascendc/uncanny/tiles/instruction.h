// What all instructions on tiles share: checking their tiles, and making one instruction of the
// machine's steps.
#pragma once

#include <initializer_list>
#include <limits>

#include "tile.h"

namespace pto {

using AscendC::Site;

namespace lowering {

template <class... Tiles>
constexpr bool kAllVec =
    ((Tiles::Loc == TileType::Vec && Tiles::kForm.inner == SLayout::NoneBox) && ...);

template <class... Tiles>
constexpr bool kAllRowMajor =
    kAllVec<Tiles...> && ((Tiles::kForm.outer == BLayout::RowMajor) && ...);

template <class First, class... Rest>
constexpr bool kOneType = (std::is_same_v<std::remove_const_t<typename First::DType>,
                                          std::remove_const_t<typename Rest::DType>> &&
                           ...);

template <class Of>
using ScalarFor = Scalar<typename Of::DType>;

/// A tile that is fit for use, with the size of its valid region.
struct Region {
  Matrix matrix;
  const Form* form;
  int64_t rows;
  int64_t columns;

  Window from(int64_t row, int64_t column) const { return {matrix, row, column}; }
  operator Window() const { return {matrix}; }

  /// For a tile without fractals: its memory from this element on.
  Operand at(int64_t row, int64_t column = 0) const {
    const uint64_t offset =
        (row * matrix.inner[0] + column * matrix.inner[1]) * form->element_bytes;
    Operand rest = matrix.operand;
    rest.data += offset;
    rest.bytes -= min(offset, rest.bytes);
    return rest;
  }

  Region turned() const { return {transposed(matrix), form, columns, rows}; }

  /// The first row in place of every row.
  Region repeating_first_row() const {
    Region repeating = *this;
    repeating.matrix.inner[0] = 0;
    return repeating;
  }
};

/// The machine's calls count as one instruction for as long as this lives.
class TileInstruction {
 public:
  TileInstruction(const char* name, Pipe pipe, Site site) : name_(name), site_(site) {
    uncanny_aicore_begin_tile_instruction(name, pipe, site);
  }
  TileInstruction(const TileInstruction&) = delete;
  TileInstruction& operator=(const TileInstruction&) = delete;
  ~TileInstruction() { uncanny_aicore_end_tile_instruction(site_); }

  const char* name() const { return name_; }
  Site site() const { return site_; }

  template <class Used>
  Region operator()(const Used& tile) const {
    require(Used::Loc != TileType::Vec || !uncanny_aicore_core().is_cube,
            "put the vector cores' work under #if defined(__DAV_VEC__)",
            "a cube core has no Unified Buffer for a Vec tile");
    return on_another_core(tile);
  }

  /// The same place in this core stands for the tile, until what is written there has been sent.
  template <class Used>
  Region on_another_core(const Used& tile) const {
    return checked(Used::kForm, tile.data(), tile.GetValidRow(), tile.GetValidCol());
  }

  template <class... Numbers>
  void require(bool holds, const char* mend, const char* pattern, Numbers... numbers) const {
    if (holds) return;
    char what[200];
    std::snprintf(what, sizeof(what), pattern, static_cast<long>(numbers)...);
    uncanny_aicore_fault(what, mend, site_);
  }

  /// Refuses to go past the tile's edge, whatever its valid region.
  void require_room(const Region& tile, int64_t rows, int64_t columns) const {
    require(rows <= tile.form->size[0] && columns <= tile.form->size[1], nullptr,
            "it needs %ld x %ld elements of a tile that has %ld x %ld", rows, columns,
            tile.form->size[0], tile.form->size[1]);
  }

  void move(const Window& to, const Window& from, int64_t rows, int64_t columns) const {
    uncanny_aicore_move(to, from, rows, columns, site_);
  }

  void fill(const Window& to, uint64_t bits, int64_t rows, int64_t columns) const {
    uncanny_aicore_fill(to, bits, rows, columns, site_);
  }

  template <class T>
  T read(const Operand& operand, int64_t index = 0) const {
    return *static_cast<T*>(
        uncanny_aicore_element(operand, index * sizeof(T), sizeof(T), false, site_));
  }

 private:
  [[gnu::noinline]] Region checked(const Form& form, void* first, int64_t rows,
                                   int64_t columns) const {
    require(first != nullptr, "give it one with TASSIGN", "a tile has no address");
    const auto past = reinterpret_cast<uintptr_t>(first) % AscendC::ONE_BLK_SIZE;
    require(past == 0, "give TASSIGN a multiple of 32",
            "a tile is not aligned: it starts %ld bytes past a 32-byte boundary", past);
    require(rows >= 0 && columns >= 0 && rows <= form.size[0] && columns <= form.size[1],
            "give the tile's constructor a size that fits, for each DYNAMIC",
            "a tile of %ld x %ld has a valid region of %ld x %ld", form.size[0], form.size[1], rows,
            columns);
    return {matrix_of(form, static_cast<uint8_t*>(first)), &form, rows, columns};
  }

  const char* name_;
  Site site_;
};

template <class T>
uint64_t bits_in(T value) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  return bits;
}

/// Max and Min are infinite for the floating types.
template <class T>
uint64_t padding_of(PadValue pad) {
  if (pad != PadValue::Max && pad != PadValue::Min) return 0;
  if constexpr (std::is_integral_v<T>) {
    return bits_in(pad == PadValue::Max ? std::numeric_limits<T>::max()
                                        : std::numeric_limits<T>::min());
  } else {
    return bits_in(static_cast<T>(pad == PadValue::Max ? HUGE_VALF : -HUGE_VALF));
  }
}

}  // namespace lowering
}  // namespace pto
