#include "kernels/narrow/tile.h"

#include "base/integer_math.h"
#include "kernels/matmul/micro_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/narrow/tile.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/storage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToUnsigned<FloatTag> kWords;
constexpr hn::RebindToSigned<FloatTag> kIntegers;
using Words = hn::Vec<hn::RebindToUnsigned<FloatTag>>;

template <class T>
HWY_INLINE auto as(Words words) {
  return hn::BitCast(hn::Repartition<T, FloatTag>(), words);
}

// x86 has a dot product of unsigned with signed bytes, and Arm one of signed bytes. SSE2 emulates
// Arm's, so that the tests of every machine cover that form.
constexpr bool kHasUnsignedDots = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL;
constexpr bool kHasSignedDots = HWY_TARGET == HWY_NEON_BF16 || HWY_TARGET == HWY_SSE2;

// A way to multiply has `kPasses` passes over each word of the right operand, and a word of the
// left one for each.

struct ByteDots {
  static constexpr int kPasses = 1;

  static HWY_INLINE Words load_right(const Word* words, int /*pass*/) {
    return hn::LoadU(kWords, words);
  }

  static HWY_INLINE void add(Words left, Words right, Words& sum) {
    using Left = std::conditional_t<kHasSignedDots, int8_t, uint8_t>;
    sum = hn::BitCast(kWords, hn::SumOfMulQuadAccumulate(kIntegers, as<Left>(left),
                                                         as<int8_t>(right), as<int32_t>(sum)));
  }
};

/// Multiplies the even bytes and then the odd ones as 16-bit integers. AVX2's own product of bytes
/// saturates, and so would give wrong sums.
struct WidenedBytes {
  static constexpr int kPasses = 2;

  static HWY_INLINE Words load_right(const Word* words, int pass) {
    // One byte earlier, the even bytes are the upper halves.
    const auto* bytes = reinterpret_cast<const uint8_t*>(words) + pass - 1;
    const Words halves =
        hn::BitCast(kWords, hn::LoadU(hn::Repartition<uint8_t, FloatTag>(), bytes));
    return hn::BitCast(kWords, hn::ShiftRight<8>(as<int16_t>(halves)));
  }

  static HWY_INLINE void add(Words left, Words right, Words& sum) {
#if HWY_TARGET == HWY_AVX2
    // All sixteen registers are in use, and GCC's own order of these spills the sums.
    __m256i products;
    asm("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0"
        : "+x"(sum.raw), "=&x"(products)
        : "x"(left.raw), "x"(right.raw));
#else
    const auto products = hn::WidenMulPairwiseAdd(kIntegers, as<int16_t>(left), as<int16_t>(right));
    sum = hn::Add(sum, hn::BitCast(kWords, products));
#endif
  }
};

using Bytes = std::conditional_t<kHasUnsignedDots || kHasSignedDots, ByteDots, WidenedBytes>;

struct BFloat16Dots : ByteDots {
  static HWY_INLINE void add(Words left, Words right, Words& sum) {
    const auto a = as<hwy::bfloat16_t>(left);
    const auto b = as<hwy::bfloat16_t>(right);
#if HWY_NATIVE_DOT_BF16
    Floats unused = splat(0);
    const Floats total = hn::ReorderWidenMulAccumulate(kFloats, a, b, as<float>(sum), unused);
#else
    const Floats total = hn::Add(as<float>(sum), hn::WidenMulPairwiseAdd(kFloats, a, b));
#endif
    sum = hn::BitCast(kWords, total);
  }
};

/// One tile, and its share of the next panel to prefetch.
struct Strip {
  const int64_t* row_offsets;
  const Word* right;
  Word* sums;
  uintptr_t upcoming;
  int64_t upcoming_step;
};

