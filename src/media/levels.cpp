#include "media/levels.h"

#include <algorithm>

#include "media/placement.h"
#include "media/rules.h"

namespace uncanny::media {
namespace {

/// Calls `visit(plane's index, sample)`, and leaves alpha out.
template <class Visit>
void for_each_sample(const Image& image, const Visit& visit) {
  for (int i = 0; i < std::min(image.components.count, 3); ++i) {
    const BytePlane plane = image.planes[i];
    for (int64_t y = 0; y < plane.height; ++y) {
      for (int64_t x = 0; x < plane.width; ++x) visit(i, plane.at(y, x));
    }
  }
}

}  // namespace

SharedWork count_levels(std::string_view function, const Picture& source, const LevelCounts& counts,
                        std::shared_ptr<void> owner) {
  auto work = std::make_shared<Work>(function);
  work->reads(source.image());
  work->body = [source, counts, owner = std::move(owner)] {
    for (const auto plane : counts) std::ranges::fill(plane, 0);
    for_each_sample(source.image(), [&](int plane, uint8_t level) { ++counts[plane][level]; });
  };
  return work;
}

SharedWork replace_levels(std::string_view function, const Picture& source, const Picture& target,
                          const LevelTables& tables) {
  check_format(*target.format, {source.format->code}, "the output");
  check_output_size(target, source.size);
  SharedWork work = place(function, {{source, target}}, {});
  work->body = [copy_source = std::move(work->body), target, tables] {
    copy_source();
    for_each_sample(target.image(),
                    [&](int plane, uint8_t& level) { level = tables[plane][level]; });
  };
  return work;
}

}  // namespace uncanny::media
