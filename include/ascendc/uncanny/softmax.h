// The library's softmax. It computes in double, and rounds once.
#pragma once

#include "rows.h"

namespace AscendC {

/// The sizes with their padding, and without.
struct SoftMaxShapeInfo {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
};

namespace machine {

/// The sizes that were given, or else the tensor's, or else the tiling's.
inline SoftMaxShapeInfo softmax_shape(const SoftMaxShapeInfo& given, const ShapeInfo& own,
                                      const SoftMaxTiling& tiling, Site site) {
  if (given.srcM > 0 && given.srcK > 0) return given;
  if (own.shapeDim > 0 && own.originalShapeDim > 0 && own.shape[own.shapeDim - 1] > 0) {
    const uint32_t rows = GetShapeSize(own) / own.shape[own.shapeDim - 1];
    return {rows, own.shape[own.shapeDim - 1], rows, own.originalShape[own.originalShapeDim - 1]};
  }
  if (tiling.srcM == 0)
    uncanny_aicore_fault("SoftMax has no shape", "pass a SoftMaxShapeInfo", site);
  return {tiling.srcM, tiling.srcK, tiling.srcM, tiling.srcK};
}

/// A row's statistic fills a block, if there is a tensor for it.
template <class T>
void write_statistic(const LocalTensor<T>& tensor, uint32_t row, double value, Site site) {
  constexpr uint32_t kPerBlock = ONE_BLK_SIZE / sizeof(T);
  if (tensor.operand().data != nullptr)
    Duplicate(tensor[row * kPerBlock], static_cast<T>(value), kPerBlock, site);
}

/// The rows that one call of a softmax works on.
struct SoftmaxRows {
  template <class T>
  SoftmaxRows(const char* function, const SoftMaxShapeInfo& given, const LocalTensor<T>& src,
              const SoftMaxTiling& tiling, Site where)
      : name(function), site(where) {
    const SoftMaxShapeInfo shape = softmax_shape(given, src.GetShapeInfo(), tiling, site);
    count = shape.srcM;
    pitch = shape.srcK;
    length = shape.oriSrcK > 0 ? shape.oriSrcK : shape.srcK;
  }

  template <class T>
  Rows<T> of(const LocalTensor<T>& tensor, bool writes) const {
    return Rows<T>(name, tensor, count, length, pitch, writes, site);
  }

  template <class T>
  Rows<T> statistics(const LocalTensor<T>& tensor, bool are_read = true) const {
    return Rows<T>(name, tensor, are_read ? count : 0, 1, padded<T>(1), false, site);
  }

  const char* name;
  Site site;
  uint32_t count, length, pitch;
};

enum class SoftmaxResult : uint8_t { Share, Power, Log10OfShare };

/// `below` is a value less its row's maximum.
inline double softmax_result(SoftmaxResult result, double below, double sum) {
  if (result == SoftmaxResult::Log10OfShare) return (below - __builtin_log(sum)) * M_LOG10E;
  return __builtin_exp(below) / (result == SoftmaxResult::Share ? sum : 1);
}

/// The statistics of a row's earlier parts, and the factor by which their results now shrink.
template <class T, class Statistic>
struct EarlierParts {
  LocalTensor<T> factors;
  LocalTensor<Statistic> sums, maxima;
  bool exist = false;
};

template <class T, class Statistic>
void softmax(const SoftmaxRows& rows, SoftmaxResult result, const LocalTensor<T>& dst,
             const LocalTensor<Statistic>& sums, const LocalTensor<Statistic>& maxima,
             const LocalTensor<T>& src, const EarlierParts<T, Statistic>& earlier = {}) {
  const Rows<Statistic> old_sum = rows.statistics(earlier.sums, earlier.exist);
  const Rows<Statistic> old_top = rows.statistics(earlier.maxima, earlier.exist);
  const Rows<T> from = rows.of(src, false);
  const Rows<T> to = rows.of(dst, true);
  for (uint32_t row = 0; row < rows.count; ++row) {
    double top =
        earlier.exist ? static_cast<double>(*old_top[row]) : static_cast<double>(*from[row]);
    for (uint32_t i = 0; i < rows.length; ++i) top = larger(top, from[row][i]);
    const double shrinking = earlier.exist ? __builtin_exp(*old_top[row] - top) : 0;
    const double carried = earlier.exist ? shrinking * *old_sum[row] : 0;
    double sum = carried;
    for (uint32_t i = 0; i < rows.length; ++i) sum += __builtin_exp(from[row][i] - top);
    for (uint32_t i = 0; i < rows.length; ++i)
      to[row][i] = static_cast<T>(softmax_result(result, from[row][i] - top, sum));
    if (earlier.exist) {
      write_statistic(earlier.factors, row,
                      result == SoftmaxResult::Power ? shrinking : carried / sum, rows.site);
    }
    write_statistic(sums, row, sum, rows.site);
    write_statistic(maxima, row, top, rows.site);
  }
}

}  // namespace machine

template <class T, bool kReuse = false, bool kBasic = false, class Statistic>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<Statistic>& sums,
             const LocalTensor<Statistic>& maxima, const LocalTensor<T>& src,
             const SoftMaxTiling& tiling, const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  machine::softmax({"SoftMax", given, src, tiling, site}, machine::SoftmaxResult::Share, dst, sums,
                   maxima, src);
}

