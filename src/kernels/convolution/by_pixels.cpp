#include "kernels/convolution/by_pixels.h"

#include <algorithm>

#include "base/scratch.h"
#include "kernels/convolution/boxes.h"
#include "kernels/convolution/padded_row.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/packed_product.h"

namespace uncanny::kernels {
namespace {

int64_t depth_of(const Convolution& shape) { return shape.in_channels * shape.taps(); }

int64_t packed_group_size(const Convolution& shape) {
  return packed_right_size(depth_of(shape), shape.out_channels);
}

/// Each task copies the inputs of a box of outputs, for some groups, to a window. Tables of offsets
/// then show the product each pixel's inputs as a row.
class PixelConvolution {
 public:
  PixelConvolution(const Convolution& shape, const void* input, const float* packed,
                   const Destination& output)
      : shape_(shape),
        input_(input),
        packed_(packed),
        output_(output),
        size_(shape.batch * shape.output_size(), shape.groups * shape.out_channels,
              depth_of(shape)),
        groups_(even_piece(shape.groups, size_.columns / shape.out_channels)),
        filters_(std::min(size_.columns, round_up(shape.out_channels, panel_columns()))),
        boxes_(shape, 1, pixels_per_box()) {
    const Box& box = boxes_.largest();
    const int64_t channels = groups_ * shape.in_channels;
    const int64_t rows = shape.axes[1].span(box.rows);
    const int64_t columns = shape.axes[2].span(box.columns);
    // A few planes, as a photograph has, are not worth interleaving.
    is_planar_ = channels < kMostLanes && shape.input_strides().column == 1;
    if (is_planar_) {
      const int64_t plane = padded_stride(rows * columns + kMostLanes);
      window_ = {channels * plane, plane, columns, 1};
    } else {
      const int64_t pixel = staged_pixel_stride(channels);
      window_ = {rows * columns * pixel, 1, columns * pixel, pixel};
    }
    list_taps();
  }

  void run() const {
    const Dims tasks{boxes_.count(), ceil_div(shape_.groups, groups_),
                     ceil_div(shape_.out_channels, filters_)};
    run_tasks(tasks.product(), size_.is_threaded, [&](int64_t task) {
      const Dims at = unravel(task, tasks);
      run_task(boxes_[at[0]], at[1] * groups_, at[2] * filters_);
    });
  }

 private:
  /// Where the weights stay in the cache, so should the window.
  int64_t pixels_per_box() const {
    const auto& [depth, height, width] = shape_.axes;
    const int64_t floats = height.stride * width.stride * groups_ * shape_.in_channels;
    const int64_t most = std::max(tuning().block_floats / floats, tuning().rows_to_hide_weights);
    const int64_t pixels = std::min(size_.rows, most);
    return pixels < width.output ? pixels : round_up(pixels, width.output);
  }

  /// In the order of a filter's weights.
  void list_taps() {
    const auto& [depth, height, width] = shape_.axes;
    taps_.reserve(depth_of(shape_));
    for (int64_t channel = 0; channel < shape_.in_channels; ++channel) {
      for (int64_t y = 0; y < height.kernel; ++y) {
        for (int64_t x = 0; x < width.kernel; ++x) {
          taps_.push_back(channel * window_.channel + y * height.dilation * window_.row +
                          x * width.dilation * window_.column);
        }
      }
    }
  }

  void fill_window(const Box& box, int64_t first_channel, int64_t channels, float* window) const {
    const ConvolutionAxis& height = shape_.axes[1];
    const PaddedRow row(shape_, box.x, box.columns, window_.column);
    const int64_t top = box.y * height.stride - height.padding;
    const int64_t step = is_planar_ ? 1 : channels;
    for (int64_t image = 0; image < box.images; ++image) {
      const Matrix pixels = shape_.pixels_of(input_, box.first_image + image);
      for (int64_t channel = 0; channel < channels; channel += step) {
        float* first = window + image * window_.image + channel * window_.channel;
        for (int64_t y = 0; y < height.span(box.rows); ++y) {
          row.copy(top + y, first + y * window_.row, pixels.from(0, first_channel + channel), step);
        }
      }
    }
  }

  void run_task(const Box& box, int64_t first_group, int64_t first_filter) const {
    const int64_t groups = std::min(groups_, shape_.groups - first_group);
    const Scratch<float> window(box.images * window_.image + kMostLanes);
    fill_window(box, first_group * shape_.in_channels, groups * shape_.in_channels, window.data());
    const Scratch<int64_t> pixels(box.pixels());
    list_pixels(shape_, box, window_, pixels.data());
    for (int64_t i = 0; i < groups; ++i) {
      const int64_t group = first_group + i;
      const int64_t filter = group * shape_.out_channels + first_filter;
      multiply_packed({.rows = box.pixels(),
                       .left = {&window[i * shape_.in_channels * window_.channel]},
                       .left_offsets = {pixels.data(), taps_.data()},
                       .right = {packed_ + group * packed_group_size(shape_), depth_of(shape_),
                                 shape_.out_channels},
                       .first_column = first_filter,
                       .columns = std::min(filters_, shape_.out_channels - first_filter),
                       .offset = shape_.output_offset(box.first_image, box.y, box.x) + filter,
                       .stride = shape_.pixel_stride(),
                       .first_column_bias = filter},
                      output_);
    }
  }

  const Convolution& shape_;
  const void* input_;
  const float* packed_;
  const Destination& output_;
  TaskSize size_;
  int64_t groups_;   ///< Of a task.
  int64_t filters_;  ///< Of a task, in each group.
  Boxes boxes_;
  bool is_planar_ = false;
  ImageStrides window_;
  Ints taps_;
};

}  // namespace

bool suits_channels_last(const Convolution& shape) {
  const auto& [depth, height, width] = shape.axes;
  const int64_t filters = shape.groups * shape.out_channels;
  // With fewer filters, most of a vector's lanes would be idle.
  const bool fills_lanes = filters >= 8 && (shape.is_depthwise() || shape.out_channels >= 4);
  if (!fills_lanes || !depth.is_pointwise() || depth.output != 1 ||
      shape.batch * shape.in_channels * shape.output_size() == 0) {
    return false;
  }
  // Wide dilations and strides would fill a window with pixels that nothing reads.
  constexpr int64_t kPixels = 256;
  constexpr double kMostFloats = 1 << 24;
  const int64_t columns = std::min(width.output, kPixels);
  const int64_t rows = std::min(height.output, ceil_div(kPixels, columns));
  const double window =
      static_cast<double>(height.span(rows)) * static_cast<double>(width.span(columns));
  return window <= 2 * static_cast<double>(rows * columns * shape.taps()) &&
         window * static_cast<double>(shape.in_channels) <= kMostFloats;
}

int64_t packed_filters_size(const Convolution& shape) {
  return shape.is_depthwise() ? 0 : shape.groups * packed_group_size(shape);
}

void pack_filters(const Convolution& shape, const void* weights, float* packed) {
  const Matrix filters{weights, shape.dtype, 1, depth_of(shape)};
  for (int64_t group = 0; group < shape.groups; ++group) {
    pack_matrix(filters.from(0, group * shape.out_channels), depth_of(shape), shape.out_channels,
                packed + group * packed_group_size(shape));
  }
}

void convolve_by_pixels(const Convolution& shape, const void* input, const float* packed,
                        const Destination& output) {
  PixelConvolution(shape, input, packed, output).run();
}

}  // namespace uncanny::kernels
