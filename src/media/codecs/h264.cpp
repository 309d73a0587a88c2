// H.264, through OpenH264.

#include <wels/codec_api.h>

#include <algorithm>
#include <new>
#include <numeric>

#include "base/error.h"
#include "media/codecs/library.h"
#include "media/codecs/video.h"

#define WELS(name) CODEC_FUNCTION(library, name)

namespace uncanny::media {
namespace {

void* library() { return open_codec("libuncanny_h264.so"); }

template <class Codec>
using Owned = std::unique_ptr<Codec, void (*)(Codec*)>;

template <class Codec, class Status>
Owned<Codec> create(Status (*make)(Codec**), void (*destroy)(Codec*)) {
  Codec* codec = nullptr;
  if (make(&codec) != 0) throw std::bad_alloc();
  return {codec, destroy};
}

class H264Decoder final : public VideoDecoder {
 public:
  H264Decoder() {
    int quiet = WELS_LOG_QUIET;
    codec_->SetOption(DECODER_OPTION_TRACE_LEVEL, &quiet);
    SDecodingParam parameters{};
    parameters.eEcActiveIdc = ERROR_CON_DISABLE;
    parameters.sVideoProperty.eVideoBsType = VIDEO_BITSTREAM_AVC;
    if (codec_->Initialize(&parameters) != 0) throw std::bad_alloc();
  }

  void decode(Bytes packet, int64_t ticket, Sink sink) override {
    require(packet.size() <= INT32_MAX, "a packet may have 2 GiB, but has {} bytes", packet.size());
    Output output;
    output.info.uiInBsTimeStamp = ticket;
    const int state = codec_->DecodeFrameNoDelay(packet.data(), packet.size(), output.planes.data(),
                                                 &output.info);
    if (state == dsErrorFree || output.ticket() != ticket) output.deliver(sink);
    require((state & dsNoParamSets) == 0,
            "the H.264 frame has no parameter sets before it, or ones of a kind that is not "
            "supported: interlaced, deeper than 8 bits or not 4:2:0");
    require((state & dsRefLost) == 0, "the H.264 frame refers to one that is missing or damaged");
    require(state == dsErrorFree, "the H.264 frame is damaged (OpenH264's state is {:#x})", state);
  }

  void flush(Sink sink) override {
    int has_ended = 1, remaining = 0;
    codec_->SetOption(DECODER_OPTION_END_OF_STREAM, &has_ended);
    codec_->GetOption(DECODER_OPTION_NUM_OF_FRAMES_REMAINING_IN_BUFFER, &remaining);
    while (remaining-- > 0) {
      Output output;
      codec_->FlushFrame(output.planes.data(), &output.info);
      output.deliver(sink);
    }
  }

 private:
  struct Output {
    int64_t ticket() const { return info.uiOutYuvTimeStamp; }

    void deliver(Sink sink) const {
      if (info.iBufferStatus != 1 || planes[0] == nullptr) return;
      const SSysMEMBuffer& layout = info.UsrData.sSystemBuffer;
      sink(ticket(), frame_of({layout.iWidth, layout.iHeight}, planes.data(),
                              {layout.iStride[0], layout.iStride[1], layout.iStride[1]}));
    }

    std::array<uint8_t*, 3> planes{};
    SBufferInfo info{};
  };

  Owned<ISVCDecoder> codec_ = create(WELS(WelsCreateDecoder), WELS(WelsDestroyDecoder));
};

class H264Encoder final : public VideoEncoder {
 public:
  explicit H264Encoder(const EncoderSettings& settings) : settings_(settings) {
    int quiet = WELS_LOG_QUIET;
    codec_->SetOption(ENCODER_OPTION_TRACE_LEVEL, &quiet);
    SEncParamExt parameters{};
    codec_->GetDefaultParams(&parameters);
    SSpatialLayerConfig& layer = parameters.sSpatialLayers[0];
    parameters.iPicWidth = layer.iVideoWidth = settings.size.width;
    parameters.iPicHeight = layer.iVideoHeight = settings.size.height;
    parameters.fMaxFrameRate = layer.fFrameRate = settings.frames_per_second;
    // The most that any of OpenH264's levels allows.
    constexpr int kMostKilobits = 240000;
    parameters.iTargetBitrate = layer.iSpatialBitrate =
        1000 * std::min(settings.kilobits_per_second, kMostKilobits);
    parameters.iRCMode = RC_BITRATE_MODE;
    parameters.bEnableFrameSkip = false;
    parameters.bEnableSceneChangeDetect = false;
    parameters.uiIntraPeriod = settings.key_frame_interval;
    parameters.eSpsPpsIdStrategy = CONSTANT_ID;
    parameters.iMultipleThreadIdc = 1;
    const bool is_baseline = settings.standard == VideoStandard::H264Baseline;
    parameters.iEntropyCodingModeFlag = is_baseline ? 0 : 1;
    layer.uiProfileIdc = is_baseline                                    ? PRO_BASELINE
                         : settings.standard == VideoStandard::H264Main ? PRO_MAIN
                                                                        : PRO_HIGH;
    require(codec_->InitializeExt(&parameters) == 0,
            "OpenH264 cannot encode {} x {} pixels at {} frames and {} kilobits a second",
            settings.size.width, settings.size.height, settings.frames_per_second,
            settings.kilobits_per_second);
  }

  std::vector<uint8_t> encode(const Image& frame, bool as_key_frame) override {
    SSourcePicture source{};
    source.iColorFormat = videoFormatI420;
    source.iPicWidth = frame.size.width;
    source.iPicHeight = frame.size.height;
    source.uiTimeStamp = 1000 * frames_++ / settings_.frames_per_second;
    for (int i = 0; i < 3; ++i) {
      source.pData[i] = frame.planes[i].first;
      source.iStride[i] = frame.planes[i].row_stride;
    }
    if (as_key_frame) codec_->ForceIntraFrame(true);
    SFrameBSInfo result{};
    const int status = codec_->EncodeFrame(&source, &result);
    require(status == 0 && result.iLayerNum > 0, "OpenH264 cannot encode the frame: status {}",
            status);
    std::vector<uint8_t> packet;
    for (const SLayerBSInfo& layer : std::span(result.sLayerInfo, result.iLayerNum)) {
      const int* lengths = layer.pNalLengthInByte;
      packet.insert(packet.end(), layer.pBsBuf,
                    layer.pBsBuf + std::accumulate(lengths, lengths + layer.iNalCount, 0));
    }
    return packet;
  }

 private:
  EncoderSettings settings_;
  int64_t frames_ = 0;
  Owned<ISVCEncoder> codec_ = create(WELS(WelsCreateSVCEncoder), WELS(WelsDestroySVCEncoder));
};

}  // namespace

std::unique_ptr<VideoDecoder> make_h264_decoder() { return std::make_unique<H264Decoder>(); }

std::unique_ptr<VideoEncoder> make_h264_encoder(const EncoderSettings& settings) {
  return std::make_unique<H264Encoder>(settings);
}

}  // namespace uncanny::media