template <class T, bool kReuse = false, bool kBasic = false, class Statistic>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<Statistic>& sums,
             const LocalTensor<Statistic>& maxima, const LocalTensor<T>& src,
             const LocalTensor<uint8_t>& /*room*/, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  SoftMax(dst, sums, maxima, src, tiling, given, site);
}

template <class T, bool kReuse = false, bool kBasic = false>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  SoftMax(dst, LocalTensor<T>(), LocalTensor<T>(), src, tiling, given, site);
}

template <class T, bool kReuse = false, bool kBasic = false>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint8_t>& /*room*/, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  SoftMax(dst, src, tiling, given, site);
}

/// Here all rows are worked on at once, whatever the types and the room.
constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape,
                                                 uint32_t /*element_bytes*/,
                                                 uint32_t /*statistic_bytes*/, uint32_t /*room*/,
                                                 bool /*updates*/ = false,
                                                 bool /*is_basic*/ = false) {
  return {shape.srcM, shape.srcK, shape.srcM * shape.srcK, shape.srcM, shape.srcK};
}

/// One step of a softmax whose rows come in parts. `dst` is exp(src - maximum), to be divided by
/// the last step's sum. An update also gives the factor by which the earlier steps' results shrink.
template <class T, bool kUpdates = false, bool kReuse = false, bool kBasic = false,
          bool kInStrips = false, class Statistic>
void SoftmaxFlashV2(const LocalTensor<T>& dst, const LocalTensor<Statistic>& sums,
                    const LocalTensor<Statistic>& maxima, const LocalTensor<T>& src,
                    const LocalTensor<T>& factors, const LocalTensor<Statistic>& old_sums,
                    const LocalTensor<Statistic>& old_maxima, const SoftMaxTiling& tiling,
                    const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  static_assert(!kInStrips, "Uncanny's SoftmaxFlashV2 lacks the NZ format");
  machine::softmax({"SoftmaxFlashV2", given, src, tiling, site}, machine::SoftmaxResult::Power, dst,
                   sums, maxima, src, {factors, old_sums, old_maxima, kUpdates});
}

template <class T, bool kUpdates = false, bool kReuse = false, bool kBasic = false,
          bool kInStrips = false, class Statistic>
void SoftmaxFlashV2(const LocalTensor<T>& dst, const LocalTensor<Statistic>& sums,
                    const LocalTensor<Statistic>& maxima, const LocalTensor<T>& src,
                    const LocalTensor<T>& factors, const LocalTensor<Statistic>& old_sums,
                    const LocalTensor<Statistic>& old_maxima, const LocalTensor<uint8_t>& /*room*/,
                    const SoftMaxTiling& tiling, const SoftMaxShapeInfo& given = {},
                    Site site = Site()) {
  SoftmaxFlashV2<T, kUpdates, kReuse, kBasic, kInStrips>(dst, sums, maxima, src, factors, old_sums,
                                                         old_maxima, tiling, given, site);
}

/// The older step, which divides by the sum so far. Its factor includes the change of that sum.
template <class T, bool kReuse = false, bool kBasic = false, class Statistic>
void SoftmaxFlash(const LocalTensor<T>& dst, const LocalTensor<Statistic>& sums,
                  const LocalTensor<Statistic>& maxima, const LocalTensor<T>& src,
                  const LocalTensor<T>& factors, const LocalTensor<Statistic>& old_sums,
                  const LocalTensor<Statistic>& old_maxima, const SoftMaxTiling& tiling,
                  bool updates = false, const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  machine::softmax({"SoftmaxFlash", given, src, tiling, site}, machine::SoftmaxResult::Share, dst,
                   sums, maxima, src, {factors, old_sums, old_maxima, updates});
}

template <class T, bool kReuse = false, bool kBasic = false, class Statistic>
void SoftmaxFlash(const LocalTensor<T>& dst, const LocalTensor<Statistic>& sums,
                  const LocalTensor<Statistic>& maxima, const LocalTensor<T>& src,
                  const LocalTensor<T>& factors, const LocalTensor<Statistic>& old_sums,
                  const LocalTensor<Statistic>& old_maxima, const LocalTensor<uint8_t>& /*room*/,
                  const SoftMaxTiling& tiling, bool updates = false,
                  const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  SoftmaxFlash(dst, sums, maxima, src, factors, old_sums, old_maxima, tiling, updates, given, site);
}

