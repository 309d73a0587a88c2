// A channel that encodes video: each picture gets one callback, with its packet.
#pragma once

#include "media/callback_queue.h"
#include "media/codecs/video.h"
#include "media/picture.h"

namespace uncanny::media {

class EncodingChannel {
 public:
  /// Gets device memory that lasts for the call.
  using Callback = std::function<void(void* packet, int64_t bytes)>;

  /// Refuses settings that a card does not take.
  EncodingChannel(const EncoderSettings& settings, acldvppPixelFormat format, uint64_t thread);

  /// It has finished with the picture's memory when it returns.
  void send(const PictureDescription& input, bool as_key_frame, Callback callback);

  /// Waits for all the callbacks.
  void finish() const { callbacks_.drain(); }

 private:
  Picture source_of(PictureDescription input) const;

  Picture layout_;
  std::mutex mutex_;
  std::unique_ptr<VideoEncoder> encoder_;
  CallbackQueue callbacks_;
};

}  // namespace uncanny::media
