#include "kernels/convolution/padded_row.h"

#include <algorithm>

#include "kernels/matmul/widen.h"

namespace uncanny::kernels {

PaddedRow::PaddedRow(const Convolution& shape, int64_t first_output, int64_t columns,
                     int64_t stride)
    : height_(shape.axes[1].input),
      row_stride_(shape.input_strides().row),
      stride_(stride),
      length_(shape.axes[2].span(columns)) {
  const ConvolutionAxis& axis = shape.axes[2];
  const int64_t left = first_output * axis.stride - axis.padding;
  first_x_ = std::max<int64_t>(left, 0);
  before_ = first_x_ - left;
  count_ = std::min(left + length_, axis.input) - first_x_;
}

void PaddedRow::write(int64_t y, float* target,
                      FunctionRef<void(int64_t, int64_t, float*)> fill) const {
  if (y < 0 || y >= height_ || count_ <= 0) {
    std::fill_n(target, floats(), 0.0F);
    return;
  }
  std::fill_n(target, before_ * stride_, 0.0F);
  fill(first_x_, count_, target + before_ * stride_);
  std::fill(target + (before_ + count_) * stride_, target + floats(), 0.0F);
}

void PaddedRow::copy(int64_t y, float* target, const Matrix& pixels, int64_t channels) const {
  write(y, target, [&](int64_t x, int64_t count, float* inside) {
    const Matrix source = pixels.shifted(y * row_stride_).from(x, 0);
    const bool unbroken = channels == stride_ && source.row_stride == channels &&
                          (source.column_stride == 1 || channels == 1);
    if (unbroken) {
      widen({source.data, source.dtype, 0, 1}, 1, count * channels, inside, 0);
    } else {
      widen(source, count, channels, inside, stride_);
    }
  });
}

}  // namespace uncanny::kernels
