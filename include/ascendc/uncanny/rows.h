// The library's functions on the rows or columns of a matrix in a local tensor.
#pragma once

#include "../kernel_tiling/kernel_tiling.h"
#include "vector.h"

namespace AscendC {
namespace machine {

/// `count` rows of `length` elements, `pitch` apart, checked as the vector pipe's access.
template <class T>
class Rows {
 public:
  Rows(const char* name, const LocalTensor<T>& tensor, uint64_t count, uint64_t length,
       uint64_t pitch, bool writes, Site site)
      : first_(elements(name, tensor, count == 0 ? 0 : (count - 1) * pitch + length, writes, site)),
        pitch_(pitch) {}

  T* operator[](uint64_t row) const { return first_ + row * pitch_; }

 private:
  T* first_;
  uint64_t pitch_;
};

template <class T>
constexpr uint32_t padded(uint32_t length) {
  return AlignUp(length, ONE_BLK_SIZE / sizeof(T));
}

/// One result for each row, or for each column: `combine` over its values, divided by `divisor`.
template <class T, class Combine>
void fold(const char* name, const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t rows,
          uint32_t columns, uint32_t pitch, bool each_row, Combine combine, double divisor,
          Site site) {
  if (rows == 0 || columns == 0) return;
  const Rows<T> from(name, src, rows, columns, pitch, false, site);
  T* to = elements(name, dst, each_row ? rows : columns, true, site);
  for (uint32_t kept = 0; kept < (each_row ? rows : columns); ++kept) {
    const auto at = [&](uint32_t i) -> double { return each_row ? from[kept][i] : from[i][kept]; };
    double total = at(0);
    for (uint32_t i = 1; i < (each_row ? columns : rows); ++i) total = combine(total, at(i));
    to[kept] = static_cast<T>(total / divisor);
  }
}

inline double plus(double a, double b) { return a + b; }
inline double times(double a, double b) { return a * b; }
inline double larger(double a, double b) { return b > a || __builtin_isnan(b) ? b : a; }
inline double smaller(double a, double b) { return b < a || __builtin_isnan(b) ? b : a; }

}  // namespace machine

/// `outter` rows, `inner` apart, of which `n` values count.
struct SumParams {
  uint32_t outter = 1;
  uint32_t inner = 0;
  uint32_t n = 0;
};
using MeanParams = SumParams;

#define UNCANNY_FOLD_ROWS(Name, Option, divisor)                                                \
  template <class T, Option, auto... kMore>                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& p,           \
            Site site = Site()) {                                                               \
    machine::fold(#Name, dst, src, p.outter, p.n, p.inner, true, machine::plus, divisor, site); \
  }                                                                                             \
  template <class T, Option, auto... kMore>                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&,  \
            const SumParams& p, Site site = Site()) {                                           \
    Name(dst, src, p, site);                                                                    \
  }

UNCANNY_FOLD_ROWS(Sum, int32_t kAxis = -1, 1)
UNCANNY_FOLD_ROWS(Mean, class Accumulator = T, p.n)

/// R marks the axis that is reduced, and A the other.
namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

#define UNCANNY_FOLD_AXIS(Name, combine, averages)                                             \
  template <class T, class Axes, bool kReuse = false>                                          \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* shape,       \
            bool rows_are_padded, Site site = Site()) {                                        \
    constexpr bool kEachRow = std::is_same_v<Axes, Pattern::Reduce::AR>;                       \
    machine::fold(#Name, dst, src, shape[0], shape[1],                                         \
                  rows_are_padded ? machine::padded<T>(shape[1]) : shape[1], kEachRow,         \
                  machine::combine, averages ? shape[kEachRow] : 1, site);                     \
  }                                                                                            \
  template <class T, class Axes, bool kReuse = false>                                          \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, \
            const uint32_t* shape, bool rows_are_padded, Site site = Site()) {                 \
    Name<T, Axes>(dst, src, shape, rows_are_padded, site);                                     \
  }

UNCANNY_FOLD_AXIS(ReduceSum, plus, false)
UNCANNY_FOLD_AXIS(ReduceMean, plus, true)
UNCANNY_FOLD_AXIS(ReduceProd, times, false)
UNCANNY_FOLD_AXIS(ReduceMax, larger, false)
UNCANNY_FOLD_AXIS(ReduceMin, smaller, false)
UNCANNY_FOLD_AXIS(ReduceAny, larger, false)
UNCANNY_FOLD_AXIS(ReduceAll, smaller, false)

