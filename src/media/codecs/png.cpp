#include "media/codecs/png.h"

#include <png.h>

#include <algorithm>
#include <new>

#include "base/error.h"
#include "media/codecs/library.h"

#define PNG(name) CODEC_FUNCTION(library, name)

namespace uncanny::media {
namespace {

void* library() { return open_codec("libuncanny_png.so"); }

// libpng needs only that this does not return, so an exception serves in place of a longjmp.
void refuse_file(png_structp, const char* message) { refuse("the PNG is not valid: {}", message); }

void ignore_warning(png_structp, const char*) {}

void take_bytes(png_structp png, png_bytep target, size_t count) {
  Bytes& rest = *static_cast<Bytes*>(PNG(png_get_io_ptr)(png));
  if (count > rest.size()) refuse_file(png, "it ends early");
  std::ranges::copy(rest.first(count), target);
  rest = rest.subspan(count);
}

struct PngReader {
  explicit PngReader(Bytes file) : rest(file) {}
  ~PngReader() { PNG(png_destroy_read_struct)(&png, &info, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  PngHeader read_header() {
    if (info == nullptr) throw std::bad_alloc();
    PNG(png_set_read_fn)(png, &rest, take_bytes);
    // Texts and colour profiles change no sample here, and may be compressed to any size.
    PNG(png_set_keep_unknown_chunks)(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    PNG(png_read_info)(png, info);
    const int type = PNG(png_get_color_type)(png, info);
    return {
        {PNG(png_get_image_width)(png, info), PNG(png_get_image_height)(png, info)},
        (type & PNG_COLOR_MASK_COLOR) != 0,
        (type & PNG_COLOR_MASK_ALPHA) != 0 || PNG(png_get_valid)(png, info, PNG_INFO_tRNS) != 0};
  }

  Bytes rest;
  png_structp png =
      PNG(png_create_read_struct)(PNG_LIBPNG_VER_STRING, nullptr, refuse_file, ignore_warning);
  png_infop info = PNG(png_create_info_struct)(png);
};

}  // namespace

PngHeader read_png_header(Bytes file) { return PngReader(file).read_header(); }

void decode_png(Bytes file, const Picture& target) {
  PngReader reader(file);
  require(reader.read_header().size == target.size, "the PNG changed while it was being decoded");
  PNG(png_set_expand)(reader.png);
  PNG(png_set_strip_16)(reader.png);
  PNG(png_set_gray_to_rgb)(reader.png);
  if (target.format->components.count == 4) {
    PNG(png_set_add_alpha)(reader.png, 255, PNG_FILLER_AFTER);
  } else {
    PNG(png_set_strip_alpha)(reader.png);
  }
  std::vector<png_bytep> rows(target.size.height);
  for (int64_t y = 0; y < target.size.height; ++y) rows[y] = target.data + y * target.strides.width;
  PNG(png_read_image)(reader.png, rows.data());
}

}  // namespace uncanny::media
