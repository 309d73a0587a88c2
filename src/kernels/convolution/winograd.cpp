#include "kernels/convolution/winograd.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/convolution/direct_outputs.h"
#include "kernels/convolution/winograd_blocks.h"
#include "kernels/convolution/winograd_guard.h"
#include "kernels/convolution/winograd_weights.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {
namespace {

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

/// One image's part of a block.
struct BlockImage {
  WinogradBlock box;
  int64_t block;
  int64_t first_tile;  ///< Among the block's.
  Ints unsafe;         ///< The outputs that need the direct method.
};

/// Calls `body(image, channel)` on the pool, for every `kMostLanes` channels of each image.
void for_each_bundle(const std::vector<BlockImage>& images, int64_t channels,
                     FunctionRef<void(const BlockImage&, int64_t)> body) {
  const int64_t bundles = ceil_div(channels, kMostLanes);
  parallel_each(std::ssize(images) * bundles,
                [&](int64_t task) { body(images[task / bundles], task % bundles * kMostLanes); });
}

/// The method has three stages: it transforms the inputs to points, multiplies each point by its
/// weights, and transforms the sums back. Every way of sharing them gives the same bits.
class Winograd {
 public:
  Winograd(const Convolution& shape, const void* input, const void* weights, const float* prepared,
           const Destination& output)
      : shape_(shape),
        input_(input),
        weights_(weights),
        prepared_(shape, prepared),
        guard_(prepared_.guard()),
        output_(output),
        side_(winograd_side(shape)),
        points_(points_for(side_)),
        panel_(WinogradWeights::panel_filters()),
        panels_(ceil_div(shape.out_channels, panel_)),
        boxes_(shape, side_, tiles_per_block(shape, side_)) {}

  void run() const {
    const int64_t blocks = boxes_.count();
    const int64_t threads = thread_count();
    const int64_t parts =
        blocks >= 3 * threads ? 1 : even_parts(blocks, std::min<int64_t>(panels_, 2));
    if (4 * blocks * parts >= 3 * threads) {
      run_by_blocks(parts);
    } else {
      run_by_stages();
    }
  }

 private:
  /// A task takes a block through all three stages while it is in the cache. With two `parts`, two
  /// tasks share its filters. Each transforms the inputs, which is quicker than fetching them from
  /// the other's cache.
  void run_by_blocks(int64_t parts) const {
    const int64_t blocks = boxes_.count();
    parallel_each(blocks * parts, [&](int64_t task) {
      const WinogradBlock block{boxes_[task % blocks], side_};
      const WinogradPatch inputs = block.patch(padded_stride(shape_.in_channels));
      const WinogradPatch outputs = block.patch(panel_);
      const Scratch<float> points(points_ * inputs.point_stride);
      Ints unsafe = guard_.unsafe_outputs(shape_, block, input_);
      load_inputs(shape_, block, input_, 0, shape_.in_channels, inputs, points.data());
      const int64_t part = task / blocks;
      const int64_t first = panels_ * part / parts;
      const int64_t end = panels_ * (part + 1) / parts;
      const DirectOutputs direct(shape_, block, std::move(unsafe), input_, weights_, first * panel_,
                                 std::min(end * panel_, shape_.out_channels));
      const Scratch<float> sums(points_ * outputs.point_stride);
      for (int64_t panel = first; panel < end; ++panel) {
        for (int64_t point = 0; point < points_; ++point) {
          multiply_point(block, panel, prepared_.at(panel, point),
                         point + 1 < points_ ? prepared_.at(panel, point + 1) : nullptr,
                         &points[point * inputs.point_stride], &sums[point * outputs.point_stride]);
        }
        store_filters(block, panel * panel_, WinogradWeights::filters_in(shape_, panel), outputs,
                      sums.data(), direct);
      }
    });
  }

