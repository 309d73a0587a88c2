// The little that we use of FFmpeg's libavcodec, in versions 58 to 62 (FFmpeg 4 to 8).
//
// It is neither built against nor shipped. A codec's settings go by name, and of its structures we
// touch only the first members, which all those versions have in the same places.
#pragma once

#include <cstdint>

namespace uncanny::media::ffmpeg {

struct Codec;
struct Context;

struct Packet {
  void* buffer;
  int64_t shown_at;
  int64_t decoded_at;
  uint8_t* data;
  int size;
};

struct Frame {
  uint8_t* planes[8];
  int strides[8];
  uint8_t** more_planes;
  int width;
  int height;
  int samples;
  int format;

  /// The picture's type is the second of these before version 62, and the first from then on.
  int flags_and_type[4];
  int64_t shown_at;
};

inline constexpr int kYuv420 = 0;
inline constexpr int kFullRangeYuv420 = 12;
inline constexpr int kIntraPicture = 1;
inline constexpr int kSearchChildren = 1;

unsigned avcodec_version();
const Codec* avcodec_find_decoder_by_name(const char* name);
const Codec* avcodec_find_encoder_by_name(const char* name);
Context* avcodec_alloc_context3(const Codec* codec);
int avcodec_open2(Context* context, const Codec* codec, void* options);
void avcodec_free_context(Context** context);
int avcodec_send_packet(Context* context, const Packet* packet);
int avcodec_receive_frame(Context* context, Frame* frame);
int avcodec_send_frame(Context* context, const Frame* frame);
int avcodec_receive_packet(Context* context, Packet* packet);
int av_opt_set(void* object, const char* name, const char* value, int search);
Packet* av_packet_alloc();
int av_new_packet(Packet* packet, int size);
void av_packet_free(Packet** packet);
Frame* av_frame_alloc();
int av_frame_get_buffer(Frame* frame, int alignment);
void av_frame_free(Frame** frame);

}  // namespace uncanny::media::ffmpeg
