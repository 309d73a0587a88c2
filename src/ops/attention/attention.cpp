#include "ops/attention/attention.h"

#include <algorithm>
#include <utility>

#include "base/integer_math.h"
#include "ops/core/assemble.h"
#include "ops/core/reduce.h"
#include "ops/core/step.h"

namespace uncanny::ops {
namespace {

void require_float_kind(const Tensor& tensor) {
  require_dtype(tensor, {DType::Float32, DType::Float16, DType::BFloat16});
}

/// The same values with a dense last axis.
Tensor with_dense_rows(const Tensor& tensor) {
  if (!tensor.defined() || tensor.shape[-1] <= 1 || tensor.strides[-1] == 1) return tensor;
  return dense(tensor);
}

/// Axes of length one broadcast.
template <class Element>
kernels::Heads<Element> heads_at(Element* data, const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const auto stride = [&](int axis) { return tensor.shape[axis] == 1 ? 0 : tensor.strides[axis]; };
  return {data, stride(0), stride(1), stride(2)};
}

/// The checked operands of a call, in the forms that the kernels take.
class Problem {
 public:
  Problem(const Tensor& query, const Tensor& key, const Tensor& value, AttentionOptions options)
      : options_(std::move(options)) {
    check_operands(query, key, value);
    query_ = with_dense_rows(query);
    key_ = with_dense_rows(key);
    value_ = with_dense_rows(value);
    if (options_.sequences.empty()) {
      options_.sequences = whole_sequences(query.shape[0], query.shape[2], key_capacity());
    }
    place_sequences();
    check_scores(options_.hidden, false);
    check_scores(options_.bias, options_.bias_by_distance);
    options_.hidden = with_dense_rows(options_.hidden);
    options_.bias = with_dense_rows(options_.bias);
    options_.sinks = dense(options_.sinks, DType::Float32);
    options_.dropout = dense(options_.dropout);
    options_.page_table = dense(options_.page_table);
  }

  Dims output_shape() const { return query_.shape.with(3, value_.shape[3]); }
  int64_t statistic_count() const { return query_.shape.slice(0, 3).product(); }
  int64_t sequence_count() const { return std::ssize(options_.sequences); }
  bool covers_queries() const { return covered_queries_ == query_.shape[0] * query_.shape[2]; }
  bool covers_keys() const { return covered_keys_ == key_.shape[0] * key_.shape[2]; }

  /// All that a step reads, with `more`.
  Tensors reads(Tensors more = {}) const {
    more.insert(more.end(), {query_, key_, value_, options_.hidden, options_.bias, options_.sinks,
                             options_.dropout, options_.page_table});
    return more;
  }

  /// A result in the order that the caller asked for. Unless it is `covered`, it starts as zeros.
  Tensor make_result(const Dims& shape, bool covered) const {
    Dims stored = shape;
    Dims inverse = shape;
    for (int axis = 0; axis < 4; ++axis) {
      stored[axis] = shape[options_.memory_order[axis]];
      inverse[options_.memory_order[axis]] = axis;
    }
    return (covered ? empty(stored, query_.dtype) : zeros(stored, query_.dtype)).permute(inverse);
  }

  /// The bias or its gradient.
  template <class Element>
  kernels::Heads<Element> bias_at(Element* data, const Tensor& bias) const {
    kernels::Heads<Element> heads = heads_at(data, bias);
    if (options_.bias_by_distance && bias.numel() > 0) {
      using Byte = std::conditional_t<std::is_const_v<Element>, const char, char>;
      const int64_t last = (bias.shape[3] - 1) * size_of(bias.dtype);
      heads.data = reinterpret_cast<Element*>(reinterpret_cast<Byte*>(data) + last);
      heads.row_stride = -1;
    }
    return heads;
  }

  kernels::Attention bind(const Frame& frame) const {
    const Tensor& table = options_.page_table;
    return {.dtype = query_.dtype,
            .heads = query_.shape[1],
            .key_heads = key_.shape[1],
            .key_width = key_.shape[3],
            .value_width = value_.shape[3],
            .sequences = options_.sequences,
            .query = heads_at(frame.in(query_), query_),
            .key = heads_at(frame.in(key_), key_),
            .value = heads_at(frame.in(value_), value_),
            .page_table = {frame.in<int32_t>(table), table.defined() ? table.shape[1] : 0,
                           key_.shape[2], key_.shape[0]},
            .scale = static_cast<float>(options_.scale),
            .for_training = options_.for_training,
            .has_half_scores = options_.has_half_scores,
            .hidden = heads_at(frame.in<uint8_t>(options_.hidden), options_.hidden),
            .bias = bias_at(frame.in(options_.bias), options_.bias),
            .bias_dtype = options_.bias.dtype,
            .bias_scale = static_cast<float>(options_.bias_scale),
            .sinks = frame.in<float>(options_.sinks),
            .dropout = frame.in<uint8_t>(options_.dropout),
            .keep_probability = static_cast<float>(options_.keep_probability)};
  }

