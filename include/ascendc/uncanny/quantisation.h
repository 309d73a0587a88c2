// The library's conversions between integers and scaled floats.
#pragma once

#include "rows.h"

namespace AscendC {
namespace machine {

/// Scales or offsets: one number for all, or a tensor's elements.
class Coefficients {
 public:
  template <class T>
  Coefficients(const char* /*name*/, T number, uint32_t /*count*/, Site /*site*/)
      : number_(static_cast<float>(number)) {}

  template <class T>
  Coefficients(const char* name, const LocalTensor<T>& tensor, uint32_t count, Site site)
      : elements_(elements(name, tensor, count, false, site)), read_(read<T>) {}

  float operator[](uint32_t i) const { return read_ == nullptr ? number_ : read_(elements_, i); }

 private:
  /// A uint64_t holds a float's bits.
  template <class T>
  static float read(const void* elements, uint32_t i) {
    const T value = static_cast<const T*>(elements)[i];
    if constexpr (std::is_same_v<T, uint64_t>) {
      return __builtin_bit_cast(float, static_cast<uint32_t>(value));
    } else {
      return static_cast<float>(value);
    }
  }

  float number_ = 0;
  const void* elements_ = nullptr;
  float (*read_)(const void*, uint32_t) = nullptr;
};

inline float as_half(float value) { return static_cast<half>(value); }

/// `channels` scales and offsets repeat along the source. Each step is rounded to a half.
template <class T, class Scale, class Offset>
void quantise(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const Scale& scale,
              const Offset& offset, uint32_t channels, uint32_t count, Site site) {
  const char* name = "AscendQuant";
  if (channels == 0 || count % channels != 0)
    uncanny_aicore_fault("AscendQuant's count must be a multiple of its scales'", nullptr, site);
  const Coefficients scales(name, scale, channels, site);
  const Coefficients offsets(name, offset, channels, site);
  const T* from = elements(name, src, count, false, site);
  int8_t* to = elements(name, dst, count, true, site);
  for (uint32_t i = 0; i < count; ++i) {
    const float scaled = as_half(as_half(from[i]) * as_half(scales[i % channels]));
    const float level = __builtin_nearbyintf(as_half(scaled + as_half(offsets[i % channels])));
    to[i] = __builtin_isnan(level) ? 0 : static_cast<int8_t>(min(max(level, -128.0F), 127.0F));
  }
}

}  // namespace machine

/// round(src * scale + offset), saturated.
template <class T, bool kReuse = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, float scale,
                 float offset, int32_t count = -1, Site site = Site()) {
  machine::quantise(dst, src, scale, offset, 1, count < 0 ? src.GetSize() : count, site);
}

/// With a scale for each channel, and one offset or one for each.
template <class T, bool kReuse = false, class Offset>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src,
                 const LocalTensor<T>& scales, const Offset& offset, Site site = Site()) {
  machine::quantise(dst, src, scales, offset, scales.GetSize(), src.GetSize(), site);
}

template <class T, bool kReuse = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src,
                 const LocalTensor<T>& scales, machine::Scalar<T> offset, uint32_t channels,
                 uint32_t count, Site site = Site()) {
  machine::quantise(dst, src, scales, offset.value, channels, count, site);
}

template <class T, bool kReuse = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src,
                 const LocalTensor<T>& scales, const LocalTensor<T>& offsets, uint32_t channels,
                 uint32_t offset_count, uint32_t count, Site site = Site()) {
  if (offset_count != channels)
    machine::uncanny_aicore_fault("AscendQuant needs as many offsets as scales", nullptr, site);
  machine::quantise(dst, src, scales, offsets, channels, count, site);
}

template <class T, bool kReuse = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src,
                 const LocalTensor<uint8_t>& /*room*/, float scale, float offset,
                 int32_t count = -1, Site site = Site()) {
  AscendQuant(dst, src, scale, offset, count, site);
}

template <class T, bool kReuse = false, class Offset>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src,
                 const LocalTensor<uint8_t>& /*room*/, const LocalTensor<T>& scales,
                 const Offset& offset, Site site = Site()) {
  AscendQuant(dst, src, scales, offset, site);
}

template <class T, bool kReuse = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src,
                 const LocalTensor<uint8_t>& /*room*/, const LocalTensor<T>& scales,
                 machine::Scalar<T> offset, uint32_t channels, uint32_t count, Site site = Site()) {
  AscendQuant(dst, src, scales, offset, channels, count, site);
}

template <class T, bool kReuse = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src,
                 const LocalTensor<uint8_t>& /*room*/, const LocalTensor<T>& scales,
                 const LocalTensor<T>& offsets, uint32_t channels, uint32_t offset_count,
                 uint32_t count, Site site = Site()) {
  AscendQuant(dst, src, scales, offsets, channels, offset_count, count, site);
}

/// `m` rows, `n` apart, of which `calCount` values count.
struct DequantParams {
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t calCount = 0;
};

namespace machine {

template <class T, class Scale>
void dequantise(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const Scale& scale,
                const DequantParams& p, Site site) {
  const char* name = "AscendDequant";
  if (p.calCount > p.n)
    uncanny_aicore_fault("AscendDequant's calCount must be at most n", nullptr, site);
  const Coefficients scales(name, scale, p.calCount, site);
  const Rows<int32_t> from(name, src, p.m, p.calCount, p.n, false, site);
  const Rows<T> to(name, dst, p.m, p.calCount, padded<T>(p.n), true, site);
  for (uint32_t row = 0; row < p.m; ++row) {
    for (uint32_t i = 0; i < p.calCount; ++i)
      to[row][i] = static_cast<T>(static_cast<float>(from[row][i]) * scales[i]);
  }
}

}  // namespace machine

