#include "kernels/convolution/winograd.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/convolution/direct_outputs.h"
#include "kernels/convolution/winograd_blocks.h"
#include "kernels/convolution/winograd_guard.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {
namespace {

/// The filters taken at a time: whole register tiles, and whole bundles for the transforms.
int64_t panel_filters() { return std::max(panel_columns(), kMostLanes); }

/// Transformed weights are [panel, point, input channel, filter in the panel], the order of use.
int64_t weight_point_stride(const Convolution& shape) {
  return padded_stride(shape.in_channels * panel_filters());
}

/// Prepared weights are the transformed ones, and after this many floats, the guard's.
int64_t transformed_size(const Convolution& shape) {
  return ceil_div(shape.out_channels, panel_filters()) * points_for(winograd_side(shape)) *
         weight_point_stride(shape);
}

bool fits_winograd(const Convolution& shape) {
  const auto fits = [](const ConvolutionAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return shape.allow_winograd && shape.groups == 1 && shape.in_channels >= kMostLanes &&
         shape.out_channels >= kMostLanes && shape.axes[0].is_pointwise() &&
         shape.axes[0].output == 1 && fits(shape.axes[1]) && fits(shape.axes[2]);
}

/// Estimated time, in multiply-adds.
double cost_with_side(const Convolution& shape, int64_t side) {
  const int64_t height = shape.axes[1].output;
  const int64_t width = shape.axes[2].output;
  const auto ins = static_cast<double>(shape.in_channels);
  // With fewer uses than this, a weight takes longer to fetch from memory than to multiply.
  const auto uses = [](int64_t count) { return static_cast<double>(std::max<int64_t>(count, 16)); };
  if (side == 0) {
    const int64_t run = round_up(height * (width + 2) - 2, kMostLanes);
    return 9 * ins * static_cast<double>(shape.out_channels) * uses(shape.batch * run);
  }
  constexpr double kTransformCost = 24;  // For each point and channel.
  const auto outs = static_cast<double>(round_up(shape.out_channels, kMostLanes));
  const int64_t tiles = shape.batch * ceil_div(height, side) * ceil_div(width, side);
  return static_cast<double>(points_for(side)) *
         (ins * outs * uses(tiles) + kTransformCost * (ins + outs) * static_cast<double>(tiles));
}

/// Each block reads all the weights, so the further away they are, the larger it must be. Threads
/// get blocks of their own as long as the weights are small beside the images.
int64_t tiles_per_block(const Convolution& shape, int64_t side) {
  const int64_t weights = points_for(side) * shape.in_channels * shape.out_channels;
  const int64_t most = std::clamp<int64_t>(weights / 16384, 32, 128);
  const int64_t across = ceil_div(shape.axes[2].output, side);
  const int64_t rows = shape.batch * ceil_div(shape.axes[1].output, side);
  const int64_t share = ceil_div(rows, thread_count()) * across;
  return share >= std::max<int64_t>(weights / 32768, 12) ? std::min(most, share) : most;
}

/// Takes a block of tiles through all three stages while it is in the cache.
class Winograd {
 public:
  Winograd(const Convolution& shape, const void* input, const void* weights, const float* prepared,
           const Destination& output)
      : shape_(shape),
        input_(input),
        weights_(weights),
        transformed_(prepared),
        guard_(prepared + transformed_size(shape)),
        output_(output),
        side_(winograd_side(shape)),
        points_(points_for(side_)),
        panel_(panel_filters()),
        boxes_(shape, side_, tiles_per_block(shape, side_)) {}

  /// With too few blocks for the threads, several take the same block and different filters. Each
  /// transforms the inputs again, which is quicker than fetching them from another core's cache.
  void run() const {
    const int64_t panels = ceil_div(shape_.out_channels, panel_);
    const int64_t blocks = boxes_.count();
    const int64_t parts = blocks >= 3 * thread_count() ? 1 : even_parts(blocks, panels);
    parallel_each(blocks * parts, [&](int64_t task) {
      const WinogradBlock block{boxes_[task % blocks], side_};
      const WinogradPatch inputs = block.patch(padded_stride(shape_.in_channels));
      const Scratch<float> points(points_ * inputs.point_stride);
      Ints unsafe = guard_.unsafe_outputs(shape_, block, input_);
      load_inputs(shape_, block, input_, inputs, points.data());
      const int64_t part = task / blocks;
      const int64_t first = panels * part / parts;
      const int64_t end = panels * (part + 1) / parts;
      const DirectOutputs direct(shape_, block, std::move(unsafe), input_, weights_, first * panel_,
                                 std::min(end * panel_, shape_.out_channels));
      for (int64_t panel = first; panel < end; ++panel) {
        run_panel(block, panel, inputs, points.data(), direct);
      }
    });
  }

 private:
  void run_panel(const WinogradBlock& block, int64_t panel, const WinogradPatch& inputs,
                 const float* points, const DirectOutputs& direct) const {
    const int64_t filters = std::min(panel_, shape_.out_channels - panel * panel_);
    const WinogradPatch outputs = block.patch(panel_);
    const Scratch<float> sums(points_ * outputs.point_stride);
    const int64_t stride = weight_point_stride(shape_);
    for (int64_t point = 0; point < points_; ++point) {
      const float* weights = transformed_ + (panel * points_ + point) * stride;
      multiply({.rows = block.tiles(),
                .columns = round_up(filters, kMostLanes),
                .depth = shape_.in_channels,
                .left = float_rows(points + point * inputs.point_stride, inputs.tile_stride),
                .right = {.data = weights, .row_stride = panel_},
                .sums = sums.data() + point * outputs.point_stride,
                .sums_stride = panel_,
                .upcoming = memory_of(float_rows(weights + stride, 0), point + 1 < points_ ? 1 : 0,
                                      stride)});
    }
    store_filters(block, panel * panel_, filters, outputs, sums.data(), direct);
  }

  void store_filters(const WinogradBlock& block, int64_t first, int64_t filters,
                     const WinogradPatch& patch, const float* sums,
                     const DirectOutputs& direct) const {
    const int64_t area = block.rows * block.columns;
    const Scratch<float> pixels(area * kMostLanes);
    for (int64_t image = 0; image < block.images; ++image) {
      for (int64_t filter = 0; filter < filters; filter += kMostLanes) {
        const int64_t count = std::min(kMostLanes, filters - filter);
        transform_outputs(patch, sums + image * block.tiles_per_image() * panel_ + filter,
                          pixels.data());
        direct.overwrite(image, first + filter, count, pixels.data());
        store_pixels(block, block.first_image + image, first + filter, count, pixels.data());
      }
    }
  }

  /// `pixels` are one image's part of the block, `kMostLanes` apart.
  void store_pixels(const Box& box, int64_t image, int64_t filter, int64_t filters,
                    const float* pixels) const {
    const int64_t area = box.rows * box.columns;
    const int64_t width = shape_.axes[2].output;
    const int64_t length = box.columns == width ? area : box.columns;
    const int64_t channels = shape_.out_channels;
    if (shape_.channels_last) {
      for (int64_t row = 0; row * length < area; ++row) {
        finish({.sums = pixels + row * length * kMostLanes,
                .sums_stride = kMostLanes,
                .rows = length,
                .columns = filters,
                .offset = shape_.output_offset(image, box.y + row, box.x) + filter,
                .stride = shape_.pixel_stride(),
                .first_column_bias = filter},
               output_);
      }
      return;
    }
    const int64_t stride = padded_stride(area);
    const Scratch<float> planes(stride * kMostLanes);
    widen(float_rows(pixels, kMostLanes).transposed(), filters, area, planes.data(), stride);
    const int64_t size = shape_.output_size();
    for (int64_t row = 0; row * length < area; ++row) {
      const int64_t offset = (image * channels + filter) * size + (box.y + row) * width + box.x;
      finish({&planes[row * length], stride, filters, length, offset, size, filter}, output_);
    }
  }

  const Convolution& shape_;
  const void* input_;
  const void* weights_;
  const float* transformed_;
  WinogradGuard guard_;
  const Destination& output_;
  int64_t side_;
  int64_t points_;
  int64_t panel_;
  Boxes boxes_;
};

}  // namespace

int64_t winograd_side(const Convolution& convolution) {
  if (!fits_winograd(convolution)) return 0;
  if (convolution.forced_winograd_side >= 0) return convolution.forced_winograd_side;
  int64_t best = 0;
  for (const int64_t side : {2, 4}) {
    if (cost_with_side(convolution, side) < cost_with_side(convolution, best)) best = side;
  }
  return best;
}

int64_t winograd_weights_size(const Convolution& convolution) {
  return transformed_size(convolution) + WinogradGuard::size_for(convolution);
}

void prepare_winograd_weights(const Convolution& convolution, const void* weights,
                              float* prepared) {
  constexpr int64_t kChannels = 16;
  const int64_t side = winograd_side(convolution);
  const int64_t width = panel_filters();
  const int64_t stride = weight_point_stride(convolution);
  const int64_t ins = convolution.in_channels;
  const Matrix taps_by_filter{weights, convolution.dtype, 1, 9 * ins};
  std::vector<PanelSurvey> surveys(ceil_div(convolution.out_channels, width));
  parallel_each(std::ssize(surveys), [&](int64_t panel) {
    const int64_t filters = std::min(width, convolution.out_channels - panel * width);
    const Scratch<float> taps(9 * kChannels * width);
    const Scratch<float> channel_totals(ins * width);
    FilterFigures figures;
    if (filters < width) std::fill_n(taps.data(), 9 * kChannels * width, 0.0F);
    for (int64_t channel = 0; channel < ins; channel += kChannels) {
      const int64_t channels = std::min(kChannels, ins - channel);
      widen(taps_by_filter.from(9 * channel, panel * width), 9 * channels, filters, taps.data(),
            width);
      transform_weights(side, taps.data(), channels, width,
                        prepared + panel * points_for(side) * stride + channel * width, stride);
      add_to_figures(taps.data(), channels, width, figures, &channel_totals[channel * width]);
    }
    surveys[panel] = survey_panel(figures, channel_totals.data(), ins, filters, width);
  });
  WinogradGuard::write(surveys, prepared + transformed_size(convolution));
}

bool weights_suit_winograd(const Convolution& convolution, const float* prepared) {
  return WinogradGuard(prepared + transformed_size(convolution)).weights_suit_winograd();
}

void convolve_winograd(const Convolution& convolution, const void* input, const void* weights,
                       const float* prepared, const Destination& output) {
  Winograd(convolution, input, weights, prepared, output).run();
}

}  // namespace uncanny::kernels
