// Cuts the outputs of a two-dimensional convolution into boxes.
#pragma once

#include <cstdint>

#include "base/dims.h"
#include "kernels/convolution/convolution.h"

namespace uncanny::kernels {

struct Box {
  int64_t first_image = 0;
  int64_t images = 0;
  int64_t y = 0;
  int64_t rows = 0;
  int64_t x = 0;
  int64_t columns = 0;

  int64_t pixels() const { return images * rows * columns; }
};

class Boxes {
 public:
  /// Each box has at most about `squares` squares of `side` by `side` outputs. It spans several
  /// rows of squares only if they are whole, and likewise several images.
  Boxes(const Convolution& shape, int64_t side, int64_t squares);

  int64_t count() const { return counts_.product(); }
  const Box& largest() const { return largest_; }
  Box operator[](int64_t index) const;

 private:
  Box whole_;
  Box largest_;
  Dims counts_;
};

/// Where each output's first input lies, in a copy of a box's inputs that has these strides.
void list_pixels(const Convolution& shape, const Box& box, const ImageStrides& window,
                 int64_t* offsets);

}  // namespace uncanny::kernels
