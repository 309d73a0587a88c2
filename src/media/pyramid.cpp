#include "media/pyramid.h"

#include <algorithm>

#include "base/error.h"
#include "media/placement.h"
#include "media/rules.h"

namespace uncanny::media {
namespace {

void halve(const BytePlane& source, const BytePlane& target, const PyramidFilter& filter) {
  for (int64_t y = 0; y < target.height; ++y) {
    for (int64_t x = 0; x < target.width; ++x) {
      int sum = filter.divisor / 2;
      for (int tap = 0; tap < std::ssize(filter.weights); ++tap) {
        sum += filter.weights[tap] *
               filter.margin.sample(source, 0, 2 * y + tap / 5 - 2, 2 * x + tap % 5 - 2);
      }
      target.at(y, x) = std::clamp(sum / filter.divisor, 0, 255);
    }
  }
}

}  // namespace

SharedWork make_pyramid(std::string_view function, const Picture& source,
                        std::vector<Picture> levels, const PyramidFilter& filter) {
  require(filter.divisor > 0, "the divisor must be positive, but is {}", filter.divisor);
  require(source.format->components.model == ColourModel::Yuv, "the input must be YUV, but is {}",
          source.format->name);
  auto work = std::make_shared<Work>(function);
  work->reads(source.image());
  Size size = source.size;
  for (const Picture& level : levels) {
    size = {(size.width + 1) / 2, (size.height + 1) / 2};
    check_format(*level.format, {PIXEL_FORMAT_YUV_400}, "the output");
    check_output_size(level, size);
    work->writes(level.data, level.bytes());
  }
  work->writes_only_memory = true;
  work->body = [source, levels = std::move(levels), filter] {
    BytePlane larger = source.image().planes[0];
    for (const Picture& level : levels) {
      const BytePlane smaller = level.image().planes[0];
      level.spoil_padding();
      halve(larger, smaller, filter);
      larger = smaller;
    }
  };
  return work;
}

}  // namespace uncanny::media
