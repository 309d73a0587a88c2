#include "ops/convolution/channels_last.h"

#include <algorithm>

#include "kernels/convolution/depthwise.h"
#include "kernels/matmul/blocking.h"
#include "ops/core/layout.h"
#include "ops/core/node.h"
#include "ops/core/program.h"
#include "ops/matmul/matmul.h"
#include "ops/matmul/weight_cache.h"

namespace uncanny::ops {
namespace {

bool is_one_tap(const kernels::Convolution& shape) {
  return shape.groups == 1 && std::ranges::all_of(shape.axes, [](const auto& axis) {
           return axis.kernel == 1 && axis.padding == 0 && axis.span(axis.output) <= axis.input;
         });
}

bool is_pointwise(const kernels::Convolution& shape) {
  return shape.groups == 1 &&
         std::ranges::all_of(shape.axes, &kernels::ConvolutionAxis::is_pointwise);
}

/// A convolution of one tap reads a view of its input, whatever its strides.
bool suits_layout(kernels::Convolution shape) {
  if (is_one_tap(shape)) {
    for (kernels::ConvolutionAxis& axis : shape.axes) axis = {axis.output, axis.output};
  }
  return kernels::suits_channels_last(shape);
}

/// The tuned kernels take two operands of one type, and give that type.
bool has_plain_types(DType input, const Tensor& weight, const Epilogue& epilogue) {
  return widens_to_float(input) && weight.dtype == input && epilogue.dtype.value_or(input) == input;
}

/// A result in the order of `as_pixels`, and the epilogue on the way to it.
FinishedResult pixels_for(const Dims& shape, DType dtype, Epilogue epilogue,
                          const Tensor& claimed = {}) {
  require_shape(epilogue.bias, {shape[1]});
  if (epilogue.residual.defined()) epilogue.residual = as_pixels(epilogue.residual.expand(shape));
  FinishedResult result(in_pixel_order(shape), dtype, epilogue, FinishedResult::Bias::ByColumn);
  if (claimed.defined()) result.tensor = as_pixels(claimed);
  return result;
}

/// Images that the kernels can read: along the channels or along the rows, they are contiguous.
Tensor readable(const Tensor& images) {
  const bool will_do = images.strides[1] == 1 || images.strides[-1] == 1;
  return will_do ? images : as_images(dense(as_pixels(images)));
}

kernels::ImageStrides strides_of(const Tensor& images) {
  const Dims& strides = images.strides;
  return {strides[0], strides[1], images.rank() > 3 ? strides[-2] : 0, strides[-1]};
}

/// The filters of a 1 x 1 convolution, packed as the right operand of a product.
class PackedFilters {
 public:
  explicit PackedFilters(const Tensor& weight)
      : matrix_(weight.reshape(weight.shape.slice(0, 2)).transpose()),
        floats_(kernels::packed_right_size(matrix_.shape[0], matrix_.shape[1])),
        cached_(matrix_, CachedWeights::Use::Product, floats_) {}

  const Tensor& tensor() const { return matrix_; }

  void use(const Frame& frame, FunctionRef<void(const kernels::PackedMatrix&)> body) const {
    const auto pack = [&](float* copy) {
      kernels::pack_matrix(
          {frame.in(matrix_), matrix_.dtype, matrix_.strides[0], matrix_.strides[1]},
          matrix_.shape[0], matrix_.shape[1], copy);
    };
    const auto kept = cached_.find(frame, pack);
    const Scratch<float> own(kept ? 0 : floats_);
    if (!kept) pack(own.data());
    body({kept ? kept.get() : own.data(), matrix_.shape[0], matrix_.shape[1]});
  }