 private:
  void check_operands(const Tensor& query, const Tensor& key, const Tensor& value) const {
    for (const Tensor* operand : {&query, &key, &value}) require_rank(*operand, 4);
    require_float_kind(query);
    require_dtype(key, {query.dtype});
    require_dtype(value, {query.dtype});
    require_float_kind(options_.bias);
    require_dtype(options_.hidden, {DType::Bool, DType::UInt8, DType::Int8});
    require_dtype(options_.dropout, {DType::UInt8});
    require_dtype(options_.page_table, {DType::Int32});
    require_rank(options_.page_table, 2);
    require_shape(options_.sinks, {query.shape[1]});
    require(key.shape[1] > 0 && query.shape[1] > 0 && query.shape[1] % key.shape[1] == 0,
            "the query's heads must be a positive multiple of the key's {}, but are {}",
            key.shape[1], query.shape[1]);
    require(key.shape[3] == query.shape[3],
            "the key's heads must be as wide as the query's, {}, but are {} wide", query.shape[3],
            key.shape[3]);
    require(value.shape.slice(0, 3) == key.shape.slice(0, 3),
            "value must have the key's batch, heads and length {}, but has {}",
            key.shape.slice(0, 3), value.shape.slice(0, 3));
    require(options_.page_table.defined() || key.shape[0] == query.shape[0],
            "key must have the query's batch of {}, but has {}", query.shape[0], key.shape[0]);
    require(options_.keep_probability > 0 && options_.keep_probability <= 1,
            "the probability of keeping must be in (0, 1], but is {}", options_.keep_probability);
  }

  int64_t key_capacity() const {
    return key_.shape[2] * (options_.page_table.defined() ? options_.page_table.shape[1] : 1);
  }

  /// Checks each sequence, and gives it its dropout bits and statistics.
  void place_sequences() {
    const int64_t heads = query_.shape[1];
    const int64_t length = query_.shape[2];
    const Tensor& table = options_.page_table;
    int64_t bits = 0;
    for (size_t i = 0; i < options_.sequences.size(); ++i) {
      Sequence& sequence = options_.sequences[i];
      const auto fits = [](int64_t first, int64_t count, int64_t size) {
        return first >= 0 && count >= 0 && count <= size - first;
      };
      require(fits(sequence.first_query, sequence.queries, length),
              "sequence {} must lie within the {} queries, but has {} from {} on", i, length,
              sequence.queries, sequence.first_query);
      require(fits(sequence.first_key, sequence.keys, key_capacity()),
              "sequence {} must lie within the {} keys, but has {} from {} on", i, key_capacity(),
              sequence.keys, sequence.first_key);
      require(fits(sequence.batch, 1, query_.shape[0]), "sequence {} is outside the batch of {}", i,
              query_.shape[0]);
      if (table.defined()) {
        require(std::cmp_less(i, table.shape[0]),
                "the block table must have a row for each of {} sequences, but has shape {}",
                options_.sequences.size(), table.shape);
      }
      sequence.before = std::clamp(sequence.before, -kUnlimited, kUnlimited);
      sequence.after = std::clamp(sequence.after, -kUnlimited, kUnlimited);
      sequence.first_dropout_bit = bits;
      bits += heads * sequence.queries * sequence.keys;

      const StatisticsOrder order = options_.statistics_order;
      const bool head_major = order == StatisticsOrder::HeadMajor;
      const bool query_major = order == StatisticsOrder::QueryMajor;
      sequence.first_statistic =
          sequence.batch * heads * length + sequence.first_query * (head_major ? 1 : heads);
      sequence.statistic_head_stride = query_major ? 1 : (head_major ? length : sequence.queries);
      sequence.statistic_query_stride = query_major ? heads : 1;
      covered_queries_ += sequence.queries;
      covered_keys_ += sequence.keys;
    }
    if (options_.dropout.defined()) {
      require(options_.dropout.numel() >= ceil_div(bits, 8),
              "{} must have a bit for each of {} scores, but has {} bytes",
              name_of(options_.dropout), bits, options_.dropout.numel());
    }
  }