/// Multiplies each column of integer sums by its scale, or all by one. The result's rows are whole
/// blocks.
#define UNCANNY_DEQUANTISATION(Given)                                                          \
  template <class T, class Scale, RoundMode kMode = RoundMode::CAST_NONE>                      \
  void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src,               \
                     const Given& scale, const DequantParams& p, Site site = Site()) {         \
    static_assert(kMode <= RoundMode::CAST_RINT, "Uncanny's AscendDequant rounds to nearest"); \
    machine::dequantise(dst, src, scale, p, site);                                             \
  }                                                                                            \
  template <class T, class Scale, RoundMode kMode = RoundMode::CAST_NONE>                      \
  void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src,               \
                     const Given& scale, const LocalTensor<uint8_t>&, const DequantParams& p,  \
                     Site site = Site()) {                                                     \
    AscendDequant<T, Scale, kMode>(dst, src, scale, p, site);                                  \
  }

UNCANNY_DEQUANTISATION(LocalTensor<Scale>)
UNCANNY_DEQUANTISATION(Scale)
#undef UNCANNY_DEQUANTISATION

/// The shapes of the offsets and of the scales. Left at zero, they follow from the tensors' sizes.
struct AntiQuantShapeInfo {
  uint32_t offsetHeight = 0;
  uint32_t offsetWidth = 0;
  uint32_t scaleHeight = 0;
  uint32_t scaleWidth = 0;
};

namespace machine {

template <class Level>
int level_at(const int8_t* bytes, uint32_t i) {
  if constexpr (std::is_same_v<Level, int4b_t>) return ((bytes[i / 2] >> (i % 2 * 4) & 15) ^ 8) - 8;
  return bytes[i];
}

/// The source is [k, n], or [n, k] if transposed. Its k rows fall into equal groups, and each
/// group has a scale and an offset for each of the n channels.
template <bool kTransposed, class T, class Level, class Offset, class Scale>
void restore(const LocalTensor<T>& dst, const LocalTensor<Level>& src, const Offset& offset,
             const Scale& scale, uint32_t k, const AntiQuantShapeInfo& shape, Site site) {
  const char* name = "AscendAntiQuant";
  const uint32_t count = src.GetSize();
  const uint32_t n = k == 0 ? 0 : count / k;
  uint32_t groups = 1;
  if constexpr (std::is_same_v<Scale, LocalTensor<T>>) {
    const uint32_t stated = kTransposed ? shape.scaleWidth : shape.scaleHeight;
    groups = stated > 0 || n == 0 ? stated : scale.GetSize() / n;
  }
  if (n == 0 || n * k != count || groups == 0 || k % groups != 0) {
    uncanny_aicore_fault("AscendAntiQuant's K must divide the source's size, and its groups K",
                         "give the tensors their sizes with SetSize", site);
  }
  const Coefficients offsets(name, offset, groups * n, site);
  const Coefficients scales(name, scale, groups * n, site);
  const int8_t* from =
      elements(name, src.template ReinterpretCast<int8_t>(), bytes_of<Level>(count), false, site);
  T* to = elements(name, dst, count, true, site);
  for (uint32_t i = count; i-- > 0;) {
    const uint32_t place = kTransposed ? i / (k / groups) : i / n / (k / groups) * n + i % n;
    const float sum = level_at<Level>(from, i) + offsets[place];
    to[i] = static_cast<T>((std::is_same_v<T, half> ? as_half(sum) : sum) * scales[place]);
  }
}

}  // namespace machine

/// (src + offset) * scale, from int8_t or int4b_t. Offsets and scales are tensors, or two numbers.
#define UNCANNY_RESTORATION(Given)                                                             \
  template <class Level, class T, bool kTransposed>                                            \
  void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<Level>& src,               \
                       const Given& offset, const Given& scale, uint32_t k,                    \
                       const AntiQuantShapeInfo& shape = {}, Site site = Site()) {             \
    machine::restore<kTransposed>(dst, src, offset, scale, k, shape, site);                    \
  }                                                                                            \
  template <class Level, class T, bool kTransposed>                                            \
  void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<Level>& src,               \
                       const Given& offset, const Given& scale, const LocalTensor<uint8_t>&,   \
                       uint32_t k, const AntiQuantShapeInfo& shape = {}, Site site = Site()) { \
    machine::restore<kTransposed>(dst, src, offset, scale, k, shape, site);                    \
  }                                                                                            \
  template <class Level, class T, bool kTransposed>                                            \
  void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<Level>& src,               \
                       const Given& scale, const LocalTensor<uint8_t>&, uint32_t k,            \
                       const AntiQuantShapeInfo& shape = {}, Site site = Site()) {             \
    machine::restore<kTransposed>(dst, src, 0, scale, k, shape, site);                         \
  }

UNCANNY_RESTORATION(LocalTensor<T>)
UNCANNY_RESTORATION(machine::Exactly<T>)
#undef UNCANNY_RESTORATION

}  // namespace AscendC
