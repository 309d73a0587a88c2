// The host's tiling of the library's functions. Ours keep their scratch off the chip, so these
// ask for little, and the structures hold only sizes. Operator projects compile this as C++11.
#pragma once

#include "../../graph/tensor.h"
#include "../kernel_tiling/kernel_tiling.h"
#include "platform/platform_ascendc.h"

namespace optiling {
UNCANNY_USING_FUNCTION_TILINGS
}

namespace AscendC {
namespace host_tiling {

/// One block, since callers take zero for a failure.
constexpr uint32_t kScratchBytes = 32;

inline uint32_t length(const ge::Shape& shape, size_t axis) {
  return static_cast<uint32_t>(shape.GetDim(axis));
}

inline uint32_t last_length(const ge::Shape& shape) { return length(shape, shape.GetDimNum() - 1); }

/// The product of all lengths but the last.
inline uint32_t rows(const ge::Shape& shape) {
  uint32_t count = 1;
  for (size_t axis = 0; axis + 1 < shape.GetDimNum(); ++axis) count *= length(shape, axis);
  return count;
}

inline void fill(const ge::Shape& shape, SoftMaxTiling& tiling) {
  tiling.srcM = tiling.splitM = rows(shape);
  tiling.srcK = tiling.splitK = last_length(shape);
  tiling.srcSize = tiling.srcM * tiling.srcK;
}

inline void fill(const ge::Shape& shape, uint32_t values, LayerNormTiling& tiling) {
  tiling.bLength = shape.GetDimNum() > 2 ? length(shape, 0) : 1;
  tiling.sLength = tiling.bLength == 0 ? 0 : rows(shape) / tiling.bLength;
  tiling.hLength = last_length(shape);
  tiling.originalHLength = values;
}

using Shape = const ge::Shape&;
using Platform = const platform_ascendc::PlatformAscendC&;

}  // namespace host_tiling

/// The most and the least scratch, through two references. `...` are the parameters before those.
#define UNCANNY_SCRATCH_RANGE(Name, ...)                                               \
  inline bool Get##Name##MaxMinTmpSize(__VA_ARGS__, uint32_t& most, uint32_t& least) { \
    most = least = host_tiling::kScratchBytes;                                         \
    return true;                                                                       \
  }
/// The same as two functions.
#define UNCANNY_SCRATCH_PAIR(Name, ...)                                                     \
  inline uint32_t Get##Name##MaxTmpSize(__VA_ARGS__) { return host_tiling::kScratchBytes; } \
  inline uint32_t Get##Name##MinTmpSize(__VA_ARGS__) { return host_tiling::kScratchBytes; }
/// Takes a shape, an element's bytes, and whether the source may be overwritten.
#define UNCANNY_SCRATCH(Name) UNCANNY_SCRATCH_RANGE(Name, host_tiling::Shape, uint32_t, bool)

