#include "media/convert.h"

#include <span>

#include "base/choices.h"

namespace uncanny::media {
namespace {

using kernels::ColourMap;
using kernels::SampleSpan;

constexpr float kNoChroma = 128;
constexpr uint8_t kOpaque = 255;

/// The levels that luma and chroma take up, as shares of 255, and where luma starts.
struct Levels {
  explicit Levels(const ColourMatrix& matrix)
      : luma(matrix.is_narrow ? 219 / 255.0F : 1),
        chroma(matrix.is_narrow ? 224 / 255.0F : 1),
        black(matrix.is_narrow ? 16 : 0) {}

  float luma, chroma, black;
};

ColourMap to_yuv(const ColourMatrix& matrix) {
  const Levels levels(matrix);
  const float r = matrix.red_share, b = matrix.blue_share, g = 1 - r - b;
  const float y = levels.luma, u = levels.chroma / (2 - 2 * b), v = levels.chroma / (2 - 2 * r);
  return {{{y * r, y * g, y * b, levels.black},
           {-u * r, -u * g, u * (1 - b), kNoChroma},
           {v * (1 - r), -v * g, -v * b, kNoChroma}}};
}

ColourMap to_rgb(const ColourMatrix& matrix) {
  const Levels levels(matrix);
  const float r = matrix.red_share, b = matrix.blue_share, g = 1 - r - b;
  const float y = 1 / levels.luma, u = (2 - 2 * b) / levels.chroma, v = (2 - 2 * r) / levels.chroma;
  ColourMap map{{{y, 0, v}, {y, -u * b / g, -v * r / g}, {y, u, 0}}};
  for (auto& row : map) row[3] = -y * levels.black - kNoChroma * (row[1] + row[2]);
  return map;
}

/// Copies the last planes together, if the target packs them. Returns how many it copied.
int copy_packed_planes(const Image& source, const Image& target) {
  const int count = target.components.count;
  const int64_t ways = target.planes[count - 1].step;
  if (source.components != target.components || ways > count) return 0;
  const auto last_of = [&](const Image& image) {
    return std::span(image.planes).first(count).last(ways);
  };
  return kernels::try_interleaving(last_of(source), last_of(target)) ? ways : 0;
}

/// Plane by plane. `span` counts whole pixels.
void resample(const Image& source, const Image& target, SampleSpan span, PixelFilter filter) {
  const int copied = span.x == 1 && span.y == 1 ? copy_packed_planes(source, target) : 0;
  for (int i = 0; i < target.components.count - copied; ++i) {
    if (i >= source.components.count) {
      fill(target.planes[i], i == 3 ? kOpaque : static_cast<uint8_t>(kNoChroma));
      continue;
    }
    const Size from = source.components.block_of(i), to = target.components.block_of(i);
    kernels::resize_plane(source.planes[i], target.planes[i],
                          {span.x * to.width / from.width, span.y * to.height / from.height},
                          filter);
  }
}

}  // namespace

ColourMatrix colour_matrix(int64_t code) {
  return from_code<ColourMatrix>("the colour matrix", code,
                                 {{0, "BT.601 wide", {0.299F, 0.114F, false}},
                                  {1, "BT.601 narrow", {0.299F, 0.114F, true}},
                                  {2, "BT.709 wide", {0.2126F, 0.0722F, false}},
                                  {3, "BT.709 narrow", {0.2126F, 0.0722F, true}},
                                  {4, "BT.2020 wide", {0.2627F, 0.0593F, false}},
                                  {5, "BT.2020 narrow", {0.2627F, 0.0593F, true}}});
}

void resize(const Image& source, const Image& target, PixelFilter filter,
            const ColourMatrix& matrix) {
  // OpenCV's order of operations, whose rounding decides the ties between two nearest pixels.
  const SampleSpan span{1 / (static_cast<double>(target.size.width) / source.size.width),
                        1 / (static_cast<double>(target.size.height) / source.size.height)};
  const ColourModel model = source.components.model;
  if (model == target.components.model) return resample(source, target, span, filter);

  const ScratchImage full({model, 3}, target.size);
  if (source.components.chroma_block == Size{1, 1}) {
    resample(source, full, span, filter);
  } else {
    // Each pixel takes the chroma of its block, as in OpenCV and in AIPP.
    const ScratchImage scaled(source.components, target.size);
    resample(source, scaled, span, filter);
    resample(scaled, full, {}, PixelFilter::Nearest);
  }
  kernels::map_colours({full.planes[0].first, full.planes[1].first, full.planes[2].first},
                       target.size.width * target.size.height,
                       model == ColourModel::Yuv ? to_rgb(matrix) : to_yuv(matrix));
  copy(full, target);
}

void copy(const Image& source, const Image& target) {
  resample(source, target, {}, PixelFilter::Linear);
}

void fill(const BytePlane& plane, uint8_t value) {
  for (int64_t y = 0; y < plane.height; ++y) {
    for (int64_t x = 0; x < plane.width; ++x) plane.at(y, x) = value;
  }
}

}  // namespace uncanny::media
