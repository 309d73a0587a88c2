#include "ops/matmul/matmul.h"

#include <algorithm>
#include <complex>

#include "base/parallel.h"
#include "kernels/linalg/doubles.h"
#include "kernels/matmul/gemm.h"
#include "ops/core/assemble.h"
#include "ops/core/math.h"
#include "ops/core/number_formats.h"
#include "ops/core/step.h"
#include "ops/matmul/weight_cache.h"

namespace uncanny::ops {
namespace {

/// The same values as `dtype`, or as any type that the tuned kernels widen to the same floats.
Tensor as_operand(const Tensor& tensor, DType dtype) {
  const bool usable = widens_to_float(dtype) && widens_to_float(tensor.dtype);
  return usable || tensor.dtype == dtype ? tensor : eval(tensor, dtype);
}

/// Whether a tensor holds the same values all along its first `count` axes.
bool repeats_along(const Tensor& tensor, int count) {
  for (int axis = 0; axis < count; ++axis) {
    if (tensor.shape[axis] == 0 || (tensor.shape[axis] > 1 && tensor.strides[axis] != 0)) {
      return false;
    }
  }
  return true;
}

/// The part at position zero of the first `count` axes.
Tensor first_along(Tensor tensor, int count) {
  tensor.shape = tensor.shape.slice(count);
  tensor.strides = tensor.strides.slice(count);
  return tensor;
}

/// `a` and `b` have the same batch axes.
Tensor plain_product(const Tensor& a, const Tensor& b) {
  const int64_t rows = a.shape[-2];
  const int64_t depth = a.shape[-1];
  const int64_t columns = b.shape[-1];
  const Tensor sums = empty(a.shape.with(-1, columns), a.dtype);
  step({a, b}, {sums}, [=](const Frame& frame) {
    const auto multiply = [&]<class T>(T) {
      parallel_for(sums.numel() / columns, grain_for(depth * columns), [&](int64_t i, int64_t end) {
        for (; i < end; ++i) {
          const Dims batch = unravel(i / rows, a.shape.slice(0, -2));
          const T* left = frame.in<T>(a) + dot(batch, a.strides) + i % rows * a.strides[-2];
          const T* right = frame.in<T>(b) + dot(batch, b.strides);
          T* row = frame.out<T>(sums) + i * columns;
          std::fill_n(row, columns, T{});
          for (int64_t k = 0; k < depth; ++k, right += columns) {
            const T factor = left[k * a.strides[-1]];
            for (int64_t j = 0; j < columns; ++j) row[j] += factor * right[j];
          }
        }
      });
    };
    // Integers are unsigned, to wrap around.
    a.dtype == DType::Int64 ? multiply(uint64_t{}) : multiply(std::complex<double>{});
  });
  return sums;
}

/// The same for float64, which has a kernel.
Tensor double_product(const Tensor& given, const Tensor& b) {
  const Tensor a = given.strides[-1] == 1 ? given : dense(given);
  const Tensor sums = full(a.shape.with(-1, b.shape[-1]), 0, a.dtype);
  step({a, b, sums}, {sums}, [=](const Frame& frame) {
    const Dims batch = a.shape.slice(0, -2);
    const int64_t cost = a.shape[-2] * a.shape[-1] * b.shape[-1];
    parallel_for(batch.product(), grain_for(cost / 8), [&](int64_t i, int64_t end) {
      for (; i < end; ++i) {
        const Dims at = unravel(i, batch);
        kernels::multiply_doubles({a.shape[-2], b.shape[-1], a.shape[-1],
                                   frame.in<double>(a) + dot(at, a.strides), a.strides[-2],
                                   frame.in<double>(b) + dot(at, b.strides), b.shape[-1],
                                   frame.out<double>(sums) + dot(at, sums.strides), b.shape[-1]});
      }
    });
  });
  return sums;
}

kernels::Matrix matrix_of(const Tensor& tensor) {
  // The stride of an axis of length one is arbitrary, and must not sway the choice of a kernel.
  const bool one_row = tensor.shape[-2] == 1 && tensor.shape[-1] != 1;
  const bool one_column = tensor.shape[-1] == 1 && tensor.shape[-2] != 1;
  return {nullptr, tensor.dtype, one_row ? 0 : tensor.strides[-2],
          one_column ? 0 : tensor.strides[-1]};
}

/// `a` and `b` have the same batch axes. `bias` is dense float32, and `addend` dense.
Tensor tuned_product(const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& addend,
                     const kernels::Epilogue& numbers, DType dtype) {
  const Tensor result = empty(a.shape.with(-1, b.shape[-1]), dtype);
  const kernels::Gemm shape{.rows = a.shape[-2],
                            .columns = b.shape[-1],
                            .depth = a.shape[-1],
                            .left = matrix_of(a),
                            .right = matrix_of(b),
                            .batch = a.shape.slice(0, -2),
                            .left_batch_strides = a.strides.slice(0, -2),
                            .right_batch_strides = b.strides.slice(0, -2)};
  const CachedWeights weights(b, CachedWeights::Use::Product,
                              kernels::packed_gemm_right_size(shape));
  step({a, b, bias, addend}, {result}, [=](const Frame& frame) {
    kernels::Gemm product = shape;
    product.left.data = frame.in(a);
    product.right.data = frame.in(b);
    const auto packed =
        weights.find(frame, [&](float* copy) { kernels::pack_gemm_right(product, copy); });
    product.packed_right = packed.get();
    kernels::Destination destination{frame.out(result), dtype, numbers};
    destination.epilogue.column_bias = frame.in<float>(bias);
    destination.epilogue.addend = frame.in(addend);
    kernels::gemm(product, destination);
  });
  return result;
}

/// Sorts an epilogue's tensors into what the kernel takes. `shape` is the result's.
Tensor fused_product(const Tensor& a, const Tensor& b, const Dims& shape, const Epilogue& epilogue,
                     DType dtype) {
  kernels::Epilogue numbers{.alpha = static_cast<float>(epilogue.alpha.real()),
                            .activation = epilogue.activation};
  Tensor column_bias;
  Tensor addend = epilogue.residual;
  if (epilogue.bias.defined() && !epilogue.beta.is(0)) {
    const Tensor bias = epilogue.bias.expand(shape);
    if (bias.rank() > 0 && shape[-1] == b.shape[-1] && repeats_along(bias, bias.rank() - 1)) {
      const Tensor row = first_along(bias, bias.rank() - 1);
      column_bias = epilogue.beta.is(1) ? dense(row, DType::Float32)
                                        : eval(row * epilogue.beta, DType::Float32);
    } else if (addend.defined()) {
      addend = eval(bias * epilogue.beta + addend, dtype);
    } else {
      addend = bias;
      numbers.beta = static_cast<float>(epilogue.beta.real());
    }
  }
  if (addend.defined()) addend = dense(addend.expand(shape), dtype);
  return tuned_product(a, b, column_bias, addend, numbers, dtype);
}

void require_broadcasts(const Tensor& tensor, const Dims& shape) {
  if (!tensor.defined()) return;
  bool fits = tensor.rank() <= shape.size();
  for (int axis = -1; fits && axis >= -tensor.rank(); --axis) {
    fits = tensor.shape[axis] == 1 || tensor.shape[axis] == shape[axis];
  }
  require(fits, "{} must broadcast to the product's shape {}, but has shape {}", name_of(tensor),
          shape, tensor.shape);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) { return matmul(a, b, {}); }

Tensor matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue) {
  require_rank(a, 1, Dims::kCapacity);
  require_rank(b, 1, Dims::kCapacity);
  Tensor left = a.rank() == 1 ? a.unsqueeze(0) : a;
  Tensor right = b.rank() == 1 ? b.unsqueeze(1) : b;
  require(left.shape[-1] == right.shape[-2],
          "{} and {} cannot be multiplied: shapes {} and {} have inner sizes {} and {}", name_of(a),
          name_of(b), a.shape, b.shape, left.shape[-1], right.shape[-2]);
  const Dims batch = broadcast_shapes(left.shape.slice(0, -2), right.shape.slice(0, -2));
  Dims shape = batch;
  if (a.rank() > 1) shape.push_back(a.shape[-2]);
  if (b.rank() > 1) shape.push_back(b.shape[-1]);
  require_broadcasts(epilogue.bias, shape);
  require_broadcasts(epilogue.residual, shape);

  const DType promoted = promote(a.dtype, b.dtype);
  const DType dtype = epilogue.dtype.value_or(promoted);
  const DType compute = compute_type(promoted);
  const bool tuned = compute == DType::Float32;
  right = as_cube_operand(right);
  left = as_operand(as_cube_operand(left), compute).expand(join(batch, left.shape.slice(-2)));
  right = tuned ? as_operand(right, compute) : widened(right);
  right = right.expand(join(batch, right.shape.slice(-2)));
  if (!batch.empty() && repeats_along(right, batch.size())) {
    // One tall product packs the right operand once.
    left = left.reshape({left.shape.slice(0, -1).product(), left.shape[-1]});
    right = first_along(right, batch.size());
  }

  const auto is_real = [](const Scalar& x) { return x.category() != Category::Complex; };
  if (tuned && widens_to_float(dtype) && is_real(epilogue.alpha) && is_real(epilogue.beta)) {
    return fused_product(left, right, shape, epilogue, dtype).reshape(shape);
  }
  const auto untuned = compute == DType::Float64 ? double_product : plain_product;
  const Tensor sums =
      tuned ? tuned_product(left, right, {}, {}, {}, compute) : untuned(left, right);
  return eval(apply_epilogue(epilogue, sums.reshape(shape)), dtype);
}

}  // namespace uncanny::ops
