// Video channels.

#include <atomic>

#include "base/choices.h"
#include "dvpp/channels/handles.h"
#include "media/memory.h"
#include "media/video_decoding.h"
#include "media/video_encoding.h"

namespace uncanny::abi {
namespace {

using namespace media;

VideoStandard standard_of(acldvppStreamFormat code) {
  return from_code<VideoStandard>(
      "the channel's EnType", code,
      {{H265_MAIN_LEVEL, "H.265", VideoStandard::H265},
       {H264_BASELINE_LEVEL, "H.264 Baseline", VideoStandard::H264Baseline},
       {H264_MAIN_LEVEL, "H.264 Main", VideoStandard::H264Main},
       {H264_HIGH_LEVEL, "H.264 High", VideoStandard::H264High}});
}

template <class Handle>
std::shared_ptr<Handle> ready_to_open(const void* channel) {
  auto found = find_handle<Handle>(channel, "channel");
  require(!found->open, "channel is open already");
  require(found->thread != 0 && found->callback != nullptr,
          "the channel needs a ThreadId and a Callback, but one is not set");
  return found;
}

template <class Handle>
std::shared_ptr<Handle> opened(const void* channel) {
  auto found = find_handle<Handle>(channel, "channel");
  require(found->open != nullptr, "channel is not open: create it first");
  return found;
}

template <class Handle>
void close_channel(const void* channel) {
  const auto found = opened<Handle>(channel);
  found->open->finish();
  found->open = nullptr;
}

int setting(std::string_view name, uint32_t value, uint32_t most, uint32_t fallback) {
  require(value <= most, "the channel's {} may be at most {}, but is {}", name, most, value);
  return value == 0 ? fallback : value;
}

/// `output` is null for a frame that is skipped.
void send_packet(aclvdecChannelDesc* channel, acldvppStreamDesc* input, acldvppPicDesc* output,
                 void* userData) {
  const DecoderHandle decoder = *opened<DecoderHandle>(channel);
  const PacketHandle packet = *find_handle<PacketHandle>(input, "input");
  if (packet.ends_stream == 0 || (packet.data != nullptr && packet.bytes > 0)) {
    check_memory(packet.data, packet.bytes, "input");
    DecodingChannel::Request request;
    const auto picture = output == nullptr ? nullptr : find_handle<PictureHandle>(output, "output");
    if (picture) {
      check_memory(picture->data, picture->bytes, "output");
      request.output = *picture;
    }
    request.callback = [=, callback = decoder.callback](const auto& decoded, bool succeeded) {
      if (decoded) *picture = {*decoded, succeeded ? 0 : kMediaFailure};
      callback(input, output, userData);
    };
    decoder.open->send({static_cast<const uint8_t*>(packet.data), packet.bytes},
                       std::move(request));
  }
  if (packet.ends_stream != 0) decoder.open->finish();
}

}  // namespace

ACL_ENTRY(aclvdecCreateChannel, (aclvdecChannelDesc*, channel)) {
  const auto found = ready_to_open<DecoderHandle>(channel);
  pixel_format(found->format, "the channel");
  const bool lags = setting("OutMode", found->out_mode, 1, 0) == 0;
  found->open = std::make_shared<DecodingChannel>(DecodingChannel::Settings{
      standard_of(found->standard), found->thread, colour_matrix(found->matrix), lags});
}

ACL_ENTRY(aclvdecDestroyChannel, (aclvdecChannelDesc*, channel)) {
  close_channel<DecoderHandle>(channel);
}

ACL_ENTRY(aclvdecSendFrame, (aclvdecChannelDesc*, channel), (acldvppStreamDesc*, input),
          (acldvppPicDesc*, output), (aclvdecFrameConfig*, config), (void*, userData)) {
  if (find_handle<PacketHandle>(input, "input")->ends_stream == 0)
    require_pointer(output, "output");
  send_packet(channel, input, output, userData);
}

ACL_ENTRY(aclvdecSendSkippedFrame, (aclvdecChannelDesc*, channel), (acldvppStreamDesc*, input),
          (aclvdecFrameConfig*, config), (void*, userData)) {
  send_packet(channel, input, nullptr, userData);
}

ACL_ENTRY(aclvencCreateChannel, (aclvencChannelDesc*, channel)) {
  static std::atomic<uint32_t> created = 0;
  const auto found = ready_to_open<EncoderHandle>(channel);
  const EncoderSettings settings{standard_of(found->standard),
                                 {found->width, found->height},
                                 setting("KeyFrameInterval", found->key_frame_interval, 65536, 16),
                                 setting("SrcRate", found->frames_per_second, 240, 30),
                                 setting("MaxBitRate", found->kilobits_per_second, 614400, 2000)};
  found->open = std::make_shared<EncodingChannel>(settings, found->format, found->thread);
  found->id = created++;
}

ACL_ENTRY(aclvencDestroyChannel, (aclvencChannelDesc*, channel)) {
  close_channel<EncoderHandle>(channel);
}

ACL_ENTRY(aclvencSendFrame, (aclvencChannelDesc*, channel), (acldvppPicDesc*, input),
          (void*, reserve), (aclvencFrameConfig*, config), (void*, userData)) {
  const EncoderHandle encoder = *opened<EncoderHandle>(channel);
  const EncoderFrameHandle frame = *find_handle<EncoderFrameHandle>(config, "config");
  if (frame.ends_stream != 0) return encoder.open->finish();
  encoder.open->send(
      *find_handle<PictureHandle>(input, "input"), frame.forces_key_frame != 0,
      [=, callback = encoder.callback, standard = encoder.standard](void* data, int64_t bytes) {
        auto* packet = new_handle<acldvppStreamDesc*>(std::make_shared<PacketHandle>(
            PacketHandle{data, static_cast<uint32_t>(bytes), standard}));
        callback(input, packet, userData);
        HandleTable<PacketHandle>::instance().remove(packet);
      });
}

}  // namespace uncanny::abi
