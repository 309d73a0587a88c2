// The types for triangles and diagonals.

#include <algorithm>

#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

constexpr const char* kAlignments = "RIGHT_LEFT LEFT_RIGHT LEFT_LEFT RIGHT_RIGHT";

/// Neighbouring diagonals, packed as rows from the highest down. A single one has no axis for them.
struct Band {
  /// `align` says where a short diagonal lies in its row: first above the main one, then below.
  Band(const Ints& k, std::string_view align) : align(align) {
    require((k.size() == 1 || k.size() == 2) && k.front() <= k.back(),
            "k must be one diagonal, or the lowest and the highest, but is {}", format_list(k));
    lowest = checked_length(k.front(), "k", -INT32_MAX);
    highest = checked_length(k.back(), "k", -INT32_MAX);
  }

  Dims packed_shape(const Tensor& matrices) const {
    require_rank(matrices, 2, Dims::kCapacity);
    const int64_t rows = matrices.shape[-2];
    const int64_t columns = matrices.shape[-1];
    require((lowest == 0 || -lowest < rows) && (highest == 0 || highest < columns),
            "the shape {} does not have the diagonals {} to {}", matrices.shape, lowest, highest);
    Dims shape = matrices.shape.slice(0, -2);
    if (lowest != highest) shape.push_back(highest - lowest + 1);
    shape.push_back(
        std::min(rows + std::min<int64_t>(highest, 0), columns - std::max<int64_t>(lowest, 0)));
    return shape;
  }

  /// Calls `visit(diagonal of matrices, its place in packed)`.
  template <class Visit>
  void for_each(const Tensor& matrices, const Tensor& packed, const Visit& visit) const {
    require_shape(packed, packed_shape(matrices));
    const Tensor rows = lowest == highest ? packed.unsqueeze(-2) : packed;
    for (int64_t shift = lowest; shift <= highest && packed.numel() > 0; ++shift) {
      const Tensor diagonal = matrices.diagonal(shift);
      const bool left =
          (shift >= 0 && align.starts_with("LEFT")) || (shift <= 0 && align.ends_with("LEFT"));
      const int64_t length = diagonal.shape[-1];
      const int64_t start = left ? 0 : rows.shape[-1] - length;
      visit(diagonal, rows.select(-2, highest - shift).narrow(-1, start, length));
    }
  }

  Tensor written(const Tensor& matrices, const Tensor& packed) const {
    for_each(matrices, packed, [](const Tensor& to, const Tensor& from) { assign(to, from); });
    return matrices;
  }

  std::string_view align;
  int64_t lowest, highest;
};

Tensor chosen_diagonal(const Tensor& x, const Scalar& offset, const Scalar& axis1,
                       const Scalar& axis2) {
  const Dims axes = wrap_axes({axis1.integer(), axis2.integer()}, x.rank());
  return x.move_axis(axes[0], -1)
      .move_axis(axes[1] - (axes[1] > axes[0] ? 1 : 0), -1)
      .diagonal(offset.integer());
}

/// As in PyTorch, integers add up as Int64.
DType trace_type(DType dtype) {
  return category_of(dtype) <= Category::Integer ? DType::Int64 : dtype;
}

/// The coordinates of a triangle's elements, as [2, count].
Expr triangle_indices(int64_t rows, int64_t columns, int64_t offset, bool is_upper, DType dtype) {
  checked_length(rows, "row");
  checked_length(columns, "col");
  offset = std::clamp(offset, -rows, columns);
  int64_t count = 0;
  for (int64_t row = 0; row < rows; ++row) {
    count += std::clamp<int64_t>(is_upper ? columns - row - offset : row + offset + 1, 0, columns);
  }
  const Tensor ones = full({rows, columns}, true, DType::Bool);
  const Bounded found = nonzero((is_upper ? triu : tril)(ones, offset), Coordinates::PerAxis);
  return cast(found.values.narrow(0, 0, 2 * count).reshape({2, count}), dtype);
}

}  // namespace

OP_TYPE(Tril, (In, x), (Out, y), (Int, diagonal, 0)) { return tril(x, diagonal); }
OP_TYPE(Triu, (In, x), (Out, y), (Int, diagonal, 0)) { return triu(x, diagonal); }

OP_TYPE(CustTrilIndices, (Out, output), (Int, row), (Int, col), (Int, offset, 0),
        (ElementType, dtype, DType::Int32)) {
  return triangle_indices(row, col, offset, false, dtype);
}

OP_TYPE(CustTriuIndices, (Out, output), (Int, row), (Int, col), (Int, offset, 0),
        (ElementType, dtype, DType::Int32)) {
  return triangle_indices(row, col, offset, true, dtype);
}

/// A negative count keeps the whole triangle.
OP_TYPE(MatrixBandPart, (In, x), (NumberIn, num_lower), (NumberIn, num_upper), (Out, y)) {
  const Tensor upper = num_lower.integer() < 0 ? x : triu(x, -num_lower.integer());
  return num_upper.integer() < 0 ? upper : tril(upper, num_upper.integer());
}

