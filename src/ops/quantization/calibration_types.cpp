// The type that chooses how to quantise a layer's input to int8.

#include <cmath>
#include <limits>

#include "ops/indexing/indexing.h"
#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// From the first of the range up to, but without, the second.
Expr search_factors(const std::vector<float>& range, double step) {
  constexpr double kMostFactors = 1 << 20;
  require(range.size() == 2, "search_range must have 2 entries, but has {}", range.size());
  const double count = std::ceil((static_cast<double>(range[1]) - range[0]) / step);
  require(step > 0 && count >= 1 && count <= kMostFactors,
          "search_step must go from 1 to {} times into search_range, but goes {} times",
          kMostFactors, count);
  return range[0] + iota(static_cast<int64_t>(count)) * step;
}

}  // namespace

/// Input feature map reconstruction. The range between two percentiles of the data's cumulative
/// histogram is stretched by each factor in turn, and the one with the least squared error wins.
OP_TYPE(IFMR, (In, data), (ScalarIn, data_min), (ScalarIn, data_max), (In, cumsum), (Out, scale),
        (Out, offset), (Real, min_percentile), (Real, max_percentile), (RealList, search_range),
        (Real, search_step), (Flag, with_offset)) {
  require_rank(cumsum, 1);
  const auto percentile = [&](double share) {
    const Tensor bins_below = sum(cumsum / data.numel() < share, {0});
    return eval(data_min + bins_below / cumsum.numel() * (data_max - data_min), DType::Float32);
  };
  const Tensor high = percentile(max_percentile);
  const Tensor low = percentile(1 - min_percentile);
  const Expr factors = search_factors(search_range, search_step);
  const Expr least = minimum(low, 0);
  const Expr width = with_offset ? (maximum(high, 0) * factors - least) / 255
                                 : maximum(abs(high), abs(low)) * factors / 127;
  const Tensor scales =
      eval(where(width < std::numeric_limits<float>::epsilon(), 1, width)).unsqueeze(1);
  const Tensor offsets =
      with_offset ? eval(-128 - round(least / scales)) : zeros(scales.shape, scales.dtype);

  const Tensor values = data.flatten();
  const Expr restored = (clamp(round(values / scales) + offsets, -128, 127) - offsets) * scales;
  const Tensor best = argmin(sum(square(restored - values), {1}), 0);
  return {index_select(scales, 0, best), index_select(offsets, 0, best)};
}

}  // namespace uncanny::ops
