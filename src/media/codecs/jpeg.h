// JPEG, through libjpeg-turbo.
#pragma once

#include <vector>

#include "media/image.h"

namespace uncanny::media {

struct JpegHeader {
  Size size;
  Components components;
};

/// Refuses what a card does not decode, such as a progressive file or one in CMYK.
JpegHeader read_jpeg_header(Bytes file);

/// To YUV of any sampling, with no change of scale. Refuses a damaged file.
void decode_jpeg(Bytes file, const Image& target);

/// To dense pixels of 1 or 3 bytes, grey or RGB, for a file that has `size`. What is missing from a
/// damaged one is refused, or else grey.
void decode_jpeg_pixels(Bytes file, Size size, int channels, bool bears_damage, uint8_t* pixels);

/// The most bytes that `encode_jpeg` can give.
int64_t most_jpeg_bytes(Size size, const Components& components);

/// From YUV, whose sampling it keeps. `quality` is from 1 to 100.
std::vector<uint8_t> encode_jpeg(const Image& source, int quality);

/// From dense pixels, grey or RGB. Colours are stored as 4:2:0.
std::vector<uint8_t> encode_jpeg_pixels(const uint8_t* pixels, Size size, int channels,
                                        int quality);

}  // namespace uncanny::media
