#include "kernels/convolution/by_planes.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/convolution/staging.h"
#include "kernels/convolution/stencil.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"

namespace uncanny::kernels {
namespace {

/// The weights, read as stored, times the runs of a staged tile. With too few filters to fill
/// a register tile, as in a depthwise convolution, a stencil takes the place of the product.
class DirectConvolution {
 public:
  DirectConvolution(const Convolution& convolution, const void* input, const void* weights,
                    const Destination& output)
      : shape_(flattened(convolution)),
        input_(input),
        weights_{weights, convolution.dtype, shape_.in_channels * shape_.taps(), 1},
        output_(output),
        staging_(shape_),
        threaded_(worth_threads(shape_.multiply_adds() * (shape_.out_channels < 4 ? 8 : 1))),
        groups_(shape_.groups),
        filters_(even_piece(shape_.out_channels, tuning().most_task_filters, kTileRows)) {
    // The channels summed at a time decide the order of summation, so no cache size enters here.
    const int64_t planes = staging_.planes_per_channel();
    const int64_t run = std::min<int64_t>(shape_.batch * shape_.output_size(), 256);
    channels_ = even_piece(shape_.in_channels, 65536 / (planes * round_up(run, 64)));

    const ConvolutionAxis& height = shape_.axes[1];
    stencil_ = shape_.out_channels <= kTileRows / 2 && is_one_pass() && height.stride == 1 &&
               height.dilation == 1 && has_stencil(height.kernel);
    const int64_t area = tuning().block_floats / (channels_ * planes);
    if (stencil_) {
      staging_.choose_tiles({.area = area / 2, .row_unit = kStencilRows});
    } else {
      const int64_t longest = 16384 / std::min(shape_.out_channels, kStreamedFilters);
      staging_.choose_tiles({.area = std::min(area, longest)});
    }
    if (threaded_) share_among_threads();

    const bool whole_groups = channels_ == shape_.in_channels;
    const int64_t fit = 8192 / (channels_ * staging_.channel_stride());
    staged_groups_ = whole_groups ? std::clamp<int64_t>(fit, 1, groups_) : 1;
    offsets_ = staging_.tap_offsets(channels_);
  }

  void run() const {
    const int64_t filter_ranges = ceil_div(shape_.out_channels, filters_);
    const int64_t group_ranges = ceil_div(shape_.groups, groups_);
    run_tasks(task_count(), threaded_, [&](int64_t task) {
      run_task(staging_.tile(task / filter_ranges / group_ranges),
               task / filter_ranges % group_ranges * groups_, task % filter_ranges * filters_);
    });
  }

 private:
  static constexpr int64_t kStreamedFilters = 2 * kTileRows;

  /// What a task holds while it goes through its groups and channels.
  struct Work {
    Tile tile;
    int64_t first_filter;
    int64_t filters;
    float* weights;  ///< Room for widened weights.
    float* sums;     ///< Null if the sums are kept in the output.
    int64_t sums_stride;
    int64_t first_output;
  };

  int64_t task_count() const {
    return staging_.tile_count() * ceil_div(shape_.groups, groups_) *
           ceil_div(shape_.out_channels, filters_);
  }

  /// Large tiles are cut first, so that from layer to layer a thread keeps to its part of the
  /// images. Small ones are cut last: prefetchers would run on into the other threads' parts.
  void share_among_threads() {
    const auto cut_tiles = [&](int64_t tasks, int64_t least_outputs) {
      staging_.cut_tiles(even_parts(tasks, staging_.largest_tile().outputs() / least_outputs));
    };
    cut_tiles(staging_.tile_count(), staging_.tile_count() < thread_count()
                                         ? tuning().least_plane_run_before_filters
                                         : tuning().least_plane_run);
    groups_ = ceil_div(groups_, parts_for_threads(task_count(), groups_));
    filters_ =
        round_up(ceil_div(filters_, even_parts(task_count(), filters_ / tuning().least_task_rows)),
                 kTileRows);
    if (task_count() < thread_count()) cut_tiles(task_count(), tuning().least_plane_run);
  }

