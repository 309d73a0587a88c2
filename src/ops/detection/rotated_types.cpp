// The types for rotated boxes. Angles are in degrees. Except in RotatedNMS, boxes are the columns
// of [batch, 5, count].

#include <numbers>

#include "ops/detection/boxes.h"
#include "ops/detection/rotated.h"
#include "ops/elementwise/functions.h"
#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

constexpr double kDegree = std::numbers::pi / 180;

Tensor rows_of(const Tensor& columns) {
  require_floating(columns);
  require_rank(columns, 3);
  require_shape(columns, columns.shape.with(1, 5));
  return widened(columns.transpose());
}

Tensor centred_rows_of(const Tensor& columns, bool has_corners) {
  return has_corners ? centred_rows(rows_of(columns)) : rows_of(columns);
}

Expr area_of(const Tensor& rows) { return rows.select(-1, 2) * rows.select(-1, 3); }

/// A box of (x1, y1, x2, y2, angle), in the terms in which it is coded. No side is under a pixel.
struct Coded {
  explicit Coded(const Tensor& rows)
      : size(eval(maximum(Boxes::from_corners(rows).size(), 1))),
        centre(rows.narrow(-1, 0, 2) + size / 2),
        slope(tan(rows.narrow(-1, 4, 1) * kDegree)) {}

  Tensor size;
  Expr centre;
  Expr slope;
};

}  // namespace

OP_TYPE(RotatedBoxEncode, (In, anchor_box), (In, gt_box), (Out, y),
        (RealList, weight, {1, 1, 1, 1, 1})) {
  require_shape(gt_box, anchor_box.shape);
  const Coded anchor(rows_of(anchor_box));
  const Coded target(rows_of(gt_box));
  const Tensor deltas =
      cat({eval((target.centre - anchor.centre) / anchor.size),
           eval(log(target.size / anchor.size)), eval(target.slope - anchor.slope)},
          -1);
  return cast(deltas.transpose() * listed_numbers(weight, 5, "weight").unsqueeze(1),
              anchor_box.dtype);
}

OP_TYPE(RotatedBoxDecode, (In, anchor_box), (In, deltas), (Out, y),
        (RealList, weight, {1, 1, 1, 1, 1})) {
  require_shape(deltas, anchor_box.shape);
  const Coded anchor(rows_of(anchor_box));
  const Tensor change = eval(rows_of(deltas) / listed_numbers(weight, 5, "weight"));
  const Expr centre = anchor.centre + anchor.size * change.narrow(-1, 0, 2);
  const Expr reach = anchor.size * exp(change.narrow(-1, 2, 2)) / 2;
  const Expr angle = atan(anchor.slope + change.narrow(-1, 4, 1)) / kDegree;
  const Tensor rows = cat({eval(centre - reach), eval(centre + reach), eval(angle)}, -1);
  return cast(rows.transpose(), anchor_box.dtype);
}

// In these two a box is (x, y, width, height, angle), or with trans (x1, y1, x2, y2, angle).

OP_TYPE(RotatedOverlaps, (In, boxes), (In, query_boxes), (Out, overlaps), (Flag, trans, false)) {
  return cast(
      rotated_shared_area(centred_rows_of(boxes, trans), centred_rows_of(query_boxes, trans)),
      boxes.dtype);
}

/// The thresholds let a card's search for corners forgive its rounding, and ours needs none.
/// torch_npu passes both as "value".
OP_TYPE(RotatedIou, (In, boxes), (In, query_boxes), (Out, iou), (Flag, trans, false),
        (Choice, mode, "iou iof"), (Fixed<Flag>, is_cross, true), (Ignored<Real>, v_threshold, 0),
        (Ignored<Real>, e_threshold, 0), (Ignored<Real>, value, 0)) {
  const Tensor firsts = centred_rows_of(boxes, trans);
  const Tensor seconds = centred_rows_of(query_boxes, trans);
  const Tensor shared = rotated_shared_area(firsts, seconds);
  const Expr own = area_of(firsts.unsqueeze(2));
  const Expr whole = mode == "iou" ? own + area_of(seconds.unsqueeze(1)) - shared : own;
  return cast(where(shared == 0, 0, shared / whole), boxes.dtype);
}

/// Boxes are rows. In mode 1 they have corners, and turn the other way. Labels of rank zero stand
/// for none, and a negative max_output_size for no limit.
OP_TYPE(RotatedNMS, (In, boxes), (In, scores), (In, labels), (Out, selected_detections),
        (Out, keep_indices), (Real, iou_threshold), (Maybe<Real>, score_threshold),
        (Int, max_output_size, -1), (Int, mode, 0)) {
  require(mode == 0 || mode == 1, "mode must be 0 or 1, but is {}", mode);
  require_shape(boxes, {scores.numel(), 5});
  Suppression options{.most_per_class = max_output_size < 0 ? scores.numel() : max_output_size,
                      .overlap_threshold = static_cast<float>(iou_threshold)};
  if (score_threshold) options.score_threshold = static_cast<float>(*score_threshold);
  const KeptBoxes kept = suppress_rotated(mode == 1 ? centred_rows(boxes, -1) : boxes, scores,
                                          labels.rank() == 0 ? Tensor{} : labels, options);
  const Tensor count = kept.counts.reshape({1});
  return {Bounded{index_select(boxes, 0, kept.indices), cat({count, constant({5})}, 0)},
          Bounded{eval(kept.indices, DType::Int32), count}};
}

}  // namespace uncanny::ops
