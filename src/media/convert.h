// From one image to another: of any size, colour model and sampling of chroma.
#pragma once

#include "media/image.h"

namespace uncanny::media {

/// How YUV relates to RGB. The default is JPEG's.
struct ColourMatrix {
  float red_share = 0.299F;  ///< Of luma.
  float blue_share = 0.114F;
  bool is_narrow = false;  ///< Luma runs from 16 to 235, and chroma from 16 to 240.
};

/// From the codes that both interfaces share, which are checked.
ColourMatrix colour_matrix(int64_t code);

/// Stretches `source` over the whole of `target`.
void resize(const Image& source, const Image& target, PixelFilter filter,
            const ColourMatrix& matrix = {});

/// Keeps the scale, within one colour model. A larger target repeats the source's edges.
void copy(const Image& source, const Image& target);

void fill(const BytePlane& plane, uint8_t value);

}  // namespace uncanny::media
