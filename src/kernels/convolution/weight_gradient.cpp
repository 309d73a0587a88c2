// The weight gradient as a product with the runs of a staged tile:
// gradient[filter, tap] = sum over output of output_gradient[filter, output] * run[tap, output]

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/convolution/convolution.h"
#include "kernels/convolution/staging.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {
namespace {

/// The tiles and shards follow from shapes alone, since they set the order of summation.
class WeightGradient {
 public:
  WeightGradient(const Convolution& convolution, const void* input, const void* output_gradient)
      : shape_(flattened(convolution)),
        input_(input),
        output_gradient_(output_gradient),
        staging_(shape_),
        taps_(shape_.taps()),
        row_(shape_.in_channels * taps_),
        size_(shape_.groups * shape_.out_channels * row_),
        filters_(even_piece(shape_.out_channels, 264, kTileRows)) {
    const auto fitting = static_cast<uint64_t>(std::clamp<int64_t>(192 / taps_, 1, kRuns));
    staged_channels_ = std::min<int64_t>(shape_.in_channels, std::bit_floor(fitting));
    channels_ = even_piece(shape_.in_channels, 640 / taps_, staged_channels_);
    staging_.choose_tiles({.area = is_thin() ? 2048 : 512, .merge_slices = true});
    offsets_ = staging_.tap_offsets(staged_channels_);
    // Small weights make few tasks, so the outputs are shared out too, and the shards added later.
    constexpr int64_t kEnoughTasks = 16;
    shards_ = std::clamp<int64_t>(std::min(kEnoughTasks / tasks_per_shard(), staging_.tile_count()),
                                  1, kEnoughTasks);
    if (!is_thin()) share_among_threads();
  }

  void run(void* gradient) const {
    const Destination result{gradient, shape_.dtype};
    const bool direct = result.holds_sums() && shards_ == 1;
    const Scratch<float> buffer(direct ? 0 : shards_ * size_);
    float* sums = direct ? static_cast<float*>(gradient) : buffer.data();
    const int64_t tasks = tasks_per_shard();
    run_tasks(
        shards_ * tasks, worth_threads(shape_.multiply_adds() * (is_thin() ? 8 : 1)),
        [&](int64_t i) { run_task(i / tasks, i % tasks, sums + i / tasks * size_, is_thin()); });
    if (direct) return;
    parallel_for(size_, grain_for(shards_), [&](int64_t begin, int64_t end) {
      for (int64_t shard = 1; shard < shards_; ++shard) {
        add_floats(sums + shard * size_ + begin, end - begin, sums + begin);
      }
      finish({.sums = sums + begin, .rows = 1, .columns = end - begin, .offset = begin}, result);
    });
  }

 private:
  /// The runs that are multiplied at a time: whole panels on every instruction set.
  static constexpr int64_t kRuns = 64;

  /// A task's working memory. Rows of outputs are `stride` apart.
  struct Buffers {
    bool thin;
    int64_t stride;
    float* gradients;
    float* staged;
    float* runs;
    float* panels;
  };

  bool is_thin() const { return shape_.out_channels <= kFewRows / 2; }

  /// Channels are cut first: tasks that share them stage the same gradients, which costs less than
  /// staging the same inputs.
  void share_among_threads() {
    const auto parts = [&](int64_t most) { return even_parts(shards_ * tasks_per_shard(), most); };
    channels_ =
        round_up(ceil_div(channels_, parts(channels_ / staged_channels_)), staged_channels_);
    if (shards_ * tasks_per_shard() >= thread_count()) return;
    filters_ = round_up(ceil_div(filters_, parts(filters_ / tuning().least_task_rows)), kTileRows);
  }

  int64_t tasks_per_shard() const {
    return shape_.groups * ceil_div(shape_.out_channels, filters_) *
           ceil_div(shape_.in_channels, channels_);
  }

  void run_task(int64_t shard, int64_t task, float* all_sums, bool thin) const {
    const Dims position = unravel(task, {shape_.groups, ceil_div(shape_.out_channels, filters_),
                                         ceil_div(shape_.in_channels, channels_)});
    const int64_t first_filter = position[0] * shape_.out_channels + position[1] * filters_;
    const int64_t filters = std::min(filters_, shape_.out_channels - position[1] * filters_);
    const int64_t first_channel = position[2] * channels_;
    const int64_t end_channel = std::min(first_channel + channels_, shape_.in_channels);
    float* sums = all_sums + first_filter * row_;
    for (int64_t filter = 0; filter < filters; ++filter) {
      std::fill(sums + filter * row_ + first_channel * taps_,
                sums + filter * row_ + end_channel * taps_, 0.0F);
    }

    const int64_t stride = padded_stride(staging_.run_length(staging_.largest_tile()) + kMostLanes);
    const Scratch<float> gradients(filters * stride);
    const Scratch<float> staged(staged_channels_ * staging_.channel_stride());
    const Scratch<float> runs(thin ? 0 : kRuns * stride);
    const Scratch<float> panels(thin ? 0 : kRuns * stride);
    const Buffers buffers{thin,          stride,      gradients.data(),
                          staged.data(), runs.data(), panels.data()};
    const int64_t tiles = staging_.tile_count();
    for (int64_t i = tiles * shard / shards_; i < tiles * (shard + 1) / shards_; ++i) {
      const Tile tile = staging_.tile(i);
      stage_gradients(tile, first_filter, filters, buffers);
      staging_.clear(staged_channels_, staged.data());
      for (int64_t channel = first_channel; channel < end_channel; channel += staged_channels_) {
        const int64_t channels = std::min(staged_channels_, end_channel - channel);
        staging_.stage(input_, tile, position[0] * shape_.in_channels + channel, channels,
                       staged.data());
        add_runs(tile, channels * taps_, filters, buffers, sums + channel * taps_);
      }
    }
    // A thin product also multiplies the margins by zero, which makes NaN of an infinity there.
    for (int64_t filter = 0; thin && filter < filters; ++filter) {
      const float* row = sums + filter * row_;
      if (std::any_of(row + first_channel * taps_, row + end_channel * taps_,
                      [](float sum) { return std::isnan(sum); })) {
        run_task(shard, task, all_sums, false);
        return;
      }
    }
  }

