// Video codecs. Packets are in the form of Annex B, with start codes, and hold one frame each.
#pragma once

#include <memory>
#include <vector>

#include "base/function_ref.h"
#include "media/image.h"

namespace uncanny::media {

enum class VideoStandard : uint8_t { H264Baseline, H264Main, H264High, H265 };

class VideoDecoder {
 public:
  /// Gets frames in the order of display, each with the ticket of the packet that held it.
  using Sink = FunctionRef<void(int64_t ticket, const Image& frame)>;

  virtual ~VideoDecoder() = default;

  /// Refuses a damaged packet, and can go on after it.
  virtual void decode(Bytes packet, int64_t ticket, Sink sink) = 0;

  /// Gives the frames that were held back for reordering. Nothing may be decoded afterwards.
  virtual void flush(Sink sink) = 0;
};

struct EncoderSettings {
  VideoStandard standard;
  Size size;
  int key_frame_interval;
  int frames_per_second;
  int kilobits_per_second;
};

class VideoEncoder {
 public:
  virtual ~VideoEncoder() = default;

  /// `frame` is 4:2:0 in dense planes. Its packet comes at once, since no frame refers ahead.
  virtual std::vector<uint8_t> encode(const Image& frame, bool as_key_frame) = 0;
};

/// Through OpenH264.
std::unique_ptr<VideoDecoder> make_h264_decoder();
std::unique_ptr<VideoEncoder> make_h264_encoder(const EncoderSettings& settings);

/// Through the system's FFmpeg. These refuse by name if there is none.
std::unique_ptr<VideoDecoder> make_h265_decoder();
std::unique_ptr<VideoEncoder> make_h265_encoder(const EncoderSettings& settings);

/// A decoder's own planes as an image.
inline Image frame_of(Size size, uint8_t* const* firsts, const std::array<int, 3>& strides) {
  Image frame{kYuv420, size};
  for (int i = 0; i < 3; ++i) {
    const auto [width, height] = kYuv420.plane_size(i, size);
    frame.planes[i] = {firsts[i], width, height, strides[i]};
  }
  return frame;
}

}  // namespace uncanny::media
