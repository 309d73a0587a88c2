#include "kernels/images/byte_planes.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/integer_math.h"
#include "base/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/images/byte_planes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

/// The two samples that an output lies between, and the share of the second.
struct Between {
  int64_t low;
  int64_t high;
  float share;
};

Between locate(int64_t output, double span, int64_t length, PixelFilter filter) {
  const double position =
      filter == PixelFilter::Nearest ? std::floor(output * span) : (output + 0.5) * span - 0.5;
  const double inside = HWY_MIN(HWY_MAX(position, 0.0), length - 1.0);
  const auto low = static_cast<int64_t>(inside);
  return {low, HWY_MIN(low + 1, length - 1), static_cast<float>(inside - low)};
}

HWY_INLINE void store_bytes(Floats values, uint8_t* target, int64_t lanes) {
  const hn::Rebind<uint8_t, FloatTag> bytes;
  const auto rounded = hn::DemoteTo(bytes, hn::NearestInt(values));
  lanes == kLanes ? hn::StoreU(rounded, bytes, target) : hn::StoreN(rounded, bytes, target, lanes);
}

HWY_INLINE Floats between(Floats low, Floats high, Floats share) {
  return hn::MulAdd(hn::Sub(high, low), share, low);
}

void copy_row(const uint8_t* source, int64_t source_step, uint8_t* target, int64_t target_step,
              int64_t count) {
  if (source_step == 1 && target_step == 1) {
    // A decoder may have written the plane in its place already.
    if (target != source) std::memmove(target, source, count);
    return;
  }
  HWY_UNROLL(8)
  for (int64_t x = 0; x < count; ++x) target[x * target_step] = source[x * source_step];
}

void copy_plane(const BytePlane& source, const BytePlane& target) {
  const int64_t shared = HWY_MIN(source.width, target.width);
  for (int64_t y = 0; y < target.height; ++y) {
    copy_row(&source.at(HWY_MIN(y, source.height - 1), 0), source.step, &target.at(y, 0),
             target.step, shared);
    for (int64_t x = shared; x < target.width; ++x) target.at(y, x) = target.at(y, shared - 1);
  }
}

/// Takes a sample from each of two or three rows in turn.
void interleave_row(std::span<const uint8_t* const> rows, uint8_t* target, int64_t count) {
  const hn::ScalableTag<uint8_t> bytes;
  const int64_t lanes = hn::Lanes(bytes), ways = rows.size();
  const uint8_t *first = rows[0], *second = rows[1], *last = rows.back();
  int64_t x = 0;
  for (; x + lanes <= count; x += lanes) {
    const auto a = hn::LoadU(bytes, first + x), b = hn::LoadU(bytes, second + x);
    if (ways == 2) {
      hn::StoreInterleaved2(a, b, bytes, target + 2 * x);
    } else {
      hn::StoreInterleaved3(a, b, hn::LoadU(bytes, last + x), bytes, target + 3 * x);
    }
  }
  for (int64_t i = 0; i < ways; ++i) {
    copy_row(rows[i] + x, 1, target + ways * x + i, ways, count - x);
  }
}

/// Gives each pixel the chroma of its block, where blocks are two pixels wide.
void double_width(const BytePlane& source, const BytePlane& target, double row_span) {
  for (int64_t y = 0; y < target.height; ++y) {
    const uint8_t* row =
        &source.at(locate(y, row_span, source.height, PixelFilter::Nearest).low, 0);
    interleave_row(std::array{row, row}, &target.at(y, 0), source.width);
  }
}

void resize_any_plane(const BytePlane& source, const BytePlane& target, SampleSpan span,
                      PixelFilter filter) {
  if (span.x == 1 && span.y == 1) return copy_plane(source, target);
  if (filter == PixelFilter::Nearest && span.x == 0.5 && target.width == 2 * source.width &&
      source.step == 1 && target.step == 1) {
    return double_width(source, target, span.y);
  }
  const int64_t padded = round_up(target.width, kLanes);
  const Scratch<int32_t> lows(padded), highs(padded);
  const Scratch<float> shares(padded), line(source.row_bytes() + kLanes);
  const Scratch<uint8_t> result(padded);
  for (int64_t x = 0; x < padded; ++x) {
    const Between column = locate(x, span.x, source.width, filter);
    lows[x] = column.low * source.step;
    highs[x] = column.high * source.step;
    shares[x] = column.share;
  }
  const hn::RebindToSigned<FloatTag> indices;
  for (int64_t y = 0; y < target.height; ++y) {
    const Between row = locate(y, span.y, source.height, filter);
    const uint8_t* above = &source.at(row.low, 0);
    const uint8_t* below = &source.at(row.high, 0);
    for_each_vector(source.row_bytes(), [&](int64_t i, int64_t lanes) HWY_ATTR {
      store(between(load_bytes(above + i, lanes), load_bytes(below + i, lanes), splat(row.share)),
            &line[i]);
    });
    for (int64_t x = 0; x < padded; x += kLanes) {
      const Floats left = hn::GatherIndex(kFloats, line.data(), hn::LoadU(indices, &lows[x]));
      const Floats right = hn::GatherIndex(kFloats, line.data(), hn::LoadU(indices, &highs[x]));
      store_bytes(between(left, right, load(&shares[x])), &result[x], kLanes);
    }
    copy_row(result.data(), 1, &target.at(y, 0), target.step, target.width);
  }
}

void map_all_colours(const std::array<uint8_t*, 3>& planes, int64_t count, const ColourMap& map) {
  for_each_vector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Floats a = load_bytes(planes[0] + i, lanes);
    const Floats b = load_bytes(planes[1] + i, lanes);
    const Floats c = load_bytes(planes[2] + i, lanes);
    for (int k = 0; k < 3; ++k) {
      Floats sum = hn::MulAdd(a, splat(map[k][0]), splat(map[k][3]));
      sum = hn::MulAdd(c, splat(map[k][2]), hn::MulAdd(b, splat(map[k][1]), sum));
      store_bytes(sum, planes[k] + i, lanes);
    }
  });
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(resize_any_plane);
HWY_EXPORT(interleave_row);
HWY_EXPORT(map_all_colours);

void resize_plane(const BytePlane& source, const BytePlane& target, SampleSpan span,
                  PixelFilter filter) {
  HWY_DYNAMIC_DISPATCH(resize_any_plane)(source, target, span, filter);
}

bool try_interleaving(std::span<const BytePlane> sources, std::span<const BytePlane> targets) {
  const int64_t ways = std::ssize(targets);
  if (ways != 2 && ways != 3) return false;
  const BytePlane packed = std::ranges::min(targets, {}, &BytePlane::first);
  for (int64_t i = 0; i < ways; ++i) {
    const BytePlane &from = sources[i], &to = targets[i];
    if (from.step != 1 || from.width != packed.width || from.height != packed.height ||
        to.step != ways || to.row_stride != packed.row_stride || to.first - packed.first >= ways) {
      return false;
    }
  }
  std::array<const uint8_t*, 3> rows{};
  for (int64_t y = 0; y < packed.height; ++y) {
    for (int64_t i = 0; i < ways; ++i) rows[targets[i].first - packed.first] = &sources[i].at(y, 0);
    HWY_DYNAMIC_DISPATCH(interleave_row)(std::span(rows).first(ways), &packed.at(y, 0),
                                         packed.width);
  }
  return true;
}

void map_colours(const std::array<uint8_t*, 3>& planes, int64_t count, const ColourMap& map) {
  HWY_DYNAMIC_DISPATCH(map_all_colours)(planes, count, map);
}

}  // namespace uncanny::kernels
#endif
