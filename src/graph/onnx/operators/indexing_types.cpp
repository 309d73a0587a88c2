// ONNX's operators that choose elements by index, by rank or by overlap.

#include "base/function_ref.h"
#include "ops/detection/suppression.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"
#include "ops/sorting/sorting.h"
#include "ops/sorting/unique.h"

namespace uncanny::graph {

using namespace ops;

namespace {

constexpr const char* kReductions = "none add mul max min mean";

/// A copy of `data`, updated where `choose` says.
Expr scattered(const Expr& data, const Tensor& updates, std::string_view reduction,
               FunctionRef<Selection(const Tensor& table)> choose) {
  const bool averages = reduction == "mean";
  const Tensor result = eval(data, averages ? compute_type(data.dtype()) : data.dtype());
  const Selection selection = choose(result);
  require_shape(updates, selection.shape());
  selection.write(updates, from_name<Combine>("reduction", reduction,
                                              {{"none", Combine::Replace},
                                               {"add", Combine::Add},
                                               {"mul", Combine::Multiply},
                                               {"max", Combine::Maximum},
                                               {"min", Combine::Minimum},
                                               {"mean", Combine::Add}}));
  if (!averages) return result;
  const Tensor counts = full(result.shape, 1, DType::Int64);
  choose(counts).write(1, Combine::Add);
  return cast(is_integer(result.dtype) ? floor_divide(result, counts) : result / counts,
              data.dtype());
}

}  // namespace

OP_TYPE(OnnxGatherND, (In, data), (In, indices), (Out, output), (Int, batch_dims, 0)) {
  return Selection::coordinates(data, indices, batch_dims).read();
}

OP_TYPE(OnnxScatterElements, (Lazy, data), (In, indices), (In, updates), (Out, output),
        (Int, axis, 0), (Choice, reduction, kReductions)) {
  return scattered(data, updates, reduction, [&](const Tensor& table) {
    return Selection::elements(table, existing_axis(axis, table.shape), indices);
  });
}

OP_TYPE(OnnxScatterND, (Lazy, data), (In, indices), (In, updates), (Out, output),
        (Choice, reduction, kReductions)) {
  return scattered(data, updates, reduction,
                   [&](const Tensor& table) { return Selection::coordinates(table, indices); });
}

OP_TYPE(OnnxTensorScatter, (Lazy, past_cache), (In, update), (Maybe<In>, write_indices),
        (Out, present_cache), (Int, axis, -2), (Choice, mode, "linear circular")) {
  const Tensor cache = eval(past_cache);
  const int64_t time = existing_axis(axis, cache.shape);
  require_rank(update, cache.rank());
  Expr index = positions(update.shape[time], time, cache.rank());
  if (write_indices.defined()) index = index + along(write_indices, 0, cache.rank());
  if (mode == "circular") index = ops::remainder(index, cache.shape[time]);
  scatter_into(cache, time, eval(index).expand(update.shape), update);
  return cache;
}

OP_TYPE(OnnxOneHot, (Lazy, indices), (NumberIn, depth), (In, values), (Out, output),
        (Int, axis, -1)) {
  const int64_t count = checked_length(depth.integer(), "depth");
  require_shape(values, {2});
  const Expr given = cast(indices, DType::Int64);
  return one_hot(eval(where(given < 0, given + count, given)), count, values.select(0, 1),
                 values.select(0, 0), axis);
}

OP_TYPE(OnnxCompress, (In, input), (ArrayIn, condition), (Out, output), (Maybe<Int>, axis)) {
  Ints kept;
  for (int64_t i = 0; i < condition.numel(); ++i) {
    if (!condition.at(i).is(0)) kept.push_back(i);
  }
  const Tensor x = axis ? input : input.flatten();
  return index_select(x, existing_axis(axis.value_or(0), x.shape), constant(kept));
}

OP_TYPE(OnnxUnique, (In, x), (Out, y), (Out, indices), (Out, inverse_indices), (Out, counts),
        (Maybe<Int>, axis), (Flag, sorted, true)) {
  const Distinct found =
      unique(x, axis, sorted ? Distinction::Sorted : Distinction::ByFirstAppearance);
  return {found.values, found.firsts, found.inverse.flatten(), found.counts};
}

/// The values come sorted whether or not that is asked for.
OP_TYPE(OnnxTopK, (In, x), (NumberIn, k), (Out, values), (Out, indices), (Int, axis, -1),
        (Flag, largest, true), (Ignored<Flag>, sorted, true)) {
  const Ranked ranked = topk(x, k.integer(), existing_axis(axis, x.shape), largest_if(largest));
  return {ranked.values, ranked.indices};
}

OP_TYPE(OnnxNonMaxSuppression, (In, boxes), (In, scores),
        (Maybe<NumberIn>, max_output_boxes_per_class), (Maybe<NumberIn>, iou_threshold),
        (Maybe<NumberIn>, score_threshold), (Out, selected_indices),
        (Flag, center_point_box, false)) {
  Suppression options{.centred_boxes = center_point_box};
  if (max_output_boxes_per_class) options.most_per_class = max_output_boxes_per_class->integer();
  if (iou_threshold) options.overlap_threshold = static_cast<float>(iou_threshold->real());
  if (score_threshold) options.score_threshold = static_cast<float>(score_threshold->real());
  return non_max_suppression(boxes, scores, options);
}

}  // namespace uncanny::graph
