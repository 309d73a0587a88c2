// The types for non-maximum suppression.

#include <algorithm>
#include <limits>

#include "ops/detection/boxes.h"
#include "ops/detection/suppression.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

constexpr double kNoScore = -std::numeric_limits<double>::infinity();

Suppression limits(int64_t most_per_class, double overlap_threshold, double score_threshold) {
  return {.most_per_class = most_per_class,
          .overlap_threshold = static_cast<float>(overlap_threshold),
          .score_threshold = static_cast<float>(score_threshold)};
}

}  // namespace

/// The rows are a box and its score, and come by falling score.
OP_TYPE(NMSWithMask, (In, box_scores), (Out, selected_boxes), (Out, selected_idx),
        (Out, selected_mask), (Real, iou_threshold, 0.5)) {
  require_rank(box_scores, 2);
  const Boxes boxes = Boxes::from_corners(box_scores);
  const Tensor area = boxes.area();
  const Tensor shared = shared_area(boxes.unsqueeze(1), boxes);
  return {
      box_scores.narrow(1, 0, std::min<int64_t>(box_scores.size(1), 5)),
      cast(iota(box_scores.size(0)), DType::Int32),
      cast(survivors(shared > (area.unsqueeze(1) + area - shared) * iou_threshold), DType::UInt8)};
}

OP_TYPE(NonMaxSuppressionV4, (In, boxes), (In, scores), (NumberIn, max_output_size),
        (NumberIn, iou_threshold), (NumberIn, score_threshold), (Out, selected_indices),
        (Out, valid_outputs), (Flag, pad_to_max_output_size, false)) {
  require_rank(scores, 1);
  require_shape(boxes, {scores.size(0), 4});
  const int64_t most = checked_length(max_output_size.integer(), "max_output_size");
  const KeptBoxes kept =
      suppress_each_class(boxes.unsqueeze(0).unsqueeze(0), scores.unsqueeze(0).unsqueeze(0),
                          limits(most, iou_threshold.real(), score_threshold.real()));
  const Tensor indices = eval(kept.indices.flatten(), DType::Int32);
  const Expr count = cast(kept.counts.reshape({}), DType::Int32);
  if (pad_to_max_output_size) return {pad(indices, {0}, {most - indices.numel()}), count};
  return {Bounded{indices, kept.counts.flatten()}, count};
}

/// boxes is [batch, count, classes or 1, 4], and scores [batch, count, classes]. Each image's best
/// survivors of all classes come first, and zeros follow them.
OP_TYPE(BatchMultiClassNonMaxSuppression, (In, boxes), (In, scores), (Fixed<In>, clip_window),
        (Maybe<In>, num_valid_boxes), (Out, nmsed_boxes), (Out, nmsed_scores), (Out, nmsed_classes),
        (Out, nmsed_num), (Real, score_threshold), (Real, iou_threshold), (Int, max_size_per_class),
        (Int, max_total_size), (Fixed<Flag>, change_coordinate_frame, false),
        (Fixed<Flag>, transpose_box, false), (Fixed<IntList>, image_size, {})) {
  require_floating(scores);
  require_rank(scores, 3);
  require_rank(boxes, 4);
  const int64_t batch = scores.size(0);
  const int64_t total = checked_length(max_total_size, "max_total_size");
  const Tensor corners = boxes.transpose(1, 2);
  Tensor weights = scores.transpose();
  if (num_valid_boxes.defined()) {
    const Expr is_given = iota(scores.size(1)) < num_valid_boxes.reshape({batch, 1, 1});
    weights = eval(where(is_given, weights, kNoScore));
  }
  const auto [indices, counts] =
      suppress_each_class(corners, weights,
                          limits(checked_length(max_size_per_class, "max_size_per_class"),
                                 iou_threshold, score_threshold));

  const int64_t most = indices.size(2);
  const int64_t places = indices.size(1) * most;
  const Expr is_kept = iota(most) < counts.unsqueeze(2);
  const Tensor kept_scores = eval(where(is_kept, gather(weights, 2, indices), kNoScore));
  const Tensor kept_boxes = gather(corners.expand(join(weights.shape, {4})), 2,
                                   indices.unsqueeze(3).expand(join(indices.shape, {4})));
  const int64_t listed = std::min(total, places);
  const auto [best, place] = topk(kept_scores.reshape({batch, places}), listed, 1);
  const Tensor best_boxes = gather(kept_boxes.reshape({batch, places, 4}), 1,
                                   place.unsqueeze(2).expand({batch, listed, 4}));
  const Tensor is_valid = eval(best > kNoScore);
  const auto padded = [&](const Expr& values) {
    return pad(eval(where(is_valid, values, 0), scores.dtype), {0}, {total - listed});
  };
  return {pad(eval(where(is_valid.unsqueeze(2), best_boxes, 0)), {0, 0}, {total - listed, 0}),
          padded(best), padded(floor_divide(place, most)), cast(sum(is_valid, {1}), DType::Int32)};
}

}  // namespace uncanny::ops
