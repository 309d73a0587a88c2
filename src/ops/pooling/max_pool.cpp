// Max pools, their gradients, and unpooling.

#include <cstring>
#include <limits>

#include "base/parallel.h"
#include "kernels/pooling/pooling.h"
#include "ops/aclnn/entry.h"
#include "ops/core/layout.h"
#include "ops/pooling/planes.h"
#include "ops/pooling/window.h"

namespace uncanny::ops {
namespace {

void require_real(const Tensor& x) {
  require(!is_complex(x.dtype), "{} must be real, but is {}", name_of(x), x.dtype);
}

/// The position of a window's largest value: the last NaN, or else the first of the largest. It is
/// -1 if the window holds only padding.
template <class T>
int64_t find_largest(const T* x, const PoolSpans& axes, const Span& depth, const Span& height,
                     const Span& width) {
  if (depth.count == 0 || height.count == 0 || width.count == 0) return -1;
  const int64_t row_step = axes[2].inputs * axes[1].dilation;
  const int64_t slice_step = axes[2].inputs * axes[1].inputs * axes[0].dilation;
  const int64_t corner =
      (depth.first * axes[1].inputs + height.first) * axes[2].inputs + width.first;
  int64_t position = corner;
  T largest = x[corner];
  for (int64_t d = 0; d < depth.count; ++d) {
    for (int64_t h = 0; h < height.count; ++h) {
      for (int64_t w = 0; w < width.count; ++w) {
        const int64_t i = corner + d * slice_step + h * row_step + w * axes[2].dilation;
        const bool takes_over = x[i] > largest || __builtin_isnan(static_cast<double>(x[i]));
        largest = takes_over ? x[i] : largest;
        position = takes_over ? i : position;
      }
    }
  }
  return position;
}

template <class T>
void pool_plane(const T* x, const PoolSpans& axes, T nothing, T* y, int64_t* indices) {
  for (const Span& depth : axes[0].spans) {
    for (const Span& height : axes[1].spans) {
      for (const Span& width : axes[2].spans) {
        const int64_t position = find_largest(x, axes, depth, height, width);
        *y++ = position < 0 ? nothing : x[position];
        *indices++ = position;
      }
    }
  }
}

/// Any window and any type.
MaxPooled pool_spans(const Tensor& input, PoolSpans axes) {
  require_real(input);
  Dims sizes;
  for (const AxisSpans& axis : axes) sizes.push_back(std::ssize(axis.spans));
  axes.insert(axes.begin(), 3 - axes.size(), AxisSpans{});
  const Tensor x = dense(input);
  const Tensor y = empty(with_last_sizes(x, sizes), x.dtype);
  const Tensor indices = empty(y.shape, DType::Int64);
  const int64_t inputs = x.shape.slice(-sizes.size()).product();
  const int64_t outputs = sizes.product();
  step({x}, {y, indices}, [=, axes = std::move(axes)](const Frame& frame) {
    visit_real(compute_type(x.dtype), [&]<class T>(T) {
      T nothing;
      lowest_of(x.dtype).store(&nothing, kComputeType<T>);
      parallel_for(x.numel() / inputs, grain_for(2 * inputs), [&](int64_t first, int64_t last) {
        const PlaneReader<T> reader(frame, x, inputs);
        const PlaneWriter<T> writer(frame, y, outputs);
        int64_t* positions = frame.out<int64_t>(indices);
        for (int64_t plane = first; plane < last; ++plane) {
          writer.write(plane, [&](T* values) {
            pool_plane(reader.read(plane), axes, nothing, values, positions + plane * outputs);
          });
        }
      });
    });
  });
  return {y, indices};
}

kernels::MaxPooling describe_pooling(const Tensor& x, const PoolWindow& window, const Dims& sizes) {
  const auto from_end = [&](int axis) -> kernels::PoolAxis {
    if (-axis > window.rank()) return {};
    return {x.shape[axis],       sizes[axis],         window.kernel[axis],
            window.stride[axis], window.before[axis], window.dilation[axis]};
  };
  return {x.dtype, x.shape.slice(0, -window.rank()).product(), from_end(-3), from_end(-2),
          from_end(-1)};
}

enum class Collision : bool { Replace, Add };

template <class T>
void scatter_plane(const T* values, const int64_t* indices, int64_t count, Collision collision,
                   T* target, int64_t size) {
  std::memset(target, 0, size * sizeof(T));
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = indices[i];
    if (index >= 0 && index < size) [[likely]] {
      target[index] = collision == Collision::Add ? target[index] + values[i] : values[i];
    } else if (index != -1 || collision != Collision::Add) {
      fault("max index {} is out of range for a plane of {} elements", index, size);
    }
  }
}

/// Sends each value to its index within a plane of `sizes`.
Tensor scatter_planes(const Tensor& source, const Tensor& given_indices, const Dims& sizes,
                      Collision collision) {
  require_real(source);
  require_rank(source, sizes.size(), Dims::kCapacity);
  require_integer(given_indices);
  require_shape(given_indices, source.shape);
  for (const int64_t size : sizes) {
    require(size >= 0, "outputSize must not be negative, but is {}", sizes);
  }
  const Tensor values = dense(source);
  const Tensor indices = dense(given_indices);
  const Tensor y = empty(with_last_sizes(values, sizes), values.dtype);
  const int64_t count = values.shape.slice(-sizes.size()).product();
  const int64_t size = sizes.product();
  step({values, indices}, {y}, [=](const Frame& frame) {
    visit_real(compute_type(y.dtype), [&]<class T>(T) {
      parallel_for(y.numel() / size, grain_for(size), [&](int64_t first, int64_t last) {
        const PlaneReader<T> reader(frame, values, count);
        const PlaneReader<int64_t> positions(frame, indices, count);
        const PlaneWriter<T> writer(frame, y, size);
        for (int64_t plane = first; plane < last; ++plane) {
          writer.write(plane, [&](T* target) {
            scatter_plane(reader.read(plane), positions.read(plane), count, collision, target,
                          size);
          });
        }
      });
    });
  });
  return y;
}

void store_pooled(const Tensor& out, const Tensor& indices, const Tensor& x, int rank,
                  const MaxPooled& pooled) {
  require_dtype(indices, {DType::Int32, DType::Int64});
  require(indices.dtype == DType::Int64 ||
              x.shape.slice(-rank).product() <= std::numeric_limits<int32_t>::max(),
          "{} has shape {}, whose positions do not fit in DT_INT32 indices", name_of(x), x.shape);
  store(out, pooled.values);
  store(indices, pooled.indices);
}

/// The mask is private to the operator and its gradient. We keep Int32 indices at its start, and
/// nothing if they do not fit, as happens with a 1 x 1 kernel.
Tensor indices_in_mask(const Tensor& mask, const Dims& shape) {
  require_dtype(mask, {DType::Int8, DType::UInt8});
  const int64_t bytes = shape.product() * size_of(DType::Int32);
  if (!mask.is_contiguous() || mask.numel() < bytes || bytes == 0) return {};
  return mask.flatten().narrow(0, 0, bytes).reinterpret(DType::Int32).reshape(shape);
}

/// Of x this uses only the shape.
Tensor gradient_for(const Tensor& x, int rank, const Tensor& grad, const Tensor& indices) {
  require_rank(grad, require_images(x, rank).rank());
  require_shape(grad, with_last_sizes(x, grad.shape.slice(-rank)));
  return max_pool_backward(grad, indices, x.shape.slice(-rank));
}

}  // namespace

