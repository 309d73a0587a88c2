// The types that compare upright boxes and code them against anchors. A box is a row of
// (x1, y1, x2, y2).

#include <cmath>

#include "ops/detection/boxes.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Boxes box_list(const Tensor& rows) {
  require_rank(rows, 2);
  return Boxes::from_corners(rows);
}

}  // namespace

/// A row for each of gtboxes, or if aligned for each pair in turn. "iof" divides by the area of
/// that box alone. eps is added to widths and heights.
OP_TYPE(Iou, (In, bboxes), (In, gtboxes), (Out, overlap), (Choice, mode, "iou iof"), (Real, eps, 1),
        (Flag, aligned, false)) {
  if (aligned) require_shape(gtboxes, bboxes.shape);
  const Boxes boxes = aligned ? box_list(bboxes).unsqueeze(1) : box_list(bboxes);
  const Boxes truths = box_list(gtboxes).unsqueeze(1);
  // The 910A's and 910B's values in op-plugin's tests show that only eps = 1 widens the overlap.
  const Tensor shared = shared_area(truths, boxes, eps == 1 ? 1 : 0);
  const Tensor own = truths.area(eps);
  return cast(shared / (mode == "iou" ? own + boxes.area(eps) - shared : Expr(own)), bboxes.dtype);
}

// In these two, boxes include their last pixel. The output's name is spelt as GE spells it.
OP_TYPE(BoundingBoxEncode, (In, anchor_box), (In, ground_truth_box), (Out, delats),
        (RealList, means, {0, 0, 0, 0}), (RealList, stds, {1, 1, 1, 1})) {
  const Boxes anchors = box_list(anchor_box);
  const Boxes truths = box_list(ground_truth_box);
  const Tensor deltas = cat({eval((truths.centre() - anchors.centre()) / anchors.size(1)),
                             eval(log(truths.size(1) / anchors.size(1)))},
                            1);
  return cast((deltas - listed_numbers(means, 4, "means")) / listed_numbers(stds, 4, "stds"),
              anchor_box.dtype);
}

OP_TYPE(BoundingBoxDecode, (In, rois), (In, deltas), (Out, bboxes), (RealList, means, {0, 0, 0, 0}),
        (RealList, stds, {1, 1, 1, 1}), (DimList, max_shape), (Real, wh_ratio_clip, 0.016)) {
  require(max_shape.size() == 2, "max_shape must be a height and a width, but is {}", max_shape);
  const Boxes anchors = box_list(rois);
  const auto [shift, growth] =
      box_list(eval(deltas * listed_numbers(stds, 4, "stds") + listed_numbers(means, 4, "means")));
  const double most = std::abs(std::log(wh_ratio_clip));
  const Expr centre = anchors.centre() + anchors.size(1) * shift;
  const Expr reach = (anchors.size(1) * exp(clamp(growth, -most, most)) - 1) / 2;
  const Expr last = constant({max_shape[1], max_shape[0]}) - 1;
  return cast(cat({eval(clamp(centre - reach, 0, last)), eval(clamp(centre + reach, 0, last))}, 1),
              rois.dtype);
}

/// img_metas is the image's height, width and scale.
OP_TYPE(CheckValid, (In, bbox_tensor), (In, img_metas), (Out, valid_tensor)) {
  const Boxes boxes = box_list(bbox_tensor);
  const Expr last = img_metas.narrow(0, 0, 2).flip(0) * img_metas.select(0, 2) - 1;
  return all(logical_and(boxes.low >= 0, boxes.high <= last), {1});
}

}  // namespace uncanny::ops
