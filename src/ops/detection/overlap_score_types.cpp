// The types for the scores that box regression maximises: intersection over union, less a penalty.
// Their boxes are columns, of (x1, y1, x2, y2) or with trans of (x, y, width, height). A result has
// a row for each of gtboxes if is_cross, and otherwise one row, for each pair in turn.

#include <numbers>

#include "ops/detection/boxes.h"
#include "ops/elementwise/functions.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

enum class Penalty : uint8_t {
  Generalised,  ///< The share of the enclosing box that neither covers.
  Distance,     ///< The centres' squared distance, over the enclosing box's squared diagonal.
  Complete,     ///< That, and a term for the difference in shape.
};

constexpr double kTiny = 1e-9;
constexpr double kShapeWeight = 4 / (std::numbers::pi * std::numbers::pi);

// These keep the last axis, so that they broadcast against values for x and y.
Tensor product(const Expr& xy) { return prod(xy, {-1}, Keep::Axes); }
Tensor squared_length(const Expr& xy) { return sum(square(xy), {-1}, Keep::Axes); }

Expr aspect_angle(const Boxes& boxes) {
  const Tensor size = eval(boxes.size());
  return atan(size.narrow(-1, 0, 1) / (size.narrow(-1, 1, 1) + kTiny));
}

/// What the scores and their gradients are made of. Each score is symmetric in the two boxes.
struct Pairs {
  Pairs(const Boxes& first, const Boxes& second)
      : a(first),
        b(second),
        inner(eval(relu(shared_size(a, b)))),
        outer(eval(maximum(a.high, b.high) - minimum(a.low, b.low))),
        shared(product(inner)),
        covered(eval(product(a.size()) + product(b.size()) - shared + kTiny)) {}

  Expr iou() const { return shared / covered; }
  Expr enclosed() const { return product(outer) + kTiny; }
  Expr diagonal() const { return squared_length(outer) + kTiny; }
  Expr distance() const { return squared_length(a.centre() - b.centre()); }
  Tensor angle_gap() const { return eval(aspect_angle(b) - aspect_angle(a)); }

  /// The factor of the squared gap in the complete penalty. Gradients take it for a constant.
  Expr gap_weight(const Tensor& gap) const {
    const Expr mismatch = kShapeWeight * square(gap);
    return kShapeWeight * mismatch / (1 - iou() + mismatch + kTiny);
  }

  Boxes a;
  Boxes b;
  Tensor inner;
  Tensor outer;
  Tensor shared;
  Tensor covered;
};

Pairs pairs_of(const Tensor& boxes, const Tensor& truths, bool is_centred, bool is_cross) {
  for (const Tensor& columns : {boxes, truths}) {
    require_floating(columns);
    require_rank(columns, 2);
    require_shape(columns, {4, (is_cross ? columns : boxes).size(1)});
  }
  const auto read = is_centred ? Boxes::from_centres : Boxes::from_corners;
  return {read(boxes.transpose()).unsqueeze(0),
          read(truths.transpose()).unsqueeze(is_cross ? 1 : 0)};
}

Tensor score(const Pairs& pairs, Penalty penalty, DType dtype) {
  Expr cost = penalty == Penalty::Generalised ? 1 - pairs.covered / pairs.enclosed()
                                              : pairs.distance() / pairs.diagonal();
  if (penalty == Penalty::Complete) {
    const Tensor gap = pairs.angle_gap();
    cost = cost + pairs.gap_weight(gap) * square(gap);
  }
  return eval(pairs.iou() - cost, dtype).squeeze(-1);
}

/// How much of a minimum's gradient goes to `x`. A tie splits it, as in PyTorch.
Expr share_if_less(const Expr& x, const Expr& other) { return (sign(other - x) + 1) / 2; }

