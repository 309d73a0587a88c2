#include "ops/convolution/channels_last.h"

#include <algorithm>

#include "kernels/convolution/depthwise.h"
#include "kernels/matmul/blocking.h"
#include "ops/convolution/tuned.h"
#include "ops/core/layout.h"
#include "ops/core/node.h"
#include "ops/core/number_formats.h"
#include "ops/core/program.h"
#include "ops/matmul/matmul.h"
#include "ops/matmul/weight_cache.h"

namespace uncanny::ops {
namespace {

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

/// The filters of a 1 x 1 convolution, packed as the right operand of a product.
class PackedFilters {
 public:
  explicit PackedFilters(const Tensor& weight)
      : matrix_(weight.reshape(weight.shape.slice(0, 2)).transpose()),
        cached_(matrix_, CachedWeights::Use::Product,
                kernels::packed_right_size(matrix_.shape[0], matrix_.shape[1])) {}

  const Tensor& tensor() const { return matrix_; }

  void use(const Frame& frame, FunctionRef<void(const kernels::PackedMatrix&)> body) const {
    const auto pack = [&](float* copy) {
      kernels::pack_matrix(
          {frame.in(matrix_), matrix_.dtype, matrix_.strides[0], matrix_.strides[1]},
          matrix_.shape[0], matrix_.shape[1], copy);
    };
    cached_.use(frame, pack,
                [&](const float* copy) { body({copy, matrix_.shape[0], matrix_.shape[1]}); });
  }

 private:
  Tensor matrix_;
  CachedWeights cached_;
};

/// A matrix with a row for each pixel.
Tensor rows_of(const Tensor& images) {
  return as_pixels(images).reshape({images.shape.with(1, 1).product(), images.shape[1]});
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
  add_tuned_convolution(shape, source, weights, result);
}

/// A layer of a chain, whose filters are packed when the step runs. It may be left out.
class ChainedLayer {
 public:
  ChainedLayer() = default;

  ChainedLayer(const PointwiseLayer& layer, const Dims& shape, DType dtype)
      : filters_(layer.weight), result_(pixels_for(shape, dtype, layer.epilogue)) {}

  explicit operator bool() const { return filters_.has_value(); }
  const FinishedResult& result() const { return *result_; }

  void add_reads(Tensors& reads) const {
    if (*this) reads.insert(reads.end(), {filters_->tensor(), result_->bias, result_->residual});
  }

  void use(const Frame& frame, FunctionRef<void(const kernels::PackedMatrix&)> body) const {
    *this ? filters_->use(frame, body) : body({});
  }

