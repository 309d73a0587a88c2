// Pictures as they lie in device memory: a pixel format, and rows that are padded to strides.
#pragma once

#include <string_view>
#include <vector>

#include "acl/dvpp/pixel_formats.h"
#include "media/image.h"
#include "runtime/task.h"

namespace uncanny::media {

struct PixelFormat {
  acldvppPixelFormat code;
  std::string_view name;
  Components components;
  std::string_view main_order;    ///< The bytes that repeat along a row, such as "YUYV".
  std::string_view chroma_order;  ///< Those of the second plane of a semiplanar format.

  /// In the first plane.
  int64_t pixel_bytes() const;
  int64_t row_bytes(int64_t width) const;
};

/// Refuses a format that is not implemented, in the name of `argument`.
const PixelFormat& pixel_format(acldvppPixelFormat code, std::string_view argument);

/// The semiplanar format with U before V, or the grey one. Null if none has these components.
const PixelFormat* semiplanar_format(const Components& components);

/// What a caller says of a picture, before it is checked.
struct PictureDescription {
  void* data = nullptr;
  uint32_t bytes = 0;
  acldvppPixelFormat format = PIXEL_FORMAT_YUV_SEMIPLANAR_420;
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t width_stride = 0;
  uint32_t height_stride = 0;
};

struct Picture {
  const PixelFormat* format = nullptr;
  Size size;
  Size strides;  ///< The bytes of a padded row, and the rows of the first plane.
  uint8_t* data = nullptr;

  /// With no memory yet, and the least strides that hold whole multiples of these many pixels.
  static Picture aligned(const PixelFormat& format, Size size, Size multiples);

  int64_t bytes() const;
  Image image() const;

  /// All the pixels that the strides have room for.
  Size padded_size() const { return {strides.width / format->pixel_bytes(), strides.height}; }

  /// Copies the format, the size and the strides, as a decoder reports them.
  void describe_in(PictureDescription& description) const;

  /// Fills the bytes between and below the rows with noise. A card leaves garbage there, and a
  /// program that takes them for pixels should see that here too.
  void spoil_padding() const;
};

/// Adds the rows of each plane.
void add_regions(std::vector<runtime::Region>& regions, const Image& image,
                 runtime::Region::Access access, std::string_view name);

}  // namespace uncanny::media
