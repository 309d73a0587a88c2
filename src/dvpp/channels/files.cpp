// JPEG and PNG.

#include <algorithm>

#include "dvpp/channels/handles.h"
#include "media/memory.h"
#include "media/picture_files.h"
#include "media/rules.h"

namespace uncanny::abi {
namespace {

using namespace media;

Bytes file_at(const void* data, uint32_t size) {
  require_pointer(data, "data");
  return {static_cast<const uint8_t*>(data), size};
}

acldvppJpegFormat sampling_of(const Components& components) {
  const auto [width, height] = components.chroma_block;
  if (components == kGrey) return ACL_JPEG_CSS_GRAY;
  if (height == 2) return width == 2 ? ACL_JPEG_CSS_420 : ACL_JPEG_CSS_440;
  return width == 1 ? ACL_JPEG_CSS_444 : width == 2 ? ACL_JPEG_CSS_422 : ACL_JPEG_CSS_411;
}

Picture layout_of_jpeg(Bytes file, const PictureDescription& given) {
  const JpegHeader header = read_jpeg_header(file);
  return jpeg_layout(header, given.format, jpeg_row_multiple(header, given.width_stride));
}

Picture layout_of_png(Bytes file, const PictureDescription& given) {
  return png_layout(read_png_header(file), given.format);
}

/// The file is read when the task runs, since a copy on the same stream may still be bringing it.
void submit_decoding(std::string_view function, Bytes file, acldvppPicDesc* output, void* stream,
                     Picture (*layout)(Bytes, const PictureDescription&),
                     void (*decode)(Bytes, const Picture&)) {
  const auto handle = find_handle<PictureHandle>(output, "output");
  check_memory(file.data(), std::ssize(file), "data");
  check_memory(handle->data, handle->bytes, "output");
  const auto work = std::make_shared<Work>(function);
  work->reads(file);
  work->writes(handle->data, handle->bytes);
  work->body = [=, given = *handle] {
    handle->result = kMediaFailure;
    const Picture picture = in_buffer(layout(file, given), given, "output");
    // Strides that an earlier picture left in the description are no mistake of the caller's.
    if (even({given.width, given.height}) == even(picture.size))
      warn_of_strides(given, picture, function);
    decode(file, picture);
    picture.describe_in(*handle);
    handle->result = 0;
  };
  runtime::submit(stream, work);
}

}  // namespace

ACL_ENTRY(acldvppJpegGetImageInfoV2, (const void*, data), (uint32_t, size), (uint32_t*, width),
          (uint32_t*, height), (int32_t*, components), (acldvppJpegFormat*, sampling)) {
  const JpegHeader header = read_jpeg_header(file_at(data, size));
  if (width != nullptr) *width = header.size.width;
  if (height != nullptr) *height = header.size.height;
  if (components != nullptr) *components = header.components.count;
  if (sampling != nullptr) *sampling = sampling_of(header.components);
}

ACL_ENTRY(acldvppJpegGetImageInfo, (const void*, data), (uint32_t, size), (uint32_t*, width),
          (uint32_t*, height), (int32_t*, components)) {
  acldvppJpegGetImageInfoV2_body(data, size, width, height, components, nullptr);
}

ACL_ENTRY(acldvppPngGetImageInfo, (const void*, data), (uint32_t, size), (uint32_t*, width),
          (uint32_t*, height), (int32_t*, components)) {
  const PngHeader header = read_png_header(file_at(data, size));
  if (width != nullptr) *width = header.size.width;
  if (height != nullptr) *height = header.size.height;
  if (components != nullptr) *components = (header.has_colour ? 3 : 1) + (header.has_alpha ? 1 : 0);
}

ACL_ENTRY(acldvppJpegPredictDecSize, (const void*, data), (uint32_t, size),
          (acldvppPixelFormat, format), (uint32_t*, decodedSize)) {
  POINTEE(decodedSize) = layout_of_jpeg(file_at(data, size), {.format = format}).bytes();
}

ACL_ENTRY(acldvppPngPredictDecSize, (const void*, data), (uint32_t, size),
          (acldvppPixelFormat, format), (uint32_t*, decodedSize)) {
  POINTEE(decodedSize) = layout_of_png(file_at(data, size), {.format = format}).bytes();
}

ACL_ENTRY(acldvppJpegDecodeAsync, (acldvppChannelDesc*, channel), (const void*, data),
          (uint32_t, size), (acldvppPicDesc*, output), (aclrtStream, stream)) {
  open_channel(channel, DVPP_CHNMODE_JPEGD);
  submit_decoding("acldvppJpegDecodeAsync", file_at(data, size), output, stream, layout_of_jpeg,
                  decode_jpeg_picture);
}

ACL_ENTRY(acldvppPngDecodeAsync, (acldvppChannelDesc*, channel), (const void*, data),
          (uint32_t, size), (acldvppPicDesc*, output), (aclrtStream, stream)) {
  open_channel(channel, DVPP_CHNMODE_PNGD);
  submit_decoding("acldvppPngDecodeAsync", file_at(data, size), output, stream, layout_of_png,
                  decode_png_picture);
}

ACL_ENTRY(acldvppJpegPredictEncSize, (const acldvppPicDesc*, input),
          (const acldvppJpegeConfig*, config), (uint32_t*, size)) {
  const auto given = find_handle<PictureHandle>(input, "input");
  const PixelFormat& format = pixel_format(given->format, "input");
  check_jpeg_source(format, {given->width, given->height});
  POINTEE(size) = most_jpeg_bytes({given->width, given->height}, format.components);
}

ACL_ENTRY(acldvppJpegEncodeAsync, (acldvppChannelDesc*, channel), (acldvppPicDesc*, input),
          (const void*, data), (uint32_t*, size), (acldvppJpegeConfig*, config),
          (aclrtStream, stream)) {
  open_channel(channel, DVPP_CHNMODE_JPEGE);
  const Picture source = checked_picture(*find_handle<PictureHandle>(input, "input"), "input");
  check_jpeg_source(*source.format, source.size);
  const int quality = jpeg_quality(find_handle<JpegQualityHandle>(config, "config")->level);
  const int64_t room = POINTEE(size);
  check_memory(data, room, "data");
  auto* target = static_cast<uint8_t*>(const_cast<void*>(data));
  const auto work = std::make_shared<Work>("acldvppJpegEncodeAsync");
  work->reads(source.image());
  work->writes(target, room);
  work->body = [=] {
    const std::vector<uint8_t> file = encode_jpeg(source.image(), quality);
    check_room(file, room);
    std::ranges::copy(file, target);
    *size = file.size();
  };
  runtime::submit(stream, work);
}

}  // namespace uncanny::abi
