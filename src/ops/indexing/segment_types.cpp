// The types that sort values into numbered segments, bins or classes.

#include <algorithm>
#include <limits>

#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// Combines the slices of `values` that share a segment. One that is out of range is dropped.
Tensor reduce_segments(const Tensor& values, const Tensor& segments, int64_t count,
                       const Scalar& start, Combine how) {
  require_integer(segments);
  require(
      segments.rank() <= values.rank() && values.shape.slice(0, segments.rank()) == segments.shape,
      "the shape {} must start with that of its segments, {}", values.shape, segments.shape);
  checked_length(count, "the number of segments");
  // A spare last segment takes what is dropped.
  const Tensor totals =
      full(join({count + 1}, values.shape.slice(segments.rank())), start, values.dtype);
  const Expr number = cast(segments, DType::Int64);
  Selection::slices(totals, 0, eval(where(logical_and(number >= 0, number < count), number, count)))
      .write(values, how);
  return totals.narrow(0, 0, count);
}

/// The end of a type's finite values that no maximum, or no minimum, has to beat.
Scalar finite_end(const Scalar& extreme, DType dtype) {
  if (!is_floating(dtype)) return extreme;
  const double largest = largest_finite(dtype);
  return extreme.real() < 0 ? -largest : largest;
}

}  // namespace

/// `check_ids` asks for segments that are out of range to be dropped, as they always are here.
OP_TYPE(UnsortedSegmentSum, (In, x), (In, segment_ids), (NumberIn, num_segments), (Out, y),
        (Fixed<Flag>, is_preprocessed, false), (Ignored<Flag>, check_ids, false)) {
  return reduce_segments(x, segment_ids, num_segments.integer(), 0, Combine::Add);
}

OP_TYPE(UnsortedSegmentProd, (In, x), (In, segment_ids), (NumberIn, num_segments), (Out, y)) {
  return reduce_segments(x, segment_ids, num_segments.integer(), 1, Combine::Multiply);
}

OP_TYPE(UnsortedSegmentMax, (In, x), (In, segment_ids), (NumberIn, num_segments), (Out, y)) {
  return reduce_segments(x, segment_ids, num_segments.integer(),
                         finite_end(lowest_of(x.dtype), x.dtype), Combine::Maximum);
}

OP_TYPE(UnsortedSegmentMin, (In, x), (In, segment_ids), (NumberIn, num_segments), (Out, y)) {
  return reduce_segments(x, segment_ids, num_segments.integer(),
                         finite_end(highest_of(x.dtype), x.dtype), Combine::Minimum);
}

/// The segments go up to the highest that is named.
OP_TYPE(SegmentSum, (In, x), (AnyIn, segment_ids), (Out, y)) {
  int64_t highest = -1;
  for (const int64_t id : segment_ids.values().integers()) {
    highest = std::max(highest, checked_length(id, "each of segment_ids"));
  }
  return reduce_segments(x, segment_ids.tensor(), highest + 1, 0, Combine::Add);
}

/// With no weights each value counts once. Values from the number of bins on are dropped.
OP_TYPE(Bincount, (In, array), (NumberIn, size), (In, weights), (Out, bins)) {
  const Tensor terms = weights.numel() > 0 ? weights : full({}, 1, weights.dtype);
  return reduce_segments(terms.expand(array.shape), array, size.integer(), 0, Combine::Add);
}

/// Values beyond the range count in the first and the last bin.
OP_TYPE(HistogramFixedWidth, (Lazy, x), (In, range), (NumberIn, nbins), (Out, y),
        (ElementType, dtype, DType::Int32)) {
  const int64_t count = checked_length(nbins.integer(), "nbins", 1);
  require_shape(range, {2});
  const Tensor ends = dense(range, DType::Float64);
  const Expr low = ends.select(0, 0);
  const Expr place = (retype(x, DType::Float64) - low) * count / (ends.select(0, 1) - low);
  const Tensor totals = zeros({count}, DType::Int64);
  Selection::slices(totals, 0, eval(clamp(place, 0, count - 1), DType::Int64))
      .write(1, Combine::Add);
  return cast(totals, dtype);
}

OP_TYPE(OneHot, (In, x), (NumberIn, depth), (ScalarIn, on_value), (ScalarIn, off_value), (Out, y),
        (Int, axis, -1)) {
  return cast(one_hot(x, depth.integer(), on_value, off_value, axis), on_value.dtype);
}

OP_TYPE(OneHotD, (In, x), (ScalarIn, on_value), (ScalarIn, off_value), (Out, y), (Int, depth),
        (Int, axis, -1)) {
  return cast(one_hot(x, depth, on_value, off_value, axis), on_value.dtype);
}

/// The coordinates of each row-major index, along a new first axis.
OP_TYPE(UnravelIndex, (In, indices), (DimsIn, dims), (Out, y)) {
  const int64_t count = TensorType{DType::UInt8, dims}.bytes();  // Refuses absurd sizes.
  const Dims column = join({dims.size()}, Dims::filled(indices.rank(), 1));
  const Tensor strides = constant(contiguous_strides(dims).to_ints()).reshape(column);
  const Tensor lengths = constant(dims.to_ints()).reshape(column);
  const Tensor checked = checked_integers(indices, 0, count - 1, "indices");
  return cast(remainder(floor_divide(checked, strides), lengths), indices.dtype);
}

}  // namespace uncanny::ops
