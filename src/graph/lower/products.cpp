// Convolutions and matrix products.

#include "graph/lower/epilogue.h"
#include "graph/lower/families.h"
#include "graph/lower/window.h"
#include "ops/indexing/indexing.h"
#include "ops/linalg/factorize.h"
#include "ops/matmul/einsum.h"
#include "ops/matmul/matmul.h"

namespace uncanny::graph {
namespace {

bool broadcasts_to(const Tensor& tensor, const Dims& shape) {
  return !tensor.defined() || broadcast_shapes(tensor.shape, shape) == shape;
}

Epilogue epilogue_of(Site& s) {
  return {.bias = s.optional(kBias),
          .residual = s.optional(kResidual),
          .activation = activation_of(s.attributes)};
}

void convolve(Site& s, const ConvolutionOptions& options) {
  const Tensor x = s.tensor(0);
  const Tensor weights = s.tensor(1);
  Epilogue epilogue = epilogue_of(s);
  if (broadcasts_to(epilogue.residual, convolution_shape(x.shape, weights.shape, options))) {
    return s.set(0, convolution(x, weights, options, epilogue));
  }
  const Tensor sums = convolution(x, weights, options, {.bias = epilogue.bias});
  epilogue.bias = {};
  s.set(0, cast(apply_epilogue(epilogue, sums), sums.dtype));
}

Dims product_shape(const Dims& a, const Dims& b) {
  Dims shape = broadcast_shapes(a.slice(0, -2), b.slice(0, -2));
  if (a.size() > 1) shape.push_back(a[-2]);
  if (b.size() > 1) shape.push_back(b[-1]);
  return shape;
}

void multiply(Site& s, const Tensor& a, const Tensor& b, const Epilogue& epilogue) {
  const Dims shape = product_shape(a.shape, b.shape);
  if (broadcasts_to(epilogue.bias, shape) && broadcasts_to(epilogue.residual, shape)) {
    return s.set(0, matmul(a, b, epilogue));
  }
  const Tensor sums = matmul(a, b);
  s.set(0, cast(apply_epilogue(epilogue, sums), sums.dtype));
}

void general_product(Site& s) {
  const auto operand = [&](int index, std::string_view flag) {
    const Tensor matrix = s.tensor(index);
    require_rank(matrix, index == 0 ? 1 : 2, index == 0 ? Dims::kCapacity : 2);
    return s.attributes.flag(flag) && matrix.rank() > 1 ? matrix.transpose() : matrix;
  };
  Epilogue epilogue = epilogue_of(s);
  epilogue.alpha = s.attributes.real("alpha", 1);
  epilogue.beta = s.attributes.real("beta", 1);
  multiply(s, operand(0, "transA"), operand(1, "transB"), epilogue);
}

/// Every token is multiplied by every group, and the selected products are kept.
void grouped_product(Site& s) {
  const Tensor tokens = s.tensor(0);
  const Tensor weights = s.tensor(1);
  const Tensor groups = s.tensor(2);
  require_rank(tokens, 2);
  require_rank(weights, 3);
  require_rank(groups, 2);
  const Tensor all = matmul(tokens, s.attributes.flag("transB") ? weights.transpose() : weights,
                            {.bias = s.has(3) ? s.tensor(3).unsqueeze(1) : Tensor{}});
  s.set(0, Selection::slices(all.transpose(0, 1), 1, groups, Negatives::Fault, 1).read());
}

void causal_convolution(Site& s) {
  const Tensor x = s.tensor(0);
  const Tensor weights = s.tensor(1);
  require_rank(x, 3);
  require_rank(weights, 3);
  const int64_t dilation = checked_length(s.attributes.integer("dilation", 1), "dilation", 1);
  const int64_t history = (checked_length(weights.shape[2], "the kernel size", 1) - 1) * dilation;
  const Tensor past = s.has(3) ? s.tensor(3) : zeros(x.shape.with(2, history), x.dtype);
  require_shape(past, x.shape.with(2, history));
  const Tensor all = cat({dense(past, x.dtype), x}, 2);
  Epilogue epilogue{.bias = s.optional(kBias)};
  if (s.attributes.one_of("activation", {"none", "silu", "swish"}) != "none") {
    epilogue.activation.kind = Activation::Kind::Silu;
  }
  const ConvolutionOptions options{.dilation = {dilation}, .groups = x.shape[1]};
  s.set(0, x.numel() == 0 ? x : convolution(all, weights, options, epilogue));
  s.set(1, all.narrow(2, x.shape[2], history));
}

void determinant(Site& s) {
  const SignedLogDeterminant parts = slogdet(s.tensor(0));
  s.set(0, cast(parts.sign * ops::exp(parts.log_magnitude), s.dtype(0)));
}

void contract(Site& s) {
  s.set(0, cast(einsum(s.attributes.text("equation"), s.tensors()), s.dtype(0)));
}

constexpr Operator kOperators[] = {
    {"BatchMatMulV2", "MatMul",
     [](Site& s) { multiply(s, s.tensor(0), s.tensor(1), epilogue_of(s)); }, kCube, kBias},
    {"CausalConvWithState", "CausalConvWithState", causal_convolution, kCube, kBias},
    {"Conv2D", "Conv",
     [](Site& s) { convolve(s, convolution_options(s.attributes, s.shape(0), s.shape(1))); }, kCube,
     kBias},
    {"Conv2DTransposeD", "ConvTranspose",
     [](Site& s) {
       convolve(s, transposed_convolution_options(s.attributes, s.shape(0), s.shape(1)));
     },
     kCube, kBias},
    {"Einsum", "Einsum", contract, kCube},
    {"GroupedMatmul", "GroupedMatMul", grouped_product, kCube, kBias},
    {"MatMulV2", "Gemm", general_product, kCube, kBias},
    {"MatrixDeterminant", "Det", determinant},
};

}  // namespace

Operators product_operators() { return kOperators; }

}  // namespace uncanny::graph
