// Attention whose operands may or may not suit the tuned operator.
#pragma once

#include <cstdint>
#include <limits>

#include "ops/core/tensor.h"

namespace uncanny::graph {

/// The score of a key that a query must not see.
constexpr double kHiddenScore = -std::numeric_limits<double>::infinity();

/// What becomes of a row of scores that has no softmax: all are minus infinity, or one is plus
/// infinity or NaN.
enum class UndefinedRow : uint8_t {
  ZeroIfHidden,  ///< A query that sees no key gets no weights, and the others get NaNs.
  Nan,
  Zero,
};

/// The tuned operator's result, or nothing if it does not take these operands.
ops::Tensor try_tuned_attention(const ops::Tensor& query, const ops::Tensor& key,
                                const ops::Tensor& value, const ops::Tensor& bias, double scale,
                                UndefinedRow rule);

/// The softmax of each row.
ops::Tensor attention_weights(const ops::Tensor& scores, UndefinedRow rule);

}  // namespace uncanny::graph
