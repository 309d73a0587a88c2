#include "ops/convolution/convolution.h"

#include <utility>

#include "ops/convolution/channels_last.h"
#include "ops/convolution/plain.h"
#include "ops/convolution/tuned.h"
#include "ops/core/math.h"
#include "ops/core/number_formats.h"
#include "ops/core/step.h"

namespace uncanny::ops {
namespace {

/// The type in which a kernel takes both operands.
DType operand_type(const Tensor& a, const Tensor& b) {
  const DType promoted = promote(a.dtype, b.dtype);
  return widens_to_float(promoted) ? promoted : compute_type(promoted);
}

/// Convolves, or with `adjoint` goes the other way, into a result of this shape.
Tensor apply_filters(kernels::Convolution forward, bool adjoint, const Tensor& images,
                     const Tensor& filters, const Dims& shape, const Epilogue& epilogue) {
  const DType dtype = epilogue.dtype.value_or(promote(images.dtype, filters.dtype));
  forward.dtype = operand_type(images, filters);
  const Tensor source = dense(images, forward.dtype);
  const Tensor weights = dense(filters, forward.dtype);
  require_shape(epilogue.bias, {shape[1]});

  const bool tuned = widens_to_float(forward.dtype);
  if (!tuned || !widens_to_float(dtype)) {
    Tensor sums;
    if (tuned) {
      sums = apply_filters(forward, adjoint, source, weights, shape, {.dtype = DType::Float32});
    } else {
      sums = empty(shape, forward.dtype);
      add_plain_convolution(forward, adjoint ? Unknown::Input : Unknown::Output,
                            adjoint ? sums : source, weights, adjoint ? source : sums);
    }
    Epilogue rest = epilogue;
    if (rest.bias.defined()) {
      rest.bias = rest.bias.reshape(Dims::filled(shape.size() - 1, 1).with(0, shape[1]));
    }
    return eval(apply_epilogue(rest, sums), dtype);
  }

  const FinishedResult result(shape, dtype, epilogue, FinishedResult::Bias::ByRow);
  if (adjoint) {
    step({source, weights, result.bias, result.residual}, {result.tensor}, [=](const Frame& frame) {
      kernels::convolve_transposed(forward, frame.in(source), frame.in(weights),
                                   result.destination(frame));
    });
  } else {
    add_tuned_convolution(forward, source, weights, result);
  }
  return result.tensor;
}

/// The gradient of a complex product takes the other factor's conjugate.
Tensor conjugated(const Tensor& tensor) {
  return is_complex(tensor.dtype) ? eval(conj(tensor)) : tensor;
}

}  // namespace

Dims convolution_shape(const Dims& input, const Dims& weight, const ConvolutionOptions& options) {
  return geometry_of(input, weight, options).result;
}

Tensor convolution(const Expr& images, const Tensor& filters, const ConvolutionOptions& options,
                   const Epilogue& epilogue) {
  const Geometry geometry = geometry_of(images.shape(), filters.shape, options);
  const bool rounds = images.dtype() == DType::Float32 &&
                      NumberFormats::current().cube != NumberFormats::Cube::Float32;
  const Expr input = rounds ? Expr(as_cube_operand(as_tensor(images, DType::Float32))) : images;
  const Tensor weight = as_cube_operand(filters);
  const Tensor result = try_channels_last(geometry, input, weight, options, epilogue);
  if (result.defined()) return result;
  return apply_filters(geometry.forward, options.transposed, as_tensor(input, input.dtype()),
                       weight, geometry.result, epilogue);
}

Tensor convolution_input_gradient(const Tensor& gradient, const Dims& input_shape,
                                  const Tensor& weight, const ConvolutionOptions& options) {
  const auto [forward, shape] = geometry_of(input_shape, weight.shape, options);
  require_shape(gradient, shape);
  return apply_filters(forward, !options.transposed, as_cube_operand(gradient),
                       conjugated(as_cube_operand(weight)), input_shape, {});
}

Tensor convolution_weight_gradient(const Tensor& gradient, const Tensor& input,
                                   const Dims& weight_shape, const ConvolutionOptions& options) {
  const Geometry geometry = geometry_of(input.shape, weight_shape, options);
  require_shape(gradient, geometry.result);
  kernels::Convolution forward = geometry.forward;
  forward.dtype = operand_type(gradient, input);
  Tensor images = dense(conjugated(as_cube_operand(input)), forward.dtype);
  Tensor outputs = dense(as_cube_operand(gradient), forward.dtype);
  if (options.transposed) std::swap(images, outputs);
  const Tensor result = empty(weight_shape, forward.dtype);
  if (!widens_to_float(forward.dtype)) {
    add_plain_convolution(forward, Unknown::Weights, images, result, outputs);
    return dense(result, promote(gradient.dtype, input.dtype));
  }
  step({images, outputs}, {result}, [=](const Frame& frame) {
    kernels::convolution_weight_gradient(forward, frame.in(images), frame.in(outputs),
                                         frame.out(result));
  });
  return result;
}

}  // namespace uncanny::ops