  void run_task(const Tile& tile, int64_t first_group, int64_t first_filter) const {
    const int64_t filters = std::min(filters_, shape_.out_channels - first_filter);
    const bool unbroken = tile.rows == 1 || (tile.columns == staging_.pitch() &&
                                             tile.columns == shape_.axes[2].output);
    const bool direct = output_.holds_sums() && (stencil_ || (unbroken && tile.slices == 1));
    const int64_t sums_stride =
        direct ? shape_.output_size() : padded_stride(staging_.run_length(tile));
    const int64_t sums_rows = is_one_pass() ? std::min(filters, kStreamedFilters) : filters;
    const Scratch<float> sums(direct ? 0 : sums_rows * sums_stride);
    const Scratch<float> weights(
        is_half(shape_.dtype) ? staged_left_size(kStreamedFilters, std::ssize(offsets_)) : 0);
    const int64_t staged_size = staged_groups_ * channels_ * staging_.channel_stride();
    const int64_t overrun = stencil_ ? kStencilRows * staging_.pitch() : 0;
    const Scratch<float> staged(staged_size + overrun);
    std::fill_n(staged.data() + staged_size, overrun, 0.0F);
    const Work work{tile,
                    first_filter,
                    filters,
                    weights.data(),
                    sums.data(),
                    sums_stride,
                    staging_.output_offset(tile, 0)};
    staging_.clear(staged_groups_ * channels_, staged.data());

    const int64_t group_stride = channels_ * staging_.channel_stride();
    const int64_t end_group = std::min(first_group + groups_, shape_.groups);
    for (int64_t group = first_group; group < end_group; group += staged_groups_) {
      const int64_t groups = std::min(staged_groups_, end_group - group);
      for (int64_t channel = 0; channel == 0 || channel < shape_.in_channels;
           channel += channels_) {
        const int64_t channels = std::min(channels_, shape_.in_channels - channel);
        staging_.stage(input_, tile, group * shape_.in_channels + channel, groups * channels,
                       staged.data());
        for (int64_t i = 0; i < groups; ++i) {
          add_channels(work, group + i, channel, channels, staged.data() + i * group_stride);
        }
      }
    }
  }

  bool is_one_pass() const { return channels_ >= shape_.in_channels; }

  void add_channels(const Work& work, int64_t group, int64_t first_channel, int64_t channels,
                    const float* staged) const {
    BlockProduct block{.columns = staging_.run_length(work.tile),
                       .depth = channels * shape_.taps(),
                       .right = {.data = staged, .row_offsets = offsets_.data()},
                       .sums_stride = work.sums_stride,
                       .accumulate = first_channel > 0};
    const bool needs_finishing = first_channel + channels >= shape_.in_channels &&
                                 (work.sums != nullptr || !output_.epilogue.is_identity());
    for (int64_t row = 0; row < work.filters; row += kStreamedFilters) {
      const int64_t filter = group * shape_.out_channels + work.first_filter + row;
      block.rows = std::min(kStreamedFilters, work.filters - row);
      block.left = weights_.from(filter, first_channel * shape_.taps());
      if (work.weights != nullptr) {
        block.upcoming =
            memory_of(block.left.from(block.rows, 0),
                      std::min(kStreamedFilters, work.filters - row - block.rows), block.depth);
        block.left = stage_left(block.left, block.rows, block.depth, work.weights);
      }
      if (work.sums != nullptr) {
        block.sums = work.sums + (is_one_pass() ? 0 : row * work.sums_stride);
      } else {
        block.sums =
            static_cast<float*>(output_.data) + work.first_output + filter * work.sums_stride;
      }
      if (stencil_) {
        apply_stencils(work, block, filter);
      } else if (needs_finishing && work.sums == nullptr) {
        multiply_and_finish(
            block,
            {block.sums, block.sums_stride, block.rows, block.columns,
             work.first_output + filter * work.sums_stride, block.sums_stride, filter},
            output_);
      } else {
        multiply(block);
      }
      if (needs_finishing && work.sums != nullptr)
        store_filters(work, filter, block.rows, block.sums);
    }
  }

