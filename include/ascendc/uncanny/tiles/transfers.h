// Between global memory and tiles.
#pragma once

#include "instruction.h"

namespace pto {

enum class AtomicType : uint8_t { AtomicNone, AtomicAdd };
enum class ReluPreMode : uint8_t { NoRelu, NormalRelu };

namespace lowering {

/// A GlobalTensor, whatever its type.
struct Global {
  Operand operand;
  Layout layout;
  int64_t shape[kRank];
  int64_t strides[kRank];

  template <class Tensor>
  explicit Global(const Tensor& tensor) : layout(Tensor::layout) {
    using T = std::remove_const_t<typename Tensor::DType>;
    operand = {reinterpret_cast<uint8_t*>(const_cast<T*>(tensor.data())), kUnknownSize,
               element_of<T>(), Memory::Global};
    for (int axis = 0; axis < kRank; ++axis) {
      shape[axis] = tensor.GetShape(axis);
      strides[axis] = tensor.GetStride(axis) * (axis < 3 ? sizeof(T) : 1);
    }
  }

  /// Its first three axes count matrices, whose strides are kept in bytes.
  int64_t matrices() const { return shape[0] * shape[1] * shape[2]; }

  Matrix matrix(int64_t index) const {
    Operand first = operand;
    for (int axis = 2; axis >= 0; index /= shape[axis--])
      first.data += index % shape[axis] * strides[axis];
    return layout == Layout::ND ? plain(first, strides[3]) : plain(first, 1, strides[4]);
  }
};

/// The part of a tile's valid region that a global tensor has too. Its matrices lie one under
/// another in the tile.
inline Region shared_part(const TileInstruction& instruction, Region tile, const Global& global) {
  for (int axis = 0; axis < kRank; ++axis) {
    instruction.require(global.shape[axis] >= 0, "give the Shape a number for each DYNAMIC",
                        "axis %ld of the global tensor has a size of %ld", axis,
                        global.shape[axis]);
    instruction.require(global.shape[axis] <= 1 || global.strides[axis] >= 0,
                        "give the Stride a number for each DYNAMIC",
                        "axis %ld of the global tensor has a negative stride", axis);
  }
  tile.rows = min(tile.rows, global.matrices() * global.shape[3]);
  tile.columns = min(tile.columns, global.shape[4]);
  const int dense = global.layout == Layout::ND ? 4 : 3;
  instruction.require(global.shape[dense] <= 1 || global.strides[dense] == 1,
                      "ND has dense rows, and DN dense columns",
                      "the global tensor's layout needs a stride of 1 on axis %ld, which has %ld",
                      dense, global.strides[dense]);
  instruction.require(global.layout == Layout::ND || global.matrices() <= 1, nullptr,
                      "Uncanny lacks DN tensors of several matrices");
  return tile;
}

/// A load writes whole blocks, so with `pads` it ends each row, or each column, with `padding`.
[[gnu::noinline]] inline void load(const TileInstruction& instruction, const Region& tile,
                                   const Global& global, bool pads, uint64_t padding) {
  const Region part = shared_part(instruction, tile, global);
  const int64_t height = global.shape[3];
  for (int64_t row = 0; row < part.rows; row += height) {
    instruction.move(part.from(row, 0), {global.matrix(row / height)}, min(height, part.rows - row),
                     part.columns);
  }
  if (!pads) return;
  const Region lines = part.matrix.inner[1] == 1 ? part : part.turned();
  const int64_t per_block = AscendC::ONE_BLK_SIZE / tile.form->element_bytes;
  instruction.fill(lines.from(0, lines.columns), padding, lines.rows,
                   AscendC::AlignUp(lines.columns, per_block) - lines.columns);
}

/// Sums are converted on their way out.
template <bool kIsSums>
[[gnu::noinline]] void store(const TileInstruction& instruction, const Global& global,
                             const Region& tile, AtomicType atomic, ReluPreMode relu) {
  const Region part = shared_part(instruction, tile, global);
  const int64_t height = global.shape[3];
  if (atomic == AtomicType::AtomicAdd)
    uncanny_aicore_set_atomic(Atomic::Add, global.operand.element);
  if constexpr (kIsSums) {
    instruction.require(global.matrices() <= 1, nullptr,
                        "Uncanny stores an Acc tile to one matrix only");
    if (part.rows > 0 && part.columns > 0) {
      move(instruction.name(), Pipe::Fix, part.rows, part.columns, global.matrix(0), part.matrix,
           relu == ReluPreMode::NormalRelu, instruction.site());
    }
  } else {
    for (int64_t row = 0; row < part.rows; row += height) {
      instruction.move({global.matrix(row / height)}, part.from(row, 0),
                       min(height, part.rows - row), part.columns);
    }
  }
  if (atomic == AtomicType::AtomicAdd)
    uncanny_aicore_set_atomic(Atomic::None, global.operand.element);
}

}  // namespace lowering

template <class Dst, class Tensor>
void TLOAD(Dst& dst, const Tensor& src, Site site = Site()) {
  using namespace lowering;
  static_assert(Dst::Loc == TileType::Vec || Dst::Loc == TileType::Mat,
                "TLOAD fills a Vec or a Mat tile");
  static_assert(sizeof(typename Dst::DType) == sizeof(typename Tensor::DType),
                "TLOAD does not convert: use TCVT after it");
  const TileInstruction instruction("TLOAD", Pipe::Mte2, site);
  const PadValue pad = Dst::Loc == TileType::Mat ? PadValue::Zero : Dst::PadVal;
  load(instruction, instruction(dst), Global(src), pad != PadValue::Null,
       padding_of<typename Dst::DType>(pad));
}

template <class Src, class Tensor, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu>
void TSTORE(const Tensor& dst, const Src& src, Site site = Site()) {
  using namespace lowering;
  constexpr bool kIsSums = Src::Loc == TileType::Acc;
  static_assert(Src::Loc != TileType::Left && Src::Loc != TileType::Right,
                "TSTORE takes a Vec, a Mat or an Acc tile");
  static_assert(kIsSums || sizeof(typename Src::DType) == sizeof(typename Tensor::DType),
                "TSTORE converts only Acc tiles: use TCVT before it");
  static_assert(kIsSums || kRelu == ReluPreMode::NoRelu, "TSTORE applies a ReLU only to Acc tiles");
  static_assert(!kIsSums || Tensor::layout == Layout::ND, "Uncanny stores an Acc tile only as ND");
  const TileInstruction instruction("TSTORE", kIsSums ? Pipe::Fix : Pipe::Mte3, site);
  store<kIsSums>(instruction, Global(dst), instruction(src), kAtomic, kRelu);
}

}  // namespace pto
