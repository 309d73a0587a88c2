#include "ops/quantization/integer_products.h"

#include "base/parallel.h"
#include "kernels/narrow/narrow.h"
#include "ops/convolution/channels_last.h"
#include "ops/core/layout.h"
#include "ops/core/math.h"
#include "ops/matmul/matmul.h"
#include "ops/matmul/weight_cache.h"
#include "ops/quantization/quantize.h"
#include "ops/schema/conventions.h"

namespace uncanny::ops {
namespace {

bool is_byte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

/// Whether the narrow tile takes these types, zero points and epilogue.
bool suit_tile(const Integers& left, const Integers& right, const IntegerEpilogue& epilogue) {
  const auto is_plain = [](const Integers& x) {
    return is_byte(x.values.dtype) &&
           (!x.zero_point.defined() ||
            (x.zero_point.dtype == x.values.dtype && x.zero_point.rank() <= 1));
  };
  return is_plain(left) && is_plain(right) &&
         (!left.zero_point.defined() || left.zero_point.numel() == 1) &&
         epilogue.activation.is_bound() &&
         (is_byte(epilogue.dtype) || epilogue.dtype == DType::Int32 ||
          epilogue.dtype == DType::Float32);
}

/// A dense list of `count` values, from as many or from one.
Tensor listed(const Tensor& values, int64_t count, DType dtype) {
  return values.defined() ? dense(values.flatten().expand({count}), dtype) : values;
}

/// The zero points and the epilogue in the form that the kernels take.
class Parameters {
 public:
  Parameters(const Integers& left, const Integers& right, const IntegerEpilogue& given,
             int64_t filters, const QuantizedAddition& addition = {})
      : input_zero_(listed(left.zero_point, 1, DType::Int32)),
        filter_zeros_(listed(right.zero_point, filters, DType::Int32)),
        filter_type_(right.values.dtype),
        epilogue_{given.dtype,
                  listed(given.bias, filters, DType::Int32),
                  listed(given.scale, filters, DType::Float32),
                  listed(given.shift, filters, DType::Float32),
                  given.activation,
                  listed(given.step, 1, DType::Float32),
                  listed(given.zero_point, 1, DType::Int32)},
        addition_{{addition.addend.values, listed(addition.addend.zero_point, 1, DType::Int32)},
                  listed(addition.addend_step, 1, DType::Float32),
                  addition.rectifies,
                  addition.dtype,
                  listed(addition.step, 1, DType::Float32),
                  listed(addition.zero_point, 1, DType::Int32)} {}

  Tensors with(const Tensor& left, const Tensor& right) const {
    return {left,
            right,
            input_zero_,
            filter_zeros_,
            epilogue_.bias,
            epilogue_.scale,
            epilogue_.shift,
            epilogue_.step,
            epilogue_.zero_point,
            addition_.addend.values,
            addition_.addend.zero_point,
            addition_.addend_step,
            addition_.step,
            addition_.zero_point};
  }

  void convolve_depthwise(const Frame& frame, const kernels::Convolution& shape, const void* input,
                          const float* weights, void* output) const {
    kernels::convolve_depthwise_integers(shape, input, one(frame, input_zero_, 0), weights,
                                         result_at(frame, output));
  }

  /// Packs the filters unless `cached` has them, and convolves.
  void convolve(const Frame& frame, const kernels::Convolution& shape, const void* input,
                const kernels::NarrowFilters& filters, const CachedWeights& cached,
                void* output) const {
    const kernels::ZeroPoints zeros{one(frame, input_zero_, 0), frame.in<int32_t>(filter_zeros_),
                                    filter_type_};
    const kernels::IntegerResult result = result_at(frame, output);
    const auto pack = [&](float* copy) {
      kernels::pack_narrow_filters(shape, filters, reinterpret_cast<kernels::Word*>(copy));
    };
    cached.use(frame, pack, [&](const float* copy) {
      kernels::convolve_integers(shape, input, reinterpret_cast<const kernels::Word*>(copy), zeros,
                                 result);
    });
  }

 private:
  template <class T>
  static T one(const Frame& frame, const Tensor& value, T otherwise) {
    return value.defined() ? *frame.in<T>(value) : otherwise;
  }

