// The types that give YOLO's anchors their targets in training.

#include "ops/detection/boxes.h"
#include "ops/indexing/selection.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {

/// Marks the anchors of each cell that holds a box's centre. featmap_size is a height and a width,
/// but strides is for x and y.
OP_TYPE(AnchorResponseFlags, (In, gt_bboxes), (Out, flags), (DimList, featmap_size),
        (DimList, strides), (Int, num_base_anchors)) {
  require(featmap_size.size() == 2 && strides.size() == 2,
          "featmap_size and strides must have two entries each, but are {} and {}", featmap_size,
          strides);
  require_rank(gt_bboxes, 2);
  const int64_t width = checked_length(featmap_size[1], "featmap_size");
  const Dims grid = {checked_length(featmap_size[0], "featmap_size"), width,
                     checked_length(num_base_anchors, "num_base_anchors")};
  const Tensor flags = zeros(grid, DType::UInt8);
  const Tensor steps = constant(
      {checked_length(strides[0], "strides", 1), checked_length(strides[1], "strides", 1)});
  const Expr place = cast(floor(Boxes::from_corners(gt_bboxes).centre() / steps), DType::Int64);
  const Tensor cells = sum(place * constant({1, width}), {1});
  Selection::slices(flags.reshape({grid[0] * width, grid[2]}), 0, cells).write(1);
  return flags.flatten();
}

/// A responsible box gets the number, from 1, of the truth that it overlaps most, if that is by
/// more than pos_iou_thr. Then each truth in turn claims the box that overlaps it most.
OP_TYPE(GridAssignPositive, (In, assigned_gt_inds), (In, overlaps), (In, box_responsible_flags),
        (In, max_overlaps), (In, argmax_overlaps), (In, gt_max_overlaps), (In, gt_argmax_overlaps),
        (ScalarIn, num_gts), (Out, assigned_gt_inds_pos), (Real, pos_iou_thr), (Real, min_pos_iou),
        (Flag, gt_max_assign_all)) {
  require_rank(overlaps, 2);
  const int64_t truths = overlaps.size(0);
  const int64_t boxes = overlaps.size(1);
  for (const Tensor& each :
       {assigned_gt_inds, box_responsible_flags, max_overlaps, argmax_overlaps})
    require_shape(each, {boxes});
  for (const Tensor& each : {gt_max_overlaps, gt_argmax_overlaps}) require_shape(each, {truths});

  const Expr number = iota(truths).unsqueeze(1) + 1;
  const Tensor best = gt_max_overlaps.unsqueeze(1);
  const Expr is_best =
      gt_max_assign_all ? overlaps == best : iota(boxes) == gt_argmax_overlaps.unsqueeze(1);
  const Expr claims = logical_and(is_best, logical_and(best > min_pos_iou, number <= num_gts));
  const Tensor claimant = amax(where(claims, number, 0), {0});
  const Expr nearest = where(max_overlaps > pos_iou_thr, argmax_overlaps + 1, assigned_gt_inds);
  return cast(
      where(truth(box_responsible_flags), where(claimant > 0, claimant, nearest), assigned_gt_inds),
      assigned_gt_inds.dtype);
}

/// The centre's place within its cell, and the logarithms of the size over the anchor's.
OP_TYPE(YoloBoxesEncode, (In, anchor_boxes), (In, gt_bboxes), (In, stride), (Out, encoded_bboxes),
        (Ignored<Text>, performance_mode, "high_precision")) {
  constexpr double kLeast = 1e-6;
  require_rank(stride, 1);
  for (const Tensor& rows : {anchor_boxes, gt_bboxes}) require_shape(rows, {stride.size(0), 4});
  const Boxes anchors = Boxes::from_corners(anchor_boxes);
  const Boxes truths = Boxes::from_corners(gt_bboxes);
  const Expr place = (truths.centre() - anchors.centre()) / stride.unsqueeze(1) + 0.5;
  const Expr growth = log(maximum(truths.size() / anchors.size(), kLeast));
  return cat(
      {eval(clamp(place, kLeast, 1 - kLeast), gt_bboxes.dtype), eval(growth, gt_bboxes.dtype)}, 1);
}

}  // namespace uncanny::ops
