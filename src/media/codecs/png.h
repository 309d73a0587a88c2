// PNG, through libpng.
#pragma once

#include "media/picture.h"

namespace uncanny::media {

struct PngHeader {
  Size size;
  bool has_colour = true;
  bool has_alpha = false;
};

PngHeader read_png_header(Bytes file);

/// To RGB or RGBA of the file's size. The samples are as stored, with no correction of gamma.
void decode_png(Bytes file, const Picture& target);

}  // namespace uncanny::media
