// Where things lie in what `pack_narrow_filters` writes.
#pragma once

#include <cstdint>

#include "base/integer_math.h"
#include "kernels/matmul/micro_kernels.h"
#include "kernels/narrow/narrow.h"

namespace uncanny::kernels {

/// Each group has a row with the sum of each filter, and then its panels. The depth goes tap by
/// tap, and a tap's channels are padded with zeros to whole words. Bytes are signed: 128 is taken
/// from unsigned ones.
struct NarrowLayout {
  explicit NarrowLayout(const Convolution& shape)
      : element_size(size_of(shape.dtype)),
        pixel_words(ceil_div(shape.in_channels * element_size, sizeof(Word))),
        depth(pixel_words * shape.taps()),
        columns(round_up(shape.out_channels, panel_columns())) {}

  int64_t totals_of(int64_t group) const { return group * (1 + depth) * columns; }

  /// `filter` starts a panel.
  int64_t panel_of(int64_t group, int64_t filter) const {
    return totals_of(group) + columns + filter * depth;
  }

  int64_t element_size;
  int64_t pixel_words;
  int64_t depth;  ///< In words.
  int64_t columns;
};

inline constexpr Word kOneInEachByte = 0x01010101;
inline constexpr Word kSignOfEachByte = 0x80 * kOneInEachByte;

}  // namespace uncanny::kernels
