#include <algorithm>
#include <limits>
#include <vector>

#include "base/scratch.h"
#include "kernels/attention/attention.h"
#include "kernels/attention/head_group.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"

namespace uncanny::kernels {
namespace {

/// Blocks of keys start at multiples of this, whichever rows a task has.
constexpr int64_t kKeyBlock = 256;

/// The rows whose scores for a block of keys stay in the first-level cache.
constexpr int64_t kStripRows = 2 * kTileRows;

/// Room for a block of scores, and for the vector that is written past the last.
constexpr int64_t kScoreStride = padded_stride(kKeyBlock + kMostLanes);

/// Some rows of a group, which go through the keys with a running softmax.
class QueryBlock {
 public:
  QueryBlock(const Attention& attention, const HeadGroup& group, const Interval& rows)
      : attention_(attention),
        group_(group),
        rows_(rows),
        key_stride_(round_up(attention.key_width, kMostLanes)),
        value_stride_(round_up(attention.value_width, kMostLanes)),
        queries_(rows.size() * key_stride_),
        outputs_(rows.size() * value_stride_),
        scores_(kStripRows * kScoreStride),
        softmaxes_(rows.size()) {
    group.stage_rows(attention.query, rows, attention.key_width, queries_.data(), key_stride_);
    std::fill_n(outputs_.data(), rows.size() * value_stride_, 0.0F);
    for (int64_t i = 0; i < rows.size(); ++i) {
      softmaxes_[i] = attention.sinks != nullptr
                          ? RunningSoftmax{attention.sinks[group.head_of(rows.begin + i)], 1}
                          : RunningSoftmax{-std::numeric_limits<float>::infinity(), 0};
    }
  }

  /// With `decoding`, there are so few rows that keys and values are best read as stored.
  void attend(bool decoding) {
    const Interval seen = group_.keys_seen_by(rows_);
    for (int64_t key = seen.begin / kKeyBlock * kKeyBlock; key < seen.end; key += kKeyBlock) {
      const Interval keys = seen.within({key, key + kKeyBlock});
      if (keys.empty()) continue;
      if (decoding) {
        attend_in_place(keys);
      } else {
        attend_packed(keys);
      }
    }
  }

  void store(const Heads<void>& output, const SoftmaxStatistics<float>& statistics) const {
    Destination destination{output.data, attention_.dtype};
    for (int64_t i = 0; i < rows_.size(); ++i) {
      const auto [maximum, sum] = softmaxes_[i];
      destination.epilogue.alpha = sum == 0 ? 0 : 1 / sum;
      finish({.sums = outputs_.data() + i * value_stride_,
              .rows = 1,
              .columns = attention_.value_width,
              .offset = group_.offset_in(output, rows_.begin + i)},
             destination);
      if (statistics.maxima == nullptr) continue;
      statistics.maxima[group_.statistic_of(rows_.begin + i)] = maximum;
      statistics.sums[group_.statistic_of(rows_.begin + i)] = sum;
    }
  }

 private:
  void attend_in_place(const Interval& keys) {
    static_assert(kFewRows <= kStripRows);
    std::fill_n(scores_.data(), rows_.size() * kScoreStride, 0.0F);
    group_.for_each_page(attention_.key, keys, [&](const Interval& part, const Matrix& rows) {
      multiply_thin({rows_.size(), part.size(), attention_.key_width, queries_.data(), key_stride_,
                     rows.transposed(), scores_.data() + (part.begin - keys.begin), kScoreStride});
    });
    weigh(rows_, keys);
    group_.for_each_page(attention_.value, keys, [&](const Interval& part, const Matrix& rows) {
      multiply_thin({rows_.size(), attention_.value_width, part.size(),
                     scores_.data() + (part.begin - keys.begin), kScoreStride, rows,
                     outputs_.data(), value_stride_});
    });
  }

