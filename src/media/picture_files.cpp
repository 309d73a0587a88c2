#include "media/picture_files.h"

#include "base/error.h"
#include "base/integer_math.h"
#include "media/rules.h"

namespace uncanny::media {
namespace {

constexpr int64_t kDecodedRowsMultiple = 16;

}  // namespace

Picture jpeg_layout(const JpegHeader& header, acldvppPixelFormat code, int64_t row_multiple) {
  check_size(header.size, kJpegSizes, "the JPEG");
  const PixelFormat* own = semiplanar_format(header.components);
  if (own == nullptr) own = semiplanar_format(kYuv420);
  const PixelFormat& format =
      code == PIXEL_FORMAT_UNKNOWN ? *own : pixel_format(code, "the output");
  require(format.main_order == "Y" &&
              (format.components == kYuv420 || format.components == own->components),
          "a JPEG decodes to semiplanar 4:2:0 or to its own sampling, which is {}, but not to {}",
          own->name, format.name);
  return Picture::aligned(format, chip_rules().needs_even_sizes ? even(header.size) : header.size,
                          {row_multiple, kDecodedRowsMultiple});
}

Picture png_layout(const PngHeader& header, acldvppPixelFormat code) {
  check_size(header.size, kPngSizes, "the PNG");
  const auto own = header.has_alpha ? PIXEL_FORMAT_RGBA_8888 : PIXEL_FORMAT_RGB_888;
  const PixelFormat& format = pixel_format(code == PIXEL_FORMAT_UNKNOWN ? own : code, "the output");
  check_format(format, {PIXEL_FORMAT_RGB_888, PIXEL_FORMAT_RGBA_8888}, "a decoded PNG");
  return Picture::aligned(format, header.size, {128, kDecodedRowsMultiple});
}

int64_t jpeg_row_multiple(const JpegHeader& header, int64_t expected_stride) {
  const auto [usual, other] = chip_rules().jpeg_row_multiples;
  return round_up(header.size.width, other) == expected_stride ? other : usual;
}

void decode_jpeg_picture(Bytes file, const Picture& target) {
  // Programs round an odd size up before the next step, so that row and column are pixels too.
  Picture whole = target;
  whole.size = even(target.size);
  decode_jpeg(file, whole.image());
  whole.spoil_padding();
}

void decode_png_picture(Bytes file, const Picture& target) {
  decode_png(file, target);
  target.spoil_padding();
}

void check_jpeg_source(const PixelFormat& format, Size size) {
  check_size(size, kJpegSizes, "a picture to encode");
  require(format.components.model == ColourModel::Yuv,
          "a JPEG is encoded from YUV, but the picture is {}", format.name);
}

int jpeg_quality(int64_t level) {
  require(level <= 100, "the quality must be from 0 to 100, but is {}", level);
  return level == 0 ? 100 : level;
}

void check_room(Bytes file, int64_t room) {
  require(std::ssize(file) <= room, "the JPEG takes {} bytes, but the output has only {}",
          file.size(), room);
}

}  // namespace uncanny::media
