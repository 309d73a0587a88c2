#include <algorithm>
#include <cmath>

#include "base/scratch.h"
#include "kernels/attention/attention.h"
#include "kernels/attention/head_group.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"

namespace uncanny::kernels {
namespace {

constexpr int64_t kKeyBlock = 192;
constexpr int64_t kRowBlock = 16 * kTileRows;
constexpr int64_t kScoreStride = padded_stride(kKeyBlock + kMostLanes);

/// Rows of floats that are a whole number of vectors apart.
class Rows {
 public:
  Rows(int64_t count, int64_t width)
      : width_(width), stride_(round_up(width, kMostLanes)), memory_(count * stride_) {}

  int64_t width() const { return width_; }
  int64_t stride() const { return stride_; }
  float* at(int64_t row) const { return memory_.data() + row * stride_; }
  Matrix from(int64_t row) const { return float_rows(at(row), stride_); }
  void clear(int64_t count) const { std::fill_n(at(0), count * stride_, 0.0F); }

  /// this[first...] += factors[count, depth] * other[first_other...].
  void add_product(int64_t first, int64_t count, const Matrix& factors, int64_t depth,
                   const Rows& other, int64_t first_other) const {
    multiply({.rows = count,
              .columns = round_up(width_, vector_lanes()),
              .depth = depth,
              .left = factors,
              .right = {other.at(first_other), other.stride_},
              .sums = at(first),
              .sums_stride = stride_,
              .accumulate = true});
  }

 private:
  int64_t width_;
  int64_t stride_;
  Scratch<float> memory_;
};

/// All the gradients of one group. It recomputes the weights a block at a time, and as no other
/// group adds to its results, they need neither locks nor a second pass.
class GroupGradient {
 public:
  GroupGradient(const Attention& attention, const Sequence& sequence, int64_t key_head,
                const SoftmaxStatistics<const float>& statistics,
                const AttentionGradients& gradients)
      : attention_(attention),
        sequence_(sequence),
        key_head_(key_head),
        statistics_(statistics),
        gradients_(gradients),
        group_(attention, sequence, key_head),
        rows_{0, sequence.queries * group_.size()},
        queries_(rows_.end, attention.key_width),
        query_gradients_(rows_.end, attention.key_width),
        output_gradients_(rows_.end, attention.value_width),
        expected_(rows_.end) {}

  void load(const Heads<const void>& output, const Heads<const void>& output_gradient) {
    const Rows outputs(rows_.end, attention_.value_width);
    stage(attention_.query, queries_);
    stage(output_gradient, output_gradients_);
    stage(output, outputs);
    query_gradients_.clear(rows_.end);
    // These are summed just as the slopes are, so that for a row with one certain key the two
    // cancel exactly. That takes the diagonal of a small product.
    const Scratch<float> panels(packed_right_size(outputs.width(), kMostLanes));
    const Rows products(kMostLanes, kMostLanes);
    for (int64_t row = 0; row < rows_.end; row += kMostLanes) {
      const int64_t count = std::min(kMostLanes, rows_.end - row);
      multiply({.rows = count,
                .columns = round_up(count, vector_lanes()),
                .depth = outputs.width(),
                .left = output_gradients_.from(row),
                .right = pack_right(outputs.from(row).transposed(), outputs.width(), count,
                                    panels.data()),
                .sums = products.at(0),
                .sums_stride = products.stride()});
      for (int64_t i = 0; i < count; ++i) expected_[row + i] = products.at(i)[i];
    }
  }

  void run() const {
    for (int64_t key = 0; key < sequence_.keys; key += kKeyBlock) {
      run_keys({key, std::min(key + kKeyBlock, sequence_.keys)});
    }
    for (int64_t head = 0; head < std::min(group_.size(), rows_.end); ++head) {
      finish(
          {query_gradients_.at(head), group_.size() * queries_.stride(), sequence_.queries,
           queries_.width(), group_.offset_in(gradients_.query, head), gradients_.query.row_stride},
          {gradients_.query.data, attention_.dtype});
    }
  }

  /// `by_head` is this sequence's row of the result.
  void store_sink_gradients(float* by_head) const {
    for (int64_t first = 0; first < group_.size(); ++first) {
      const int64_t head = group_.head_of(first);
      double total = 0;
      for (int64_t row = first; row < rows_.end; row += group_.size()) {
        const auto [maximum, sum] = softmax_of(row);
        if (sum != 0) total -= std::exp(attention_.sinks[head] - maximum) / sum * expected_[row];
      }
      by_head[head] = static_cast<float>(total);
    }
  }

 private:
  void stage(const Heads<const void>& array, const Rows& target) const {
    group_.stage_rows(array, rows_, target.width(), target.at(0), target.stride());
  }

