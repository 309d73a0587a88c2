// H.265, through the system's FFmpeg. Its decoders are copyleft, so the package has none.

#include <dlfcn.h>

#include <algorithm>
#include <cerrno>
#include <new>

#include "acl/error_codes/acl_error_codes.h"
#include "base/error.h"
#include "media/codecs/ffmpeg.h"
#include "media/codecs/library.h"
#include "media/codecs/video.h"
#include "media/convert.h"
#include "media/rules.h"

#define AV(name) CODEC_FUNCTION(library, name)

namespace uncanny::media {
namespace ffmpeg {
namespace {

constexpr int kOldestVersion = 58;
constexpr int kNewestVersion = 62;

[[noreturn]] void refuse_h265(std::string_view lack) {
  fail(ACL_ERROR_FEATURE_UNSUPPORTED,
       "H.265 needs FFmpeg 4 to 8 on this machine, but {}. Install FFmpeg's shared libraries, or "
       "use H.264, which is built in",
       lack);
}

void* library() {
  static void* const found = [] {
    for (int version = kNewestVersion; version >= kOldestVersion; --version) {
      const std::string file = format("libavcodec.so.{}", version);
      if (void* opened = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) return opened;
    }
    refuse_h265("no libavcodec was found");
  }();
  return found;
}

template <class T>
auto owned(T* object, void (*free)(T**)) {
  if (object == nullptr) throw std::bad_alloc();
  return std::shared_ptr<T>(object, [free](T* last) { free(&last); });
}

auto new_packet() { return owned(AV(av_packet_alloc)(), AV(av_packet_free)); }
auto new_frame() { return owned(AV(av_frame_alloc)(), AV(av_frame_free)); }

Image image_of(const Frame& frame) {
  return frame_of({frame.width, frame.height}, frame.planes,
                  {frame.strides[0], frame.strides[1], frame.strides[2]});
}

struct Option {
  const char* name;
  std::string value;
};

std::shared_ptr<Context> open(const Codec* codec, std::string_view name,
                              std::initializer_list<Option> options) {
  if (codec == nullptr) refuse_h265(format("its libavcodec has no {}", name));
  auto context = owned(AV(avcodec_alloc_context3)(codec), AV(avcodec_free_context));
  const auto set = [&](const Option& option) {
    require(AV(av_opt_set)(context.get(), option.name, option.value.c_str(), kSearchChildren) >= 0,
            "FFmpeg's {} does not take {}={}", name, option.name, option.value);
  };
  // This quietens our context alone. The program may use FFmpeg too.
  set({"log_level_offset", "100"});
  std::ranges::for_each(options, set);
  require(AV(avcodec_open2)(context.get(), codec, nullptr) >= 0, "FFmpeg cannot start its {}",
          name);
  return context;
}

class H265Decoder final : public VideoDecoder {
 public:
  void decode(Bytes bytes, int64_t ticket, Sink sink) override {
    const auto packet = new_packet();
    if (bytes.size() > INT32_MAX || AV(av_new_packet)(packet.get(), bytes.size()) < 0) {
      throw std::bad_alloc();
    }
    std::ranges::copy(bytes, packet->data);
    packet->shown_at = ticket;
    const int sent = AV(avcodec_send_packet)(context_.get(), packet.get());
    const int received = deliver(sink);
    require(sent >= 0 && received == -EAGAIN, "the H.265 frame is damaged");
  }

  void flush(Sink sink) override {
    AV(avcodec_send_packet)(context_.get(), nullptr);
    deliver(sink);
  }

 private:
  /// Returns the status with which the frames ran out.
  int deliver(Sink sink) {
    const auto frame = new_frame();
    int status = 0;
    while ((status = AV(avcodec_receive_frame)(context_.get(), frame.get())) >= 0) {
      require(frame->format == kYuv420 || frame->format == kFullRangeYuv420,
              "H.265 video must be 4:2:0 in 8 bits, as in the Main profile");
      sink(frame->shown_at, image_of(*frame));
    }
    return status;
  }

  std::shared_ptr<Context> context_ =
      open(AV(avcodec_find_decoder_by_name)("hevc"), "hevc decoder",
           {{"err_detect", "explode"},
            {"max_pixels", format("{}", kVideoSizes.most.width* kVideoSizes.most.height)}});
};

class H265Encoder final : public VideoEncoder {
 public:
  explicit H265Encoder(const EncoderSettings& settings)
      : context_(open(AV(avcodec_find_encoder_by_name)("libx265"), "libx265 encoder",
                      {{"video_size", format("{}x{}", settings.size.width, settings.size.height)},
                       {"pixel_format", "yuv420p"},
                       {"time_base", format("1/{}", settings.frames_per_second)},
                       {"b", format("{}k", settings.kilobits_per_second)},
                       {"g", format("{}", settings.key_frame_interval)},
                       {"preset", "ultrafast"},
                       {"tune", "zerolatency"},
                       {"forced-idr", "1"},
                       {"x265-params", "log-level=none:open-gop=0:repeat-headers=1:info=0"}})) {}

  std::vector<uint8_t> encode(const Image& source, bool as_key_frame) override {
    const auto frame = new_frame();
    frame->width = source.size.width;
    frame->height = source.size.height;
    frame->format = kYuv420;
    frame->shown_at = frames_++;
    if (AV(av_frame_get_buffer)(frame.get(), 0) < 0) throw std::bad_alloc();
    copy(source, image_of(*frame));
    const unsigned version = AV(avcodec_version)() >> 16;
    if (as_key_frame) frame->flags_and_type[version < 62 ? 1 : 0] = kIntraPicture;
    const auto packet = new_packet();
    require(AV(avcodec_send_frame)(context_.get(), frame.get()) >= 0 &&
                AV(avcodec_receive_packet)(context_.get(), packet.get()) >= 0,
            "FFmpeg cannot encode the frame as H.265");
    return {packet->data, packet->data + packet->size};
  }

 private:
  std::shared_ptr<Context> context_;
  int64_t frames_ = 0;
};

}  // namespace
}  // namespace ffmpeg

std::unique_ptr<VideoDecoder> make_h265_decoder() {
  return std::make_unique<ffmpeg::H265Decoder>();
}

std::unique_ptr<VideoEncoder> make_h265_encoder(const EncoderSettings& settings) {
  return std::make_unique<ffmpeg::H265Encoder>(settings);
}

}  // namespace uncanny::media
