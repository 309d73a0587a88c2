// Images whose channels lie innermost in memory. Their shape is still [batch, channels,
// spatial...], so any operator can read them; those that know the layout keep it.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

/// What a result may be: contiguous, or with channels last if an operand has them so.
enum class ResultLayout : bool { Contiguous, OfOperands };

/// Of an expression, its largest tensor decides. False if the layouts cannot be told apart.
bool has_channels_last(const Expr& images);

/// The view [batch, spatial..., channels], and the way back.
inline Tensor as_pixels(const Tensor& images) { return images.move_axis(1, -1); }
inline Tensor as_images(const Tensor& pixels) { return pixels.move_axis(-1, 1); }

/// Values by axis, in the order of `as_pixels`.
Dims in_pixel_order(const Dims& values);

Tensor empty_images(const Dims& shape, DType dtype, bool channels_last);

/// Computes into a new tensor, with channels last if the value has them so.
Tensor eval_in_layout(const Expr& value, DType dtype);

}  // namespace uncanny::ops
