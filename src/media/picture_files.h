// JPEG and PNG files to and from pictures, under the chip's rules.
#pragma once

#include "media/codecs/jpeg.h"
#include "media/codecs/png.h"
#include "media/picture.h"

namespace uncanny::media {

/// The picture that a file decodes to, with no memory yet. PIXEL_FORMAT_UNKNOWN stands for the
/// file's own format. `row_multiple` counts pixels.
Picture jpeg_layout(const JpegHeader& header, acldvppPixelFormat code, int64_t row_multiple);
Picture png_layout(const PngHeader& header, acldvppPixelFormat code);

/// What this chip pads a JPEG's rows to, for a caller who expects this width stride.
int64_t jpeg_row_multiple(const JpegHeader& header, int64_t expected_stride);

/// These fill the whole of `target`, its padding included.
void decode_jpeg_picture(Bytes file, const Picture& target);
void decode_png_picture(Bytes file, const Picture& target);

/// Refuses a picture that a card does not encode.
void check_jpeg_source(const PixelFormat& format, Size size);

/// From a level of 0 to 100, in which 0 stands for 100.
int jpeg_quality(int64_t level);

/// Refuses a buffer that is too small for an encoded file.
void check_room(Bytes file, int64_t room);

}  // namespace uncanny::media