MaxPooled max_pool(const Tensor& input, const PoolWindow& window) {
  const Dims sizes = window.output_sizes(input);
  const kernels::MaxPooling pooling = describe_pooling(input, window, sizes);
  if (!kernels::is_vectorised(pooling)) return pool_spans(input, window_spans(input, window));
  const Tensor x = dense(input);
  const Tensor y = empty(with_last_sizes(x, sizes), x.dtype);
  const Tensor indices = empty(y.shape, DType::Int32);
  step({x}, {y, indices}, [=](const Frame& frame) {
    kernels::max_pool(pooling, frame.in(x), frame.out(y), frame.out<int32_t>(indices));
  });
  return {y, indices};
}

Tensor max_pool_values(const Tensor& input, const PoolWindow& window) {
  if (!has_channels_last(input) || !widens_to_float(input.dtype) || window.rank() > 2 ||
      window.rank() != input.rank() - 2) {
    return max_pool(input, window).values;
  }
  const Dims sizes = window.output_sizes(input);
  kernels::MaxPooling pooling = describe_pooling(input, window, sizes);
  pooling.planes = input.shape[0];
  const Tensor x = dense(as_pixels(input));
  const Tensor y = empty(in_pixel_order(with_last_sizes(input, sizes)), x.dtype);
  step({x}, {y}, [=](const Frame& frame) {
    kernels::max_pool_by_pixels(pooling, x.shape[-1], frame.in(x), frame.out(y));
  });
  return as_images(y);
}

MaxPooled adaptive_max_pool(const Tensor& x, const Dims& sizes) {
  return pool_spans(x, adaptive_spans(x, sizes));
}

Tensor max_pool_backward(const Tensor& grad, const Tensor& indices, const Dims& sizes) {
  return scatter_planes(grad, indices, sizes, Collision::Add);
}

