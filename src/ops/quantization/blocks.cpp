#include "ops/quantization/blocks.h"

#include <algorithm>

#include "base/integer_math.h"
#include "ops/aclnn/entry.h"
#include "ops/quantization/quantize.h"

namespace uncanny::ops {

DynamicallyQuantized quantize_blocks(const Tensor& x, const BlockQuantization& how) {
  const double top = highest_level(how.dtype);
  require_floating(x);
  require_rank(x, 2, 3);
  require(how.rows > 0 && how.columns > 0,
          "the sides of a block must be positive, but are {} and {}", how.rows, how.columns);
  require(how.least_scale >= 0, "minScale must not be negative, but is {}", how.least_scale);
  const int64_t height = x.shape[-2];
  const int64_t width = x.shape[-1];
  const int64_t rows = std::min(how.rows, std::max<int64_t>(height, 1));
  const int64_t columns = std::min(how.columns, std::max<int64_t>(width, 1));
  const Tensor padded =
      pad(x, {0, 0}, {round_up(height, rows) - height, round_up(width, columns) - width});
  const Dims counts{ceil_div(height, rows), ceil_div(width, columns)};
  const Tensor blocks =
      padded.reshape(join(x.shape.slice(0, -2), {counts[0], rows, counts[1], columns}));
  Expr unbounded = symmetric_scale(blocks, {-3, -1}, top);
  if (how.clip.defined()) unbounded = unbounded * how.clip.reshape({});
  const Tensor scale = eval(maximum(unbounded, how.least_scale), DType::Float32);
  const Tensor levels = eval(saturate(maximum(divide_by_scale(blocks, scale), -top), how.dtype));
  return {levels.reshape(padded.shape).narrow(-2, 0, height).narrow(-1, 0, width),
          scale.reshape(join(x.shape.slice(0, -2), counts))};
}

ACLNN(DynamicBlockQuantV2, (In, x), (double, minScale), (Text, roundMode), (Type, dstType),
      (int64_t, rowBlockSize), (int64_t, colBlockSize), (double, dstTypeMax), (Out, yOut),
      (Out, scaleOut)) {
  require_dtype(yOut, {DType::Int8, DType::HiFloat8, DType::Float8E5M2, DType::Float8E4M3});
  require_dtype(yOut, {dstType});
  require_usual_rounding(dstType, roundMode);
  require(dstTypeMax == 0, "dstTypeMax must be 0, but is {}: Uncanny lacks the others", dstTypeMax);
  const DynamicallyQuantized result =
      quantize_blocks(x, {rowBlockSize, colBlockSize, minScale, {}, dstType});
  store(yOut, result.values);
  store(scaleOut, result.scale);
}

ACLNN(DynamicBlockQuant, (In, x), (double, minScale), (Text, roundMode), (Type, dstType),
      (int64_t, rowBlockSize), (int64_t, colBlockSize), (Out, yOut), (Out, scaleOut)) {
  aclnn_DynamicBlockQuantV2::Operator::define(x, minScale, roundMode, dstType, rowBlockSize,
                                              colBlockSize, 0, yOut, scaleOut);
}

}  // namespace uncanny::ops