  /// Dense; or for a thin product laid out as the runs are, with zeros against their margins.
  void stage_gradients(const Tile& tile, int64_t first_filter, int64_t filters,
                       const Buffers& buffers) const {
    const int64_t width = shape_.axes[2].output;
    const int64_t pitch = buffers.thin ? staging_.pitch() : tile.columns;
    const int64_t slice_stride = buffers.thin ? staging_.slice_stride() : tile.rows * pitch;
    if (buffers.thin) std::fill_n(buffers.gradients, filters * buffers.stride, 0.0F);
    for (int64_t slice = 0; slice < tile.slices; ++slice) {
      const Matrix source = Matrix{output_gradient_, shape_.dtype, shape_.output_size(), 1}.from(
          first_filter, staging_.output_offset(tile, slice));
      float* target = buffers.gradients + slice * slice_stride;
      if (tile.columns == width && pitch == width) {
        widen(source, filters, tile.rows * width, target, buffers.stride);
        continue;
      }
      for (int64_t filter = 0; filter < filters; ++filter) {
        widen({source.from(filter, 0).data, shape_.dtype, width, 1}, tile.rows, tile.columns,
              target + filter * buffers.stride, pitch);
      }
    }
  }

  /// Some runs without their margins, one to a row.
  Matrix dense_runs(const Tile& tile, int64_t first, int64_t count, const Buffers& buffers) const {
    if (taps_ == 1 && staging_.run_length(tile) == tile.outputs()) {
      return float_rows(buffers.staged, staging_.channel_stride()).from(first, 0);
    }
    for (int64_t run = 0; run < count; ++run) {
      const float* source = buffers.staged + offsets_[first + run];
      for (int64_t slice = 0; slice < tile.slices; ++slice) {
        widen(float_rows(source + slice * staging_.slice_stride(), staging_.pitch()), tile.rows,
              tile.columns, buffers.runs + run * buffers.stride + slice * tile.rows * tile.columns,
              tile.columns);
      }
    }
    return float_rows(buffers.runs, buffers.stride);
  }

  void add_runs(const Tile& tile, int64_t runs, int64_t filters, const Buffers& buffers,
                float* sums) const {
    if (buffers.thin) {
      multiply_thin({filters, runs, staging_.run_length(tile), buffers.gradients, buffers.stride,
                     float_rows(buffers.staged, 0).transposed(), sums, row_, offsets_.data()});
      return;
    }
    for (int64_t first = 0; first < runs; first += kRuns) {
      const int64_t count = std::min(kRuns, runs - first);
      const Matrix columns = dense_runs(tile, first, count, buffers).transposed();
      multiply({.rows = filters,
                .columns = count,
                .depth = tile.outputs(),
                .left = float_rows(buffers.gradients, buffers.stride),
                .right = pack_right(columns, tile.outputs(), count, buffers.panels),
                .sums = sums + first,
                .sums_stride = row_,
                .accumulate = true});
    }
  }

  Convolution shape_;
  const void* input_;
  const void* output_gradient_;
  Staging staging_;
  int64_t taps_;
  int64_t row_;           ///< The weights of one filter.
  int64_t size_;          ///< All the weights.
  int64_t filters_;       ///< Of a task.
  int64_t channels_ = 0;  ///< Of a task.
  int64_t staged_channels_ = 0;
  int64_t shards_ = 1;
  Ints offsets_;
};

}  // namespace

void convolution_weight_gradient(const Convolution& convolution, const void* input,
                                 const void* output_gradient, void* weight_gradient) {
  const Convolution& shape = convolution;
  const int64_t size = shape.groups * shape.out_channels * shape.in_channels * shape.taps();
  if (shape.multiply_adds() == 0) {
    std::fill_n(static_cast<char*>(weight_gradient), size * size_of(shape.dtype), 0);
  } else {
    WeightGradient(shape, input, output_gradient).run(weight_gradient);
  }
}

}  // namespace uncanny::kernels
