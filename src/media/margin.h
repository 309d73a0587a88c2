// What lies around a picture.
#pragma once

#include "media/image.h"

namespace uncanny::media {

enum class MarginKind : uint8_t {
  Constant,
  Replicate,   ///< a a | a b c
  Reflect,     ///< b a | a b c
  Reflect101,  ///< c b | a b c
};

struct Margin {
  MarginKind kind = MarginKind::Constant;
  std::array<uint8_t, 4> colour{};  ///< By plane of the image.

  /// From the codes that both interfaces share. `values` are Y, U and V, or R, G, B and alpha.
  static Margin checked(int64_t type, std::span<const double, 4> values);

  /// The sample at any position, inside `plane` or not. `index` is that of the plane.
  uint8_t sample(const BytePlane& plane, int index, int64_t y, int64_t x) const;

  /// Fills all of `image` but `inner`.
  void draw(const Image& image, const Area& inner) const;
};

}  // namespace uncanny::media
