#include "kernels/narrow/narrow.h"

#include <algorithm>
#include <cstring>

#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/convolution/boxes.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"
#include "kernels/narrow/finish_integers.h"
#include "kernels/narrow/packed_filters.h"

namespace uncanny::kernels {
namespace {

/// The columns whose sums are finished together. As bytes they fill a cache line.
constexpr int64_t kBlockColumns = 64;

/// A task's pixels, as the left operand of the tile.
struct Window {
  WordProduct product;  ///< With all the task's rows.
  int64_t group;
  int64_t first_filter;  ///< In the group.
  int64_t filters;
  int64_t offset;  ///< Of the first pixel's first filter of the group, in the result.
};

/// Each task copies the inputs of a box of outputs, for one group, to a window.
class Tasks {
 public:
  /// `padding` is the byte that lies around the input, and `flip` is as for `stage_bytes`.
  Tasks(const Convolution& shape, const void* input, const Word* packed, uint8_t padding, Word flip)
      : shape_(shape),
        layout_(shape),
        input_(static_cast<const char*>(input)),
        packed_(packed),
        padding_(padding),
        flip_(flip),
        is_bfloat16_(shape.dtype == DType::BFloat16),
        pixel_(layout_.pixel_words * (is_bfloat16_ ? 1 : left_byte_form().expansion)),
        threaded_(worth_threads(shape.multiply_adds())),
        boxes_(shape, 1, pixels_per_box()),
        row_(shape.axes[2].span(boxes_.largest().columns) * pixel_),
        image_(shape.axes[1].span(boxes_.largest().rows) * row_) {
    const auto& [depth, height, width] = shape.axes;
    // Without dilation, a row of taps is one run.
    const int64_t taps_in_run = width.dilation == 1 ? width.kernel : 1;
    run_words_ = taps_in_run * layout_.pixel_words;
    for (int64_t y = 0; y < height.kernel; ++y) {
      for (int64_t x = 0; x < width.kernel; x += taps_in_run) {
        runs_.push_back(y * height.dilation * row_ + x * width.dilation * pixel_);
      }
    }
  }

  const NarrowLayout& layout() const { return layout_; }

  void for_each_window(FunctionRef<void(const Window&)> body) const {
    const int64_t blocks = ceil_div(shape_.out_channels, kBlockColumns);
    const int64_t parts = threaded_ ? parts_for_threads(boxes_.count() * shape_.groups, blocks) : 1;
    const Dims tasks{boxes_.count(), shape_.groups, parts};
    run_tasks(tasks.product(), threaded_, [&](int64_t task) {
      const Dims at = unravel(task, tasks);
      const Box box = boxes_[at[0]];
      const Scratch<Word> window(box.images * image_ + 2 * kMostLanes);
      const Scratch<int64_t> pixels(box.pixels());
      fill(box, at[1], window.data());
      list_pixels(shape_, box, {.image = image_, .row = row_, .column = pixel_}, pixels.data());
      const int64_t first = blocks * at[2] / parts * kBlockColumns;
      const int64_t end = blocks * (at[2] + 1) / parts * kBlockColumns;
      body({{.is_bfloat16 = is_bfloat16_,
             .rows = box.pixels(),
             .runs = std::ssize(runs_),
             .run_words = run_words_,
             .left = window.data(),
             .row_offsets = pixels.data(),
             .run_offsets = runs_.data(),
             .sums_stride = kBlockColumns},
            at[1],
            first,
            std::min(end, shape_.out_channels) - first,
            shape_.output_offset(box.first_image, box.y, box.x) + at[1] * shape_.out_channels});
    });
  }

