#include "kernels/matmul/quantized_matrix.h"

#include "kernels/matmul/blocking.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/quantized_matrix.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<FloatTag> kIntegers;
constexpr hn::Rebind<int8_t, FloatTag> kBytes;

/// The lines ahead of this one that are fetched meanwhile.
constexpr int64_t kLinesAhead = 4;

template <bool kHas4Bits>
HWY_INLINE Floats load_integers(const int8_t* line, int64_t first, int64_t lanes) {
  if constexpr (!kHas4Bits) {
    const auto bytes =
        lanes == kLanes ? hn::LoadU(kBytes, line + first) : hn::LoadN(kBytes, line + first, lanes);
    return hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, bytes));
  } else {
    const hn::Half<decltype(kBytes)> half;
    const auto pairs = hn::ResizeBitCast(
        kBytes, lanes == kLanes ? hn::LoadU(half, line + first / 2)
                                : hn::LoadN(half, line + first / 2, (lanes + 1) / 2));
    const auto twice = hn::PromoteTo(kIntegers, hn::InterleaveLower(kBytes, pairs, pairs));
    const auto topmost = hn::OddEven(hn::ShiftLeft<24>(twice), hn::ShiftLeft<28>(twice));
    return hn::ConvertTo(kFloats, hn::ShiftRight<28>(topmost));
  }
}

template <class T>
HWY_INLINE Floats rounded(Floats values) {
  T lanes[kLanes];
  store(values, lanes);
  return load(lanes);
}

/// Writes values [first, first + count) of a line, and may spill a vector past them. `read(array,
/// i, lanes)` gives the parameters of the values from first + i on.
template <bool kHas4Bits, class T, class Read>
HWY_INLINE void convert_run(const QuantizedMatrix& matrix, int64_t line, int64_t first,
                            int64_t count, float* target, const Read& read) {
  const int8_t* source = static_cast<const int8_t*>(matrix.data) + line * matrix.stride;
  for_each_vector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    __builtin_prefetch(source + kLinesAhead * matrix.stride + ((first + i) >> kHas4Bits));
    Floats values = load_integers<kHas4Bits>(source, first + i, lanes);
    if (matrix.offsets != nullptr) {
      values = rounded<T>(hn::Add(values, read(matrix.offsets, i, lanes)));
    }
    if (matrix.scales != nullptr) {
      values = rounded<T>(hn::Mul(values, read(matrix.scales, i, lanes)));
    }
    store(values, target + i);
  });
}

template <bool kHas4Bits, class T>
HWY_FLATTEN Matrix dequantize_as(const QuantizedMatrix& given, const QuantizedBlock& block,
                                 float* buffer) {
  const QuantizedMatrix matrix = given;  // The stores cannot change a copy.
  const auto place_of = [&](int64_t row, int64_t column) {
    return row / matrix.group_size * matrix.parameter_stride + column;
  };
  if (matrix.has_contiguous_rows) {
    const int64_t stride = padded_stride(block.columns);
    for (int64_t row = 0; row < block.rows; ++row) {
      const int64_t place = place_of(block.first_row + row, block.first_column);
      convert_run<kHas4Bits, T>(matrix, block.first_row + row, block.first_column, block.columns,
                                buffer + row * stride,
                                [place](const float* values, int64_t i, int64_t lanes)
                                    HWY_ATTR { return load_lanes(values + place + i, lanes); });
    }
    return float_rows(buffer, stride);
  }

  const int64_t stride = padded_stride(block.rows);
  const int64_t end = block.first_row + block.rows;
  for (int64_t column = 0; column < block.columns; ++column) {
    int64_t place = place_of(block.first_row, block.first_column + column);
    int64_t group_end = (block.first_row / matrix.group_size + 1) * matrix.group_size;
    for (int64_t row = block.first_row; row < end; place += matrix.parameter_stride) {
      const Floats scale = splat(matrix.scales != nullptr ? matrix.scales[place] : 1);
      const Floats offset = splat(matrix.offsets != nullptr ? matrix.offsets[place] : 0);
      convert_run<kHas4Bits, T>(matrix, block.first_column + column, row,
                                HWY_MIN(group_end, end) - row,
                                buffer + column * stride + row - block.first_row,
                                [&](const float* values, int64_t, int64_t)
                                    HWY_ATTR { return values == matrix.scales ? scale : offset; });
      row = group_end;
      group_end += matrix.group_size;
    }
  }
  return float_rows(buffer, stride).transposed();
}

Matrix target_dequantize(const QuantizedMatrix& matrix, const QuantizedBlock& block,
                         float* buffer) {
  Matrix result;
  visit_storage(matrix.rounding, [&]<class T>(T) {
    result = (matrix.has_4_bits ? dequantize_as<true, T> : dequantize_as<false, T>)(matrix, block,
                                                                                    buffer);
  });
  return result;
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_dequantize);

int64_t dequantized_size(const QuantizedMatrix& matrix, int64_t rows, int64_t columns) {
  return kMostLanes + (matrix.has_contiguous_rows ? rows * padded_stride(columns)
                                                  : columns * padded_stride(rows));
}

Matrix dequantize(const QuantizedMatrix& matrix, const QuantizedBlock& block, float* buffer) {
  return HWY_DYNAMIC_DISPATCH(target_dequantize)(matrix, block, buffer);
}

}  // namespace uncanny::kernels
#endif
