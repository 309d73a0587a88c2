#include "kernels/attention/head_group.h"

#include <algorithm>

#include "base/error.h"
#include "kernels/matmul/micro_kernels.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {

HeadGroup::HeadGroup(const Attention& attention, const Sequence& sequence, int64_t key_head)
    : attention_(attention),
      sequence_(sequence),
      key_head_(key_head),
      size_(attention.heads / attention.key_heads) {}

Interval HeadGroup::keys_seen_by(const Interval& rows) const {
  const int64_t end = std::max(query_of(rows.end - 1) + sequence_.after + 1, sequence_.prefix);
  return Interval{query_of(rows.begin) - sequence_.before, end}.within({0, sequence_.keys});
}

Interval HeadGroup::panels_seen_by(const Interval& rows, const Interval& block) const {
  Interval keys = keys_seen_by(rows).within(block);
  if (!keys.empty()) keys.begin -= (keys.begin - block.begin) % panel_columns();
  return keys;
}

ScoreRow HeadGroup::score_row(int64_t row, const Interval& keys) const {
  const Attention& all = attention_;
  const int64_t head = head_of(row);
  const int64_t query = query_of(row);
  ScoreRow scores{.count = keys.size(), .scale = all.scale, .has_half_scores = all.has_half_scores};
  if (all.hidden.data != nullptr) {
    scores.hidden = all.hidden.data + (all.hidden.offset(index(), head, query) + keys.begin);
  }
  if (all.bias.data != nullptr) {
    scores.bias = element_at(all.bias.data, all.bias_dtype,
                             all.bias.offset(index(), head, query) + keys.begin);
    scores.bias_dtype = all.bias_dtype;
    scores.bias_scale = all.bias_scale;
  }
  if (all.dropout != nullptr) {
    scores.dropout = all.dropout;
    scores.first_dropout_bit = sequence_.first_dropout_bit +
                               (head * sequence_.queries + query) * sequence_.keys + keys.begin;
    scores.dropout_scale = 1 / all.keep_probability;
  }
  return scores;
}

int64_t HeadGroup::statistic_of(int64_t row) const {
  return sequence_.first_statistic + head_of(row) * sequence_.statistic_head_stride +
         query_of(row) * sequence_.statistic_query_stride;
}

void HeadGroup::stage_rows(const Heads<const void>& array, const Interval& rows, int64_t width,
                           float* target, int64_t stride) const {
  const Matrix queries{array.data, attention_.dtype, array.row_stride, 1};
  for (int64_t head = 0; head < size_ && !rows.empty(); ++head) {
    widen(queries.shifted(offset_in(array, rows.begin + head)), rows.size() / size_, width,
          target + head * stride, size_ * stride);
  }
}

void HeadGroup::for_each_page(const Heads<const void>& array, const Interval& keys,
                              FunctionRef<void(const Interval&, const Matrix&)> visit) const {
  const Matrix rows{array.data, attention_.dtype, array.row_stride, 1};
  const PageTable& table = attention_.page_table;
  if (table.pages == nullptr) {
    visit(keys,
          rows.shifted(array.offset(sequence_.batch, key_head_, sequence_.first_key + keys.begin)));
    return;
  }
  for (int64_t key = keys.begin; key < keys.end;) {
    const int64_t slot = key / table.page_size;
    const int64_t page = table.pages[index() * table.row_stride + slot];
    require(page >= 0 && page < table.page_count,
            "entry [{}, {}] of the block table must be in [0, {}), but is {}", index(), slot,
            table.page_count, page);
    const Interval part{key, std::min(keys.end, (slot + 1) * table.page_size)};
    visit(part, rows.shifted(array.offset(page, key_head_, key % table.page_size)));
    key = part.end;
  }
}

void HeadGroup::stage_keys(const Heads<const void>& array, const Interval& keys, int64_t width,
                           float* target, int64_t stride) const {
  for_each_page(array, keys, [&](const Interval& part, const Matrix& rows) {
    widen(rows, part.size(), width, target + (part.begin - keys.begin) * stride, stride);
  });
}

void clear_unseen(const Interval& all, const Interval& seen, float* row) {
  if (seen.empty()) {
    std::fill_n(row, all.size(), 0.0F);
    return;
  }
  std::fill_n(row, seen.begin - all.begin, 0.0F);
  std::fill(row + (seen.end - all.begin), row + all.size(), 0.0F);
}

double multiply_adds(const Attention& attention) {
  double scores = 0;
  for (const Sequence& sequence : attention.sequences) {
    scores += static_cast<double>(sequence.queries) * static_cast<double>(sequence.keys);
  }
  return scores *
         static_cast<double>(attention.heads * (attention.key_width + attention.value_width));
}

}  // namespace uncanny::kernels
