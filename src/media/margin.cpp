#include "media/margin.h"

#include <algorithm>
#include <cmath>

#include "base/choices.h"
#include "base/integer_math.h"

namespace uncanny::media {
namespace {

int64_t folded(int64_t position, int64_t length, MarginKind kind) {
  if (kind == MarginKind::Replicate || length == 1) {
    return std::clamp<int64_t>(position, 0, length - 1);
  }
  const int64_t repeats_edge = kind == MarginKind::Reflect ? 1 : 0;
  const int64_t period = 2 * (length - 1 + repeats_edge);
  const int64_t phase = position - floor_div(position, period) * period;
  return phase < length ? phase : period - repeats_edge - phase;
}

}  // namespace

Margin Margin::checked(int64_t type, std::span<const double, 4> values) {
  Margin margin{from_code<MarginKind>("the border's type", type,
                                      {{0, "constant", MarginKind::Constant},
                                       {1, "replicate", MarginKind::Replicate},
                                       {2, "reflect", MarginKind::Reflect},
                                       {3, "reflect 101", MarginKind::Reflect101}})};
  // Callers leave unset the values that their picture has no plane for, so none is refused.
  for (size_t i = 0; i < values.size(); ++i) {
    margin.colour[i] = values[i] > 0 ? std::lround(std::min(values[i], 255.0)) : 0;
  }
  return margin;
}

uint8_t Margin::sample(const BytePlane& plane, int index, int64_t y, int64_t x) const {
  if (y >= 0 && y < plane.height && x >= 0 && x < plane.width) return plane.at(y, x);
  if (kind == MarginKind::Constant) return colour[index];
  return plane.at(folded(y, plane.height, kind), folded(x, plane.width, kind));
}

void Margin::draw(const Image& image, const Area& inner) const {
  const Image middle = image.part(inner);
  for (int i = 0; i < image.components.count; ++i) {
    const BytePlane& plane = image.planes[i];
    const BytePlane& source = middle.planes[i];
    const Size block = image.components.block_of(i);
    const int64_t left = inner.left / block.width, top = inner.top / block.height;
    for (int64_t y = 0; y < plane.height; ++y) {
      const auto draw_run = [&](int64_t begin, int64_t end) {
        for (int64_t x = begin; x < end; ++x) plane.at(y, x) = sample(source, i, y - top, x - left);
      };
      const bool crosses_middle = y >= top && y < top + source.height;
      draw_run(0, left);
      draw_run(crosses_middle ? left + source.width : left, plane.width);
    }
  }
}

}  // namespace uncanny::media
