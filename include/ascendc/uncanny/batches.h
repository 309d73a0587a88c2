// Where the matrices of a batched product lie.
#pragma once

#include "cube.h"

namespace AscendC {

/// The letters are axes: batch, sequence (a matrix's rows), heads, groups and depth (its columns).
enum class LayoutMode : uint8_t { NONE, NORMAL, BSNGD, SBNGD, BNGS1S2 };

namespace machine {

/// In elements.
struct BatchStrides {
  int64_t matrix;
  int64_t row;
};

/// The lengths that a tiling gives for the axes of a layout.
struct BatchAxes {
  int64_t batch, heads, groups, depth;
};

/// For matrices that are stored `height` by `width`.
inline BatchStrides batch_strides(LayoutMode layout, const BatchAxes& axes, int64_t height,
                                  int64_t width, Site site) {
  if (layout != LayoutMode::BSNGD && layout != LayoutMode::SBNGD) return {height * width, width};
  const int64_t matrices =
      axes.heads * axes.groups * (layout == LayoutMode::SBNGD ? axes.batch : 1);
  if (matrices < 1 || axes.depth < width) {
    uncanny_aicore_fault("the tiling does not describe the layout of this batch",
                         "call SetALayout, SetBLayout and SetCLayout before GetTiling", site);
  }
  return {axes.depth, matrices * axes.depth};
}

template <class T>
Matrix matrix_of_batch(const View<T>& batch, const BatchStrides& strides, int64_t index,
                       bool is_transposed = false) {
  const Matrix stored =
      plain(LocalTensor<T>(batch.operand())[index * strides.matrix].operand(), strides.row);
  return is_transposed ? transposed(stored) : stored;
}

}  // namespace machine
}  // namespace AscendC
