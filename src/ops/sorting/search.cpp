// Finding where values belong: binary search, membership and histograms.

#include <cmath>

#include "base/parallel.h"
#include "ops/aclnn/entry.h"
#include "ops/indexing/selection.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

/// PyTorch's probes and comparisons, so that NaN and unsorted rows give its answers too.
template <class T>
int64_t bisect(const T* row, int64_t length, T value, Side side) {
  int64_t low = 0;
  for (int64_t high = length; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    const bool is_past = side == Side::Right ? row[middle] > value : row[middle] >= value;
    high = is_past ? middle : high;
    low = is_past ? low : middle + 1;
  }
  return low;
}

void store_places(const Tensor& out, const Tensor& sequence, const Tensor& sorter,
                  const Expr& values, bool right) {
  store(out, search_sorted(in_order_of(sequence, sorter), values, right_if(right)));
}

}  // namespace

Tensor in_order_of(const Tensor& sequence, const Tensor& sorter) {
  if (!sorter.defined()) return sequence;
  require_shape(sorter, sequence.shape);
  return Selection::elements(sequence, -1, sorter, Negatives::Fault).read();
}

Tensor search_sorted(const Tensor& sorted, const Expr& values, Side side) {
  require_rank(sorted, 1, Dims::kCapacity);
  const Dims& shape = values.shape();
  require(sorted.rank() == 1 ||
              (shape.size() == sorted.rank() && shape.slice(0, -1) == sorted.shape.slice(0, -1)),
          "{} has shape {}, which does not give a row for each row of {}", name_of(sorted),
          sorted.shape, shape);
  const DType dtype = result_type({sorted, values});
  require(!is_complex(dtype), "{} has no order", dtype);
  const Tensor rows = widened(sorted.dtype == dtype ? sorted : eval(sorted, dtype));
  const Tensor sought = eval(cast(values, dtype), rows.dtype);
  const Tensor result = empty(shape, DType::Int64);
  const int64_t length = rows.shape[-1];
  const int64_t per_row = rows.rank() == 1 ? result.numel() : shape[-1];
  step({rows, sought}, {result}, [=](const Frame& frame) {
    visit_real(rows.dtype, [&]<class T>(T) {
      const T* table = frame.in<T>(rows);
      const T* wanted = frame.in<T>(sought);
      auto* out = frame.out<int64_t>(result);
      parallel_for(result.numel(), grain_for(16), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          out[i] = bisect(table + i / per_row * length, length, wanted[i], side);
        }
      });
    });
  });
  return result;
}

Tensor histogram(const Tensor& input, int64_t bins, const Scalar& min, const Scalar& max) {
  require(std::isfinite(min.real()) && std::isfinite(max.real()) && min.real() <= max.real(),
          "min and max must be finite and in order, but are {} and {}", min, max);
  const DType compute = is_floating(input.dtype) ? compute_type(input.dtype) : DType::Float64;
  const Expr x = retype(input, compute);
  Expr low = cast(min, compute);
  Expr high = cast(max, compute);
  if (min.real() == max.real()) {
    const Expr least = amin(x, all_axes(x));
    const Expr most = amax(x, all_axes(x));
    low = eval(least - retype(least == most, compute));
    high = eval(most + retype(least == most, compute));
  }
  // One more bin takes what is out of range.
  const Expr place = (x - low) * bins / (high - low);
  const Expr is_counted = logical_and(logical_and(x >= low, x <= high), logical_not(is_nan(place)));
  const Expr bin = minimum(cast(where(is_counted, place, 0), DType::Int64), bins - 1);
  const Tensor counts = zeros({bins + 1}, DType::Int64);
  Selection::slices(counts, 0, eval(where(is_counted, bin, bins))).write(1, Combine::Add);
  return counts.narrow(0, 0, bins);
}

ACLNN(SearchSorted, (In, sortedSequence), (In, self), (bool, outInt32), (bool, right),
      (MaybeIn, sorter), (Out, out)) {
  store_places(out, sortedSequence, sorter, self, right);
}

ACLNN(SearchSorteds, (In, sortedSequence), (Number, self), (bool, outInt32), (bool, right),
      (MaybeIn, sorter), (Out, out)) {
  store_places(out, sortedSequence, sorter, self, right);
}

ACLNN(Bucketize, (In, self), (In, boundaries), (bool, outInt32), (bool, right), (Out, out)) {
  require_rank(boundaries, 1);
  store_places(out, boundaries, {}, self, right);
}

ACLNN(IsInTensorScalar, (In, element), (Number, testElement), (bool, assumeUnique), (bool, invert),
      (Out, out)) {
  store(out, invert ? element != testElement : element == testElement);
}

ACLNN(IsInScalarTensor, (Number, element), (In, testElements), (bool, assumeUnique), (bool, invert),
      (Out, out)) {
  const Expr found = any(testElements == element, all_axes(testElements));
  store(out, invert ? logical_not(found) : found);
}

ACLNN(Histc, (In, self), (int64_t, bins), (Number, min), (Number, max), (Out, out)) {
  require(bins > 0, "bins must be positive, but is {}", bins);
  require_shape(out, {bins});
  store(out, histogram(self, bins, min, max));
}

// The client has sized `out` by `minlength` and the largest value.
ACLNN(Bincount, (In, self), (MaybeIn, weights), (int64_t, minlength), (Out, out)) {
  require_rank(self, 1);
  require_rank(out, 1);
  require_shape(weights, self.shape);
  require(minlength >= 0 && minlength <= out.numel(), "minlength must be in [0, {}], but is {}",
          out.numel(), minlength);
  assign(out, 0);
  Selection::slices(out, 0, self, Negatives::Fault)
      .write(weights.defined() ? Expr(weights) : Expr(1), Combine::Add);
}

}  // namespace uncanny::ops