// clang-format off
UNCANNY_SCRATCH(Sin) UNCANNY_SCRATCH(Cos) UNCANNY_SCRATCH(Tan) UNCANNY_SCRATCH(Asin)
UNCANNY_SCRATCH(Acos) UNCANNY_SCRATCH(Atan) UNCANNY_SCRATCH(Sinh) UNCANNY_SCRATCH(Cosh)
UNCANNY_SCRATCH(Tanh) UNCANNY_SCRATCH(Asinh) UNCANNY_SCRATCH(Acosh) UNCANNY_SCRATCH(Atanh)
UNCANNY_SCRATCH(Log) UNCANNY_SCRATCH(Log2) UNCANNY_SCRATCH(Log10) UNCANNY_SCRATCH(Erf)
UNCANNY_SCRATCH(Erfc) UNCANNY_SCRATCH(Lgamma) UNCANNY_SCRATCH(Sign) UNCANNY_SCRATCH(Frac)
UNCANNY_SCRATCH(Floor) UNCANNY_SCRATCH(Ceil) UNCANNY_SCRATCH(Trunc) UNCANNY_SCRATCH(Fmod)
UNCANNY_SCRATCH(Xor) UNCANNY_SCRATCH(Clamp) UNCANNY_SCRATCH(Sigmoid) UNCANNY_SCRATCH(GeGLU)
UNCANNY_SCRATCH(LayerNorm)
UNCANNY_SCRATCH_RANGE(Gelu, host_tiling::Shape, uint32_t)
UNCANNY_SCRATCH_RANGE(RmsNorm, host_tiling::Shape, uint32_t)
UNCANNY_SCRATCH_RANGE(GroupNorm, host_tiling::Shape, uint32_t, bool, uint32_t)
UNCANNY_SCRATCH_RANGE(Power, host_tiling::Shape, host_tiling::Shape, bool, uint32_t, bool)
UNCANNY_SCRATCH_RANGE(CumSum, host_tiling::Shape, uint32_t, bool, bool)
UNCANNY_SCRATCH_RANGE(Sum, uint32_t, uint32_t, bool)
UNCANNY_SCRATCH_RANGE(Mean, uint32_t, uint32_t, uint32_t, bool)
UNCANNY_SCRATCH_RANGE(Pad, host_tiling::Shape, uint32_t)
UNCANNY_SCRATCH_RANGE(UnPad, host_tiling::Platform, host_tiling::Shape, uint32_t)
UNCANNY_SCRATCH_RANGE(BroadCast, host_tiling::Platform, host_tiling::Shape, host_tiling::Shape, uint32_t, bool)
UNCANNY_SCRATCH_RANGE(TopK, host_tiling::Platform, int32_t, int32_t, bool, bool, TopKMode, bool, uint32_t)
UNCANNY_SCRATCH_RANGE(AscendQuant, host_tiling::Shape, uint32_t)
UNCANNY_SCRATCH_RANGE(AscendDequant, host_tiling::Shape, uint32_t)
UNCANNY_SCRATCH_RANGE(AscendAntiQuant, host_tiling::Shape, host_tiling::Shape, bool, ge::DataType, ge::DataType)
UNCANNY_SCRATCH_PAIR(Gelu, host_tiling::Shape, uint32_t)
UNCANNY_SCRATCH_PAIR(SoftMax, host_tiling::Shape, uint32_t, bool)
UNCANNY_SCRATCH_PAIR(LogSoftMax, host_tiling::Shape, uint32_t, bool)
UNCANNY_SCRATCH_PAIR(SoftMaxGrad, host_tiling::Shape, uint32_t, bool, bool)
UNCANNY_SCRATCH_PAIR(SoftMaxFlash, host_tiling::Shape, uint32_t, bool, bool)
UNCANNY_SCRATCH_PAIR(SoftMaxFlashV2, host_tiling::Shape, uint32_t, uint32_t, bool, bool = false)
UNCANNY_SCRATCH_PAIR(SelectWithBytesMask, host_tiling::Shape, host_tiling::Shape, uint32_t, host_tiling::Shape, uint32_t, bool)
#undef UNCANNY_SCRATCH
#undef UNCANNY_SCRATCH_PAIR
#undef UNCANNY_SCRATCH_RANGE

/// Room for a record of eight bytes for each element.
inline uint32_t GetSortTmpSize(host_tiling::Platform /*platform*/, uint32_t count,
                               uint32_t /*element_bytes*/) {
  return 8 * count;
}
// clang-format on

inline void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t /*element_bytes*/,
                              uint32_t /*scratch_bytes*/, SoftMaxTiling& tiling) {
  host_tiling::fill(shape, tiling);
}

inline void LogSoftMaxTilingFunc(const ge::Shape& shape, uint32_t /*element_bytes*/,
                                 uint32_t /*scratch_bytes*/, LogSoftMaxTiling& tiling) {
  host_tiling::fill(shape, tiling);
}

