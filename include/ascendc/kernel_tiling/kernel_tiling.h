// How a matrix product is shared among cores. The host works it out, and the kernel reads it.
#pragma once

#include <cstdint>

/// Applies `macro` to each field, in the order of their storage.
#define UNCANNY_CUBE_TILING_FIELDS(macro)                                                          \
  macro(usedCoreNum) macro(M) macro(N) macro(Ka) macro(Kb) macro(singleCoreM) macro(singleCoreN)   \
      macro(singleCoreK) macro(baseM) macro(baseN) macro(baseK) macro(depthA1) macro(depthB1)      \
          macro(stepM) macro(stepN) macro(isBias) macro(transLength) macro(iterateOrder)           \
              macro(shareMode) macro(shareL1Size) macro(shareL0CSize) macro(shareUbSize)           \
                  macro(batchM) macro(batchN) macro(singleBatchM) macro(singleBatchN)              \
                      macro(stepKa) macro(stepKb) macro(ALayoutInfoB) macro(ALayoutInfoS)          \
                          macro(ALayoutInfoN) macro(ALayoutInfoG) macro(ALayoutInfoD)              \
                              macro(BLayoutInfoB) macro(BLayoutInfoS) macro(BLayoutInfoN)          \
                                  macro(BLayoutInfoG) macro(BLayoutInfoD) macro(CLayoutInfoB)      \
                                      macro(CLayoutInfoS1) macro(CLayoutInfoN) macro(CLayoutInfoG) \
                                          macro(CLayoutInfoS2) macro(BatchNum) macro(dbL0A)        \
                                              macro(dbL0B) macro(dbL0C)

struct TCubeTiling {
#define UNCANNY_FIELD(name) int32_t name = 0;
  UNCANNY_CUBE_TILING_FIELDS(UNCANNY_FIELD)
#undef UNCANNY_FIELD
};

// Of the other functions' tilings there are the sizes alone: the rest lays out a card's scratch.

struct SoftMaxTiling {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t srcSize = 0;
  uint32_t splitM = 0;  ///< The part that a card works on at once.
  uint32_t splitK = 0;
};

struct LogSoftMaxTiling : SoftMaxTiling {};

struct PadTiling {
  uint32_t srcHeight = 0;
  uint32_t srcWidth = 0;
  uint32_t srcOriWidth = 0;  ///< How many of a row's elements are values.
};

struct UnPadTiling {
  uint32_t srcHeight = 0;
  uint32_t srcWidth = 0;
};

/// Batch, sequence and hidden sizes, the last with and without its padding.
struct LayerNormTiling {
  uint32_t bLength = 0;
  uint32_t sLength = 0;
  uint32_t hLength = 0;
  uint32_t originalHLength = 0;
};

struct RmsNormTiling : LayerNormTiling {};

/// Images, channels, the elements of a plane, and groups.
struct GroupNormTiling {
  uint32_t n = 0;
  uint32_t c = 0;
  uint32_t hw = 0;
  uint32_t g = 0;
};

struct TopkTiling {};

/// Clients also name these in AscendC::tiling, and on the host in optiling.
#define UNCANNY_USING_FUNCTION_TILINGS \
  using ::GroupNormTiling;             \
  using ::LayerNormTiling;             \
  using ::LogSoftMaxTiling;            \
  using ::PadTiling;                   \
  using ::RmsNormTiling;               \
  using ::SoftMaxTiling;               \
  using ::TopkTiling;                  \
  using ::UnPadTiling;

namespace AscendC {

enum class TopKMode : uint8_t { TOPK_NORMAL, TOPK_NSMALL };

namespace tiling {
using ::TCubeTiling;
UNCANNY_USING_FUNCTION_TILINGS
}  // namespace tiling
}  // namespace AscendC
