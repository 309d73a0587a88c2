// A channel that decodes video: each packet comes with a buffer, and gets one callback.
#pragma once

#include <map>
#include <optional>

#include "media/callback_queue.h"
#include "media/codecs/video.h"
#include "media/convert.h"
#include "media/picture.h"

namespace uncanny::media {

class DecodingChannel {
 public:
  struct Settings {
    VideoStandard standard;
    uint64_t thread;
    ColourMatrix matrix;

    /// Whether a frame's callback waits for the next packet or the end of the stream. A card's
    /// does by default, and programs count on a callback that comes after their last packet.
    bool lags;
  };

  struct Request {
    /// None for a frame that is decoded only for the sake of later ones.
    std::optional<PictureDescription> output;

    /// Runs on the channel's thread. The description then has the frame's layout.
    std::function<void(const std::optional<PictureDescription>& output, bool succeeded)> callback;
  };

  explicit DecodingChannel(const Settings& settings);

  /// It has finished with `packet`, which is in device memory, when it returns.
  void send(Bytes packet, Request request);

  /// Ends the stream, and waits for all its callbacks. Another stream may follow.
  void finish();

 private:
  void deliver(int64_t ticket, const Image& frame);
  void complete(int64_t ticket, std::string_view failure = {});

  Settings settings_;
  std::mutex mutex_;
  std::unique_ptr<VideoDecoder> decoder_;
  std::map<int64_t, Request> waiting_;  ///< By ticket.
  int64_t last_ticket_ = 0;
  std::function<void()> lagging_;
  CallbackQueue callbacks_;
};

}  // namespace uncanny::media
