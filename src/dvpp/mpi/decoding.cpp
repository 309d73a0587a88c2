// hi_mpi's JPEG and PNG decoders. A file is decoded as it is sent, and its result waits in turn.

#include "base/log.h"
#include "dvpp/mpi/channels.h"
#include "media/memory.h"
#include "media/picture_files.h"
#include "media/rules.h"
#include "media/work.h"

namespace uncanny::abi {
namespace {

using namespace media;

constexpr int64_t kJpegRowMultiple = 64;

struct JpegDecoder {
  hi_vdec_chn_attr attributes;
  hi_vdec_chn_param parameters{0, {HI_PIXEL_FORMAT_YUV_SEMIPLANAR_420, 255}};
  bool is_receiving = false;
  std::deque<std::pair<hi_video_frame, hi_vdec_stream>> results;
};

struct DecodedPng {
  hi_pic_info picture;
  hi_img_stream file;
  std::string failure;
};

struct PngDecoder {
  std::deque<DecodedPng> results;
};

using JpegDecoders = Channels<JpegDecoder>;
using PngDecoders = Channels<PngDecoder>;

template <class Stream>
Bytes bytes_of(const Stream* file) {
  require_pointer(POINTEE(file).addr, "file->addr");
  return {file->addr, file->len};
}

template <class Stream>
std::vector<uint8_t> downloaded(const Stream* file, std::string_view function) {
  check_memory(POINTEE(file).addr, file->len, "file");
  return download(bytes_of(file), function);
}

void require_jpeg(hi_payload_type type) {
  require(type == HI_PT_JPEG,
          "the type must be HI_PT_JPEG, but is {}. For video, use aclvdecCreateChannel",
          static_cast<int>(type));
}

void describe(const Picture& picture, hi_img_info* result) {
  POINTEE(result).width = picture.size.width;
  result->height = picture.size.height;
  result->width_stride = picture.strides.width;
  result->height_stride = picture.strides.height;
  result->img_buf_size = picture.bytes();
}

/// Returns why the file did not decode, or nothing.
std::string try_decoding(std::string_view function, void (*decode)(Bytes, const Picture&),
                         Bytes file, const Picture& picture) {
  std::string failure;
  Work work(function);
  work.writes(picture.data, picture.bytes());
  work.body = [&] {
    try {
      decode(file, picture);
    } catch (const Error& error) {
      failure = error.what();
    }
  };
  work.run_now();
  return failure;
}

}  // namespace

ACL_VALUE_ENTRY(hi_u32, 0, hi_vdec_get_pic_buf_size, (hi_payload_type, type),
                (hi_pic_buf_attr*, picture)) {
  require_jpeg(type);
  const PixelFormat& format = pixel_format(POINTEE(picture).pixel_format, "the picture");
  return jpeg_layout({{picture->width, picture->height}, format.components}, format.code,
                     kJpegRowMultiple)
      .bytes();
}

ACL_ENTRY(hi_mpi_vdec_get_jpegd_output_info, (const hi_vdec_stream*, file),
          (hi_pixel_format, format), (hi_img_info*, result)) {
  describe(jpeg_layout(read_jpeg_header(bytes_of(file)), format, kJpegRowMultiple), result);
}

ACL_ENTRY(hi_mpi_dvpp_get_image_info, (hi_payload_type, type), (const hi_vdec_stream*, file),
          (hi_img_info*, result)) {
  require_jpeg(type);
  hi_mpi_vdec_get_jpegd_output_info_body(file, HI_PIXEL_FORMAT_UNKNOWN, result);
}

ACL_ENTRY(hi_mpi_vdec_create_chn, (hi_vdec_chn, channel), (const hi_vdec_chn_attr*, attributes)) {
  require_media_system();
  require_jpeg(POINTEE(attributes).type);
  JpegDecoders().create(channel, {*attributes});
}

ACL_ENTRY(hi_mpi_vdec_destroy_chn, (hi_vdec_chn, channel)) { JpegDecoders().remove(channel); }

ACL_ENTRY(hi_mpi_vdec_reset_chn, (hi_vdec_chn, channel)) {
  JpegDecoders().at(channel).results.clear();
}

ACL_ENTRY(hi_mpi_vdec_get_chn_attr, (hi_vdec_chn, channel), (hi_vdec_chn_attr*, attributes)) {
  POINTEE(attributes) = JpegDecoders().at(channel).attributes;
}

ACL_ENTRY(hi_mpi_vdec_get_chn_param, (hi_vdec_chn, channel), (hi_vdec_chn_param*, parameters)) {
  POINTEE(parameters) = JpegDecoders().at(channel).parameters;
}

ACL_ENTRY(hi_mpi_vdec_set_chn_param, (hi_vdec_chn, channel),
          (const hi_vdec_chn_param*, parameters)) {
  JpegDecoders().at(channel).parameters = POINTEE(parameters);
}

ACL_ENTRY(hi_mpi_vdec_start_recv_stream, (hi_vdec_chn, channel)) {
  JpegDecoders().at(channel).is_receiving = true;
}

ACL_ENTRY(hi_mpi_vdec_stop_recv_stream, (hi_vdec_chn, channel)) {
  JpegDecoders().at(channel).is_receiving = false;
}

ACL_ENTRY(hi_mpi_vdec_query_status, (hi_vdec_chn, channel), (hi_vdec_chn_status*, status)) {
  POINTEE(status) = {0, 0, static_cast<hi_u32>(JpegDecoders().at(channel).results.size())};
}

ACL_ENTRY(hi_mpi_vdec_send_stream, (hi_vdec_chn, channel), (const hi_vdec_stream*, file),
          (hi_vdec_pic_info*, output), (hi_s32, timeout)) {
  constexpr std::string_view kFunction = "hi_mpi_vdec_send_stream";
  require(JpegDecoders().at(channel).is_receiving, "call hi_mpi_vdec_start_recv_stream first");
  if (POINTEE(file).end_of_stream == HI_TRUE && file->len == 0) return;
  const std::vector<uint8_t> bytes = downloaded(file, kFunction);
  const PictureDescription buffer{reinterpret_cast<void*>(POINTEE(output).vir_addr),
                                  output->buffer_size};
  const Picture picture =
      in_buffer(jpeg_layout(read_jpeg_header(bytes), output->pixel_format, kJpegRowMultiple),
                buffer, "output");
  const std::string failure = try_decoding(kFunction, decode_jpeg_picture, bytes, picture);
  if (!failure.empty()) log(LogLevel::Warning, "{}: {}", kFunction, failure);
  hi_video_frame frame{.pixel_format = picture.format->code,
                       .pts = file->pts,
                       .frame_flag = failure.empty() ? 0U : 1U};
  frame.width = picture.size.width;
  frame.height = picture.size.height;
  frame.virt_addr[0] = picture.data;
  frame.virt_addr[1] = picture.data + picture.strides.width * picture.strides.height;
  frame.width_stride[0] = picture.strides.width;
  frame.width_stride[1] = picture.image().planes[1].row_stride;
  frame.height_stride[0] = picture.strides.height;
  JpegDecoders().post(channel, std::pair(frame, *file));
}

ACL_ENTRY(hi_mpi_vdec_get_frame, (hi_vdec_chn, channel), (hi_video_frame_info*, frame),
          (hi_vdec_supplement_info*, supplement), (hi_vdec_stream*, file), (hi_s32, timeout)) {
  auto results = std::tie(POINTEE(frame).v_frame, POINTEE(file));
  results = JpegDecoders::take(channel, timeout);
}

// The frame's memory is the caller's, so the channel holds nothing of it.
ACL_ENTRY(hi_mpi_vdec_release_frame, (hi_vdec_chn, channel), (const hi_video_frame_info*, frame)) {
  JpegDecoders().at(channel);
}

ACL_ENTRY(hi_mpi_png_get_image_info, (const hi_img_stream*, file), (hi_img_info*, result)) {
  describe(png_layout(read_png_header(bytes_of(file)), HI_PIXEL_FORMAT_UNKNOWN), result);
}

ACL_ENTRY(hi_mpi_pngd_create_chn, (hi_pngd_chn, channel), (const hi_pngd_chn_attr*, attributes)) {
  require_media_system();
  PngDecoders().create(channel, {});
}

ACL_ENTRY(hi_mpi_pngd_destroy_chn, (hi_pngd_chn, channel)) { PngDecoders().remove(channel); }

ACL_ENTRY(hi_mpi_pngd_send_stream, (hi_pngd_chn, channel), (const hi_img_stream*, file),
          (hi_pic_info*, output), (hi_s32, timeout)) {
  constexpr std::string_view kFunction = "hi_mpi_pngd_send_stream";
  PngDecoders().at(channel);
  const std::vector<uint8_t> bytes = downloaded(file, kFunction);
  const PictureDescription given = description_of(POINTEE(output));
  Picture picture = png_layout(read_png_header(bytes), given.format);
  picture.strides = {given.width_stride, given.height_stride};
  const Size least{picture.format->row_bytes(picture.size.width), picture.size.height};
  require(given.width_stride >= least.width && given.height_stride >= least.height &&
              given.height_stride <= given.bytes / given.width_stride,
          "the strides of output must be at least {} x {}, and fit its size, but are {} x {}",
          least.width, least.height, given.width_stride, given.height_stride);
  picture = in_buffer(picture, given, "output");
  DecodedPng result{*output, *file, try_decoding(kFunction, decode_png_picture, bytes, picture)};
  result.picture.picture_format = picture.format->code;
  result.picture.picture_width = picture.size.width;
  result.picture.picture_height = picture.size.height;
  PngDecoders().post(channel, result);
}

ACL_ENTRY(hi_mpi_pngd_get_image_data, (hi_pngd_chn, channel), (hi_pic_info*, output),
          (hi_img_stream*, file), (hi_s32, timeout)) {
  require(output != nullptr && file != nullptr, "output and file must not be null");
  const DecodedPng result = PngDecoders::take(channel, timeout);
  *output = result.picture;
  *file = result.file;
  require(result.failure.empty(), "{}", result.failure);
}

}  // namespace uncanny::abi