inline void SoftMaxGradTilingFunc(const ge::Shape& shape, uint32_t /*element_bytes*/,
                                  uint32_t /*scratch_bytes*/, SoftMaxTiling& tiling,
                                  bool /*only_sums*/ = false) {
  host_tiling::fill(shape, tiling);
}

inline void SoftMaxFlashTilingFunc(const ge::Shape& shape, uint32_t /*element_bytes*/,
                                   uint32_t /*scratch_bytes*/, SoftMaxTiling& tiling,
                                   bool /*updates*/ = false) {
  host_tiling::fill(shape, tiling);
}

inline void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t /*element_bytes*/,
                                     uint32_t /*statistic_bytes*/, uint32_t /*scratch_bytes*/,
                                     SoftMaxTiling& tiling, bool /*updates*/,
                                     bool /*is_basic*/ = false) {
  host_tiling::fill(shape, tiling);
}

/// Whether a card could take its faster path.
inline bool IsBasicBlockInSoftMax(const SoftMaxTiling& tiling, uint32_t /*element_bytes*/ = 2) {
  return tiling.splitM % 8 == 0 && tiling.splitK % 64 == 0;
}

/// `shape` is batch, sequence and hidden size. A fourth length is the last without its padding.
inline void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t /*scratch_bytes*/,
                                     uint32_t /*element_bytes*/, bool /*reuses*/,
                                     LayerNormTiling& tiling) {
  std::vector<int64_t> lengths = shape.GetDims();
  if (lengths.size() == 4) lengths.pop_back();
  host_tiling::fill(ge::Shape(lengths), host_tiling::last_length(shape), tiling);
}

inline bool GetRmsNormTilingInfo(const ge::Shape& shape, const ge::Shape& unpadded,
                                 uint32_t /*scratch_bytes*/, uint32_t /*element_bytes*/,
                                 RmsNormTiling& tiling, bool /*is_basic*/ = false) {
  host_tiling::fill(shape, host_tiling::last_length(unpadded), tiling);
  return tiling.originalHLength > 0 && tiling.originalHLength <= tiling.hLength;
}

/// `shape` is NCHW.
inline void GetGroupNormNDTilingInfo(const ge::Shape& shape, uint32_t /*scratch_bytes*/,
                                     uint32_t /*element_bytes*/, bool /*reuses*/, uint32_t groups,
                                     GroupNormTiling& tiling) {
  tiling.n = host_tiling::length(shape, 0);
  tiling.c = host_tiling::length(shape, 1);
  tiling.hw = host_tiling::length(shape, 2) * host_tiling::length(shape, 3);
  tiling.g = groups;
}

inline void PadTilingFunc(const ge::Shape& shape, const ge::Shape& unpadded,
                          uint32_t /*scratch_bytes*/, uint32_t /*element_bytes*/,
                          PadTiling& tiling) {
  tiling.srcHeight = host_tiling::rows(shape);
  tiling.srcWidth = host_tiling::last_length(shape);
  tiling.srcOriWidth = host_tiling::last_length(unpadded);
}

inline void UnPadTilingFunc(const ge::Shape& shape, uint32_t /*scratch_bytes*/,
                            uint32_t /*element_bytes*/, UnPadTiling& tiling) {
  tiling.srcHeight = host_tiling::rows(shape);
  tiling.srcWidth = host_tiling::last_length(shape);
}

/// TopK gets all its sizes in the kernel, so this only says whether they make sense.
inline bool TopKTilingFunc(host_tiling::Platform /*platform*/, int32_t inner, int32_t rows,
                           int32_t k, uint32_t /*element_bytes*/, bool /*has_indices*/,
                           TopKMode /*mode*/, bool /*largest*/, TopkTiling& /*tiling*/) {
  return rows >= 1 && k >= 1 && k <= inner;
}

}  // namespace AscendC
