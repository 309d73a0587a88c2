// How operator types are told which axes their index tensors are for.
#pragma once

#include <algorithm>
#include <iterator>

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// An index for each leading axis, which is left out where the mask is 0. Indices beyond those that
/// the mask asks for take the next axes.
inline Tensors subscripts_by_axis(const Dims& mask, const Tensors& indices) {
  Tensors subscripts;
  std::ranges::copy_if(indices, std::back_inserter(subscripts), &Tensor::defined);
  for (int axis = 0; axis < mask.size(); ++axis) {
    if (mask[axis] == 0) subscripts.insert(subscripts.begin() + axis, Tensor{});
    require(axis < std::ssize(subscripts), "the mask {} asks for more indices than there are",
            mask);
  }
  return subscripts;
}

}  // namespace uncanny::ops
