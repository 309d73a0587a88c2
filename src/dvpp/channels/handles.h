// The objects behind the handles of the channel interface.
#pragma once

#include <memory>
#include <vector>

#include "abi/entry.h"
#include "acl/ops/acl_dvpp.h"
#include "media/levels.h"

namespace uncanny::media {
class DecodingChannel;
class EncodingChannel;
}  // namespace uncanny::media

namespace uncanny::abi {

/// The result in the description of a picture or a packet that failed.
inline constexpr uint32_t kMediaFailure = 1;

struct PictureHandle : media::PictureDescription {
  uint32_t result = 0;
};

struct PacketHandle {
  void* data = nullptr;
  uint32_t bytes = 0;
  acldvppStreamFormat format = H265_MAIN_LEVEL;
  uint64_t timestamp = 0;
  uint32_t result = 0;
  uint8_t ends_stream = 0;
};

struct BatchHandle {
  std::vector<acldvppPicDesc*> pictures;
};

struct AreaHandle {
  uint32_t left, right, top, bottom;
};

struct ResizeHandle {
  uint32_t interpolation = 0;
};

struct JpegQualityHandle {
  uint32_t level = 100;
};

struct BorderHandle {
  acldvppBorderType type = BORDER_CONSTANT;
  uint32_t top = 0, bottom = 0, left = 0, right = 0;
  std::array<double, 4> values{};
};

struct TablesHandle {
  media::LevelTables tables{};
};

struct CountsHandle {
  std::array<std::array<uint32_t, media::kLevels>, 3> counts{};
  uint32_t result = 0;
};

struct ImageChannelHandle {
  static constexpr uint32_t kAllEngines = 15;

  uint64_t id = 0;
  bool is_open = false;
  uint32_t engines = kAllEngines;
  uint32_t matrix = 0;
};

struct DecoderHandle {
  uint32_t id = 0;
  uint64_t thread = 0;
  aclvdecCallback callback = nullptr;
  acldvppStreamFormat standard = H265_MAIN_LEVEL;
  acldvppPixelFormat format = PIXEL_FORMAT_YUV_SEMIPLANAR_420;
  uint32_t width = 0, height = 0, reference_frames = 8, bit_depth = 0, out_mode = 0, matrix = 0;
  std::shared_ptr<media::DecodingChannel> open;
};

struct DecoderFrameHandle {};

struct EncoderHandle {
  uint32_t id = 0;
  uint64_t thread = 0;
  aclvencCallback callback = nullptr;
  acldvppStreamFormat standard = H265_MAIN_LEVEL;
  acldvppPixelFormat format = PIXEL_FORMAT_YUV_SEMIPLANAR_420;
  uint32_t width = 0, height = 0, key_frame_interval = 16;
  void* buffer = nullptr;
  uint32_t buffer_bytes = 0, rate_control = 0, key_frame_share = 0;
  uint32_t frames_per_second = 0, kilobits_per_second = 0;  ///< Zero for the default.
  std::shared_ptr<media::EncodingChannel> open;
};

struct EncoderFrameHandle {
  uint8_t forces_key_frame = 0;
  uint8_t ends_stream = 0;
};

/// Refuses a channel that is not open, or may not use the engine.
std::shared_ptr<ImageChannelHandle> open_channel(const acldvppChannelDesc* channel,
                                                 acldvppChannelMode engine);

}  // namespace uncanny::abi
