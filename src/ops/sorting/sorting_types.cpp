// The types that sort, search and count.

#include "ops/indexing/selection.h"
#include "ops/schema/declare.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

Results values_and_positions(const Ranked& ranked) {
  return {ranked.values, cast(ranked.indices, DType::Int32)};
}

Expr places_as(const Tensor& places, DType dtype) {
  require(dtype == DType::Int32 || dtype == DType::Int64,
          "dtype must be DT_INT32 or DT_INT64, but is {}", dtype);
  return cast(places, dtype);
}

}  // namespace

// Results are always sorted, and stably, whatever torchair's sort_policy says.

OP_TYPE(Sort, (In, x), (Out, y1), (Out, y2), (Int, axis, -1), (Flag, descending, false),
        (Ignored<Flag>, stable, false)) {
  return values_and_positions(sort(x, axis, largest_if(descending)));
}

OP_TYPE(SortV2, (In, x), (Out, y), (Int, axis, -1), (Flag, descending, false), (Like, Sort)) {
  return sort(x, axis, largest_if(descending)).values;
}

OP_TYPE(TopKV2, (In, x), (NumberIn, k), (Out, values), (Out, indices),
        (Ignored<Flag>, sorted, true), (Int, dim, -1), (Flag, largest, true),
        (Ignored<Int>, sort_policy, 0)) {
  return values_and_positions(topk(x, k.integer(), dim, largest_if(largest)));
}
OP_TYPE_ALIAS(TopK, TopKV2)

/// Whether fewer than k classes score higher in x1 than each sample's own, which x2 names.
OP_TYPE(InTopKD, (In, x1), (In, x2), (Out, y), (Int, k)) {
  require_rank(x1, 2);
  require_shape(x2, {x1.shape[0]});
  const Tensor own = Selection::elements(x1, 1, x2.unsqueeze(1), Negatives::Fault).read();
  return sum(x1 > own, {1}) < k;
}

OP_TYPE(SearchSorted, (In, sorted_sequence), (Lazy, values), (Maybe<In>, sorter), (Out, out),
        (ElementType, dtype, DType::Int64), (Flag, right, false)) {
  return places_as(search_sorted(in_order_of(sorted_sequence, sorter), values, right_if(right)),
                   dtype);
}

OP_TYPE(Bucketize, (Lazy, x), (Out, y), (RealList, boundaries), (ElementType, dtype, DType::Int32),
        (Flag, right, true)) {
  const Tensor sorted = constant(boundaries.data(), {std::ssize(boundaries)}, DType::Float32);
  return places_as(search_sorted(sorted, x, right_if(right)), dtype);
}

OP_TYPE(Histogram, (In, x), (Out, y), (Int, bins, 100), (Real, min, 0), (Real, max, 0),
        (Like, Histc)) {
  return cast(histogram(x, checked_length(bins, "bins", 1), min, max),
              is_floating(x.dtype) ? DType::Float32 : DType::Int32);
}

}  // namespace uncanny::ops
