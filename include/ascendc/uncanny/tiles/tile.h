// A tile: a matrix of a fixed size in one of a core's buffers. Its valid region, which starts at
// its first element, is the part that instructions work on.
#pragma once

#include "../cube.h"
#include "../vector.h"
#include "global_tensor.h"

namespace pto {

/// In the Unified Buffer, L1, L0A, L0B or L0C.
enum class TileType : uint8_t { Vec, Mat, Left, Right, Acc };

/// The order of a tile's fractals, or of its elements if it has no fractals.
enum class BLayout : uint8_t { RowMajor, ColMajor };

/// The order of the elements in each fractal.
enum class SLayout : uint8_t { NoneBox, RowMajor, ColMajor };

enum class PadValue : uint8_t { Null, Zero, Max, Min };

/// The bytes in a fractal.
struct TileConfig {
  static constexpr int fractalABSize = 512;
  static constexpr int fractalCSize = 1024;
};

/// How tiles and their instructions are put in the machine's terms.
namespace lowering {

using namespace AscendC::machine;

constexpr Memory memory_of(TileType type) {
  constexpr Memory kMemories[] = {Memory::Unified, Memory::L1, Memory::L0A, Memory::L0B,
                                  Memory::L0C};
  return kMemories[static_cast<int>(type)];
}

#if defined(__CCE_AICORE__) && __CCE_AICORE__ == 310
constexpr bool kIs950 = true;
#else
constexpr bool kIs950 = false;
#endif

/// All that a tile's type says.
struct Form {
  Memory memory;
  Element element;
  int element_bytes;
  int64_t size[2];
  int64_t fractal[2];  ///< 1 x 1 for a tile without fractals.
  BLayout outer;
  SLayout inner;
};

template <class T>
constexpr Form form_of(TileType type, int rows, int columns, BLayout outer, SLayout inner,
                       int fractal_bytes) {
  const int64_t lines = inner == SLayout::NoneBox ? 1 : AscendC::BLOCK_CUBE;
  const int64_t length = inner == SLayout::NoneBox ? 1 : fractal_bytes / lines / sizeof(T);
  const bool is_turned = inner == SLayout::ColMajor;
  return {memory_of(type),
          element_of<T>(),
          sizeof(T),
          {rows, columns},
          {is_turned ? length : lines, is_turned ? lines : length},
          outer,
          inner};
}

inline Matrix matrix_of(const Form& form, uint8_t* first) {
  const auto [rows, columns] = form.size;
  const auto [height, width] = form.fractal;
  const Operand operand{first, static_cast<uint64_t>(rows * columns * form.element_bytes),
                        form.element, form.memory};
  const bool by_rows = form.outer == BLayout::RowMajor;
  if (form.inner == SLayout::NoneBox)
    return by_rows ? plain(operand, columns) : plain(operand, 1, rows);
  const bool is_turned = form.inner == SLayout::ColMajor;
  return {operand,
          {height, width},
          {height * (by_rows ? columns : width), width * (by_rows ? height : rows)},
          {is_turned ? 1 : width, is_turned ? height : 1}};
}

}  // namespace lowering

template <TileType kType, class T, int kRows, int kColumns, BLayout kOuter = BLayout::RowMajor,
          int kValidRows = kRows, int kValidColumns = kColumns, SLayout kInner = SLayout::NoneBox,
          int kFractalBytes = TileConfig::fractalABSize, PadValue kPad = PadValue::Null>
class Tile {
 public:
  using DType = T;
  static constexpr TileType Loc = kType;
  static constexpr int Rows = kRows;
  static constexpr int Cols = kColumns;
  static constexpr PadValue PadVal = kPad;
  static constexpr lowering::Form kForm =
      lowering::form_of<T>(kType, kRows, kColumns, kOuter, kInner, kFractalBytes);

  static_assert(kRows > 0 && kColumns > 0,
                "a tile's size is fixed: only its valid region is DYNAMIC");
  static_assert(kValidRows <= kRows && kValidColumns <= kColumns,
                "a tile's valid region must lie inside it");
  static_assert(kRows % kForm.fractal[0] == 0 && kColumns % kForm.fractal[1] == 0,
                "a tile must hold whole fractals: pad it, and give it a smaller valid region");
  static_assert(kInner != SLayout::NoneBox || (kOuter == BLayout::RowMajor ? kColumns : kRows) *
                                                      sizeof(T) % AscendC::ONE_BLK_SIZE ==
                                                  0,
                "a RowMajor tile's rows, and a ColMajor tile's columns, must be multiples of 32 "
                "bytes: pad it, and give it a smaller valid region");