template <class Method, int kRows, int kVectors>
HWY_FLATTEN void multiply_tile(const WordProduct& product, const Strip& strip) {
  Words tile[kRows][kVectors];
  const Word* starts[kRows];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    starts[r] = product.left + strip.row_offsets[r];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) tile[r][v] = hn::Zero(kWords);
  }

  const Word* right = strip.right;
  uintptr_t upcoming = strip.upcoming;
  const int64_t upcoming_step = strip.upcoming_step;
  for (int64_t run = 0; run < product.runs; ++run) {
    int64_t k = product.run_offsets[run];
    const int64_t end = k + product.run_words * Method::kPasses;
    do {
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
      upcoming += upcoming_step;
      HWY_UNROLL(2)
      for (int pass = 0; pass < Method::kPasses; ++pass) {
        Words columns[kVectors];
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v)
          columns[v] = Method::load_right(right + v * kLanes, pass);
        HWY_UNROLL(8)
        for (int r = 0; r < kRows; ++r) {
          const Words factor = hn::Set(kWords, starts[r][k + pass]);
          HWY_UNROLL(4)
          for (int v = 0; v < kVectors; ++v) Method::add(factor, columns[v], tile[r][v]);
        }
      }
      right += kPanelColumns;
      k += Method::kPasses;
    } while (k < end);
  }

  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(tile[r][v], kWords, strip.sums + r * product.sums_stride + v * kLanes);
    }
  }
}

using TileKernel = void (*)(const WordProduct&, const Strip&);

template <class Method, int kVectors>
constexpr TileKernel kTilesOfWidth[kTileRows] = {
    multiply_tile<Method, 1, kVectors>, multiply_tile<Method, 2, kVectors>,
    multiply_tile<Method, 3, kVectors>, multiply_tile<Method, 4, kVectors>,
    multiply_tile<Method, 5, kVectors>, multiply_tile<Method, 6, kVectors>,
};

template <class Method>
void multiply_panels(const WordProduct& product) {
  constexpr int64_t kRowBytes = kPanelColumns * sizeof(Word);
  const int64_t depth = product.runs * product.run_words;
  const int64_t strips = ceil_div(product.rows, kTileRows);
  for (int64_t column = 0; column < product.columns; column += kPanelColumns) {
    const TileKernel* kernels = product.columns - column > kPanelColumns / 2
                                    ? kTilesOfWidth<Method, kTileVectors>
                                    : kTilesOfWidth<Method, kTileVectors / 2>;
    const Word* panel = product.right + column * depth;
    Strip strip{.right = panel,
                .upcoming = reinterpret_cast<uintptr_t>(panel) + depth * kRowBytes,
                .upcoming_step = ceil_div(kRowBytes, strips)};
    for (int64_t left = strips, row = 0; left > 0; --left) {
      const int64_t height = ceil_div(product.rows - row, left);
      strip.row_offsets = product.row_offsets + row;
      strip.sums = product.sums + row * product.sums_stride + column;
      kernels[height - 1](product, strip);
      strip.upcoming += depth * strip.upcoming_step;
      row += height;
    }
  }
}

void target_multiply_words(const WordProduct& product) {
  product.is_bfloat16 ? multiply_panels<BFloat16Dots>(product) : multiply_panels<Bytes>(product);
}

void target_stage_bytes(const Word* source, int64_t words, Word flip, Word* target) {
  for (int64_t i = 0; i < words; i += kLanes) {
    const Words bytes = hn::Xor(hn::LoadU(kWords, source + i), hn::Set(kWords, flip));
    if constexpr (Bytes::kPasses == 1) {
      hn::StoreU(bytes, kWords, target + i);
    } else {
      const Words even = hn::Set(kWords, 0x00ff00ff);
      hn::StoreInterleaved2(hn::And(bytes, even), hn::And(hn::ShiftRight<8>(bytes), even), kWords,
                            target + 2 * i);
    }
  }
}

ByteForm target_left_byte_form() { return {kHasSignedDots, Bytes::kPasses}; }

bool target_has_bfloat16_dots() { return HWY_NATIVE_DOT_BF16; }

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_multiply_words);
HWY_EXPORT(target_stage_bytes);
HWY_EXPORT(target_left_byte_form);
HWY_EXPORT(target_has_bfloat16_dots);

ByteForm left_byte_form() { return HWY_DYNAMIC_DISPATCH(target_left_byte_form)(); }

void stage_bytes(const Word* source, int64_t words, Word flip, Word* target) {
  HWY_DYNAMIC_DISPATCH(target_stage_bytes)(source, words, flip, target);
}

bool has_bfloat16_dots() { return HWY_DYNAMIC_DISPATCH(target_has_bfloat16_dots)(); }

void multiply_words(const WordProduct& product) {
  HWY_DYNAMIC_DISPATCH(target_multiply_words)(product);
}

}  // namespace uncanny::kernels
#endif
