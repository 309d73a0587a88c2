// hi_mpi's JPEG encoder. A picture is encoded as it is sent, and its file waits in turn.

#include <set>

#include "dvpp/mpi/channels.h"
#include "media/memory.h"
#include "media/picture_files.h"
#include "media/rules.h"
#include "media/work.h"

namespace uncanny::abi {
namespace {

using namespace media;

struct JpegEncoder {
  hi_venc_jpeg_param parameters{.qfactor = 100};
  bool is_receiving = false;
  std::deque<hi_venc_pack> results;
  std::set<void*> lent;  ///< The files in memory of the channel's own.
};

using JpegEncoders = Channels<JpegEncoder>;

/// By channel, whose number is also its descriptor.
using Watched = std::map<int, hi_dvpp_epoll_event>;
using Epolls = Channels<Watched>;

/// Callers give no height stride, so it follows from where the chroma starts.
Picture picture_of(const hi_video_frame& frame) {
  const auto distance = reinterpret_cast<intptr_t>(frame.virt_addr[1]) -
                        reinterpret_cast<intptr_t>(frame.virt_addr[0]);
  const bool has_chroma_plane = !pixel_format(frame.pixel_format, "frame").chroma_order.empty();
  const uint32_t rows = has_chroma_plane && frame.width_stride[0] > 0
                            ? distance / frame.width_stride[0]
                            : ALIGN_UP(frame.height, 2);
  const Picture picture = checked_picture({frame.virt_addr[0], UINT32_MAX, frame.pixel_format,
                                           frame.width, frame.height, frame.width_stride[0], rows},
                                          "frame");
  check_jpeg_source(*picture.format, picture.size);
  return picture;
}

/// Into the caller's `output`, or if that is null into memory of the channel's.
void encode(std::string_view function, int channel, const hi_video_frame_info* frame,
            const hi_img_stream* output) {
  require(JpegEncoders().at(channel).is_receiving, "call hi_mpi_venc_start_chn first");
  const int quality = jpeg_quality(JpegEncoders().at(channel).parameters.qfactor);
  const Picture source = picture_of(POINTEE(frame).v_frame);
  std::vector<uint8_t> file(1);
  Work work(function);
  work.reads(source.image());
  work.body = [&] { file = encode_jpeg(source.image(), quality); };
  work.run_now();
  if (output != nullptr) {
    check_memory(output->addr, output->len, "output");
    check_room(file, output->len);
  }
  auto* target = output != nullptr ? output->addr : static_cast<hi_u8*>(allocate(file.size()));
  upload(file, target, function);
  const JpegEncoders channels;
  if (output == nullptr) channels.at(channel).lent.insert(target);
  channels.post(channel, hi_venc_pack{target, static_cast<hi_u32>(file.size()), 0,
                                      frame->v_frame.pts, reinterpret_cast<hi_u64>(source.data)});
}

}  // namespace

ACL_ENTRY(hi_mpi_venc_create_chn, (hi_venc_chn, channel), (const hi_venc_chn_attr*, attributes)) {
  require_media_system();
  require(POINTEE(attributes).venc_attr.type == HI_PT_JPEG,
          "the type must be HI_PT_JPEG. For video, use aclvencCreateChannel");
  JpegEncoders().create(channel, {});
}

ACL_ENTRY(hi_mpi_venc_destroy_chn, (hi_venc_chn, channel)) {
  const JpegEncoder encoder = JpegEncoders().remove(channel);
  for (void* file : encoder.lent) release(file, "a file of the channel's");
}

ACL_ENTRY(hi_mpi_venc_start_chn, (hi_venc_chn, channel), (const hi_venc_start_param*, parameters)) {
  JpegEncoders().at(channel).is_receiving = true;
}

ACL_ENTRY(hi_mpi_venc_stop_chn, (hi_venc_chn, channel)) {
  JpegEncoders().at(channel).is_receiving = false;
}

ACL_ENTRY(hi_mpi_venc_get_jpeg_param, (hi_venc_chn, channel), (hi_venc_jpeg_param*, parameters)) {
  POINTEE(parameters) = JpegEncoders().at(channel).parameters;
}

ACL_ENTRY(hi_mpi_venc_set_jpeg_param, (hi_venc_chn, channel),
          (const hi_venc_jpeg_param*, parameters)) {
  jpeg_quality(POINTEE(parameters).qfactor);
  JpegEncoders().at(channel).parameters = *parameters;
}

ACL_ENTRY(hi_mpi_venc_get_jpege_predicted_size, (const hi_video_frame_info*, frame),
          (const hi_venc_jpeg_param*, parameters), (hi_u32*, size)) {
  const Picture source = picture_of(POINTEE(frame).v_frame);
  POINTEE(size) = most_jpeg_bytes(source.size, source.format->components);
}

ACL_ENTRY(hi_mpi_venc_send_frame, (hi_venc_chn, channel), (const hi_video_frame_info*, frame),
          (hi_s32, timeout)) {
  encode("hi_mpi_venc_send_frame", channel, frame, nullptr);
}

ACL_ENTRY(hi_mpi_venc_send_jpege_frame, (hi_venc_chn, channel), (const hi_video_frame_info*, frame),
          (hi_img_stream*, output), (hi_s32, timeout)) {
  encode("hi_mpi_venc_send_jpege_frame", channel, frame, &POINTEE(output));
}

// Files are handed out one at a time.
ACL_ENTRY(hi_mpi_venc_query_status, (hi_venc_chn, channel), (hi_venc_chn_status*, status)) {
  POINTEE(status).cur_packs = JpegEncoders().at(channel).results.empty() ? 0 : 1;
}

ACL_ENTRY(hi_mpi_venc_get_stream, (hi_venc_chn, channel), (hi_venc_stream*, files),
          (hi_s32, timeout)) {
  require(POINTEE(files).pack != nullptr && files->pack_cnt > 0, "files must have room for a pack");
  files->pack[0] = JpegEncoders::take(channel, timeout);
  files->pack_cnt = 1;
}

ACL_ENTRY(hi_mpi_venc_release_stream, (hi_venc_chn, channel), (hi_venc_stream*, files)) {
  void* file = POINTEE(POINTEE(files).pack).addr;
  const bool was_lent = JpegEncoders().at(channel).lent.erase(file) > 0;
  if (was_lent) release(file, "files");
}

ACL_VALUE_ENTRY(hi_s32, HI_FAILURE, hi_mpi_venc_get_fd, (hi_venc_chn, channel)) {
  JpegEncoders().at(channel);
  return channel;
}

ACL_ENTRY(hi_mpi_sys_create_epoll, (hi_s32, size), (hi_s32*, epoll)) {
  hi_s32& id = POINTEE(epoll);
  id = Epolls().create_anywhere({});
}

ACL_ENTRY(hi_mpi_sys_close_epoll, (hi_s32, epoll)) { Epolls().remove(epoll); }

ACL_ENTRY(hi_mpi_sys_ctl_epoll, (hi_s32, epoll), (hi_s32, operation), (hi_s32, fd),
          (hi_dvpp_epoll_event*, event)) {
  if (operation == HI_DVPP_EPOLL_CTL_DEL) {
    require(Epolls().at(epoll).erase(fd) > 0, "fd {} was not added", fd);
    return;
  }
  require(operation == HI_DVPP_EPOLL_CTL_ADD,
          "operation must be HI_DVPP_EPOLL_CTL_ADD or HI_DVPP_EPOLL_CTL_DEL, but is {}", operation);
  JpegEncoders().at(fd);
  Epolls().at(epoll)[fd] = POINTEE(event);
}

ACL_ENTRY(hi_mpi_sys_wait_epoll, (hi_s32, epoll), (hi_dvpp_epoll_event*, events), (hi_s32, room),
          (hi_s32, timeout), (hi_s32*, count)) {
  require(events != nullptr && room > 0, "events must have room for one or more");
  const Watched watched = Epolls().at(epoll);
  hi_s32& found = POINTEE(count) = 0;
  JpegEncoders::wait(timeout, [&](const JpegEncoders& channels) {
    for (const auto& [channel, event] : watched) {
      if (found < room && channels.has_result(channel)) events[found++] = event;
    }
    return found > 0;
  });
}

}  // namespace uncanny::abi