  /// Calls `deliver(block, first_row, first_filter)` when each block of a window has its sums.
  void multiply(const Window& window,
                FunctionRef<void(const WordProduct&, int64_t, int64_t)> deliver) const {
    const int64_t rows = window.product.rows;
    const int64_t step = even_piece(rows, 2 * tuning().streamed_rows, kTileRows);
    const Scratch<Word> sums(step * kBlockColumns);
    WordProduct block = window.product;
    block.sums = sums.data();
    const int64_t end = window.first_filter + window.filters;
    for (int64_t filter = window.first_filter; filter < end; filter += kBlockColumns) {
      block.columns = std::min(kBlockColumns, end - filter);
      block.right = packed_ + layout_.panel_of(window.group, filter);
      for (int64_t row = 0; row < rows; row += step) {
        block.rows = std::min(step, rows - row);
        block.row_offsets = window.product.row_offsets + row;
        multiply_words(block);
        deliver(block, row, filter);
      }
    }
  }

 private:
  /// The window stays in the second-level cache while the weights pass it.
  int64_t pixels_per_box() const {
    const auto& [depth, height, width] = shape_.axes;
    const int64_t all = shape_.batch * shape_.output_size();
    const int64_t fitting = tuning().block_floats / (height.stride * width.stride * pixel_);
    int64_t pixels = std::max(std::min(fitting, tuning().longest_side), tuning().streamed_rows);
    if (threaded_ && all >= shape_.out_channels) {
      const int64_t boxes = round_up(ceil_div(all, pixels), 2 * thread_count());
      pixels = std::max(ceil_div(all, boxes), tuning().least_task_rows);
    }
    return pixels < width.output ? pixels : round_up(pixels, width.output);
  }

  /// In order of address, since each row may spill into the next.
  void fill(const Box& box, int64_t group, Word* window) const {
    const auto& [depth, height, width] = shape_.axes;
    const int64_t words = width.span(box.columns) * layout_.pixel_words;
    const bool is_staged = pixel_ != layout_.pixel_words || flip_ != 0;
    const Scratch<Word> stored(is_staged ? words + kMostLanes : 0);
    for (int64_t image = 0; image < box.images; ++image) {
      for (int64_t i = 0; i < height.span(box.rows); ++i) {
        Word* target = window + image * image_ + i * row_;
        copy_row(box, box.first_image + image, box.y * height.stride - height.padding + i, group,
                 reinterpret_cast<char*>(is_staged ? stored.data() : target));
        if (is_staged) stage_bytes(stored.data(), words, flip_, target);
      }
    }
  }

  /// A row as it is stored, with the padding around it and after each pixel's channels.
  void copy_row(const Box& box, int64_t image, int64_t y, int64_t group, char* target) const {
    const auto& [depth, height, width] = shape_.axes;
    const ImageStrides strides = shape_.input_strides();
    const int64_t bytes = shape_.in_channels * layout_.element_size;
    const auto pitch = static_cast<int64_t>(layout_.pixel_words * sizeof(Word));
    const int64_t length = width.span(box.columns);
    const int64_t left = box.x * width.stride - width.padding;
    const int64_t first = std::max<int64_t>(left, 0);
    const bool is_inside = y >= 0 && y < height.input;
    const int64_t count = is_inside ? std::min(left + length, width.input) - first : 0;
    if (count < length || bytes < pitch) std::memset(target, padding_, length * pitch);
    if (count <= 0) return;

    const int64_t step = strides.column * layout_.element_size;
    const char* source = input_ + group * bytes + first * step +
                         (image * strides.image + y * strides.row) * layout_.element_size;
    target += (first - left) * pitch;
    if (step == pitch && bytes == pitch) {
      std::memcpy(target, source, count * pitch);
      return;
    }
    for (int64_t x = 0; x < count; ++x) std::memcpy(target + x * pitch, source + x * step, bytes);
  }

