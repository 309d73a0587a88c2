// The types for distinct elements and slices. Nothing is known of an output that its flag does not
// ask for: torch_npu may give it room for one element only.

#include "ops/schema/declare.h"
#include "ops/sorting/unique.h"

namespace uncanny::ops {
namespace {

Result only_if(bool is_asked_for, const Result& result) {
  return is_asked_for ? result : Unspecified{};
}

/// MindSpore passes 0, which is DT_FLOAT, and means the default.
DType index_type(DType out_idx) { return out_idx == DType::Int64 ? out_idx : DType::Int32; }

}  // namespace

OP_TYPE(Unique, (In, x), (Out, y), (Out, idx), (ElementType, out_idx, DType::Int32)) {
  const Distinct found = unique(x, std::nullopt, Distinction::ByFirstAppearance);
  return {found.values, cast(found.inverse, index_type(out_idx))};
}

OP_TYPE(UniqueWithCountsAndSorting, (In, x), (Out, y), (Out, indices), (Out, counts),
        (Flag, return_inverse, false), (Flag, return_counts, false),
        (Ignored<Flag>, sorted, true)) {
  const Distinct found = unique(x, std::nullopt, Distinction::Sorted);
  return {found.values, only_if(return_inverse || return_counts, found.inverse),
          only_if(return_counts, found.counts)};
}

OP_TYPE(UniqueConsecutive, (In, x), (Out, y), (Out, idx), (Out, count), (Flag, return_idx, false),
        (Flag, return_counts, false), (Int, axis, kNoAxis)) {
  const Distinct found = unique(x, axis_unless_none(axis), Distinction::AmongNeighbours);
  return {found.values, only_if(return_idx, found.inverse), only_if(return_counts, found.counts)};
}

/// TensorFlow's keeps the order of first appearance. torch_npu adds the last output and the last
/// two attributes, and PyTorch sorts slices whichever value `sorted` has.
OP_TYPE(UniqueWithCountsExt2, (In, x), (DimsIn, axis), (Out, y), (Out, idx), (Out, count),
        (Out, inverse_indices), (ElementType, out_idx, DType::Int64), (Maybe<Flag>, sorted),
        (Ignored<Flag>, return_inverse, false)) {
  const Distinct found =
      unique(x, axis.empty() ? std::nullopt : std::optional(only_axis(axis)),
             sorted.has_value() ? Distinction::Sorted : Distinction::ByFirstAppearance);
  const Tensor inverse = dense(found.inverse, index_type(out_idx));
  return {found.values, inverse,
          Bounded{dense(found.counts.values, inverse.dtype), found.counts.shape}, inverse};
}

}  // namespace uncanny::ops