 private:
  std::optional<PackedFilters> filters_;
  std::optional<FinishedResult> result_;
};

/// Whether a layer is there, and is one that the depthwise kernel can take in.
bool can_chain(const PointwiseLayer& layer, DType dtype) {
  return layer.weight.defined() && layer.weight.shape.slice(2).product() == 1 &&
         layer.weight.numel() > 0 && has_plain_types(dtype, layer.weight, layer.epilogue);
}

Tensor convolve_chain(kernels::Convolution shape, const Tensor& input,
                      const ChainedLayer& expansion, const Tensor& weight,
                      const FinishedResult& middle, const ChainedLayer& projection) {
  shape.dtype = input.dtype;
  shape.channels_last = strides_of(input);
  const Tensor weights = dense(weight);
  const Tensor result = (projection ? projection.result() : middle).tensor;
  Tensors reads{input, weights, middle.bias};
  expansion.add_reads(reads);
  projection.add_reads(reads);
  step(reads, {result}, [=](const Frame& frame) {
    expansion.use(frame, [&](const kernels::PackedMatrix& first) {
      projection.use(frame, [&](const kernels::PackedMatrix& last) {
        kernels::Expansion before{first};
        kernels::Projection after{last};
        if (expansion) before.epilogue = expansion.result().epilogue(frame);
        if (projection) after.result = projection.result().destination(frame);
        kernels::convolve_depthwise(
            shape, frame.in(input), frame.in(weights),
            {projection ? nullptr : frame.out(result), shape.dtype, middle.epilogue(frame)},
            expansion ? &before : nullptr, projection ? &after : nullptr);
      });
    });
  });
  return as_images(result);
}

}  // namespace

bool is_one_tap(const kernels::Convolution& shape) {
  return shape.groups == 1 && std::ranges::all_of(shape.axes, [](const auto& axis) {
           return axis.kernel == 1 && axis.padding == 0 && axis.span(axis.output) <= axis.input;
         });
}

Tensor sampled(Tensor input, const Geometry& geometry) {
  for (int axis = -1; axis >= 2 - input.rank(); --axis) {
    input = input.narrow(axis, 0, geometry.result[axis], geometry.forward.axes[3 + axis].stride);
  }
  return input;
}

kernels::ImageStrides strides_of(const Tensor& images) {
  const Dims& strides = images.strides;
  return {strides[0], strides[1], images.rank() > 3 ? strides[-2] : 0, strides[-1]};
}

Tensor try_channels_last(const Geometry& geometry, const Expr& input, const Tensor& weight,
                         const ConvolutionOptions& options, const Epilogue& epilogue) {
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
  if (!is_tensor && shape.is_pointwise() && has_channels_last(input) &&
      pixels >= shape.out_channels) {
    multiply_computed_pixels(input, weight, result);
  } else if (is_one_tap(shape)) {
    multiply_pixels(sampled(images(), geometry), weight, result);
  } else {
    convolve_pixels(shape, images(), weight, result);
  }
  return as_images(result.tensor);
}

Tensor depthwise_chain(const Tensor& input, const PointwiseLayer& expansion, const Tensor& weight,
                       const ConvolutionOptions& options, const Epilogue& epilogue,
                       const PointwiseLayer& projection) {
  const ConvolutionOptions plain{.channels_last = options.channels_last};
  const auto shape_after = [&](const PointwiseLayer& layer, const Dims& shape) {
    return layer.weight.defined() ? convolution_shape(shape, layer.weight.shape, plain) : shape;
  };
  const auto apply = [&](const PointwiseLayer& layer, const Tensor& x) {
    return layer.weight.defined() ? convolution(x, layer.weight, plain, layer.epilogue) : x;
  };
  const Dims expanded = shape_after(expansion, input.shape);
  const auto [shape, filtered] = geometry_of(expanded, weight.shape, options);
  const Dims projected = shape_after(projection, filtered);

  const DType dtype = input.dtype;
  // Other formats than IEEE 754's apply between the layers too.
  const NumberFormats& formats = NumberFormats::current();
  const bool is_exact = !formats.saturates && formats.cube == NumberFormats::Cube::Float32;
  const bool is_tuned = is_exact && options.channels_last && shape.is_depthwise() &&
                        kernels::suits_channels_last(shape) &&
                        has_plain_types(dtype, weight, epilogue);
  const bool expands = is_tuned && can_chain(expansion, dtype) && has_channels_last(input) &&
                       kernels::gains_from_expansion(shape);
  const bool projects =
      is_tuned && can_chain(projection, dtype) && kernels::gains_from_projection(shape);
  const Tensor source = expands ? input : apply(expansion, input);
  if (!(expands || projects) || source.dtype != dtype) {
    return apply(projection, convolution(source, weight, options, epilogue));
  }
  // A result that is never stored has only a bias to check.
  const auto unstored = [](const Dims& whole) { return Dims{0, whole[1]}; };
  const Tensor result =
      convolve_chain(shape, readable(source),
                     expands ? ChainedLayer(expansion, unstored(expanded), dtype) : ChainedLayer(),
                     weight, pixels_for(projects ? unstored(filtered) : filtered, dtype, epilogue),
                     projects ? ChainedLayer(projection, projected, dtype) : ChainedLayer());
  return projects ? result : apply(projection, result);
}

}  // namespace uncanny::ops