 private:
  Tensor matrix_;
  int64_t floats_;
  CachedWeights cached_;
};

/// A matrix with a row for each pixel.
Tensor rows_of(const Tensor& images) {
  return as_pixels(images).reshape({images.shape.with(1, 1).product(), images.shape[1]});
}

/// The pixels that a convolution of one tap reads.
Tensor sampled(Tensor input, const Geometry& geometry) {
  for (int axis = -1; axis >= 2 - input.rank(); --axis) {
    input = input.narrow(axis, 0, geometry.result[axis], geometry.forward.axes[3 + axis].stride);
  }
  return input;
}

/// For so few pixels that the filters are best read as they are stored.
Tensor multiply_few_pixels(const Dims& shape, const Tensor& input, const Tensor& weight,
                           Epilogue epilogue) {
  require_shape(epilogue.bias, {shape[1]});
  if (epilogue.residual.defined()) epilogue.residual = rows_of(epilogue.residual.expand(shape));
  const Tensor filters = weight.reshape(weight.shape.slice(0, 2)).transpose();
  return as_images(matmul(rows_of(input), filters, epilogue).reshape(in_pixel_order(shape)));
}

void multiply_pixels(const Tensor& input, const Tensor& weight, const FinishedResult& result) {
  const Tensor rows = rows_of(input);
  const PackedFilters filters(weight);
  step({rows, filters.tensor(), result.bias, result.residual}, {result.tensor},
       [=](const Frame& frame) {
         filters.use(frame, [&](const kernels::PackedMatrix& packed) {
           kernels::multiply_on_pool(rows.shape[0],
                                     {frame.in(rows), rows.dtype, rows.strides[0], rows.strides[1]},
                                     packed, result.destination(frame), result.tensor.strides[-2]);
         });
       });
}

/// The same, where each task computes its rows of the input as it comes to them.
void multiply_computed_pixels(const Expr& input, const Tensor& weight,
                              const FinishedResult& result) {
  const Dims& shape = input.shape();
  const Program program(input, DType::Float32, shape, in_pixel_order(axis_range(0, shape.size())));
  const PackedFilters filters(weight);
  Tensors reads = program.input_tensors();
  reads.insert(reads.end(), {filters.tensor(), result.bias, result.residual});
  step(reads, {result.tensor}, [=](const Frame& frame) {
    const auto compute_rows = [&](int64_t first, int64_t count, float* target) {
      Program::Evaluator evaluate(program, frame);
      const int64_t floats = count * shape[1];
      for (int64_t done = 0; done < floats; done += program.block_length()) {
        evaluate(first * shape[1] + done, std::min(program.block_length(), floats - done),
                 target + done);
      }
    };
    filters.use(frame, [&](const kernels::PackedMatrix& packed) {
      kernels::multiply_computed(shape.with(1, 1).product(), compute_rows, packed,
                                 result.destination(frame), result.tensor.strides[-2]);
    });
  });
}

void convolve_pixels(kernels::Convolution shape, const Tensor& input, const Tensor& weight,
                     const FinishedResult& result) {
  const Tensor source = readable(input);
  shape.output_gap = result.tensor.strides[-2] - result.tensor.shape[-1];
  shape.dtype = source.dtype;
  shape.channels_last = strides_of(source);
  // The cache must tell apart the same weights in other groups.
  const Tensor weights = dense(weight).split_axis(0, {shape.groups, shape.out_channels});
  const CachedWeights cached(weights, CachedWeights::Use::Convolution,
                             kernels::prepared_weights_size(shape));
  step({source, weights, result.bias, result.residual}, {result.tensor}, [=](const Frame& frame) {
    const auto prepared = cached.find(
        frame, [&](float* copy) { kernels::prepare_weights(shape, frame.in(weights), copy); });
    kernels::convolve(shape, frame.in(source), frame.in(weights), result.destination(frame),
                      prepared.get());
  });
}

}  // namespace

Tensor try_channels_last(const Expr& input, const Tensor& weight, const ConvolutionOptions& options,
                         const Epilogue& epilogue) {
  const Geometry geometry = geometry_of(input.shape(), weight.shape, options);
  const kernels::Convolution& shape = geometry.forward;
  if (options.transposed || !has_plain_types(input.dtype(), weight, epilogue)) return {};
  // With one pixel an image, the two layouts are the same.
  const bool is_product = is_one_tap(shape) && shape.output_size() == 1 && weight.numel() > 0;
  if (!is_product && !(options.channels_last && suits_layout(shape))) return {};
  const bool is_tensor = input.node().kind == Node::Kind::Load;
  const auto images = [&] {
    return is_tensor ? input.node().tensor : eval_in_layout(input, input.dtype());
  };
  const int64_t pixels = shape.batch * shape.output_size();
  if (is_product || (is_one_tap(shape) && pixels <= kernels::kFewRows)) {
    return multiply_few_pixels(geometry.result, sampled(images(), geometry), weight, epilogue);
  }
  // A residual must be laid out as the result is.
  const Place place = epilogue.residual.defined() ? Place{} : options.place;
  const FinishedResult result = pixels_for(geometry.result, input.dtype(), epilogue,
                                           places().claim(place, geometry.result, input.dtype()));
  // Threads that share the filters would each compute all of a lazy input.
  if (!is_tensor && is_pointwise(shape) && has_channels_last(input) &&
      pixels >= shape.out_channels) {
    multiply_computed_pixels(input, weight, result);
  } else if (is_one_tap(shape)) {
    multiply_pixels(sampled(images(), geometry), weight, result);
  } else {
    convolve_pixels(shape, images(), weight, result);
  }
  return as_images(result.tensor);
}

Tensor expanded_convolution(const Tensor& input, const Tensor& expansion_weight,
                            const Epilogue& expansion_epilogue, const Tensor& weight,
                            const ConvolutionOptions& options, const Epilogue& epilogue) {
  const ConvolutionOptions plain{.channels_last = options.channels_last};
  const Geometry first = geometry_of(input.shape, expansion_weight.shape, plain);
  const Geometry second = geometry_of(first.result, weight.shape, options);
  kernels::Convolution shape = second.forward;
  const bool can_chain = options.channels_last && is_pointwise(first.forward) &&
                         shape.is_depthwise() && kernels::suits_channels_last(shape) &&
                         has_channels_last(input) && !expansion_epilogue.residual.defined() &&
                         has_plain_types(input.dtype, expansion_weight, expansion_epilogue) &&
                         has_plain_types(input.dtype, weight, epilogue);
  if (!can_chain || !kernels::gains_from_expansion(shape)) {
    return convolution(convolution(input, expansion_weight, plain, expansion_epilogue), weight,
                       options, epilogue);
  }
  shape.dtype = input.dtype;
  shape.channels_last = strides_of(input);
  const PackedFilters filters(expansion_weight);
  const Tensor weights = dense(weight);
  const FinishedResult between = pixels_for({0, first.result[1]}, input.dtype, expansion_epilogue);
  const FinishedResult result = pixels_for(second.result, input.dtype, epilogue);
  step({input, filters.tensor(), between.bias, weights, result.bias, result.residual},
       {result.tensor}, [=](const Frame& frame) {
         filters.use(frame, [&](const kernels::PackedMatrix& packed) {
           const kernels::Expansion expansion{packed, between.epilogue(frame)};
           kernels::convolve_depthwise(shape, frame.in(input), frame.in(weights),
                                       result.destination(frame), &expansion);
         });
       });
  return as_images(result.tensor);
}

}  // namespace uncanny::ops
