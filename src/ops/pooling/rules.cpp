// What the chips refuse of pooling.

#include <algorithm>

#include "ops/rules/rule.h"

namespace uncanny::ops::rules {
namespace {

bool is_not_dilated(Arguments& call) {
  return std::ranges::all_of(call.integers("dilation"), [](int64_t step) { return step == 1; });
}

const Table kRules{{
                       {"AvgPool2d", kFloats, manual("nn.functional.avg_pool2d")},
                       {"AdaptiveAvgPool2d AdaptiveAvgPool3d", kFloats,
                        manual("nn.functional.adaptive_avg_pool2d")},
                       {"MaxPool2dWithMask MaxPool2dWithIndices MaxPool3dWithArgmax", kFloats,
                        manual("nn.functional.max_pool2d")},
                   },
                   {
                       {"dilation", "MaxPool2dWithMask MaxPool2dWithIndices MaxPool3dWithArgmax",
                        "dilation must be 1", is_not_dilated,
                        "Take the maximum of strided slices, or of what unfold gives",
                        manual("nn.functional.max_pool2d")},
                   }};

}  // namespace
}  // namespace uncanny::ops::rules
