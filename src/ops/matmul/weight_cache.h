// Keeps rearranged copies of weights for as long as the weights are not written.
#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"
#include "ops/core/step.h"

namespace uncanny::ops {

/// An operand whose rearranged copy may be kept between runs. Make it when planning.
class CachedWeights {
 public:
  enum class Use : uint8_t { Product, Convolution, Integers };

  /// `floats` is the size of the copy. It is never kept if that is zero, if the plan itself
  /// computes the weights, or without `may_keep`. The view, the use and the size must determine the
  /// contents.
  CachedWeights(const Tensor& weights, Use use, int64_t floats, bool may_keep = true);

  /// The copy, or null if there is none. `fill` makes it when the same unchanged weights come for
  /// the second time, so an operand that changes between calls costs nothing.
  std::shared_ptr<const float> find(const Frame& frame, FunctionRef<void(float*)> fill) const;

  /// Calls `body` with the copy, which `fill` makes in working memory if none is kept.
  void use(const Frame& frame, FunctionRef<void(float*)> fill,
           FunctionRef<void(const float*)> body) const;

 private:
  Tensor weights_;
  Use use_;
  int64_t floats_;
  bool may_keep_;
};

}  // namespace uncanny::ops
