// What a chip's media engines accept. docs/reference/media.md gives the rules and their sources.
#pragma once

#include <initializer_list>
#include <string_view>

#include "media/picture.h"

namespace uncanny::media {

struct ChipRules {
  /// That of the 310 and the first 910, with its limits on outputs, scales and pasting.
  bool has_first_engine = false;
  bool needs_own_memory = false;

  /// Of pictures whose chroma is subsampled.
  bool needs_even_sizes = false;

  /// The multiples to which a decoded JPEG's rows may be padded, the usual one first.
  std::array<int64_t, 2> jpeg_row_multiples{128, 64};
};

const ChipRules& chip_rules();

struct SizeRange {
  Size least;
  Size most;
};

inline constexpr SizeRange kPictureSizes{{10, 6}, {8192, 8192}};
inline constexpr SizeRange kJpegSizes{{32, 32}, {8192, 8192}};
inline constexpr SizeRange kPngSizes{{32, 32}, {4096, 4096}};
inline constexpr SizeRange kVideoSizes{{128, 128}, {4096, 4096}};
inline constexpr SizeRange kScaledSizes{{10, 6}, {4096, 4096}};

void check_size(Size size, const SizeRange& range, std::string_view what);

void check_format(const PixelFormat& format, std::initializer_list<acldvppPixelFormat> allowed,
                  std::string_view what);

/// Refuses all but NV12 and NV21.
void check_420(const PixelFormat& format, std::string_view what);

/// With the least strides that the engines take.
Picture tightest_picture(const PixelFormat& format, Size size);

/// Gives a picture the memory of `buffer`, and refuses too little.
Picture in_buffer(Picture picture, const PictureDescription& buffer, std::string_view argument);

/// Checks the format, the size, the strides and the memory.
Picture checked_picture(const PictureDescription& given, std::string_view argument);

/// The same for the output of an image operation.
Picture checked_output(const PictureDescription& given, std::string_view argument);

/// Warns, once for each function, that a card goes by other strides than the caller's.
void warn_of_strides(const PictureDescription& given, const Picture& actual,
                     std::string_view function);

}  // namespace uncanny::media
