#include "kernels/narrow/packed_filters.h"

#include <algorithm>
#include <cstring>

#include "base/scratch.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/widen.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/narrow/packed_filters.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/storage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToUnsigned<FloatTag> kWords;

/// Filters that lie side by side: each word takes an element from each of a few rows.
template <class T>
void interleave_rows(const Convolution& shape, const NarrowFilters& filters, int64_t count,
                     Word* panel) {
  constexpr int64_t kPerWord = sizeof(Word) / sizeof(T);
  const hn::Rebind<T, FloatTag> narrow;
  for (int64_t first = 0; first < shape.in_channels; first += kPerWord, panel += kPanelColumns) {
    for (int64_t column = 0; column < count; column += kLanes) {
      auto words = hn::Zero(kWords);
      for (int64_t i = 0; i < HWY_MIN(kPerWord, shape.in_channels - first); ++i) {
        const T* row = static_cast<const T*>(filters.data) + (first + i) * filters.channel_stride;
        __builtin_prefetch(row + 16 * filters.channel_stride + column);
        const auto values = hn::PromoteTo(kWords, hn::LoadN(narrow, row + column, count - column));
        words = hn::Or(words, hn::ShiftLeftSame(values, static_cast<int>(i * 8 * sizeof(T))));
      }
      hn::StoreU(words, kWords, panel + column);
    }
  }
}

/// Any other strides: a row of words for each filter, which are then transposed as floats are.
template <class T>
void transpose_rows(const Convolution& shape, const NarrowFilters& filters, int64_t count,
                    Word* panel) {
  const NarrowLayout layout(shape);
  const int64_t stride = padded_stride(layout.depth);
  const Scratch<Word> rows(kLanes * stride);
  for (int64_t first = 0; first < count; first += kLanes) {
    const int64_t height = HWY_MIN(kLanes, count - first);
    for (int64_t row = 0; row < height; ++row) {
      for (int64_t tap = 0; tap < shape.taps(); ++tap) {
        const T* source = static_cast<const T*>(filters.data) +
                          (first + row) * filters.filter_stride + tap * filters.tap_stride;
        Word* words = &rows[row * stride + tap * layout.pixel_words];
        words[layout.pixel_words - 1] = 0;
        if (filters.channel_stride == 1) {
          std::memcpy(words, source, shape.in_channels * sizeof(T));
          continue;
        }
        for (int64_t i = 0; i < shape.in_channels; ++i) {
          std::memcpy(reinterpret_cast<T*>(words) + i, source + i * filters.channel_stride,
                      sizeof(T));
        }
      }
    }
    widen({rows.data(), DType::Float32, 1, stride}, layout.depth, height,
          reinterpret_cast<float*>(panel + first), kPanelColumns);
  }
}

template <class T>
void gather_words(const Convolution& shape, const NarrowFilters& filters, int64_t count,
                  Word* panel) {
  const bool side_by_side = filters.filter_stride == 1 && shape.taps() == 1;
  (side_by_side ? interleave_rows<T> : transpose_rows<T>)(shape, filters, count, panel);
}

/// Makes a panel's bytes signed, but for the padding, and adds up each filter.
void total_bytes(const Convolution& shape, bool are_unsigned, Word* panel, Word* totals) {
  const NarrowLayout layout(shape);
  const hn::RebindToSigned<FloatTag> integers;
  const hn::Repartition<int8_t, FloatTag> bytes;
  const Word flip = are_unsigned ? kSignOfEachByte : 0;
  const Word last_flip = flip >> (8 * (layout.pixel_words * sizeof(Word) - shape.in_channels));
  for (int64_t column = 0; column < kPanelColumns; column += kLanes) {
    auto total = hn::Zero(integers);
    Word* place = panel + column;
    for (int64_t tap = 0; tap < shape.taps(); ++tap) {
      for (int64_t left = layout.pixel_words; left > 0; --left, place += kPanelColumns) {
        const auto words =
            hn::Xor(hn::LoadU(kWords, place), hn::Set(kWords, left > 1 ? flip : last_flip));
        hn::StoreU(words, kWords, place);
        total = hn::Add(total, hn::SumsOf4(hn::BitCast(bytes, words)));
      }
    }
    hn::StoreU(hn::BitCast(kWords, total), kWords, totals + column);
  }
}

void target_pack_panel(const Convolution& shape, const NarrowFilters& filters, int64_t count,
                       Word* panel, Word* totals) {
  if (count < kPanelColumns) std::fill_n(panel, NarrowLayout(shape).depth * kPanelColumns, 0);
  if (filters.dtype == DType::BFloat16) return gather_words<uint16_t>(shape, filters, count, panel);
  gather_words<uint8_t>(shape, filters, count, panel);
  total_bytes(shape, filters.dtype == DType::UInt8, panel, totals);
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_pack_panel);

int64_t packed_narrow_size(const Convolution& shape) {
  return NarrowLayout(shape).totals_of(shape.groups);
}

void pack_narrow_filters(const Convolution& shape, const NarrowFilters& filters, Word* packed) {
  const NarrowLayout layout(shape);
  const int64_t width = panel_columns();
  const int64_t panels = layout.columns / width;
  const bool threaded = worth_threads(16 * static_cast<double>(packed_narrow_size(shape)));
  run_tasks(shape.groups * panels, threaded, [&](int64_t task) {
    const int64_t group = task / panels;
    const int64_t first = task % panels * width;
    NarrowFilters part = filters;
    part.data = static_cast<const char*>(filters.data) +
                (group * shape.out_channels + first) * filters.filter_stride * layout.element_size;
    HWY_DYNAMIC_DISPATCH(target_pack_panel)
    (shape, part, std::min(width, shape.out_channels - first),
     packed + layout.panel_of(group, first), packed + layout.totals_of(group) + first);
  });
}

}  // namespace uncanny::kernels
#endif