struct CumSumConfig {
  bool isLastAxis = true;
  bool isReuseSource = false;
  bool outputLastRow = false;
};
inline constexpr CumSumConfig defaultCumSumConfig{true, false, true};

struct CumSumInfo {
  uint32_t outter = 0;
  uint32_t inner = 0;
};

/// Running sums along each row, or down each column. Halves are summed as floats.
template <class T, const CumSumConfig& kConfig = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& last_row, const LocalTensor<T>& src,
            const CumSumInfo& info, Site site = Site()) {
  const uint32_t rows = info.outter;
  const uint32_t columns = info.inner;
  if (rows == 0 || columns == 0 || columns != machine::padded<T>(columns))
    machine::uncanny_aicore_fault("CumSum needs rows that are whole blocks of 32 bytes", nullptr,
                                  site);
  const T* from = machine::elements("CumSum", src, rows * columns, false, site);
  T* to = machine::elements("CumSum", dst, rows * columns, true, site);
  for (uint32_t line = 0; line < (kConfig.isLastAxis ? rows : columns); ++line) {
    std::conditional_t<std::is_integral_v<T>, T, float> total = 0;
    for (uint32_t i = 0; i < (kConfig.isLastAxis ? columns : rows); ++i) {
      const uint32_t place = kConfig.isLastAxis ? line * columns + i : i * columns + line;
      to[place] = static_cast<T>(total += from[place]);
    }
  }
  if (!kConfig.outputLastRow) return;
  __builtin_memmove(machine::elements("CumSum", last_row, columns, true, site),
                    to + (rows - 1) * columns, columns * sizeof(T));
}

template <class T, const CumSumConfig& kConfig = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& last_row, const LocalTensor<T>& src,
            const LocalTensor<uint8_t>& /*room*/, const CumSumInfo& info, Site site = Site()) {
  CumSum<T, kConfig>(dst, last_row, src, info, site);
}

struct SelectWithBytesMaskShapeInfo {
  uint32_t firstAxis = 0;
  uint32_t srcLastAxis = 0;
  uint32_t maskLastAxis = 0;
};

namespace machine {

template <class T, class Flag>
void select_by_bytes(const LocalTensor<T>& dst, const LocalTensor<T>& src, T scalar,
                     bool scalar_where_set, const LocalTensor<Flag>& mask,
                     const SelectWithBytesMaskShapeInfo& shape, Site site) {
  const char* name = "SelectWithBytesMask";
  const uint32_t width = shape.srcLastAxis;
  const Rows<Flag> flags(name, mask, shape.firstAxis, width, shape.maskLastAxis, false, site);
  const Rows<T> from(name, src, shape.firstAxis, width, width, false, site);
  const Rows<T> to(name, dst, shape.firstAxis, width, width, true, site);
  for (uint32_t row = 0; row < shape.firstAxis; ++row) {
    for (uint32_t i = 0; i < width; ++i)
      to[row][i] = (flags[row][i] != 0) == scalar_where_set ? scalar : from[row][i];
  }
}

}  // namespace machine

/// The first source where the mask's byte is zero, and else the second.
template <class T, class Flag, bool kReuse = true>
void SelectWithBytesMask(const LocalTensor<T>& dst, const LocalTensor<T>& a, machine::Exactly<T> b,
                         const LocalTensor<Flag>& mask, const LocalTensor<uint8_t>& /*room*/,
                         const SelectWithBytesMaskShapeInfo& shape, Site site = Site()) {
  machine::select_by_bytes(dst, a, b, true, mask, shape, site);
}

template <class T, class Flag, bool kReuse = true>
void SelectWithBytesMask(const LocalTensor<T>& dst, machine::Exactly<T> a, const LocalTensor<T>& b,
                         const LocalTensor<Flag>& mask, const LocalTensor<uint8_t>& /*room*/,
                         const SelectWithBytesMaskShapeInfo& shape, Site site = Site()) {
  machine::select_by_bytes(dst, b, a, false, mask, shape, site);
}

}  // namespace AscendC
