// Works out a TCubeTiling on the host. The tiles are valid, but not those that CANN would choose.
// Operator projects compile this as C++11.
#pragma once

#include <algorithm>
#include <cstring>

#include "../kernel_tiling/kernel_tiling.h"
#include "../uncanny/positions.h"
#include "function_tiling.h"
#include "platform/platform_ascendc.h"

namespace optiling {

struct TCubeTiling : ::TCubeTiling {
#define UNCANNY_ACCESSORS(name)               \
  int32_t get_##name() const { return name; } \
  void set_##name(int32_t value) { name = value; }
  UNCANNY_CUBE_TILING_FIELDS(UNCANNY_ACCESSORS)
#undef UNCANNY_ACCESSORS

  static size_t GetDataSize() { return sizeof(::TCubeTiling); }
  void SaveToBuffer(void* buffer, size_t capacity) const {
    std::memcpy(buffer, this, std::min(capacity, GetDataSize()));
  }
};

}  // namespace optiling

namespace matmul_tiling {

enum class TPosition : uint8_t { UNCANNY_POSITIONS };
enum class CubeFormat : uint8_t { UNCANNY_CUBE_FORMATS };
enum class DataType : uint8_t {
  DT_FLOAT,
  DT_FLOAT16,
  DT_INT8,
  DT_INT32,
  DT_BF16,
  DT_BFLOAT16 = DT_BF16
};
enum class MatrixTraverse : uint8_t { NOSET, FIRSTM, FIRSTN };

/// Setters return 0. `GetTiling` returns 0, or -1 for sizes that make no sense.
class MatmulApiTiling {
 public:
  MatmulApiTiling() = default;
  explicit MatmulApiTiling(const platform_ascendc::PlatformAscendC& /*platform*/) {}

  // The kernel's MatmulType decides these, and buffer sizes bound no tile here.
  static int32_t SetAType(TPosition /*position*/, CubeFormat /*format*/, DataType /*type*/,
                          bool /*transposed*/ = false) {
    return 0;
  }
  static int32_t SetBType(TPosition /*position*/, CubeFormat /*format*/, DataType /*type*/,
                          bool /*transposed*/ = false) {
    return 0;
  }
  static int32_t SetCType(TPosition /*position*/, CubeFormat /*format*/, DataType /*type*/) {
    return 0;
  }
  static int32_t SetBiasType(TPosition /*position*/, CubeFormat /*format*/, DataType /*type*/) {
    return 0;
  }
  static int32_t SetBufferSpace(int32_t /*l1*/ = -1, int32_t /*l0c*/ = -1, int32_t /*unified*/ = -1,
                                int32_t /*bias*/ = -1) {
    return 0;
  }

  int32_t SetShape(int32_t m, int32_t n, int32_t k) { return set(shape_, {m, n, k}); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) {
    whole_kb_ = kb;
    return set(whole_, {m, n, ka});
  }
  int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
    return set(base_, {m, n, k});
  }
  int32_t SetBias(bool enabled = false) { return set(has_bias_, enabled); }
  int32_t EnableBias(bool enabled = false) { return SetBias(enabled); }
  int32_t SetTraverse(MatrixTraverse traverse) { return set(traverse_, traverse); }

  // The axes of a batch's layout, as LayoutMode names them.
#define UNCANNY_SET_LAYOUT(Side, S, D)                                               \
  int32_t Set##Side##Layout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) { \
    batches_.Side##LayoutInfoB = b;                                                  \
    batches_.Side##LayoutInfo##S = s;                                                \
    batches_.Side##LayoutInfoN = n;                                                  \
    batches_.Side##LayoutInfoG = g;                                                  \
    return set(batches_.Side##LayoutInfo##D, d);                                     \
  }
  UNCANNY_SET_LAYOUT(A, S, D)
  UNCANNY_SET_LAYOUT(B, S, D)
  UNCANNY_SET_LAYOUT(C, S1, S2)
#undef UNCANNY_SET_LAYOUT
  int32_t SetBatchNum(int32_t count) { return set(batches_.BatchNum, count); }
  int32_t SetBatchInfoForNormal(int32_t count_a, int32_t count_b, int32_t m, int32_t n, int32_t k) {
    SetALayout(count_a, m, 1, 1, k);
    SetBLayout(count_b, n, 1, 1, k);
    return SetCLayout(std::max(count_a, count_b), m, 1, 1, n);
  }

  int64_t GetTiling(::TCubeTiling& tiling) const {
    const Sizes shape = shape_.m > 0 ? shape_ : whole_;
    const Sizes whole = whole_.m > 0 ? whole_ : shape;
    if (shape.m <= 0 || shape.n <= 0 || shape.k <= 0 || cores_ <= 0) return -1;
    const Sizes share =
        single_.m > 0 && single_.n > 0 ? Sizes{single_.m, single_.n, shape.k} : share_of(shape);
    tiling = batches_;
    tiling.usedCoreNum = pieces(shape.m, share.m) * pieces(shape.n, share.n);
    tiling.M = whole.m;
    tiling.N = whole.n;
    tiling.Ka = whole.k;
    tiling.Kb = whole_kb_ > 0 ? whole_kb_ : whole.k;
    tiling.singleCoreM = share.m;
    tiling.singleCoreN = share.n;
    tiling.singleCoreK = share.k;
    tiling.baseM = base_side(base_.m, share.m);
    tiling.baseN = base_side(base_.n, share.n);
    tiling.baseK = base_side(base_.k, share.k);
    tiling.depthA1 = tiling.depthB1 = tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb =
        1;
    tiling.isBias = has_bias_ ? 1 : 0;
    tiling.iterateOrder = traverse_ == MatrixTraverse::FIRSTN ? 1 : 0;
    return 0;
  }

 protected:
  struct Sizes {
    Sizes(int32_t rows = -1, int32_t columns = -1, int32_t depth = -1)
        : m(rows), n(columns), k(depth) {}

    int32_t m;
    int32_t n;
    int32_t k;
  };

  template <class T>
  static int32_t set(T& setting, const T& value) {
    setting = value;
    return 0;
  }

  int32_t cores_ = 1;
  Sizes single_;

 private:
  static constexpr int32_t kFractal = 16;

  static int32_t pieces(int32_t length, int32_t piece) { return (length + piece - 1) / piece; }
  static int32_t base_side(int32_t fixed, int32_t length) {
    return fixed > 0 ? fixed : std::min(128, pieces(length, kFractal) * kFractal);
  }

  /// Cuts rows, then columns, in whole tiles.
  Sizes share_of(const Sizes& shape) const {
    const auto cut = [](int32_t length, int32_t parts, int32_t base) {
      const int32_t unit = base > 0 ? base : kFractal;
      return std::min(length, pieces(pieces(length, parts), unit) * unit);
    };
    const int32_t rows = cut(shape.m, cores_, base_.m);
    return {rows, cut(shape.n, cores_ / pieces(shape.m, rows), base_.n), shape.k};
  }

  ::TCubeTiling batches_;
  Sizes shape_;
  Sizes whole_;
  Sizes base_;
  int32_t whole_kb_ = -1;
  bool has_bias_ = false;
  MatrixTraverse traverse_ = MatrixTraverse::NOSET;
};

class MultiCoreMatmulTiling : public MatmulApiTiling {
 public:
  using MatmulApiTiling::MatmulApiTiling;

  int32_t SetDim(int32_t cores) { return set(cores_, cores); }
  int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
    return set(single_, {m, n, k});
  }
};

}  // namespace matmul_tiling
