#include "media/image.h"

#include "base/integer_math.h"

namespace uncanny::media {

Size even(Size size) { return {round_up(size.width, 2), round_up(size.height, 2)}; }

Size Components::plane_size(int plane, Size picture) const {
  const Size block = block_of(plane);
  return {ceil_div(picture.width, block.width), ceil_div(picture.height, block.height)};
}

Image Image::part(const Area& area) const {
  Image result{components, area.size, planes};
  for (int i = 0; i < components.count; ++i) {
    const Size block = components.block_of(i);
    const Size lengths = components.plane_size(i, area.size);
    BytePlane& plane = result.planes[i];
    plane.first = &plane.at(area.top / block.height, area.left / block.width);
    plane.width = lengths.width;
    plane.height = lengths.height;
  }
  return result;
}

ScratchImage::ScratchImage(const Components& kind, Size lengths)
    : Image{kind, lengths}, samples_(kind.count * lengths.width * lengths.height) {
  for (int i = 0; i < kind.count; ++i) {
    const auto [width, height] = kind.plane_size(i, lengths);
    planes[i] = {&samples_[i * lengths.width * lengths.height], width, height, width};
  }
}

}  // namespace uncanny::media