/// Unlike PyTorch's, its logarithm is to base 10.
template <class T, bool kReuse = false, bool kInStrips = false>
void LogSoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& sums, const LocalTensor<T>& maxima,
                const LocalTensor<T>& src, const LocalTensor<uint8_t>& /*room*/,
                const LogSoftMaxTiling& tiling, const SoftMaxShapeInfo& given = {},
                Site site = Site()) {
  static_assert(!kInStrips, "Uncanny's LogSoftMax lacks the NZ format");
  machine::softmax({"LogSoftMax", given, src, tiling, site}, machine::SoftmaxResult::Log10OfShare,
                   dst, sums, maxima, src);
}

/// A softmax whose sums and maxima are known already.
template <class T, bool kReuse = false, bool kBasic = false, bool kInStrips = false,
          class Statistic>
void SimpleSoftMax(const LocalTensor<T>& dst, const LocalTensor<Statistic>& sums,
                   const LocalTensor<Statistic>& maxima, const LocalTensor<T>& src,
                   const SoftMaxTiling& tiling, const SoftMaxShapeInfo& given = {},
                   Site site = Site()) {
  static_assert(!kInStrips, "Uncanny's SimpleSoftMax lacks the NZ format");
  const machine::SoftmaxRows rows("SimpleSoftMax", given, src, tiling, site);
  const machine::Rows<Statistic> sum = rows.statistics(sums);
  const machine::Rows<Statistic> top = rows.statistics(maxima);
  const machine::Rows<T> from = rows.of(src, false);
  const machine::Rows<T> to = rows.of(dst, true);
  for (uint32_t row = 0; row < rows.count; ++row) {
    for (uint32_t i = 0; i < rows.length; ++i) {
      const double below = static_cast<double>(from[row][i]) - *top[row];
      to[row][i] = static_cast<T>(__builtin_exp(below) / *sum[row]);
    }
  }
}

template <class T, bool kReuse = false, bool kBasic = false, bool kInStrips = false,
          class Statistic>
void SimpleSoftMax(const LocalTensor<T>& dst, const LocalTensor<Statistic>& sums,
                   const LocalTensor<Statistic>& maxima, const LocalTensor<T>& src,
                   const LocalTensor<uint8_t>& /*room*/, const SoftMaxTiling& tiling,
                   const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  SimpleSoftMax<T, kReuse, kBasic, kInStrips>(dst, sums, maxima, src, tiling, given, site);
}

/// `src` is the softmax's result. With `only_sums`, `dst` gets each row's sum of gradient * src.
template <class T, bool kReuse = false, bool kInStrips = false>
void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& gradient,
                 const LocalTensor<T>& src, const SoftMaxTiling& tiling, bool only_sums = false,
                 const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  static_assert(!kInStrips, "Uncanny's SoftmaxGrad lacks the NZ format");
  const machine::SoftmaxRows rows("SoftmaxGrad", given, src, tiling, site);
  const machine::Rows<T> slope = rows.of(gradient, false);
  const machine::Rows<T> share = rows.of(src, false);
  const machine::Rows<T> to(rows.name, dst, only_sums ? 0 : rows.count, rows.length, rows.pitch,
                            true, site);
  for (uint32_t row = 0; row < rows.count; ++row) {
    double sum = 0;
    for (uint32_t i = 0; i < rows.length; ++i)
      sum += static_cast<double>(slope[row][i]) * share[row][i];
    if (only_sums) machine::write_statistic(dst, row, sum, site);
    for (uint32_t i = 0; !only_sums && i < rows.length; ++i)
      to[row][i] = static_cast<T>((slope[row][i] - sum) * share[row][i]);
  }
}

template <class T, bool kReuse = false, bool kInStrips = false>
void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& gradient,
                 const LocalTensor<T>& src, const LocalTensor<uint8_t>& /*room*/,
                 const SoftMaxTiling& tiling, bool only_sums = false,
                 const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  SoftmaxGrad<T, kReuse, kInStrips>(dst, gradient, src, tiling, only_sums, given, site);
}

template <class T, bool kBasic = false, bool kInStrips = false>
void SoftmaxGradFront(const LocalTensor<T>& dst, const LocalTensor<T>& gradient,
                      const LocalTensor<T>& src, const SoftMaxTiling& tiling,
                      const SoftMaxShapeInfo& given = {}, Site site = Site()) {
  SoftmaxGrad<T, false, kInStrips>(dst, gradient, src, tiling, true, given, site);
}

template <class T, bool kBasic = false, bool kInStrips = false>
void SoftmaxGradFront(const LocalTensor<T>& dst, const LocalTensor<T>& gradient,
                      const LocalTensor<T>& src, const LocalTensor<uint8_t>& /*room*/,
                      const SoftMaxTiling& tiling, const SoftMaxShapeInfo& given = {},
                      Site site = Site()) {
  SoftmaxGrad<T, false, kInStrips>(dst, gradient, src, tiling, true, given, site);
}

}  // namespace AscendC
