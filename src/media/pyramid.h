#pragma once

#include "media/margin.h"
#include "media/work.h"

namespace uncanny::media {

/// By default that of OpenCV's pyrDown.
struct PyramidFilter {
  std::array<int8_t, 25> weights{1,  4, 6, 4,  1,  4,  16, 24, 16, 4, 6, 24, 36,
                                 24, 6, 4, 16, 24, 16, 4,  1,  4,  6, 4, 1};
  int divisor = 256;
  Margin margin{MarginKind::Reflect101};
};

/// Each level is the luma of the one before, smoothed, at half its width and height.
SharedWork make_pyramid(std::string_view function, const Picture& source,
                        std::vector<Picture> levels, const PyramidFilter& filter);

}  // namespace uncanny::media