  Tile() = default;
  Tile(int valid) : RowMaskInternal(valid), ColMaskInternal(valid) {
    static_assert((kValidRows == DYNAMIC) != (kValidColumns == DYNAMIC),
                  "a tile takes one number for each DYNAMIC");
  }
  Tile(int valid_rows, int valid_columns)
      : RowMaskInternal(valid_rows), ColMaskInternal(valid_columns) {}

  int GetValidRow() const { return kValidRows == DYNAMIC ? RowMaskInternal : kValidRows; }
  int GetValidCol() const { return kValidColumns == DYNAMIC ? ColMaskInternal : kValidColumns; }
  T* data() const { return first_; }

  /// An index counts elements in memory, whatever the layout.
  T GetValue(int64_t index, AscendC::Site site = AscendC::Site()) const {
    return *element(index, false, site);
  }
  void SetValue(int64_t index, lowering::Scalar<T> value, AscendC::Site site = AscendC::Site()) {
    *element(index, true, site) = value.value;
  }

  void point_at(void* first) { first_ = static_cast<T*>(first); }

  // The size of a DYNAMIC valid region, under the names by which kernels set it.
  int RowMaskInternal = DYNAMIC;
  int ColMaskInternal = DYNAMIC;

 private:
  T* element(int64_t index, bool writes, AscendC::Site site) const {
    static_assert(kType == TileType::Vec, "the scalar unit reaches only Vec tiles");
    const lowering::Matrix matrix = lowering::matrix_of(kForm, reinterpret_cast<uint8_t*>(first_));
    return static_cast<T*>(
        uncanny_aicore_element(matrix.operand, index * sizeof(T), sizeof(T), writes, site));
  }

  T* first_ = nullptr;
};

template <class T, int kRows, int kColumns, int kValidRows = kRows, int kValidColumns = kColumns>
using TileLeft = Tile<TileType::Left, T, kRows, kColumns,
                      lowering::kIs950 ? BLayout::ColMajor : BLayout::RowMajor, kValidRows,
                      kValidColumns, SLayout::RowMajor>;

template <class T, int kRows, int kColumns, int kValidRows = kRows, int kValidColumns = kColumns>
using TileRight = Tile<TileType::Right, T, kRows, kColumns, BLayout::RowMajor, kValidRows,
                       kValidColumns, SLayout::ColMajor>;

template <class T, int kRows, int kColumns, int kValidRows = kRows, int kValidColumns = kColumns>
using TileAcc = Tile<TileType::Acc, T, kRows, kColumns, BLayout::ColMajor, kValidRows,
                     kValidColumns, SLayout::RowMajor, TileConfig::fractalCSize>;

/// Places a tile, at an offset in bytes into its buffer or at an address made from a tile's data().
/// Whether it fits shows when it is used, since kernels declare tiles larger than they use.
template <class Placed, TileType kType = Placed::Loc>
void TASSIGN(Placed& tile, uint64_t address) {
  constexpr uint64_t kBeyondAnyBuffer = 1 << 24;
  const auto base =
      reinterpret_cast<uintptr_t>(lowering::uncanny_aicore_base(lowering::memory_of(kType)));
  tile.point_at(
      reinterpret_cast<void*>(address - base < kBeyondAnyBuffer ? address : base + address));
}

/// Makes `dst` another view of the bytes of `src`.
template <class Dst, class Src>
void TRESHAPE(Dst& dst, const Src& src) {
  static_assert(Dst::Loc == Src::Loc, "TRESHAPE cannot change a tile's buffer");
  static_assert(Dst::Rows * Dst::Cols * sizeof(typename Dst::DType) ==
                    Src::Rows * Src::Cols * sizeof(typename Src::DType),
                "TRESHAPE cannot change a tile's size in bytes");
  dst.point_at(src.data());
}

}  // namespace pto