  /// With too few blocks for the threads, all threads share each stage in turn. The products are
  /// shared by points, so that each weight is read by one thread alone.
  void run_by_stages() const {
    const WinogradBlock largest{boxes_.largest(), side_};
    const WinogradPatch inputs = largest.patch(padded_stride(shape_.in_channels));
    const WinogradPatch outputs = largest.patch(panel_);
    const int64_t blocks = boxes_.count();
    const Scratch<float> points(blocks * points_ * inputs.point_stride);
    const Scratch<float> sums(blocks * panels_ * points_ * outputs.point_stride);
    const auto points_at = [&](int64_t block, int64_t point) {
      return &points[(block * points_ + point) * inputs.point_stride];
    };
    const auto sums_at = [&](int64_t block, int64_t panel, int64_t point) {
      return &sums[((block * panels_ + panel) * points_ + point) * outputs.point_stride];
    };
    std::vector<BlockImage> images = images_of_blocks();
    const int64_t image_count = std::ssize(images);

    for_each_bundle(images, shape_.in_channels, [&](const BlockImage& image, int64_t channel) {
      load_inputs(shape_, image.box, input_, channel,
                  std::min(channel + kMostLanes, shape_.in_channels), image.box.patch_in(inputs),
                  points_at(image.block, 0) + image.first_tile * inputs.tile_stride);
    });

    // Only the last stage needs the guard's findings, so it works beside the products.
    const Dims products{points_, panels_, blocks};
    parallel_each(image_count + products.product(), [&](int64_t task) {
      if (task < image_count) {
        images[task].unsafe = guard_.unsafe_outputs(shape_, images[task].box, input_);
        return;
      }
      const Dims at = unravel(task - image_count, products);
      const auto [point, panel, block] = std::tuple(at[0], at[1], at[2]);
      const int64_t next = point * panels_ + panel + 1;
      multiply_point(
          {boxes_[block], side_}, panel, prepared_.at(panel, point),
          next < points_ * panels_ ? prepared_.at(next % panels_, next / panels_) : nullptr,
          points_at(block, point), sums_at(block, panel, point));
    });

    for_each_bundle(images, shape_.out_channels, [&](const BlockImage& image, int64_t filter) {
      const int64_t end = std::min(filter + kMostLanes, shape_.out_channels);
      const DirectOutputs direct(shape_, image.box, image.unsafe, input_, weights_, filter, end);
      store_filters(
          image.box, filter, end - filter, image.box.patch_in(outputs),
          sums_at(image.block, filter / panel_, 0) + image.first_tile * panel_ + filter % panel_,
          direct);
    });
  }

  std::vector<BlockImage> images_of_blocks() const {
    std::vector<BlockImage> images;
    for (int64_t block = 0; block < boxes_.count(); ++block) {
      const WinogradBlock whole{boxes_[block], side_};
      WinogradBlock box = whole;
      box.images = 1;
      for (int64_t image = 0; image < whole.images; ++image, ++box.first_image) {
        images.push_back({box, block, image * box.tiles(), {}});
      }
    }
    return images;
  }

  /// One point of all the block's tiles. `next_weights`, if any, are fetched meanwhile.
  void multiply_point(const WinogradBlock& block, int64_t panel, const float* weights,
                      const float* next_weights, const float* inputs, float* sums) const {
    multiply({.rows = block.tiles(),
              .columns = round_up(WinogradWeights::filters_in(shape_, panel), kMostLanes),
              .depth = shape_.in_channels,
              .left = float_rows(inputs, padded_stride(shape_.in_channels)),
              .right = {.data = weights, .row_stride = panel_},
              .sums = sums,
              .sums_stride = panel_,
              .upcoming = memory_of(float_rows(next_weights, 0), next_weights != nullptr ? 1 : 0,
                                    shape_.in_channels * panel_)});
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
  WinogradWeights prepared_;
  WinogradGuard guard_;
  const Destination& output_;
  int64_t side_;
  int64_t points_;
  int64_t panel_;
  int64_t panels_;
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

void convolve_winograd(const Convolution& convolution, const void* input, const void* weights,
                       const float* prepared, const Destination& output) {
  Winograd(convolution, input, weights, prepared, output).run();
}

}  // namespace uncanny::kernels