/// Square unless num_columns is given. torch_npu means a 0 there literally.
OP_TYPE(Eye, (Out, y), (Int, num_rows), (Maybe<Int>, num_columns), (DimList, batch_shape, {}),
        (ElementType, dtype, DType::Float32), (Rules, obey, "Eye")) {
  const Tensor matrix =
      identity_matrix(checked_length(num_rows, "num_rows"),
                      checked_length(num_columns.value_or(num_rows), "num_columns"), dtype);
  obey({{"out", matrix}});
  return matrix.expand(join(batch_shape, matrix.shape));
}

// In these two, each axis of a diagonal stands for two of the whole. torch_npu adds the attribute,
// for vectors and matrices.

OP_TYPE(Diag, (In, x), (Out, y), (Int, diagonal, 0)) {
  if (diagonal != 0) require_rank(x, 1);
  const int64_t side = x.numel() + std::abs(checked_length(diagonal, "diagonal", -INT32_MAX));
  const Tensor result = zeros({side, side}, x.dtype);
  assign(result.diagonal(diagonal), x.flatten());
  return x.rank() == 1 ? result : result.reshape(join(x.shape, x.shape));
}

OP_TYPE(DiagPart, (In, x), (Out, y), (Int, diagonal, 0)) {
  if (diagonal != 0) require_rank(x, 2);
  if (x.rank() == 2) return x.diagonal(diagonal);
  const Dims half = x.shape.slice(0, x.rank() / 2);
  require_shape(x, join(half, half));
  return x.reshape({half.product(), half.product()}).diagonal().reshape(half);
}

/// A size of -1 is the least that holds the band. If both are -1, the matrices are square.
OP_TYPE(MatrixDiagV3, (In, x), (IntsIn, k), (NumberIn, num_rows), (NumberIn, num_cols),
        (ScalarIn, padding_value), (Out, y), (Choice, align, kAlignments)) {
  const Band band(k, align);
  const int own_axes = band.lowest == band.highest ? 1 : 2;
  require_rank(x, own_axes, Dims::kCapacity);
  const int64_t least_rows = x.shape[-1] - std::min<int64_t>(band.highest, 0);
  const int64_t least_columns = x.shape[-1] + std::max<int64_t>(band.lowest, 0);
  Dims size{num_rows.integer(), num_cols.integer()};
  if (size == Dims{-1, -1}) size = Dims::filled(2, std::max(least_rows, least_columns));
  size = {size[0] == -1 ? least_rows : size[0], size[1] == -1 ? least_columns : size[1]};
  const Dims shape = join(x.shape.slice(0, -own_axes), size);
  return band.written(eval(padding_value.expand(shape), x.dtype), x);
}

OP_TYPE(MatrixSetDiagV3, (Lazy, input), (In, diagonal), (IntsIn, k), (Out, output),
        (Choice, align, kAlignments)) {
  return Band(k, align).written(eval(input), diagonal);
}

OP_TYPE(MatrixDiagPartV3, (In, x), (IntsIn, k), (ScalarIn, padding_value), (Out, y),
        (Choice, align, kAlignments)) {
  const Band band(k, align);
  const Tensor packed = eval(padding_value.expand(band.packed_shape(x)), x.dtype);
  band.for_each(x, packed, [](const Tensor& from, const Tensor& to) { assign(to, from); });
  return packed;
}

OP_TYPE(FillDiagonal, (Lazy, x), (Out, y), (Real, fill_value), (Flag, wrap, false)) {
  const Tensor result = eval(x);
  fill_diagonal(result, fill_value, wrap);
  return result;
}

OP_TYPE(Trace, (In, x), (Out, y)) { return cast(sum(x.diagonal(), {-1}), trace_type(x.dtype)); }

OP_TYPE(CustTraceGrad, (ScalarIn, y_grad), (DimsIn, x_shape), (Out, x_grad)) {
  const Tensor result = zeros(x_shape, y_grad.dtype);
  require(x_shape.size() == 2, "x_shape must be that of a matrix, but is {}", x_shape);
  assign(result.diagonal(), y_grad);
  return result;
}

/// dtype is MindSpore's own code for the type that it gives the output.
OP_TYPE(CustTraceV2, (In, input), (NumberIn, offset), (NumberIn, axis1), (NumberIn, axis2),
        (Ignored<NumberIn>, dtype), (TypedOut, output)) {
  return cast(sum(chosen_diagonal(input, offset, axis1, axis2), {-1}),
              output.value_or(trace_type(input.dtype)));
}

OP_TYPE(CustTraceV2Grad, (In, dout), (DimsIn, shape), (NumberIn, offset), (NumberIn, axis1),
        (NumberIn, axis2), (Out, din)) {
  const Tensor result = zeros(shape, dout.dtype);
  assign(chosen_diagonal(result, offset, axis1, axis2), dout.unsqueeze(-1));
  return result;
}

}  // namespace uncanny::ops
