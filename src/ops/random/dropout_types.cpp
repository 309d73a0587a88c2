// The types for dropout. In all of them, the probability is that of keeping an element.

#include "ops/normalization/softmax.h"
#include "ops/random/draws.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Expr random_keeps(const Dims& shape, const Scalar& probability, const RandomState& state) {
  return random_uniform(checked_shape(shape), DType::Float32, 0, 1, state) < probability;
}

Expr dropped(const Expr& x, const Expr& keeps, const Expr& probability) {
  const Tensor scale =
      eval(where(probability == 0, 0, 1 / probability), compute_type(floating_type(x.dtype())));
  return cast(x * keeps * scale, x.dtype());
}

Expr keeps_by_byte(const Tensor& mask, const Dims& shape) {
  const int64_t count = shape.product();
  require(mask.numel() >= count, "mask must have a byte for each of {} elements, but has {}", count,
          mask.numel());
  return truth(mask.flatten().narrow(0, 0, count).reshape(shape));
}

}  // namespace

/// A bit for each element.
OP_TYPE(DropOutGenMask, (DimsIn, shape), (NumberIn, prob), (Out, y), (Int, seed, 0),
        (Int, seed2, 0), (Random)) {
  return padded_dropout_mask(shape, prob.real(), next_state(seed, seed2));
}

OP_TYPE(DropOutDoMask, (Lazy, x), (In, mask), (ScalarIn, keep_prob), (Out, y),
        (ExactFrom, keep_prob), (Like, DropoutDoMask, "self mask _")) {
  return dropped(x, unpack_mask(mask, x.shape()), keep_prob);
}

/// A byte for each element. torch_npu's buffers for it have that shape, or are flat, or are rounded
/// up to 128 bytes, and only a bounded result fits them all.
OP_TYPE(DropOutGenMaskV3, (DimsIn, shape), (NumberIn, prob), (Out, y), (Int, seed, 0),
        (Int, seed2, 0), (Random)) {
  const Tensor keeps = eval(random_keeps(shape, prob, next_state(seed, seed2)), DType::UInt8);
  return Bounded{keeps, constant(Ints(shape.begin(), shape.end()))};
}

OP_TYPE(DropOutGenMaskV4, (DimsIn, shape), (NumberIn, prob), (Out, y), (Int, seed, 0),
        (Int, seed2, 0), (ElementType, dtype, DType::Bool), (Random)) {
  return cast(random_keeps(shape, prob, next_state(seed, seed2)), dtype);
}

OP_TYPE(DropOutDoMaskV3, (Lazy, x), (In, mask), (ScalarIn, keep_prob), (Out, y),
        (ExactFrom, keep_prob)) {
  return dropped(x, keeps_by_byte(mask, x.shape()), keep_prob);
}

/// y1 is the softmax of x1 + alpha * x2, and y2 is that after dropout.
OP_TYPE(AxpyWithSoftmaxAndDropOutDoMask, (Lazy, x1), (Lazy, x2), (In, mask), (Out, y1), (Out, y2),
        (Real, alpha), (Real, input_keep_prob), (DimList, axis, {-1})) {
  const DType dtype = x1.dtype();
  const Tensor y = softmax(eval(x1 + x2 * alpha, compute_type(dtype)), only_axis(axis));
  return {cast(y, dtype), cast(dropped(y, keeps_by_byte(mask, y.shape), input_keep_prob), dtype)};
}

/// The gradient of that type's x2.
OP_TYPE(DropoutWithMulsAndSoftmaxGrad, (In, y_grad), (In, mask), (In, softmax_output),
        (Out, x_grad), (Real, input_keep_prob), (Real, alpha), (DimList, axes, {-1})) {
  const Tensor grad =
      eval(dropped(widened(y_grad), keeps_by_byte(mask, y_grad.shape), input_keep_prob));
  return cast(softmax_backward(grad, widened(softmax_output), only_axis(axes)) * alpha,
              softmax_output.dtype);
}

/// Drops whole channels.
OP_TYPE(CustDropout2D, (In, x), (Out, y), (Out, mask), (Real, keep_prob), (Random)) {
  require_rank(x, 2, Dims::kCapacity);
  const Dims channels = join(x.shape.slice(0, 2), Dims::filled(x.rank() - 2, 1));
  const Tensor keeps = eval(random_keeps(channels, keep_prob, next_state(0, 0)));
  return {dropped(x, keeps, keep_prob), keeps.expand(x.shape)};
}
OP_TYPE_ALIAS(CustDropout3D, CustDropout2D)

}  // namespace uncanny::ops