  void attend_packed(const Interval& block) {
    const int64_t width = attention_.key_width;
    const Scratch<float> panels(packed_right_size(width, block.size()));
    const Scratch<float> staged(block.size() * std::max(key_stride_, value_stride_));
    if (attention_.page_table.pages == nullptr) {
      group_.for_each_page(attention_.key, block, [&](const Interval&, const Matrix& rows) {
        pack_right(rows.transposed(), width, block.size(), panels.data());
      });
    } else {
      group_.stage_keys(attention_.key, block, width, staged.data(), key_stride_);
      pack_right(float_rows(staged.data(), key_stride_).transposed(), width, block.size(),
                 panels.data());
    }
    group_.stage_keys(attention_.value, block, attention_.value_width, staged.data(),
                      value_stride_);

    for (int64_t row = rows_.begin; row < rows_.end; row += kStripRows) {
      const Interval strip = rows_.within({row, row + kStripRows});
      const Interval keys = group_.panels_seen_by(strip, block);
      if (keys.empty()) continue;
      const int64_t skipped = keys.begin - block.begin;
      multiply({.rows = strip.size(),
                .columns = round_up(keys.size(), vector_lanes()),
                .depth = width,
                .left = float_rows(queries_.data(), key_stride_).from(row - rows_.begin, 0),
                .right = packed_panels(panels.data() + skipped * width, width),
                .sums = scores_.data(),
                .sums_stride = kScoreStride});
      weigh(strip, keys);
      multiply({.rows = strip.size(),
                .columns = round_up(attention_.value_width, vector_lanes()),
                .depth = keys.size(),
                .left = float_rows(scores_.data(), kScoreStride),
                .right = {staged.data() + skipped * value_stride_, value_stride_},
                .sums = outputs_.data() + (row - rows_.begin) * value_stride_,
                .sums_stride = value_stride_,
                .accumulate = true});
    }
  }

  /// Turns the dot products of a strip into the weights of its values.
  void weigh(const Interval& strip, const Interval& keys) {
    for (int64_t row = strip.begin; row < strip.end; ++row) {
      float* scores = scores_.data() + (row - strip.begin) * kScoreStride;
      const Interval seen = group_.keys_seen_by({row, row + 1}).within(keys);
      const int64_t i = row - rows_.begin;
      if (!seen.empty()) {
        advance_softmax(group_.score_row(row, seen), scores + (seen.begin - keys.begin),
                        softmaxes_[i], outputs_.data() + i * value_stride_, attention_.value_width);
      }
      if (seen.size() != keys.size()) clear_unseen(keys, seen, scores);
    }
  }

  const Attention& attention_;
  const HeadGroup& group_;
  Interval rows_;
  int64_t key_stride_;
  int64_t value_stride_;
  Scratch<float> queries_;
  Scratch<float> outputs_;
  Scratch<float> scores_;
  Scratch<RunningSoftmax> softmaxes_;
};

/// Some queries of one sequence.
struct Part {
  const Sequence* sequence;
  Interval queries;
};

std::vector<Part> cut_sequences(const Attention& attention, bool threaded) {
  // Each task packs all the keys that it sees, which many rows make up for.
  constexpr int64_t kMostRows = 768;
  const int64_t group = attention.heads / attention.key_heads;
  const int64_t groups = std::ssize(attention.sequences) * attention.key_heads;
  std::vector<Part> parts;
  for (const Sequence& sequence : attention.sequences) {
    int64_t length = even_piece(sequence.queries, kMostRows / group, kStripRows);
    if (threaded) {
      const int64_t tasks = groups * ceil_div(sequence.queries, length);
      length = ceil_div(length, parts_for_threads(tasks, length * group / 48));
      length = round_up(length, kStripRows);
    }
    // Under a causal mask later queries have more to do, so they start first.
    for (int64_t i = ceil_div(sequence.queries, length); i > 0; --i) {
      parts.push_back({&sequence, {(i - 1) * length, std::min(i * length, sequence.queries)}});
    }
  }
  return parts;
}

}  // namespace

void attend(const Attention& attention, const Heads<void>& output,
            const SoftmaxStatistics<float>& statistics) {
  const bool threaded = worth_threads(4 * multiply_adds(attention));
  const std::vector<Part> parts = cut_sequences(attention, threaded);
  run_tasks(std::ssize(parts) * attention.key_heads, threaded, [&](int64_t task) {
    const auto& [sequence, queries] = parts[task / attention.key_heads];
    const HeadGroup group(attention, *sequence, task % attention.key_heads);
    QueryBlock block(attention, group, {queries.begin * group.size(), queries.end * group.size()});
    block.attend(!attention.for_training && sequence->queries * group.size() <= kFewRows);
    block.store(output, statistics);
  });
}

}  // namespace uncanny::kernels