Tensor max_unpool(const Tensor& x, const Tensor& indices, const Dims& sizes) {
  return scatter_planes(x, indices, sizes, Collision::Replace);
}

#define WINDOW_PARAMETERS                                                            \
  (DimList, kernelSize), (DimList, stride), (DimList, padding), (DimList, dilation), \
      (bool, ceilMode)
#define WINDOW(rank) symmetric_window(rank, kernelSize, stride, padding, dilation, ceilMode)

#define MAX_POOL(Name, rank)                                                                    \
  ACLNN(Name, (In, self), WINDOW_PARAMETERS, (Out, out), (Out, indices)) {                      \
    store_pooled(out, indices, self, rank, max_pool(require_images(self, rank), WINDOW(rank))); \
  }                                                                                             \
  ACLNN(Name##Backward, (In, gradOutput), (In, self), (In, indices), WINDOW_PARAMETERS,         \
        (Out, gradInput)) {                                                                     \
    require_shape(gradOutput, with_last_sizes(self, WINDOW(rank).output_sizes(self)));          \
    store(gradInput, gradient_for(self, rank, gradOutput, indices));                            \
  }

MAX_POOL(MaxPool2dWithIndices, 2)
MAX_POOL(MaxPool3dWithArgmax, 3)

ACLNN(MaxPool2dWithMask, (In, self), WINDOW_PARAMETERS, (Out, out), (Out, indices)) {
  const MaxPooled pooled = max_pool(require_images(self, 2), WINDOW(2));
  // torch_npu's out= form passes the caller's own tensor of indices in place of a mask.
  const bool is_mask = size_of(indices.dtype) == 1;
  store_pooled(out, is_mask ? indices_in_mask(indices, pooled.values.shape) : indices, self, 2,
               pooled);
}

ACLNN(MaxPool2dWithMaskBackward, (In, gradOutput), (In, self), (In, indices), WINDOW_PARAMETERS,
      (Out, gradInput)) {
  const PoolWindow window = WINDOW(2);
  require_shape(gradOutput, with_last_sizes(self, window.output_sizes(self)));
  Tensor positions =
      size_of(indices.dtype) == 1 ? indices_in_mask(indices, gradOutput.shape) : indices;
  if (!positions.defined()) positions = max_pool(self, window).indices;
  store(gradInput, gradient_for(self, 2, gradOutput, positions));
}

// `pads` is one value, one for each axis, or the two before followed by the two after.
ACLNN(MaxPool, (In, self), (DimList, kernelShape), (DimList, strides), (int64_t, autoPad),
      (DimList, pads), (DimList, dilations), (int64_t, ceilMode), (Out, out)) {
  require(autoPad == 0, "autoPad must be 0, but is {}", autoPad);
  const bool uneven = pads.size() == 4;
  PoolWindow window = symmetric_window(2, kernelShape, strides.empty() ? Dims{1} : strides,
                                       uneven ? pads.slice(0, 2) : pads, dilations, ceilMode != 0);
  if (uneven) window.after = pads.slice(2);
  store(out, max_pool(require_images(self, 2), window).values);
}

ACLNN(GlobalMaxPool, (In, self), (Out, out)) {
  require_real(self);
  require_rank(self, 3, Dims::kCapacity);
  store(out, amax(self, axis_range(2, self.rank()), Keep::Axes));
}

#define ADAPTIVE_MAX_POOL(Name, rank)                                                    \
  ACLNN(Name, (In, self), (DimList, outputSize), (Out, outputOut), (Out, indicesOut)) {  \
    const Dims sizes = per_pooled_axis(outputSize, rank, "outputSize");                  \
    store_pooled(outputOut, indicesOut, self, rank,                                      \
                 adaptive_max_pool(require_images(self, rank), sizes));                  \
  }                                                                                      \
  ACLNN(Name##Backward, (In, gradOutput), (In, self), (In, indices), (Out, gradInput)) { \
    store(gradInput, gradient_for(self, rank, gradOutput, indices));                     \
  }

ADAPTIVE_MAX_POOL(AdaptiveMaxPool2d, 2)
ADAPTIVE_MAX_POOL(AdaptiveMaxPool3d, 3)

ACLNN(MaxUnpool2d, (In, self), (In, indices), (DimList, outputSize), (Out, outRef)) {
  const Dims sizes = per_pooled_axis(outputSize, 2, "outputSize");
  store(outRef, max_unpool(require_images(self, 2), indices, sizes));
}

ACLNN(MaxUnpool3d, (In, self), (In, indices), (DimList, outputSize), (DimList, stride),
      (DimList, padding), (Out, outRef)) {
  const Dims sizes = per_pooled_axis(outputSize, 3, "outputSize");
  store(outRef, max_unpool(require_images(self, 3), indices, sizes));
}

}  // namespace uncanny::ops
