// The register tile for operands that stay narrow. Its unit of depth is a word of four bytes: four
// 8-bit integers, or two bfloat16 values.
#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace uncanny::kernels {

using Word = uint32_t;

/// How this machine's tile wants 8-bit integers on its left. On its right they are signed.
struct ByteForm {
  bool is_signed;
  int64_t
      expansion;  ///< The words that one word of them becomes: 2 if they are widened to 16 bits.
};
ByteForm left_byte_form();

/// Writes `words` words of bytes in that form, with the bits of `flip` inverted. It may read and
/// write up to `kMostLanes` words of them more.
void stage_bytes(const Word* source, int64_t words, Word flip, Word* target);

/// Whether the processor multiplies bfloat16 values faster than floats.
bool has_bfloat16_dots();

/// sums[rows, columns] = left[rows, depth] * right[depth, columns].
struct WordProduct {
  bool is_bfloat16 = false;  ///< The sums are then floats, and otherwise 32-bit integers.
  int64_t rows = 0;
  int64_t columns = 0;

  /// The depth is `runs` runs of `run_words` words. In row r, run i starts at left + row_offsets[r]
  /// + run_offsets[i].
  int64_t runs = 0;
  int64_t run_words = 0;
  const Word* left = nullptr;
  const int64_t* row_offsets = nullptr;
  const int64_t* run_offsets = nullptr;

  /// [panel, word of depth, column of the panel]. The byte before it must be readable.
  const Word* right = nullptr;

  Word* sums = nullptr;  ///< Each row is written up to the end of a panel.
  int64_t sums_stride = 0;
};

void multiply_words(const WordProduct& product);

}  // namespace uncanny::kernels
