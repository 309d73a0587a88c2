// Embedding tables.

#include "ops/indexing/embedding.h"

#include <algorithm>

#include "base/choices.h"
#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"
#include "ops/reduction/reduction.h"

namespace uncanny::ops {
namespace {

Selection rows_of(const Tensor& table, const Tensor& indices) {
  return Selection::slices(table, 0, indices, Negatives::Fault);
}

/// For each of `count` indices, the last of the offsets that is not past it.
Tensor bag_numbers(const Tensor& offsets, int64_t count) {
  require_integer(offsets);
  const Tensor starts = dense(offsets, DType::Int64);
  const Tensor result = empty({count}, DType::Int64);
  step({starts}, {result}, [=](const Frame& frame) {
    const auto* start = frame.in<int64_t>(starts);
    auto* out = frame.out<int64_t>(result);
    int64_t done = 0;
    for (int64_t bag = 0; bag < starts.numel(); ++bag) {
      const int64_t offset = start[bag];
      const int64_t most = bag == 0 ? 0 : count;
      if (offset < done || offset > most) {
        fault("offsets[{}] must be in [{}, {}], but is {}", bag, done, most, offset);
      }
      std::fill(out + done, out + offset, bag - 1);
      done = offset;
    }
    std::fill(out + done, out + count, std::max<int64_t>(starts.numel() - 1, 0));
  });
  return result;
}

/// Combines the rows of each bag. A last, spare bag takes the rows that do not count.
Tensor combine_bags(const Expr& rows, const Tensor& bag_of_row, int64_t bags,
                    const Scalar& identity, Combine combine) {
  const Tensor result = full({bags + 1, rows.shape()[-1]}, identity, compute_type(rows.dtype()));
  rows_of(result, bag_of_row).write(rows, combine);
  return result;
}

/// For each element of each bag, the index of the first row that holds its maximum.
Tensor first_maxima(const Tensor& rows, const Tensor& ids, const Tensor& bag_of_row,
                    const Tensor& maxima) {
  const int64_t count = ids.numel();
  const Expr is_maximum = logical_or(rows == rows_of(maxima, bag_of_row).read(), is_nan(rows));
  const Tensor firsts = combine_bags(where(is_maximum, iota(count).unsqueeze(1), count), bag_of_row,
                                     maxima.shape[0] - 1, count, Combine::Minimum);
  return index_select(pad(ids, {0}, {1}), 0, firsts);
}

}  // namespace

void store_table_gradient(const Tensor& out, const Tensor& grad, const Tensor& indices,
                          int64_t row_count, int64_t padding_row, bool scales_by_frequency) {
  require_shape(out, {row_count, grad.size(-1)});
  const Tensor ids = indices.flatten();
  Expr rows = grad.reshape({ids.numel(), grad.size(-1)});
  if (scales_by_frequency) {
    const Selection counts = rows_of(zeros({row_count, 1}, DType::Int64), ids);
    counts.write(1, Combine::Add);
    rows = rows / counts.read();
  }
  assign(out, 0);
  rows_of(out, ids).write(rows, Combine::Add);
  if (padding_row >= 0 && padding_row < row_count) assign(out.select(0, padding_row), 0);
}

Bags embedding_bags(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                    const BagOptions& options) {
  require_rank(weight, 2);
  require_rank(offsets, 1);
  const int64_t bags = offsets.numel() - (options.has_last_offset ? 1 : 0);
  require(bags >= 0, "offsets must hold the last offset, but is empty");
  const auto real_bags = [&](const Tensor& tensor) { return tensor.narrow(0, 0, bags); };

  const Tensor ids = indices.flatten();
  const Tensor rows = rows_of(weight, ids).read();
  const Tensor numbers = bag_numbers(offsets, ids.numel());
  const Expr bag_of_index = minimum(numbers, std::max<int64_t>(bags - 1, 0));
  const Tensor bag_of_row = eval(where(ids == options.padding_row, bags, numbers));
  const Tensor sizes =
      real_bags(combine_bags(full({1}, 1, DType::Int64), bag_of_row, bags, 0, Combine::Add));

  if (options.mode == BagMode::Max) {
    const Tensor maxima =
        combine_bags(rows, bag_of_row, bags, lowest_of(rows.dtype), Combine::Maximum);
    return {where(sizes > 0, real_bags(maxima), 0), bag_of_index, sizes.flatten(),
            real_bags(first_maxima(rows, ids, bag_of_row, maxima))};
  }
  const Expr terms =
      options.weights.defined() ? rows * options.weights.reshape({ids.numel(), 1}) : rows;
  const Expr totals = real_bags(combine_bags(terms, bag_of_row, bags, 0, Combine::Add));
  return {options.mode == BagMode::Mean ? totals / maximum(sizes, 1) : totals,
          bag_of_index,
          sizes.flatten(),
          {}};
}

ACLNN(Embedding, (In, weight), (In, indices), (Out, out)) {
  require_rank(weight, 2);
  store(out, rows_of(weight, indices).read());
}

ACLNN(EmbeddingDenseBackward, (In, grad), (In, indices), (int64_t, numWeights),
      (int64_t, paddingIdx), (bool, scaleGradByFreq), (Out, out)) {
  store_table_gradient(out, grad, indices, numWeights, paddingIdx, scaleGradByFreq);
}

// A row that is named twice is scaled once: both writes start from the same values.
ACLNN(EmbeddingRenorm, (InOut, selfRef), (In, indices), (double, maxNorm), (double, normType)) {
  require_rank(selfRef, 2);
  require_floating(selfRef);
  const Selection selection = Selection::slices(selfRef, 0, indices);
  const Tensor rows = selection.read();
  selection.write(rows * shrink_factor(vector_norm(rows, normType, {-1}, Keep::Axes), maxNorm));
}

// `scaleGradByFreq` and `sparse` concern only the gradient. Clients pass an empty tensor for an
// output that they do not need.
ACLNN(EmbeddingBag, (In, weight), (In, indices), (In, offsets), (bool, scaleGradByFreq),
      (int64_t, mode), (bool, sparse), (MaybeIn, perSampleWeights), (bool, includeLastOffset),
      (int64_t, paddingIdx), (Out, output), (Out, offset2bag), (Out, bagSize), (Out, maxIndices)) {
  const auto kind = from_code<BagMode>(
      "mode", mode,
      {{0, "sum", BagMode::Sum}, {1, "mean", BagMode::Mean}, {2, "max", BagMode::Max}});
  require(kind == BagMode::Sum || !perSampleWeights.defined(),
          "perSampleWeights needs mode 0 (sum), but mode is {}", mode);
  const Bags bags = embedding_bags(weight, indices, offsets,
                                   {kind, perSampleWeights, includeLastOffset, paddingIdx});
  require_shape(output, bags.values.shape());
  if (offset2bag.numel() > 0) store(offset2bag, bags.bag_of_index);
  store(bagSize, pad(bags.sizes, {0}, {bagSize.numel() - bags.sizes.numel()}));
  store(output, bags.values);
  if (kind == BagMode::Max) return store(maxIndices, bags.max_indices);
  assign(maxIndices, 0);
}

}  // namespace uncanny::ops
