// The types for non-maximum suppression.

#include <algorithm>

#include "ops/detection/boxes.h"
#include "ops/detection/suppression.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {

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

}  // namespace uncanny::ops
