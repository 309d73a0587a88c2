#include "media/video_encoding.h"

#include "base/error.h"
#include "media/convert.h"
#include "media/rules.h"
#include "media/work.h"
#include "runtime/context.h"
#include "runtime/memory.h"

namespace uncanny::media {
namespace {

constexpr std::string_view kFunction = "aclvencSendFrame";

std::unique_ptr<VideoEncoder> make_encoder(const EncoderSettings& settings) {
  const Size size = settings.size;
  check_size(size, kVideoSizes, "the video");
  require(even(size) == size, "the video must have an even size, but is {} x {}", size.width,
          size.height);
  if (settings.standard == VideoStandard::H265) return make_h265_encoder(settings);
  require(size.width * size.height <= int64_t{4096} * 2304,
          "H.264 video may have 4096 x 2304 pixels, but has {} x {}", size.width, size.height);
  return make_h264_encoder(settings);
}

}  // namespace

EncodingChannel::EncodingChannel(const EncoderSettings& settings, acldvppPixelFormat format,
                                 uint64_t thread)
    : layout_(tightest_picture(pixel_format(format, "the video"), settings.size)),
      encoder_(make_encoder(settings)),
      callbacks_(thread) {
  check_420(*layout_.format, "the video");
}

/// The channel gives the format and the size. Programs often leave the strides out, or give ones
/// that their buffer is too small for, and a card takes both.
Picture EncodingChannel::source_of(PictureDescription input) const {
  Picture picture = layout_;
  picture.strides = {input.width_stride, input.height_stride};
  const uint64_t luma_bytes = uint64_t{input.width_stride} * input.height_stride;
  if (luma_bytes == 0 || luma_bytes > uint64_t{input.bytes} * 2 / 3) picture = layout_;
  warn_of_strides(input, picture, kFunction);
  picture.describe_in(input);
  return checked_picture(input, "input");
}

void EncodingChannel::send(const PictureDescription& input, bool as_key_frame, Callback callback) {
  const Image source = source_of(input).image();
  callbacks_.wait_for_room();
  const ScratchImage frame(kYuv420, source.size);
  Work work(kFunction);
  work.reads(source);
  work.body = [&] { copy(source, frame); };
  work.run_now();

  const std::scoped_lock lock(mutex_);
  const std::vector<uint8_t> packet = encoder_->encode(frame, as_key_frame);
  auto memory = runtime::allocate_owned(runtime::current_device(), packet.size());
  upload(packet, memory.get(), kFunction);
  callbacks_.post([callback = std::move(callback), memory = std::move(memory),
                   bytes = std::ssize(packet)]() mutable {
    // Freed here, since the program may end as soon as its last callback has returned.
    const auto last_owner = std::move(memory);
    callback(last_owner.get(), bytes);
  });
}

}  // namespace uncanny::media
