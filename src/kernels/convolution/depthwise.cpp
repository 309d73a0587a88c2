#include "kernels/convolution/depthwise.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/convolution/boxes.h"
#include "kernels/convolution/depthwise_row.h"
#include "kernels/convolution/padded_row.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {
namespace {

/// Each task goes down a band of one image, for a slice of the channels. It keeps the rows that a
/// row of outputs reads in a ring, so each is made only once.
class Depthwise {
 public:
  Depthwise(const Convolution& shape, const void* input, const void* weights,
            const Destination& output, const Expansion* expansion, const Projection* projection,
            const DepthwiseEnds* ends = nullptr)
      : shape_(shape),
        input_(input),
        weights_{weights, ends != nullptr ? DType::Float32 : shape.dtype, 1, shape.taps()},
        output_(output),
        expansion_(expansion),
        projection_(projection),
        ends_(ends),
        threaded_(worth_threads(8 * shape.multiply_adds())),
        ring_rows_(shape.axes[1].span(1)),
        rows_(shape.axes[1].output),
        columns_(even_piece(shape.axes[2].output, kWidest, kDepthwisePixels)) {
    const int64_t unit = std::max(expansion != nullptr ? panel_columns() : 0, kMostLanes);
    const int64_t ring_pixels = ring_rows_ * shape.axes[2].span(columns_);
    channels_ = even_piece(shape.groups, tuning().ring_floats / ring_pixels, unit);
    if (projection != nullptr) {
      channels_ = round_up(shape.groups, unit);
      if (threaded_) cut_rows(tasks().product());
    } else if (threaded_) {
      share_among_threads(unit);
    }
  }

  void run() const {
    const Dims counts = tasks();
    run_tasks(counts.product(), threaded_, [&](int64_t task) {
      const Dims at = unravel(task, counts);
      const int64_t y = at[1] * rows_;
      const int64_t x = at[2] * columns_;
      run_task({at[0], 1, y, std::min(rows_, shape_.axes[1].output - y), x,
                std::min(columns_, shape_.axes[2].output - x)},
               at[3] * channels_);
    });
  }

 private:
  static constexpr int64_t kWidest = 16 * kDepthwisePixels;

  struct Slice {
    int64_t first;
    int64_t count;
    int64_t stride;  ///< Between pixels in working memory.
  };

  Dims tasks() const {
    return {shape_.batch, ceil_div(shape_.axes[1].output, rows_),
            ceil_div(shape_.axes[2].output, columns_), ceil_div(shape_.groups, channels_)};
  }

  void cut_rows(int64_t others) {
    // Neighbouring bands both make the rows between them.
    rows_ = ceil_div(rows_, even_parts(others, rows_ / (2 * ring_rows_)));
  }

  /// As the products around it are shared: large images by rows, and small ones by channels.
  void share_among_threads(int64_t unit) {
    if (shape_.output_size() >= shape_.groups) cut_rows(shape_.batch);
    const Dims counts = tasks();
    const int64_t others = counts.slice(0, -1).product();
    if (others % thread_count() != 0) {
      const int64_t slices = round_up(counts[-1], even_parts(others, thread_count()));
      channels_ = round_up(ceil_div(shape_.groups, slices), unit);
    }
    if (tasks().product() < thread_count()) cut_rows(tasks().product());
  }

  void run_task(const Box& box, int64_t first_channel) const {
    const auto& [depth, height, width] = shape_.axes;
    const int64_t count = std::min(channels_, shape_.groups - first_channel);
    const Slice slice{first_channel, count, staged_pixel_stride(round_up(count, kMostLanes))};
    const PaddedRow row(shape_, box.x, round_up(box.columns, kDepthwisePixels), slice.stride);
    const Scratch<float> ring(ring_rows_ * row.floats());
    const Scratch<float> weights(shape_.taps() * slice.stride);
    widen(weights_.from(0, first_channel), shape_.taps(), count, weights.data(), slice.stride);
    // A projection reads each row of outputs from working memory, where it is dense.
    const Scratch<float> line(projection_ != nullptr ? box.columns * count : 0);
    Destination output = output_;
    if (projection_ != nullptr) output.data = line.data();
    const bool in_output = ends_ == nullptr && output.holds_sums() && count % vector_lanes() == 0;
    const Scratch<float> spare(in_output ? 0 : box.columns * slice.stride);
    const Scratch<int64_t> offsets(shape_.taps());
    DepthwiseRow work{.pixels = box.columns,
                      .channels = round_up(count, vector_lanes()),
                      .taps = shape_.taps(),
                      .inputs = ring.data(),
                      .input_step = width.stride * slice.stride,
                      .offsets = offsets.data(),
                      .weights = weights.data(),
                      .weights_stride = slice.stride,
                      .sums_stride = in_output ? shape_.pixel_stride() : slice.stride};

    const auto place_of = [&](int64_t padded_y) { return padded_y % ring_rows_ * row.floats(); };
    int64_t made = 0;  // Rows are counted from the top of the padding.
    for (int64_t y = box.y; y < box.y + box.rows; ++y) {
      const int64_t top = y * height.stride;
      for (made = std::max(made, top); made < top + ring_rows_; ++made) {
        make_row(row, box.first_image, made - height.padding, slice, &ring[place_of(made)]);
      }
      for (int64_t down = 0; down < height.kernel; ++down) {
        const int64_t first = place_of(top + down * height.dilation);
        for (int64_t across = 0; across < width.kernel; ++across) {
          offsets[down * width.kernel + across] = first + across * width.dilation * slice.stride;
        }
      }
      const int64_t place = shape_.output_offset(box.first_image, y, box.x);
      const int64_t offset = projection_ != nullptr ? 0 : place + first_channel;
      work.sums = in_output ? static_cast<float*>(output.data) + offset : spare.data();
      const SumsBlock block{.sums = work.sums,
                            .sums_stride = work.sums_stride,
                            .rows = box.columns,
                            .columns = count,
                            .offset = offset,
                            .stride = shape_.pixel_stride(),
                            .first_column_bias = first_channel};
      if (ends_ != nullptr) {
        convolve_depthwise_row(work);
        ends_->deliver(block);
        continue;
      }
      sum_and_finish(block, output, [&](const TileEpilogue* epilogue) {
        work.epilogue = epilogue != nullptr ? *epilogue : TileEpilogue{};
        convolve_depthwise_row(work);
      });
      if (projection_ != nullptr) project(output, box.columns, place / shape_.pixel_stride());
    }
  }

