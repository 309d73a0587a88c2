// Resizing, cropping, pasting, borders and colour conversion are all one operation: an area of one
// picture is stretched over an area of another.
#pragma once

#include <optional>
#include <vector>

#include "media/convert.h"
#include "media/margin.h"
#include "media/work.h"

namespace uncanny::media {

struct Placement {
  Picture source;
  Picture target;
  Area crop{0, 0, source.size};
  Area paste{0, 0, target.size};
  PixelFilter filter = PixelFilter::Linear;

  /// Without one, the rest of the target keeps what it held.
  std::optional<Margin> margin;
};

/// The most outputs of one call.
inline constexpr int64_t kMostPlacements = 256;

/// Refuses areas that break the chip's rules.
SharedWork place(std::string_view function, std::vector<Placement> placements,
                 const ColourMatrix& matrix);

/// Refuses an output that has not the size that the operation makes.
void check_output_size(const Picture& output, Size expected);

}  // namespace uncanny::media
