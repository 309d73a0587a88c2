#include "media/video_decoding.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "media/rules.h"
#include "media/work.h"

namespace uncanny::media {
namespace {

constexpr std::string_view kFunction = "aclvdecSendFrame";
constexpr std::string_view kNoFrame = "it holds no whole frame with start codes";

/// Neither standard lets a decoder hold back more frames than this.
constexpr size_t kMostReordered = 16;

std::unique_ptr<VideoDecoder> make_decoder(VideoStandard standard) {
  return standard == VideoStandard::H265 ? make_h265_decoder() : make_h264_decoder();
}

/// What the caller left at zero follows from the frame.
Picture output_for(PictureDescription given, Size frame) {
  check_size(frame, kVideoSizes, "the video");
  const bool scales = given.width != 0 && given.height != 0 && !chip_rules().has_first_engine;
  Picture picture = tightest_picture(pixel_format(given.format, "the output"),
                                     scales ? Size{given.width, given.height} : frame);
  check_size(picture.size, kScaledSizes, "the output");
  if (given.width_stride != 0) picture.strides.width = given.width_stride;
  if (given.height_stride != 0) picture.strides.height = given.height_stride;
  picture.describe_in(given);
  return checked_output(given, "the output");
}

}  // namespace

DecodingChannel::DecodingChannel(const Settings& settings)
    : settings_(settings), decoder_(make_decoder(settings.standard)), callbacks_(settings.thread) {}

void DecodingChannel::send(Bytes packet, Request request) {
  callbacks_.wait_for_room();
  const std::vector<uint8_t> bytes = download(packet, kFunction);
  const std::scoped_lock lock(mutex_);
  if (!decoder_) decoder_ = make_decoder(settings_.standard);
  const int64_t ticket = ++last_ticket_;
  waiting_.emplace(ticket, std::move(request));
  try {
    decoder_->decode(bytes, ticket, [&](int64_t own, const Image& frame) { deliver(own, frame); });
  } catch (const Error& error) {
    complete(ticket, error.what());
  }
  if (waiting_.size() > 2 * kMostReordered) complete(waiting_.begin()->first, kNoFrame);
}

void DecodingChannel::finish() {
  {
    const std::scoped_lock lock(mutex_);
    std::string failure(kNoFrame);
    try {
      if (const auto ended = std::move(decoder_)) {
        ended->flush([&](int64_t ticket, const Image& frame) { deliver(ticket, frame); });
      }
    } catch (const Error& error) {
      failure = error.what();
    }
    while (!waiting_.empty()) complete(waiting_.begin()->first, failure);
    if (lagging_) callbacks_.post(std::exchange(lagging_, nullptr));
  }
  callbacks_.drain();
}

void DecodingChannel::deliver(int64_t ticket, const Image& frame) {
  const auto found = waiting_.find(ticket);
  if (found == waiting_.end()) return;
  std::optional<PictureDescription>& output = found->second.output;
  if (!output) return complete(ticket);
  try {
    const Picture picture = output_for(*output, frame.size);
    Work work(kFunction);
    work.writes(picture.data, picture.bytes());
    work.body = [&] {
      picture.spoil_padding();
      resize(frame, picture.image(), PixelFilter::Linear, settings_.matrix);
    };
    work.run_now();
    picture.describe_in(*output);
  } catch (const Error& error) {
    return complete(ticket, error.what());
  }
  complete(ticket);
}

void DecodingChannel::complete(int64_t ticket, std::string_view failure) {
  auto entry = waiting_.extract(ticket);
  if (!entry) return;
  // The callback gets only a code, so this is the one place to give the cause.
  if (!failure.empty()) log(LogLevel::Warning, "{}: packet {}: {}", kFunction, ticket, failure);
  std::function<void()> report = [request = std::move(entry.mapped()),
                                  succeeded = failure.empty()] {
    request.callback(request.output, succeeded);
  };
  if (settings_.lags) std::swap(report, lagging_);
  if (report) callbacks_.post(std::move(report));
}

}  // namespace uncanny::media