  /// The same sums as `multiply` gives, but never those of the margins. Those that are kept in the
  /// output are finished too.
  void apply_stencils(const Work& work, const BlockProduct& block, int64_t first_filter) const {
    for (int64_t slice = 0; slice < work.tile.slices; ++slice) {
      for (int64_t row = 0; row < block.rows; ++row) {
        float* sums = block.sums + row * block.sums_stride + sums_of_slice(work, slice);
        const auto sum = [&](const TileEpilogue* epilogue) {
          apply_stencil({.rows = work.tile.rows,
                         .columns = work.tile.columns,
                         .kernel_height = shape_.axes[1].kernel,
                         .kernel_width = shape_.axes[2].kernel,
                         .taps = block.depth,
                         .weights = static_cast<const float*>(block.left.from(row, 0).data),
                         .offsets = offsets_.data(),
                         .staged = block.right.data + slice * staging_.slice_stride(),
                         .pitch = staging_.pitch(),
                         .sums = sums,
                         .sums_pitch = sums_pitch(work),
                         .epilogue = epilogue != nullptr ? *epilogue : TileEpilogue{}});
        };
        if (work.sums != nullptr) {
          sum(nullptr);
          continue;
        }
        sum_and_finish({.sums = sums,
                        .sums_stride = sums_pitch(work),
                        .rows = work.tile.rows,
                        .columns = work.tile.columns,
                        .offset = sums - static_cast<float*>(output_.data),
                        .stride = sums_pitch(work),
                        .first_row_bias = first_filter + row,
                        .row_bias_step = 0},
                       output_, sum);
      }
    }
  }

  int64_t output_of_slice(const Work& work, int64_t slice) const {
    return slice == 0 ? work.first_output : staging_.output_offset(work.tile, slice);
  }

  int64_t sums_of_slice(const Work& work, int64_t slice) const {
    return work.sums != nullptr ? slice * staging_.slice_stride()
                                : output_of_slice(work, slice) - work.first_output;
  }

  int64_t sums_pitch(const Work& work) const {
    return work.sums != nullptr ? staging_.pitch() : shape_.axes[2].output;
  }

  void store_filters(const Work& work, int64_t first, int64_t count, const float* all_sums) const {
    const Tile& tile = work.tile;
    const int64_t size = shape_.output_size();
    const int64_t width = shape_.axes[2].output;
    const bool unbroken = tile.rows == 1 || (tile.columns == width && sums_pitch(work) == width);
    for (int64_t slice = 0; slice < tile.slices; ++slice) {
      const float* sums = all_sums + sums_of_slice(work, slice);
      const int64_t offset = first * size + output_of_slice(work, slice);
      if (unbroken) {
        finish({sums, work.sums_stride, count, tile.rows * tile.columns, offset, size, first},
               output_);
        continue;
      }
      for (int64_t i = 0; i < count; ++i) {
        finish({.sums = sums + i * work.sums_stride,
                .sums_stride = sums_pitch(work),
                .rows = tile.rows,
                .columns = tile.columns,
                .offset = offset + i * size,
                .stride = width,
                .first_row_bias = first + i,
                .row_bias_step = 0},
               output_);
      }
    }
  }

  Convolution shape_;
  const void* input_;
  Matrix weights_;
  const Destination& output_;
  Staging staging_;
  bool threaded_;
  bool stencil_ = false;
  int64_t groups_;             ///< Of a task.
  int64_t filters_;            ///< A task's output channels in each group.
  int64_t channels_ = 0;       ///< The input channels staged at a time, in each group.
  int64_t staged_groups_ = 1;  ///< Small groups are staged several at a time.
  Ints offsets_;
};

}  // namespace

void convolve_by_planes(const Convolution& shape, const void* input, const void* weights,
                        const Destination& output) {
  DirectConvolution(shape, input, weights, output).run();
}

}  // namespace uncanny::kernels