  const Convolution& shape_;
  NarrowLayout layout_;
  const char* input_;
  const Word* packed_;
  uint8_t padding_;
  Word flip_;
  bool is_bfloat16_;
  int64_t pixel_;  ///< The words between pixels in a window. `row_` and `image_` are alike.
  bool threaded_;
  Boxes boxes_;
  int64_t row_;
  int64_t image_;
  int64_t run_words_ = 0;
  Ints runs_;
};

/// The sum of each row of a window less its zero point, as a product with a filter of ones.
void total_inputs(WordProduct product, int32_t zero_point, Word* totals) {
  const int64_t depth = product.runs * product.run_words;
  const Scratch<Word> ones(1 + depth * panel_columns());
  std::fill_n(ones.data(), 1 + depth * panel_columns(), kOneInEachByte);
  const Scratch<Word> sums(product.rows * product.sums_stride);
  product.columns = 1;
  product.right = ones.data() + 1;
  product.sums = sums.data();
  multiply_words(product);
  const auto of_zeros = static_cast<Word>(depth * int64_t{sizeof(Word)} * zero_point);
  for (int64_t row = 0; row < product.rows; ++row) {
    totals[row] = sums[row * product.sums_stride] - of_zeros;
  }
}

}  // namespace

Convolution as_convolution(int64_t rows, int64_t depth, int64_t columns, DType left_type,
                           int64_t left_stride) {
  Convolution shape{.dtype = left_type,
                    .in_channels = depth,
                    .out_channels = columns,
                    .channels_last = ImageStrides{.channel = 1, .column = left_stride}};
  shape.axes[2] = {rows, rows};
  return shape;
}

bool suits_narrow_tile(const Convolution& shape) {
  if (shape.is_pointwise() && shape.axes[0].output == 1) return shape.multiply_adds() > 0;
  return suits_channels_last(shape) && (shape.groups == 1 || shape.in_channels >= 4);
}

void convolve_integers(const Convolution& shape, const void* input, const Word* packed,
                       const ZeroPoints& zero_points, const IntegerResult& result) {
  // Inverting the sign bit changes a byte's signedness, and moves its zero point by 128.
  const bool is_signed = shape.dtype == DType::Int8;
  const bool flips = is_signed != left_byte_form().is_signed;
  const int32_t input_zero = zero_points.of_input + (!flips ? 0 : is_signed ? 128 : -128);

  const int64_t filters = shape.groups * shape.out_channels;
  const Scratch<Word> filter_zeros(filters);
  for (int64_t i = 0; i < filters; ++i) {
    filter_zeros[i] = (zero_points.of_filters != nullptr ? zero_points.of_filters[i] : 0) -
                      (zero_points.filter_type == DType::UInt8 ? 128 : 0);
  }
  const bool has_zeros =
      std::count(filter_zeros.data(), filter_zeros.data() + filters, 0) < filters;

  const Tasks tasks(shape, input, packed, static_cast<uint8_t>(zero_points.of_input),
                    flips ? kSignOfEachByte : 0);
  tasks.for_each_window([&](const Window& window) {
    const Scratch<Word> input_totals(has_zeros ? window.product.rows : 0);
    if (has_zeros) total_inputs(window.product, input_zero, input_totals.data());
    tasks.multiply(window, [&](const WordProduct& block, int64_t row, int64_t filter) {
      finish_integers({.sums = block.sums,
                       .sums_stride = block.sums_stride,
                       .rows = block.rows,
                       .columns = block.columns,
                       .offset = window.offset + row * shape.pixel_stride() + filter,
                       .stride = shape.pixel_stride(),
                       .first_filter = window.group * shape.out_channels + filter,
                       .input_zero = input_zero,
                       .filter_totals = packed + tasks.layout().totals_of(window.group) + filter,
                       .filter_zeros = has_zeros ? filter_zeros.data() : nullptr,
                       .input_totals = has_zeros ? &input_totals[row] : nullptr},
                      result);
    });
  });
}

void convolve_bfloat16(const Convolution& shape, const void* input, const Word* packed,
                       const Destination& result) {
  const Tasks tasks(shape, input, packed, 0, 0);
  tasks.for_each_window([&](const Window& window) {
    tasks.multiply(window, [&](const WordProduct& block, int64_t row, int64_t filter) {
      finish({.sums = reinterpret_cast<const float*>(block.sums),
              .sums_stride = block.sums_stride,
              .rows = block.rows,
              .columns = block.columns,
              .offset = window.offset + row * shape.pixel_stride() + filter,
              .stride = shape.pixel_stride(),
              .first_row_bias = window.offset / shape.pixel_stride() + row,
              .first_column_bias = window.group * shape.out_channels + filter},
             result);
    });
  });
}

}  // namespace uncanny::kernels