  RunningSoftmax softmax_of(int64_t row) const {
    const int64_t i = group_.statistic_of(row);
    return {statistics_.maxima[i], statistics_.sums[i]};
  }

  void run_keys(const Interval& block) const {
    const int64_t count = block.size();
    const Rows keys(count, attention_.key_width);
    const Rows key_gradients(count, attention_.key_width);
    const Rows value_gradients(count, attention_.value_width);
    const Scratch<float> key_panels(packed_right_size(keys.width(), count));
    const Scratch<float> value_panels(packed_right_size(attention_.value_width, count));
    const Rows weights(kRowBlock, kScoreStride);
    const Rows slopes(kRowBlock, kScoreStride);
    group_.stage_keys(attention_.key, block, keys.width(), keys.at(0), keys.stride());
    pack_right(keys.from(0).transposed(), keys.width(), count, key_panels.data());
    group_.for_each_page(attention_.value, block, [&](const Interval&, const Matrix& values) {
      pack_right(values.transposed(), attention_.value_width, count, value_panels.data());
    });
    key_gradients.clear(count);
    value_gradients.clear(count);

    for (int64_t row = 0; row < rows_.end; row += kRowBlock) {
      const Interval rows = rows_.within({row, row + kRowBlock});
      const Interval seen = group_.panels_seen_by(rows, block);
      if (seen.empty()) continue;
      const int64_t skipped = seen.begin - block.begin;
      const auto dot_products = [&](const Rows& left, const float* panels, const Rows& result) {
        multiply({.rows = rows.size(),
                  .columns = round_up(seen.size(), vector_lanes()),
                  .depth = left.width(),
                  .left = left.from(row),
                  .right = packed_panels(panels + skipped * left.width(), left.width()),
                  .sums = result.at(0),
                  .sums_stride = result.stride()});
      };
      dot_products(queries_, key_panels.data(), weights);
      dot_products(output_gradients_, value_panels.data(), slopes);
      for (int64_t i = 0; i < rows.size(); ++i) {
        differentiate_row(row + i, seen, weights.at(i), slopes.at(i));
      }
      value_gradients.add_product(skipped, seen.size(), weights.from(0).transposed(), rows.size(),
                                  output_gradients_, row);
      key_gradients.add_product(skipped, seen.size(), slopes.from(0).transposed(), rows.size(),
                                queries_, row);
      query_gradients_.add_product(row, rows.size(), slopes.from(0), seen.size(), keys, skipped);
    }
    store_keys(key_gradients, block, gradients_.key);
    store_keys(value_gradients, block, gradients_.value);
  }

  void differentiate_row(int64_t row, const Interval& keys, float* weights, float* slopes) const {
    const Interval seen = group_.keys_seen_by({row, row + 1}).within(keys);
    if (!seen.empty()) {
      float* bias = gradients_.bias.data;
      if (bias != nullptr) {
        bias += gradients_.bias.offset(group_.index(), group_.head_of(row), group_.query_of(row)) +
                seen.begin;
      }
      const int64_t skipped = seen.begin - keys.begin;
      differentiate_softmax(group_.score_row(row, seen), weights + skipped, slopes + skipped,
                            softmax_of(row), expected_[row], bias);
    }
    if (seen.size() == keys.size()) return;
    clear_unseen(keys, seen, weights);
    clear_unseen(keys, seen, slopes);
  }

  void store_keys(const Rows& rows, const Interval& block, const Heads<void>& target) const {
    finish({rows.at(0), rows.stride(), block.size(), rows.width(),
            target.offset(sequence_.batch, key_head_, sequence_.first_key + block.begin),
            target.row_stride},
           {target.data, attention_.dtype});
  }

  const Attention& attention_;
  const Sequence& sequence_;
  int64_t key_head_;
  const SoftmaxStatistics<const float>& statistics_;
  const AttentionGradients& gradients_;
  HeadGroup group_;
  Interval rows_;
  Rows queries_;
  Rows query_gradients_;
  Rows output_gradients_;
  Scratch<float> expected_;  ///< Each output's dot product with its gradient.
};

}  // namespace

void attend_backward(const Attention& attention, const Heads<const void>& output,
                     const Heads<const void>& output_gradient,
                     const SoftmaxStatistics<const float>& statistics,
                     const AttentionGradients& gradients) {
  const int64_t groups = std::ssize(attention.sequences) * attention.key_heads;
  run_tasks(groups, worth_threads(4 * multiply_adds(attention)), [&](int64_t task) {
    const int64_t sequence = task / attention.key_heads;
    GroupGradient group(attention, attention.sequences[sequence], task % attention.key_heads,
                        statistics, gradients);
    group.load(output, output_gradient);
    group.run();
    if (gradients.sinks != nullptr) {
      group.store_sink_gradients(gradients.sinks + sequence * attention.heads);
    }
  });
}

}  // namespace uncanny::kernels