  void check_scores(const Tensor& scores, bool by_distance) const {
    if (!scores.defined()) return;
    require_rank(scores, 4);
    const Dims& shape = scores.shape;
    for (const Sequence& sequence : options_.sequences) {
      const Dims needed{sequence_count(), query_.shape[1], sequence.queries, sequence.keys};
      require((shape[0] == 1 || shape[0] >= needed[0]) &&
                  (shape[1] == 1 || shape[1] == needed[1]) &&
                  (shape[2] == 1 || shape[2] >= needed[2]) && shape[3] >= needed[3],
              "{} must cover scores of shape {}, but has shape {}", name_of(scores), needed, shape);
      require(!by_distance ||
                  (sequence.after <= 0 && sequence.prefix <= 0 && sequence.queries <= shape[3]),
              "a compressed {} needs causal attention over at most {} queries", name_of(scores),
              shape[3]);
    }
  }

  AttentionOptions options_;
  Tensor query_;
  Tensor key_;
  Tensor value_;
  int64_t covered_queries_ = 0;
  int64_t covered_keys_ = 0;
};

}  // namespace

std::vector<Sequence> whole_sequences(int64_t batch, int64_t queries, int64_t keys, bool causal) {
  std::vector<Sequence> sequences;
  for (int64_t i = 0; i < batch; ++i) {
    sequences.push_back(
        {.batch = i, .queries = queries, .keys = keys, .after = causal ? 0 : kUnlimited});
  }
  return sequences;
}

Attended attention(const Tensor& query, const Tensor& key, const Tensor& value,
                   const AttentionOptions& options) {
  const Problem problem(query, key, value, options);
  const bool covered = problem.covers_queries();
  const auto statistic = [&] {
    const Dims shape{problem.statistic_count()};
    return covered ? empty(shape, DType::Float32) : zeros(shape, DType::Float32);
  };
  const Attended result{problem.make_result(problem.output_shape(), covered), statistic(),
                        statistic()};
  step(problem.reads(), {result.output, result.maxima, result.sums}, [=](const Frame& frame) {
    kernels::attend(problem.bind(frame), heads_at(frame.out(result.output), result.output),
                    {frame.out<float>(result.maxima), frame.out<float>(result.sums)});
  });
  return result;
}

AttentionGradients attention_gradients(const Tensor& gradient, const Tensor& query,
                                       const Tensor& key, const Tensor& value,
                                       const Attended& forward, const AttentionOptions& options) {
  require(!options.page_table.defined(), "attention over a paged cache has no gradient");
  const Problem problem(query, key, value, options);
  const auto as_output = [&](const Tensor& tensor) {
    require_shape(tensor, problem.output_shape());
    require_dtype(tensor, {query.dtype});
    return with_dense_rows(tensor);
  };
  const auto as_statistic = [&](const Tensor& tensor) {
    require_shape(tensor, {problem.statistic_count()});
    return dense(tensor, DType::Float32);
  };
  const Tensor upstream = as_output(gradient);
  const Tensor output = as_output(forward.output);
  const Tensor maxima = as_statistic(forward.maxima);
  const Tensor sums = as_statistic(forward.sums);

  AttentionGradients result{problem.make_result(query.shape, problem.covers_queries()),
                            problem.make_result(key.shape, problem.covers_keys()),
                            problem.make_result(value.shape, problem.covers_keys())};
  // Each sequence and head has its own part of these two, so that threads share nothing.
  const Dims parts{problem.sequence_count(), query.shape[1]};
  if (options.bias.defined()) {
    result.bias = zeros(join(parts, options.bias.shape.slice(2)), DType::Float32);
  }
  if (options.sinks.defined()) result.sinks = empty(parts, DType::Float32);
  step(problem.reads({upstream, output, maxima, sums, result.bias}),
       {result.query, result.key, result.value, result.bias, result.sinks},
       [=](const Frame& frame) {
         const auto out = [&](const Tensor& tensor) { return heads_at(frame.out(tensor), tensor); };
         kernels::attend_backward(problem.bind(frame), heads_at(frame.in(output), output),
                                  heads_at(frame.in(upstream), upstream),
                                  {frame.in<float>(maxima), frame.in<float>(sums)},
                                  {out(result.query), out(result.key), out(result.value),
                                   problem.bias_at(frame.out<float>(result.bias), result.bias),
                                   frame.out<float>(result.sinks)});
       });
  if (options.bias.defined()) result.bias = sum_to(result.bias, options.bias.shape);
  if (options.sinks.defined()) result.sinks = sum(result.sinks, {0});
  return result;
}

}  // namespace uncanny::ops
