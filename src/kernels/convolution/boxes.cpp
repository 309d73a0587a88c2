#include "kernels/convolution/boxes.h"

#include <algorithm>

#include "kernels/matmul/blocking.h"

namespace uncanny::kernels {

Boxes::Boxes(const Convolution& shape, int64_t side, int64_t squares)
    : whole_{.images = shape.batch, .rows = shape.axes[1].output, .columns = shape.axes[2].output} {
  const int64_t across = ceil_div(whole_.columns, side);
  const int64_t down = ceil_div(whole_.rows, side);
  largest_.columns = even_piece(across, squares) * side;
  largest_.rows = even_piece(down, squares / across) * side;
  largest_.images = even_piece(shape.batch, squares / (across * down));
  counts_ = {ceil_div(whole_.images, largest_.images), ceil_div(whole_.rows, largest_.rows),
             ceil_div(whole_.columns, largest_.columns)};
}

Box Boxes::operator[](int64_t index) const {
  const Dims at = unravel(index, counts_);
  const int64_t image = at[0] * largest_.images;
  const int64_t y = at[1] * largest_.rows;
  const int64_t x = at[2] * largest_.columns;
  return {.first_image = image,
          .images = std::min(largest_.images, whole_.images - image),
          .y = y,
          .rows = std::min(largest_.rows, whole_.rows - y),
          .x = x,
          .columns = std::min(largest_.columns, whole_.columns - x)};
}

void list_pixels(const Convolution& shape, const Box& box, const ImageStrides& window,
                 int64_t* offsets) {
  for (int64_t image = 0; image < box.images; ++image) {
    for (int64_t y = 0; y < box.rows; ++y) {
      const int64_t row = image * window.image + y * shape.axes[1].stride * window.row;
      for (int64_t x = 0; x < box.columns; ++x) {
        *offsets++ = row + x * shape.axes[2].stride * window.column;
      }
    }
  }
}

}  // namespace uncanny::kernels
