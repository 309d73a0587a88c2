// All factorisations are in this one file, so that they share what they instantiate of Eigen.

#include "ops/linalg/factorize.h"

#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>

#include "base/parallel.h"
#include "kernels/linalg/doubles.h"
#include "ops/core/math.h"
#include "ops/core/reduce.h"
#include "ops/core/step.h"

namespace uncanny::ops {
namespace {

using Matrix = Eigen::MatrixXd;

constexpr int kSquareSvd =
    int{Eigen::NoQRPreconditioner} | Eigen::ComputeFullU | Eigen::ComputeFullV;

/// The matrices in double precision, each column after column, which is Eigen's order.
Tensor by_columns(const Tensor& a) {
  require_rank(a, 2, Dims::kCapacity);
  require_floating(a);
  return dense(a.transpose(), DType::Float64).transpose();
}

/// Room for a result of each matrix of `batch`, laid out likewise.
Tensor empty_matrices(const Tensor& batch, int64_t rows, int64_t columns) {
  return empty(batch.shape.with(-2, columns).with(-1, rows), batch.dtype).transpose();
}

Matrix read_matrix(const Frame& frame, const Tensor& batch, int64_t index) {
  const double* first = frame.in<double>(batch) + index * batch.shape[-2] * batch.shape[-1];
  return Eigen::Map<const Matrix>(first, batch.shape[-2], batch.shape[-1]);
}

void write_matrix(const Frame& frame, const Tensor& batch, int64_t index, const Matrix& value) {
  std::copy_n(value.data(), value.size(), frame.out<double>(batch) + index * value.size());
}

/// Adds a step that calls `body(frame, index)` for each matrix of the first tensor that it reads.
template <class Body>
void for_each_matrix(Operands reads, Operands writes, Body body) {
  const Dims shape = reads[0].shape;
  step(reads, writes, [=](const Frame& frame) {
    parallel_for(shape.slice(0, -2).product(), grain_for(shape[-2] * shape[-1] * shape[-1]),
                 [&](int64_t first, int64_t last) {
                   for (int64_t index = first; index < last; ++index) body(frame, index);
                 });
  });
}

void require_square(const Tensor& a) {
  require_rank(a, 2, Dims::kCapacity);
  require(a.shape[-2] == a.shape[-1], "{} must be batches of square matrices, but has shape {}",
          name_of(a), a.shape);
  require_floating(a);
}

Tensor square_matrices(const Tensor& a) {
  require_square(a);
  return by_columns(a);
}

/// The matrices in double precision, row after row, for a kernel to overwrite.
Tensor square_copy(const Tensor& a) {
  require_square(a);
  return eval(a, DType::Float64);
}

/// The first columns of Q.
Matrix basis_of(const Eigen::HouseholderQR<Matrix>& factors, int64_t columns) {
  Matrix basis = Matrix::Identity(factors.rows(), columns);
  factors.householderQ().applyThisOnTheLeft(basis);
  return basis;
}

/// The x for which tril(a) x = b. The two must have the same batch shape.
Tensor solve_lower(const Tensor& a, const Tensor& b) {
  const Tensor factor = square_matrices(a);
  const Tensor input = by_columns(b);
  require(b.shape.with(-1, a.shape[-1]) == a.shape,
          "the coefficients are {}, which do not suit the right-hand side {}", a, b);
  const Tensor result = empty_matrices(input, b.shape[-2], b.shape[-1]);
  for_each_matrix({factor, input}, {result}, [=](const Frame& frame, int64_t index) {
    Matrix x = read_matrix(frame, input, index);
    const Matrix lower = read_matrix(frame, factor, index);
    lower.triangularView<Eigen::Lower>().solveInPlace(x);
    write_matrix(frame, result, index, x);
  });
  return result;
}

}  // namespace

Tensor inverse(const Tensor& a) {
  const Tensor result = square_copy(a);
  for_each_matrix({result}, {result}, [=](const Frame& frame, int64_t index) {
    const int64_t side = result.shape[-1];
    if (!kernels::invert(frame.out<double>(result) + index * side * side, side)) {
      fault("matrix {} is singular, and has no inverse", index);
    }
  });
  return result;
}

SignedLogDeterminant slogdet(const Tensor& a) {
  const Tensor input = square_matrices(a);
  // The determinant is their product.
  const Tensor pivots = empty_matrices(input, a.shape[-1], 1);
  for_each_matrix({input}, {pivots}, [=](const Frame& frame, int64_t index) {
    const Eigen::PartialPivLU<Matrix> lu(read_matrix(frame, input, index));
    Matrix diagonal = lu.matrixLU().diagonal();
    diagonal(0, 0) *= static_cast<double>(lu.permutationP().determinant());
    write_matrix(frame, pivots, index, diagonal);
  });
  return {prod(sign(pivots), {-2, -1}), sum(log(abs(pivots)), {-2, -1})};
}

Tensor cholesky(const Tensor& a) {
  require_square(a);
  const Tensor result = square_copy(a.transpose());
  for_each_matrix({result}, {result}, [=](const Frame& frame, int64_t index) {
    const int64_t side = result.shape[-1];
    if (!kernels::factorise_cholesky(frame.out<double>(result) + index * side * side, side)) {
      fault("matrix {} is not positive-definite, and has no Cholesky factor", index);
    }
  });
  return result.transpose();
}

Tensor triangular_solve(Tensor b, Tensor a, bool upper, bool transpose, bool unit_diagonal) {
  require_rank(a, 2, Dims::kCapacity);
  require_rank(b, 2, Dims::kCapacity);
  const Dims batch = broadcast_shapes(a.shape.slice(0, -2), b.shape.slice(0, -2));
  if (unit_diagonal) {
    a = eval(a);
    assign(a.diagonal(), 1);
  }
  a = a.expand(join(batch, a.shape.slice(-2)));
  b = b.expand(join(batch, b.shape.slice(-2)));
  if (transpose) a = a.transpose();
  // With its equations and unknowns in reverse order, an upper system is a lower one.
  return upper == transpose ? solve_lower(a, b)
                            : solve_lower(a.flip(-2).flip(-1), b.flip(-2)).flip(-2);
}

QrFactors qr(const Tensor& a, QrMode mode) {
  const Tensor input = by_columns(a);
  const int64_t rows = a.shape[-2];
  const int64_t inner = mode == QrMode::Complete ? rows : std::min(rows, a.shape[-1]);
  const Tensor q = mode == QrMode::OnlyR ? Tensor{} : empty_matrices(input, rows, inner);
  const Tensor r = empty_matrices(input, inner, a.shape[-1]);
  for_each_matrix({input}, {q, r}, [=](const Frame& frame, int64_t index) {
    const Eigen::HouseholderQR<Matrix> factors(read_matrix(frame, input, index));
    write_matrix(frame, r, index, factors.matrixQR().topRows(inner).triangularView<Eigen::Upper>());
    if (q.defined()) write_matrix(frame, q, index, basis_of(factors, inner));
  });
  return {q, r};
}

// With A = Q R, the SVD of the square R gives that of A. One instantiation then serves every mode.
SvdFactors svd(const Tensor& a, SvdMode mode) {
  require_dtype(a, {DType::Float32, DType::Float16, DType::BFloat16});
  require_rank(a, 2, Dims::kCapacity);
  const int64_t rows = a.shape[-2];
  const int64_t columns = a.shape[-1];
  require(rows > 0 && columns > 0, "{} must not be empty, but has shape {}", name_of(a), a.shape);
  if (rows < columns) {
    const auto [u, s, v] = svd(a.transpose(), mode);
    return {v, s, u};
  }
  const Tensor input = by_columns(a);
  const Tensor values = empty_matrices(input, columns, 1);
  const bool vectors = mode != SvdMode::OnlyValues;
  const Tensor u =
      vectors ? empty_matrices(input, rows, mode == SvdMode::Full ? rows : columns) : Tensor{};
  const Tensor v = vectors ? empty_matrices(input, columns, columns) : Tensor{};
  for_each_matrix({input}, {u, values, v}, [=](const Frame& frame, int64_t index) {
    const Matrix matrix = read_matrix(frame, input, index);
    if (!matrix.allFinite()) fault("matrix {} holds non-finite values, and has no SVD", index);
    const Eigen::HouseholderQR<Matrix> factors(matrix);
    const Eigen::BDCSVD<Matrix, kSquareSvd> square(
        Matrix(factors.matrixQR().topRows(columns).triangularView<Eigen::Upper>()));
    if (square.info() != Eigen::Success) fault("the SVD of matrix {} failed to converge", index);
    write_matrix(frame, values, index, square.singularValues());
    if (!vectors) return;
    Matrix left = Matrix::Identity(rows, u.shape[-1]);
    left.topLeftCorner(columns, columns) = square.matrixU();
    factors.householderQ().applyThisOnTheLeft(left);
    write_matrix(frame, u, index, left);
    write_matrix(frame, v, index, square.matrixV());
  });
  return {u, values.squeeze(-1), v};
}

}  // namespace uncanny::ops