  void project(const Destination& line, int64_t pixels, int64_t first_pixel) const {
    const PackedMatrix& filters = projection_->filters;
    multiply_packed({.rows = pixels,
                     .left = {line.data, line.dtype, shape_.groups},
                     .right = filters,
                     .columns = filters.columns,
                     .offset = first_pixel * filters.columns,
                     .stride = filters.columns},
                    projection_->result);
  }

  void make_row(const PaddedRow& row, int64_t image, int64_t y, const Slice& slice,
                float* target) const {
    if (ends_ != nullptr) {
      return row.write(y, target, [&](int64_t x, int64_t count, float* inside) {
        ends_->read({image, y, x, count, slice.first, slice.count, inside, slice.stride});
      });
    }
    const Matrix pixels = shape_.pixels_of(input_, image);
    if (expansion_ == nullptr) return row.copy(y, target, pixels.from(0, slice.first), slice.count);
    row.write(y, target, [&](int64_t x, int64_t count, float* inside) {
      // A half type's rounding and overflows must show, as they would in a tensor.
      const bool rounds = is_half(shape_.dtype);
      const Scratch<uint16_t> rounded(rounds ? count * slice.stride : 0);
      if (slice.count % vector_lanes() != 0) std::fill_n(inside, count * slice.stride, 0.0F);
      multiply_packed({.rows = count,
                       .left = pixels.shifted(y * shape_.input_strides().row).from(x, 0),
                       .right = expansion_->filters,
                       .first_column = slice.first,
                       .columns = slice.count,
                       .stride = slice.stride,
                       .first_column_bias = slice.first},
                      {rounds ? static_cast<void*>(rounded.data()) : inside, shape_.dtype,
                       expansion_->epilogue});
      if (!rounds) return;
      widen({rounded.data(), shape_.dtype, slice.stride, 1}, count, slice.count, inside,
            slice.stride);
    });
  }

  const Convolution& shape_;
  const void* input_;
  Matrix weights_;  ///< A row for each tap.
  const Destination& output_;
  const Expansion* expansion_;
  const Projection* projection_;
  const DepthwiseEnds* ends_;
  bool threaded_;
  int64_t ring_rows_;
  int64_t rows_;  ///< Of a task, as are the next two.
  int64_t columns_;
  int64_t channels_ = 0;
};

}  // namespace

bool gains_from_expansion(const Convolution& shape) {
  // A row of a few pixels would leave the product's tiles part empty.
  return shape.axes[2].input >= 2 * kTileRows &&
         shape.batch * shape.groups * shape.input_size() > 2 * tuning().block_floats;
}

bool gains_from_projection(const Convolution& shape) {
  const auto& [depth, height, width] = shape.axes;
  const int64_t ring = height.span(1) * width.input * shape.groups;
  const bool has_bands = shape.batch * (height.output / (2 * height.span(1))) >= thread_count();
  return width.output >= 2 * kTileRows && ring <= tuning().block_floats && has_bands &&
         shape.batch * shape.groups * shape.output_size() > 2 * tuning().block_floats;
}

void convolve_depthwise(const Convolution& shape, const void* input, const void* weights,
                        const Destination& output, const Expansion* expansion,
                        const Projection* projection) {
  Depthwise(shape, input, weights, output, expansion, projection).run();
}

void convolve_depthwise(const Convolution& shape, const float* weights, const DepthwiseEnds& ends) {
  Depthwise(shape, nullptr, weights, {}, nullptr, nullptr, &ends).run();
}

}  // namespace uncanny::kernels
