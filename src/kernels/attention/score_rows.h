// The softmax of one query over one block of keys, and its gradient.
#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace uncanny::kernels {

/// What turns a run of dot products into scores. Null parts are left out.
struct ScoreRow {
  int64_t count = 0;
  float scale = 1;
  bool has_half_scores = false;
  const uint8_t* hidden = nullptr;
  const void* bias = nullptr;
  DType bias_dtype = DType::Float32;
  float bias_scale = 1;
  const uint8_t* dropout = nullptr;
  int64_t first_dropout_bit = 0;
  float dropout_scale = 1;
};

struct RunningSoftmax {
  float maximum;
  float sum;
};

/// Turns `products` into unnormalised weights after dropout, with zeros up to a whole vector. If
/// the maximum rises, rescales the `width` values accumulated so far, in whole vectors.
void advance_softmax(const ScoreRow& row, float* products, RunningSoftmax& softmax,
                     float* accumulated, int64_t width);

/// Turns `products` into weights after dropout, and the gradients of those weights into gradients
/// of the products, both with zeros up to a whole vector. `expected_gradient` is the output's dot
/// product with its gradient. Adds to `bias_gradient` unless that is null.
void differentiate_softmax(const ScoreRow& row, float* products, float* gradients,
                           const RunningSoftmax& softmax, float expected_gradient,
                           float* bias_gradient);

}  // namespace uncanny::kernels