/// The gradient for the first box of each pair, as columns like `columns`. Each `by_` is the
/// score's derivative by that quantity.
Expr gradient_of_first(const Pairs& pairs, Penalty penalty, const Tensor& dy, const Tensor& columns,
                       bool is_centred) {
  const Boxes& a = pairs.a;
  const Boxes& b = pairs.b;
  const Tensor size = eval(a.size());
  Expr by_covered = -pairs.iou() / pairs.covered;
  Expr by_outer = 0;
  Expr by_centre = 0;
  if (penalty == Penalty::Generalised) {
    const Expr enclosed = pairs.enclosed();
    by_covered = by_covered + 1 / enclosed;
    by_outer = -pairs.covered / square(enclosed) * pairs.outer.flip(-1);
  } else {
    const Expr diagonal = pairs.diagonal();
    by_outer = 2 * pairs.distance() / square(diagonal) * pairs.outer;
    by_centre = -2 * (a.centre() - b.centre()) / diagonal;
  }
  const Tensor by_inner =
      eval(where(pairs.inner > 0, (1 / pairs.covered - by_covered) * pairs.inner.flip(-1), 0));
  Expr by_size = by_covered * size.flip(-1);
  if (penalty == Penalty::Complete) {
    const Tensor gap = pairs.angle_gap();
    const Expr turn = size.flip(-1) * constant({1, -1}) / (squared_length(size) + kTiny);
    by_size = by_size + 2 * pairs.gap_weight(gap) * gap * turn;
  }

  // Of two edges, the one that bounds the shared part does not bound the enclosing box.
  const auto by_edge = [&](const Expr& is_inner) {
    return by_inner * is_inner + by_outer * (1 - is_inner) + by_size;
  };
  const Tensor upstream = dy.reshape(pairs.shared.shape);
  const Tensor low =
      sum_to(upstream * (by_centre / 2 - by_edge(share_if_less(b.low, a.low))), size.shape);
  const Tensor high =
      sum_to(upstream * (by_centre / 2 + by_edge(share_if_less(a.high, b.high))), size.shape);
  const Tensor rows =
      is_centred ? cat({eval(low + high), eval((high - low) / 2)}, -1) : cat({low, high}, -1);
  return cast(rows.reshape({columns.size(1), 4}).transpose(), columns.dtype);
}

Results gradients(Penalty penalty, const Tensor& dy, const Tensor& boxes, const Tensor& truths,
                  bool is_centred, bool is_cross) {
  const Pairs pairs = pairs_of(boxes, truths, is_centred, is_cross);
  return {gradient_of_first(pairs, penalty, dy, boxes, is_centred),
          gradient_of_first({pairs.b, pairs.a}, penalty, dy, truths, is_centred)};
}

}  // namespace

OP_TYPE(GIoU, (In, bboxes), (In, gtboxes), (Out, overlap), (Flag, trans, false),
        (Flag, is_cross, true), (Fixed<Text>, mode, "iou")) {
  return score(pairs_of(bboxes, gtboxes, trans, is_cross), Penalty::Generalised, bboxes.dtype);
}

OP_TYPE(DIoU, (In, bboxes), (In, gtboxes), (Out, overlap), (Flag, trans, false),
        (Flag, is_cross, true), (Fixed<Text>, mode, "iou")) {
  return score(pairs_of(bboxes, gtboxes, trans, is_cross), Penalty::Distance, bboxes.dtype);
}

/// atan_sub only saves a card's gradient some work. It is given whatever the flag says.
OP_TYPE(CIoU, (In, bboxes), (In, gtboxes), (Out, overlap), (Out, atan_sub), (Flag, trans, false),
        (Flag, is_cross, true), (Fixed<Text>, mode, "iou"), (Ignored<Flag>, atan_sub_flag, false)) {
  const Pairs pairs = pairs_of(bboxes, gtboxes, trans, is_cross);
  return {score(pairs, Penalty::Complete, bboxes.dtype),
          cast(pairs.angle_gap().squeeze(-1), bboxes.dtype)};
}

OP_TYPE(GIoUGrad, (In, dy), (In, bboxes), (In, gtboxes), (Out, dbboxes), (Out, dgtboxes),
        (Flag, trans, false), (Flag, is_cross, true), (Fixed<Text>, mode, "iou")) {
  return gradients(Penalty::Generalised, dy, bboxes, gtboxes, trans, is_cross);
}

OP_TYPE(DIoUGrad, (In, dy), (In, bboxes), (In, gtboxes), (Out, dbboxes), (Out, dgtboxes),
        (Flag, trans, false), (Flag, is_cross, true), (Fixed<Text>, mode, "iou")) {
  return gradients(Penalty::Distance, dy, bboxes, gtboxes, trans, is_cross);
}

OP_TYPE(CIoUGrad, (In, dy), (In, bboxes), (In, gtboxes), (Ignored<In>, atan_sub), (Out, dbboxes),
        (Out, dgtboxes), (Flag, trans, false), (Flag, is_cross, true), (Fixed<Text>, mode, "iou")) {
  return gradients(Penalty::Complete, dy, bboxes, gtboxes, trans, is_cross);
}

}  // namespace uncanny::ops
