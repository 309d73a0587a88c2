#include "graph/fused/dynamic_aipp.h"

#include <algorithm>

#include "acl/acl_mdl.h"
#include "base/choices.h"

namespace uncanny::graph {
namespace {

constexpr int64_t kLongestSide = 4096;

bool is_length(int64_t value) { return value >= 0 && value <= kLongestSide; }

}  // namespace

Dims AippSource::shape() const {
  const auto channels = from_code<int64_t>("AIPP's input format", format,
                                           {{ACL_YUV420SP_U8, "YUV420SP", 1},
                                            {ACL_XRGB8888_U8, "XRGB8888", 4},
                                            {ACL_RGB888_U8, "RGB888", 3},
                                            {ACL_YUV400_U8, "YUV400", 1}});
  require(std::min(width, height) >= 1 && std::max(width, height) <= kLongestSide,
          "AIPP's source must be 1 to {} pixels a side, but is {} x {}", kLongestSide, width,
          height);
  if (format != ACL_YUV420SP_U8) return {1, height, width, channels};
  require(width % 2 == 0 && height % 2 == 0,
          "a YUV420SP picture must have an even size, but is {} x {}", width, height);
  return {1, height / 2 * 3, width, channels};
}

Dims AippPicture::checked_crop(const AippSource& source, const Dims& wanted) const {
  const Dims area = crop == decltype(crop)() ? Dims{0, 0, source.height, source.width} : Dims(crop);
  require(std::ranges::all_of(area, is_length) && area[0] + area[2] <= source.height &&
              area[1] + area[3] <= source.width,
          "a crop of {} x {} from ({}, {}) on leaves the source picture of {} x {}", area[3],
          area[2], area[1], area[0], source.width, source.height);
  require(std::ranges::all_of(pads, is_length) &&
              Dims{area[2] + pads[0] + pads[2], area[3] + pads[1] + pads[3]} == wanted,
          "AIPP makes pictures of height and width {} before padding {}, but the model takes {}",
          area.slice(2), format_list(pads), wanted);
  return area;
}

}  // namespace uncanny::graph
