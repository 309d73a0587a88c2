#include "ops/quantization/grouped.h"

#include "ops/aclnn/entry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/quantization/blocks.h"
#include "ops/quantization/quantize.h"

namespace uncanny::ops {
namespace {

/// [rows, 1], with zero for the rows in no group.
Expr group_of_each_row(const Groups& groups) {
  return groups.spread(iota(groups.count()).unsqueeze(1));
}

/// Moves the groups' rows apart, so that each group starts a block of `block` rows. Group g starts
/// at the block (its first row / block + g), which leaves room whatever the groups' lengths are.
class SpacedGroups {
 public:
  SpacedGroups(const Tensor& ends, int64_t rows, int64_t block) {
    require_rank(ends, 1);
    require(block > 0, "a block must have at least one row, but has {}", block);
    const Groups groups(ends, GroupList::Ends, ends.shape[0], rows);
    const Expr first = groups.spread(groups.spans().narrow(1, 0, 1));
    const Expr start = (floor_divide(first, block) + group_of_each_row(groups)) * block;
    places_ = eval(groups.within(start + iota(rows).unsqueeze(1) - first, -1)).squeeze(1);
    spaced_rows_ = (rows / block + groups.count()) * block;
  }

  /// Along the last axis but one. The gaps hold zeros.
  Tensor spaced(const Tensor& x) const {
    return add_into_rows(x.move_axis(-2, 0), places_, spaced_rows_).move_axis(0, -2);
  }

  /// The way back. Rows in no group become zeros.
  Tensor closed_up(const Expr& x) const {
    return eval(take_rows(eval(x, DType::Float32).move_axis(-2, 0), places_)).move_axis(0, -2);
  }

 private:
  Tensor places_;
  int64_t spaced_rows_ = 0;
};

void require_float8_result(const Tensor& values, DType dtype, std::string_view rounding) {
  require_dtype(values, {DType::HiFloat8, DType::Float8E5M2, DType::Float8E4M3});
  require_dtype(values, {dtype});
  require_usual_rounding(dtype, rounding);
}

/// `x` is scaled by group, and the largest magnitudes are those from before.
void store_with_magnitudes(const Tensor& values, const Tensor& magnitudes, const Tensor& x,
                           const Tensor& scale, const Tensor& ends, std::string_view rounding,
                           DType dtype) {
  require_floating(x);
  require_rank(x, 1, 8);
  require_float8_result(values, dtype, rounding);
  const Tensor rows = x.reshape({x.shape[0], x.shape.slice(1).product()});
  const Groups groups = Groups::or_one(ends, GroupList::Ends, rows.shape[0]);
  require_shape(scale, {groups.count()});
  const Expr levels = retype(rows, DType::Float32) * groups.spread(scale.unsqueeze(1));
  store(values, eval(saturate(levels, dtype)).reshape(x.shape));
  store(magnitudes, group_magnitudes(rows, groups).squeeze(1));
}

}  // namespace

void store_grouped_mx(const Tensor& values, const Tensor& scale, const Tensor& x,
                      const Tensor& ends, Microscaling how) {
  how.axis = -2;
  if (!ends.defined()) return store_mx(values, scale, x, how);
  require_floating(x);
  require_rank(x, 2);
  require_dtype(values, {how.dtype});
  require_dtype(scale, {DType::Float8E8M0});
  const SpacedGroups groups(ends, x.shape[0], 2 * how.block);
  const DynamicallyQuantized result = quantize_mx(groups.spaced(x), how);
  store(values, groups.closed_up(result.values));
  store(scale, result.scale);
}

Tensor group_magnitudes(const Tensor& rows, const Groups& groups) {
  const Tensor largest = zeros({groups.count(), 1}, DType::Float32);
  if (rows.numel() == 0 || groups.count() == 0) return largest;
  const Tensor of_rows = eval(groups.within(amax(abs(rows), {1}, Keep::Axes)), DType::Float32);
  const Tensor owners = eval(group_of_each_row(groups) + zeros(of_rows.shape, DType::Int64));
  scatter_into(largest, 0, owners, of_rows, Combine::Maximum);
  return largest;
}

ACLNN(GroupedDynamicMxQuantV2, (In, x), (In, groupIndex), (Text, roundMode), (Type, dstType),
      (int64_t, blocksize), (int64_t, scaleAlg), (double, dstTypeMax), (Out, yOut),
      (Out, mxscaleOut)) {
  require(blocksize == kMxBlock, "blocksize must be {}, but is {}", kMxBlock, blocksize);
  store_grouped_mx(yOut, mxscaleOut, x, groupIndex,
                   {dstType, scaleAlg, roundMode, -2, blocksize, dstTypeMax});
}

ACLNN(GroupedDynamicBlockQuant, (In, x), (In, groupList), (double, minScale), (Text, roundMode),
      (Type, dstType), (int64_t, rowBlockSize), (int64_t, colBlockSize), (int64_t, groupListType),
      (Out, yOut), (Out, scaleOut)) {
  constexpr int64_t kTallestBlock = 512;
  require_floating(x);
  require_rank(x, 2, 3);
  require_float8_result(yOut, dstType, roundMode);
  require(groupListType == 0, "groupListType must be 0, but is {}", groupListType);
  require(rowBlockSize <= kTallestBlock, "rowBlockSize must be at most {}, but is {}",
          kTallestBlock, rowBlockSize);
  require(minScale == 0, "minScale must be 0, but is {}: Uncanny lacks the others", minScale);
  const SpacedGroups groups(groupList, x.shape[-2], rowBlockSize);
  const DynamicallyQuantized result =
      quantize_blocks(groups.spaced(x), {rowBlockSize, colBlockSize, 0, {}, dstType});
  store(yOut, groups.closed_up(result.values));
  store(scaleOut, result.scale);
}

ACLNN(QuantMax, (In, x), (In, scale), (Text, roundMode), (Type, dstType), (Out, yOut),
      (Out, amaxOut)) {
  store_with_magnitudes(yOut, amaxOut, x, scale, {}, roundMode, dstType);
}

ACLNN(GroupedQuantMax, (In, x), (In, scale), (In, groupList), (Text, roundMode), (Type, dstType),
      (Out, yOut), (Out, amaxOut)) {
  store_with_magnitudes(yOut, amaxOut, x, scale, groupList, roundMode, dstType);
}

}  // namespace uncanny::ops