  kernels::IntegerResult result_at(const Frame& frame, void* output) const {
    return {output,
            epilogue_.dtype,
            frame.in<int32_t>(epilogue_.bias),
            frame.in<float>(epilogue_.scale),
            frame.in<float>(epilogue_.shift),
            epilogue_.activation,
            one(frame, epilogue_.step, 1.0F),
            one(frame, epilogue_.zero_point, 0),
            {frame.in(addition_.addend.values), one(frame, addition_.addend_step, 1.0F),
             one(frame, addition_.addend.zero_point, 0), addition_.rectifies,
             one(frame, addition_.step, 1.0F), one(frame, addition_.zero_point, 0)}};
  }

  Tensor input_zero_;
  Tensor filter_zeros_;
  DType filter_type_;
  IntegerEpilogue epilogue_;
  QuantizedAddition addition_;
};

/// A floating type in which sums of `depth` products of the two are exact.
DType exact_type(const Integers& left, const Integers& right, int64_t depth) {
  const bool fits = is_byte(left.values.dtype) && is_byte(right.values.dtype) &&
                    depth <= kernels::kMostByteProductsInFloats;
  return fits ? DType::Float32 : DType::Float64;
}

/// The values less their zero point, which may vary along `axis`.
Tensor centred(const Integers& x, int64_t axis, DType dtype) {
  const auto& [values, zero] = x;
  if (!zero.defined()) return eval_in_layout(values, dtype);
  const Tensor shaped = zero.numel() == 1 ? zero.reshape({})
                        : zero.rank() > 1 ? zero
                                          : along(zero, axis, values.rank());
  return eval_in_layout(retype(values, dtype) - shaped, dtype);
}

Tensor quantised(Expr real, const Tensor& step, const Tensor& zero_point, DType dtype) {
  real = round(step.defined() ? real / step.reshape({}) : real);
  if (zero_point.defined()) real = real + zero_point.reshape({});
  return eval_in_layout(saturate(real, dtype), dtype);
}

/// The addition as a pass of its own, for an addend that the kernels cannot take.
Tensor added(const Tensor& result, const IntegerEpilogue& epilogue,
             const QuantizedAddition& addition) {
  const auto real = [](const Tensor& values, const Tensor& step, const Tensor& zero_point) {
    Expr x = cast(values, DType::Float32);
    if (zero_point.defined()) x = x - zero_point.reshape({});
    return step.defined() ? x * step.reshape({}) : x;
  };
  const Expr sum = real(result, epilogue.step, epilogue.zero_point) +
                   real(addition.addend.values, addition.addend_step, addition.addend.zero_point);
  return quantised(addition.rectifies ? maximum(sum, 0) : sum, addition.step, addition.zero_point,
                   addition.dtype);
}

/// The epilogue for sums that the narrow tile did not make. Its filters run along `axis`.
Tensor finished(const Tensor& sums, int64_t axis, const IntegerEpilogue& epilogue) {
  const auto spread = [&](const Tensor& values) {
    return values.numel() == 1 ? values.reshape({}) : along(values, axis, sums.rank());
  };
  if (epilogue.dtype == DType::Int32) {
    const Expr whole = cast(sums, DType::Int64);
    return eval_in_layout(epilogue.bias.defined() ? whole + spread(epilogue.bias) : whole,
                          DType::Int32);
  }
  Expr real = cast(epilogue.bias.defined() ? sums + spread(epilogue.bias) : sums, DType::Float32);
  if (epilogue.scale.defined()) real = real * spread(epilogue.scale);
  if (epilogue.shift.defined()) real = real + spread(epilogue.shift);
  real = apply_epilogue({.activation = epilogue.activation}, real);
  if (!is_integer(epilogue.dtype)) return eval_in_layout(real, epilogue.dtype);
  return quantised(real, epilogue.step, epilogue.zero_point, epilogue.dtype);
}

}  // namespace

Tensor integer_convolution(const Integers& input, const Integers& weight,
                           const ConvolutionOptions& options, const IntegerEpilogue& epilogue,
                           const QuantizedAddition& addition) {
  require_integer(input.values);
  require_integer(weight.values);
  const Geometry geometry = geometry_of(input.values.shape, weight.values.shape, options);
  kernels::Convolution shape = geometry.forward;
  Tensor images = input.values;
  if (!options.transposed && is_one_tap(shape) && geometry.result.product() > 0) {
    images = sampled(images, geometry);
    for (kernels::ConvolutionAxis& axis : shape.axes) axis = {axis.output, axis.output};
  }

  const bool is_depthwise = kernels::suits_depthwise_integers(shape);
  const bool has_kernel = !options.transposed && suit_tile(input, weight, epilogue) &&
                          (is_depthwise || kernels::suits_narrow_tile(shape));
  QuantizedAddition joined = addition;
  if (Tensor& addend = joined.addend.values; addend.defined()) {
    if (!has_kernel || addend.shape != geometry.result || addend.dtype != epilogue.dtype ||
        addition.dtype != epilogue.dtype || !is_byte(epilogue.dtype)) {
      return added(integer_convolution(input, weight, options, epilogue), epilogue, addition);
    }
    addend = dense(as_pixels(addend));
  }
  if (!has_kernel) {
    const int64_t channels = options.transposed ? shape.out_channels : shape.in_channels;
    const DType dtype = exact_type(input, weight, channels * shape.taps());
    ConvolutionOptions direct = options;
    direct.winograd_side = 0;
    direct.channels_last = true;
    return finished(convolution(centred(input, 1, dtype), centred(weight, 0, dtype), direct), 1,
                    epilogue);
  }

  if (images.strides[1] != 1) images = as_images(dense(as_pixels(images)));
  shape.dtype = images.dtype;
  shape.channels_last = strides_of(images);
  const Parameters parameters(input, weight, epilogue, geometry.result[1], joined);
  const Tensor result = empty(in_pixel_order(geometry.result), epilogue.dtype);
  if (is_depthwise) {
    const Tensor taps = dense(centred(weight, 0, DType::Float32));
    step(parameters.with(images, taps), {result}, [=](const Frame& frame) {
      parameters.convolve_depthwise(frame, shape, frame.in(images), frame.in<float>(taps),
                                    frame.out(result));
    });
    return as_images(result);
  }
  // The cache must tell apart the same weights in other groups.
  const Tensor weights =
      weight.values.reshape({shape.groups, shape.out_channels, shape.in_channels, shape.taps()});
  const Dims strides = contiguous_strides(weights.shape);
  const Tensor stored = dense(weights);
  const CachedWeights cached(stored, CachedWeights::Use::Integers,
                             kernels::packed_narrow_size(shape));
  step(parameters.with(images, stored), {result}, [=](const Frame& frame) {
    parameters.convolve(frame, shape, frame.in(images),
                        {frame.in(stored), stored.dtype, strides[1], strides[2], strides[3]},
                        cached, frame.out(result));
  });
  return as_images(result);
}

Tensor integer_matmul(const Integers& a, const Integers& b, const IntegerEpilogue& epilogue) {
  require_integer(a.values);
  require_integer(b.values);
  Tensor left = a.values;
  Tensor right = b.values;
  const bool are_matrices =
      left.rank() >= 2 && right.rank() >= 2 && left.shape[-1] == right.shape[-2];
  if (!are_matrices || left.numel() == 0 || right.numel() == 0 || !suit_tile(a, b, epilogue)) {
    const DType dtype = exact_type(a, b, left.size(-1));
    return finished(matmul(centred(a, -2, dtype), centred(b, -1, dtype)), -1, epilogue);
  }

  const int64_t depth = left.shape[-1];
  const int64_t columns = right.shape[-1];
  Dims batch = broadcast_shapes(left.shape.slice(0, -2), right.shape.slice(0, -2));
  const Tensor result = empty(join(batch, {left.shape[-2], columns}), epilogue.dtype);
  if (left.strides[-1] != 1) left = dense(left);
  if (right.rank() == 2) {
    left = left.reshape({left.numel() / depth, depth});
    batch = {};
  }
  left = left.expand(join(batch, left.shape.slice(-2)));
  right = right.expand(join(batch, {depth, columns}));

  const kernels::Convolution shape =
      kernels::as_convolution(left.shape[-2], depth, columns, left.dtype, left.strides[-2]);
  const CachedWeights cached(right, CachedWeights::Use::Integers,
                             kernels::packed_narrow_size(shape), batch.product() == 1);
  const Parameters parameters(a, b, epilogue, columns);
  step(parameters.with(left, right), {result}, [=](const Frame& frame) {
    const int64_t result_bytes = left.shape[-2] * columns * size_of(result.dtype);
    parallel_each(batch.product(), [&](int64_t i) {
      const Dims at = unravel(i, batch);
      parameters.convolve(frame, shape, frame.in<char>(left) + dot(at, left.strides),
                          {frame.in<char>(right) + dot(at, right.strides), right.dtype,
                           right.strides[-1], right.strides[-2]},
                          cached, static_cast<char*>(frame.out(result)) + i * result_bytes);
    });
  });
  return result;
}

}  // namespace uncanny::ops
