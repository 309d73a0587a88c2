#include "ops/detection/suppression.h"

#include <algorithm>
#include <span>

#include "base/parallel.h"
#include "base/scratch.h"
#include "ops/core/step.h"

namespace uncanny::ops {
namespace {

struct Box {
  float low[2];
  float high[2];

  static Box from(const float* values, bool centred) {
    Box box{};
    for (const int axis : {0, 1}) {
      const float a = centred ? values[axis] - values[axis + 2] / 2 : values[axis];
      const float b = centred ? values[axis] + values[axis + 2] / 2 : values[axis + 2];
      box.low[axis] = std::min(a, b);
      box.high[axis] = std::max(a, b);
    }
    return box;
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  bool overlaps(const Box& other, float threshold) const {
    float shared = 1;
    for (const int axis : {0, 1}) {
      shared *= std::max(
          std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0F);
    }
    return shared > 0 && shared / (area() + other.area() - shared) > threshold;
  }
};

/// Writes the survivors of one class to the front of `kept`, and returns how many there are.
int64_t suppress_class(const float* boxes, std::span<const float> scores,
                       const Suppression& options, std::span<int64_t> kept) {
  const Scratch<int64_t> heap(std::ssize(scores));
  int64_t* end = heap.data();
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > options.score_threshold) *end++ = i;
  }
  // A heap, since few of the candidates are looked at before `kept` is full.
  const auto comes_later = [&](int64_t a, int64_t b) {
    return scores[a] != scores[b] ? scores[a] < scores[b] : a > b;
  };
  std::make_heap(heap.data(), end, comes_later);
  const Scratch<Box> chosen(std::ssize(kept));
  int64_t count = 0;
  while (end != heap.data() && count < std::ssize(kept)) {
    std::pop_heap(heap.data(), end--, comes_later);
    const Box box = Box::from(boxes + 4 * *end, options.centred_boxes);
    const auto suppresses = [&](const Box& other) {
      return other.overlaps(box, options.overlap_threshold);
    };
    if (std::any_of(chosen.data(), chosen.data() + count, suppresses)) continue;
    chosen[count] = box;
    kept[count++] = *end;
  }
  return count;
}

}  // namespace

KeptBoxes suppress_each_class(const Tensor& boxes, const Tensor& scores,
                              const Suppression& options) {
  require_rank(scores, 3);
  require_rank(boxes, 4);
  const int64_t classes = scores.shape[1];
  const int64_t count = scores.shape[2];
  const bool is_shared = boxes.shape[1] == 1;
  require_shape(boxes, {scores.shape[0], is_shared ? 1 : classes, count, 4});
  const int64_t most = std::clamp<int64_t>(options.most_per_class, 0, count);
  const Tensor corners = dense(boxes, DType::Float32);
  const Tensor weights = dense(scores, DType::Float32);
  const KeptBoxes result{empty(scores.shape.with(2, most), DType::Int64),
                         empty(scores.shape.slice(0, 2), DType::Int64)};
  step({corners, weights}, {result.indices, result.counts}, [=](const Frame& frame) {
    parallel_each(result.counts.numel(), [&](int64_t list) {
      const std::span kept(frame.out<int64_t>(result.indices) + list * most, most);
      std::ranges::fill(kept, 0);
      frame.out<int64_t>(result.counts)[list] =
          suppress_class(frame.in<float>(corners) + (is_shared ? list / classes : list) * count * 4,
                         std::span(frame.in<float>(weights) + list * count, count), options, kept);
    });
  });
  return result;
}

Bounded non_max_suppression(const Tensor& boxes, const Tensor& scores, const Suppression& options) {
  require_rank(scores, 3);
  require_shape(boxes, {scores.shape[0], scores.shape[2], 4});
  const KeptBoxes kept = suppress_each_class(boxes.unsqueeze(1), scores, options);
  const int64_t classes = scores.shape[1];
  const int64_t lists = kept.counts.numel();
  const int64_t most = kept.indices.size(-1);
  const Bounded result{empty({lists * most, 3}, DType::Int64), empty({2}, DType::Int64)};
  step({kept.indices, kept.counts}, {result.values, result.shape}, [=](const Frame& frame) {
    const auto* chosen = frame.in<int64_t>(kept.indices);
    const auto* lengths = frame.in<int64_t>(kept.counts);
    auto* rows = frame.out<int64_t>(result.values);
    int64_t total = 0;
    for (int64_t list = 0; list < lists; ++list) {
      for (int64_t i = 0; i < lengths[list]; ++i, ++total) {
        rows[3 * total] = list / classes;
        rows[3 * total + 1] = list % classes;
        rows[3 * total + 2] = chosen[list * most + i];
      }
    }
    frame.out<int64_t>(result.shape)[0] = total;
    frame.out<int64_t>(result.shape)[1] = 3;
  });
  return result;
}

Tensor survivors(const Expr& suppresses) {
  const Tensor marks = eval(suppresses, DType::Bool);
  const int64_t count = marks.size(0);
  require_shape(marks, {count, count});
  const Tensor result = empty({count}, DType::Bool);
  step({marks}, {result}, [=](const Frame& frame) {
    const bool* marked = frame.in<bool>(marks);
    bool* kept = frame.out<bool>(result);
    std::fill_n(kept, count, true);
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t j = i + 1; kept[i] && j < count; ++j) kept[j] &= !marked[i * count + j];
    }
  });
  return result;
}

}  // namespace uncanny::ops
