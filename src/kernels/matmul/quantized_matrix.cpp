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
  } else if (kLanes == 8 && lanes == kLanes) {
    int32_t word = 0;
    hwy::CopyBytes<sizeof word>(line + first / 2, &word);
    const auto to_top = hn::Sub(hn::Set(kIntegers, 28), hn::ShiftLeft<2>(hn::Iota(kIntegers, 0)));
    return hn::ConvertTo(kFloats, hn::ShiftRight<28>(hn::Shl(hn::Set(kIntegers, word), to_top)));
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

/// `kLines` rows of the matrix, which share their parameters.
template <bool kHas4Bits, int kLines, class Convert>
HWY_INLINE void add_lines(const float* left, const QuantizedMatrix& matrix,
                          const QuantizedBlock& block, int64_t row, float* sums,
                          const Convert& convert) {
  const int8_t* source =
      static_cast<const int8_t*>(matrix.data) + (block.first_row + row) * matrix.stride;
  const int64_t place =
      (block.first_row + row) / matrix.group_size * matrix.parameter_stride + block.first_column;
  Floats factors[kLines];
  for (int k = 0; k < kLines; ++k) factors[k] = splat(left[row + k]);
  const auto add = [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Floats offset = matrix.offsets ? load_lanes(matrix.offsets + place + i, lanes) : splat(0);
    const Floats scale = matrix.scales ? load_lanes(matrix.scales + place + i, lanes) : splat(1);
    Floats sum = load_lanes(sums + i, lanes);
    HWY_UNROLL(4)
    for (int k = 0; k < kLines; ++k) {
      const Floats integers =
          load_integers<kHas4Bits>(source + k * matrix.stride, block.first_column + i, lanes);
      sum = hn::MulAdd(factors[k], convert(integers, offset, scale), sum);
    }
    store_lanes(sum, sums + i, lanes);
  };
  constexpr int64_t kInCacheLine = kHas4Bits ? 128 : 64;
  int64_t i = 0;
  for (; i + kInCacheLine <= block.columns;) {
    for (int k = 0; k < kLines; ++k) {
      __builtin_prefetch(source + (k + 2 * kLines) * matrix.stride +
                         ((block.first_column + i) >> kHas4Bits));
    }
    for (const int64_t end = i + kInCacheLine; i < end; i += kLanes) add(i, kLanes);
  }
  for (; i < block.columns; i += kLanes) add(i, HWY_MIN(kLanes, block.columns - i));
}

template <bool kHas4Bits, class T>
HWY_FLATTEN void multiply_one_row_as(const float* left, const QuantizedMatrix& given,
                                     const QuantizedBlock& part, float* sums) {
  const QuantizedMatrix matrix = given;
  const QuantizedBlock block = part;
  const auto add_all = [&](const auto& convert) HWY_ATTR {
    for (int64_t row = 0; row < block.rows;) {
      const int64_t in_group = matrix.group_size - (block.first_row + row) % matrix.group_size;
      if (HWY_MIN(in_group, block.rows - row) >= kLinesAhead) {
        add_lines<kHas4Bits, kLinesAhead>(left, matrix, block, row, sums, convert);
        row += kLinesAhead;
      } else {
        add_lines<kHas4Bits, 1>(left, matrix, block, row++, sums, convert);
      }
    }
  };
  if (matrix.offsets != nullptr) {
    add_all([](Floats x, Floats offset, Floats scale)
                HWY_ATTR { return rounded<T>(hn::Mul(rounded<T>(hn::Add(x, offset)), scale)); });
  } else if (matrix.scales != nullptr) {
    add_all([](Floats x, Floats /*offset*/, Floats scale)
                HWY_ATTR { return rounded<T>(hn::Mul(x, scale)); });
  } else {
    add_all([](Floats x, Floats /*offset*/, Floats /*scale*/) HWY_ATTR { return x; });
  }
}

void target_multiply_one_row(const float* left, const QuantizedMatrix& matrix,
                             const QuantizedBlock& block, float* sums) {
  visit_storage(matrix.rounding, [&]<class T>(T) {
    (matrix.has_4_bits ? multiply_one_row_as<true, T> : multiply_one_row_as<false, T>)(left, matrix,
                                                                                       block, sums);
  });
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
HWY_EXPORT(target_multiply_one_row);

void multiply_one_row(const float* left, const QuantizedMatrix& matrix, const QuantizedBlock& block,
                      float* sums) {
  HWY_DYNAMIC_DISPATCH(target_multiply_one_row)(left, matrix, block, sums);
}

int64_t dequantized_size(const QuantizedMatrix& matrix, int64_t rows, int64_t columns) {
  return kMostLanes + (matrix.has_contiguous_rows ? rows * padded_stride(columns)
                                                  : columns * padded_stride(rows));
}

Matrix dequantize(const QuantizedMatrix& matrix, const QuantizedBlock& block, float* buffer) {
  return HWY_DYNAMIC_DISPATCH(target_dequantize)(matrix, block, buffer);
}

}  // namespace uncanny::kernels
#endif
