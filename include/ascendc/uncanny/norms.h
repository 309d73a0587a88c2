// The library's normalisations. They compute in double, and round once.
#pragma once

#include "rows.h"

namespace AscendC {

namespace machine {

struct Moments {
  double mean = 0;
  double variance = 0;
};

/// Of `count` rows together. Unless `centres`, the mean counts as zero.
template <class T>
Moments moments(const Rows<T>& rows, uint32_t first, uint32_t count, uint32_t length,
                bool centres) {
  const auto average = [&](auto term) {
    double sum = 0;
    for (uint32_t row = first; row < first + count; ++row) {
      for (uint32_t i = 0; i < length; ++i) sum += term(rows[row][i]);
    }
    return sum / count / length;
  };
  const double mean = centres ? average([](double value) { return value; }) : 0;
  return {mean, average([&](double value) { return (value - mean) * (value - mean); })};
}

/// Layer norm, or RMS norm if there is no `beta`.
template <class T>
void normalise(const char* name, const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const T* gamma, const T* beta, T* means, T* variances, double epsilon,
               const LayerNormTiling& tiling, Site site) {
  const uint32_t rows = tiling.bLength * tiling.sLength;
  const uint32_t length = tiling.originalHLength;
  if (rows == 0 || length == 0) uncanny_aicore_fault("the tiling has a size of 0", nullptr, site);
  const Rows<T> from(name, src, rows, length, tiling.hLength, false, site);
  const Rows<T> to(name, dst, rows, length, tiling.hLength, true, site);
  for (uint32_t row = 0; row < rows; ++row) {
    const auto [mean, variance] = moments(from, row, 1, length, beta != nullptr);
    const double scale = 1 / __builtin_sqrt(variance + epsilon);
    for (uint32_t i = 0; i < length; ++i) {
      to[row][i] = static_cast<T>((from[row][i] - mean) * scale * gamma[i] +
                                  (beta == nullptr ? 0 : beta[i]));
    }
    if (beta == nullptr) continue;
    means[row] = static_cast<T>(mean);
    variances[row] = static_cast<T>(variance);
  }
}

}  // namespace machine

template <class T, bool kReuse = false>
void LayerNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means,
               const LocalTensor<T>& variances, const LocalTensor<T>& src,
               const LocalTensor<T>& gamma, const LocalTensor<T>& beta, machine::Exactly<T> epsilon,
               const LayerNormTiling& tiling, Site site = Site()) {
  const char* name = "LayerNorm";
  const uint32_t rows = tiling.bLength * tiling.sLength;
  machine::normalise(name, dst, src,
                     machine::elements(name, gamma, tiling.originalHLength, false, site),
                     machine::elements(name, beta, tiling.originalHLength, false, site),
                     machine::elements(name, means, rows, true, site),
                     machine::elements(name, variances, rows, true, site), epsilon, tiling, site);
}

template <class T, bool kReuse = false>
void LayerNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means,
               const LocalTensor<T>& variances, const LocalTensor<T>& src,
               const LocalTensor<T>& gamma, const LocalTensor<T>& beta,
               const LocalTensor<uint8_t>& /*room*/, machine::Exactly<T> epsilon,
               const LayerNormTiling& tiling, Site site = Site()) {
  LayerNorm(dst, means, variances, src, gamma, beta, epsilon, tiling, site);
}

template <class T, bool kBasic = false>
void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma,
             machine::Exactly<T> epsilon, const RmsNormTiling& tiling, Site site = Site()) {
  machine::normalise<T>("RmsNorm", dst, src,
                        machine::elements("RmsNorm", gamma, tiling.originalHLength, false, site),
                        nullptr, nullptr, nullptr, epsilon, tiling, site);
}

template <class T, bool kBasic = false>
void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma,
             const LocalTensor<uint8_t>& /*room*/, machine::Exactly<T> epsilon,
             const RmsNormTiling& tiling, Site site = Site()) {
  RmsNorm(dst, src, gamma, epsilon, tiling, site);
}

/// `src` is [n, c, hw], with each channel's plane padded to whole blocks. There is a mean and a
/// variance for each group of each image.
template <class T, bool kReuse = false>
void GroupNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means,
               const LocalTensor<T>& variances, const LocalTensor<T>& src,
               const LocalTensor<T>& gamma, const LocalTensor<T>& beta, machine::Exactly<T> epsilon,
               const GroupNormTiling& tiling, Site site = Site()) {
  const char* name = "GroupNorm";
  if (tiling.g == 0 || tiling.c == 0 || tiling.hw == 0 || tiling.c % tiling.g != 0) {
    machine::uncanny_aicore_fault("GroupNorm needs channels that divide evenly into its groups",
                                  "fill in the tiling with GetGroupNormNDTilingInfo", site);
  }
  const uint32_t groups = tiling.n * tiling.g;
  const uint32_t members = tiling.c / tiling.g;
  const uint32_t pitch = machine::padded<T>(tiling.hw);
  const T* scales = machine::elements(name, gamma, tiling.c, false, site);
  const T* shifts = machine::elements(name, beta, tiling.c, false, site);
  const machine::Rows<T> from(name, src, groups * members, tiling.hw, pitch, false, site);
  const machine::Rows<T> to(name, dst, groups * members, tiling.hw, pitch, true, site);
  T* mean_of = machine::elements(name, means, groups, true, site);
  T* variance_of = machine::elements(name, variances, groups, true, site);
  for (uint32_t group = 0; group < groups; ++group) {
    const uint32_t first = group * members;
    const auto [mean, variance] = machine::moments(from, first, members, tiling.hw, true);
    const double scale = 1 / __builtin_sqrt(variance + epsilon);
    for (uint32_t plane = first; plane < first + members; ++plane) {
      const uint32_t channel = plane % tiling.c;
      for (uint32_t i = 0; i < tiling.hw; ++i) {
        to[plane][i] =
            static_cast<T>((from[plane][i] - mean) * scale * scales[channel] + shifts[channel]);
      }
    }
    mean_of[group] = static_cast<T>(mean);
    variance_of[group] = static_cast<T>(variance);
  }
}

template <class T, bool kReuse = false>
void GroupNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means,
               const LocalTensor<T>& variances, const LocalTensor<T>& src,
               const LocalTensor<T>& gamma, const LocalTensor<T>& beta,
               const LocalTensor<uint8_t>& /*room*/, machine::Exactly<T> epsilon,
               const GroupNormTiling& tiling, Site site = Site()) {
  GroupNorm(dst, means, variances, src, gamma, beta, epsilon, tiling, site);
}

}  // namespace AscendC
