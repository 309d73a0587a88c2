// The types for products of matrices and vectors.

#include <algorithm>

#include "ops/matmul/einsum.h"
#include "ops/matmul/matmul.h"
#include "ops/matmul/product_type.h"
#include "ops/quantization/integer_products.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Tensor transposed_if(bool transposes, const Tensor& x) { return transposes ? x.transpose() : x; }

Tensor product(const Tensor& a, const Tensor& b, const Tensor& bias, std::optional<DType> chosen,
               const kinds::Rules::Value& obey) {
  if (!are_int8(a, b)) obey({{"self", a}, {"mat2", b}});
  const DType dtype = product_type(a, b, chosen);
  if (has_integer_sums(a, b, bias, dtype)) return integer_matmul({a}, {b}, {.bias = bias});
  return matmul(a, b, {.bias = bias, .dtype = dtype});
}

}  // namespace

OP_TYPE(MatMul, (In, x1), (In, x2), (Maybe<In>, bias), (TypedOut, y), (Flag, transpose_x1, false),
        (Flag, transpose_x2, false), (Cube), (ExactFrom, bias), (Rules, obey, "Matmul")) {
  return product(transposed_if(transpose_x1, x1), transposed_if(transpose_x2, x2), bias, y, obey);
}

OP_TYPE(MatMulV2, (In, x1), (In, x2), (Maybe<In>, bias), (Fixed<In>, offset_w), (TypedOut, y),
        (Flag, transpose_x1, false), (Flag, transpose_x2, false), (Fixed<Int>, offset_x, 0), (Cube),
        (ExactFrom, bias), (Rules, obey, "Matmul")) {
  return product(transposed_if(transpose_x1, x1), transposed_if(transpose_x2, x2), bias, y, obey);
}

/// GE's prototype has no bias. torch_npu passes one as an input for addbmm, and as an attribute of
/// zero for the gradient of affine_grid.
OP_TYPE(BatchMatMul, (In, x1), (In, x2), (Maybe<In>, bias), (TypedOut, y), (Flag, adj_x1, false),
        (Flag, adj_x2, false), (Fixed<Int>, bias, 0), (Cube), (ExactFrom, bias),
        (Rules, obey, "Matmul")) {
  return product(transposed_if(adj_x1, x1), transposed_if(adj_x2, x2), bias, y, obey);
}

OP_TYPE(BatchMatMulV2, (In, x1), (In, x2), (Maybe<In>, bias), (Fixed<In>, offset_w), (TypedOut, y),
        (Flag, adj_x1, false), (Flag, adj_x2, false), (Fixed<Int>, offset_x, 0), (Cube),
        (ExactFrom, bias), (Rules, obey, "Matmul")) {
  return product(transposed_if(adj_x1, x1), transposed_if(adj_x2, x2), bias, y, obey);
}

/// alpha * a b + beta * c, in the type of c. With beta zero, NaNs in c do not spread.
OP_TYPE(GEMM, (In, a), (In, b), (In, c), (ScalarIn, alpha), (ScalarIn, beta), (Out, y),
        (Flag, transpose_a, false), (Flag, transpose_b, false), (Cube), (ExactFrom, c),
        (Rules, obey, "Matmul")) {
  const Tensor sums = product(transposed_if(transpose_a, a), transposed_if(transpose_b, b), {},
                              compute_type(a.dtype), obey);
  return cast(sums * alpha + where(beta == 0, 0, c.expand(sums.shape) * beta), c.dtype);
}

OP_TYPE(Dot, (In, input_x), (In, input_y), (Out, output)) {
  require_rank(input_x, 1);
  require_rank(input_y, 1);
  return matmul(input_x, input_y);
}

/// N is the number of inputs.
OP_TYPE(Einsum, (InList, x), (Out, y), (Text, equation), (Ignored<Int>, N), (Cube),
        (Rules, obey, "BatchMatMul")) {
  require(!x.empty() && std::ranges::all_of(x, &Tensor::defined),
          "x must have a tensor for each operand of the equation");
  const auto check = [&](const Tensor& a, const Tensor& b) { obey({{"self", a}, {"mat2", b}}); };
  return cast(einsum(equation, x, check), x.front().dtype);
}

}  // namespace uncanny::ops
