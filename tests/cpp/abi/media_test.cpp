// hi_mpi, which only C has. tests/media checks the values of the operations that it shares.

#include <doctest/doctest.h>

#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "acl/dvpp/hi_dvpp.h"

namespace {

hi_vpc_pic_info new_nv12(uint32_t width, uint32_t height) {
  hi_vpc_pic_info picture{nullptr,
                          width * height * 3 / 2,
                          width,
                          height,
                          width,
                          height,
                          HI_PIXEL_FORMAT_YUV_SEMIPLANAR_420};
  REQUIRE(hi_mpi_dvpp_malloc(0, &picture.picture_address, picture.picture_buffer_size) == 0);
  return picture;
}

void copy(void* to, const void* from, size_t bytes, aclrtMemcpyKind kind) {
  REQUIRE(aclrtMemcpy(to, bytes, from, bytes, kind) == 0);
}

}  // namespace

TEST_CASE("hi_mpi encodes a ramp, decodes it, inverts it and counts its levels") {
  aclrtContext context = nullptr;
  REQUIRE(aclrtCreateContext(&context, 0) == 0);
  REQUIRE(hi_mpi_sys_init() == 0);
  hi_vpc_pic_info source = new_nv12(64, 32), decoded = new_nv12(64, 32);
  std::vector<uint8_t> bytes(source.picture_buffer_size, 128);
  for (int i = 0; i < 64 * 32; ++i) bytes[i] = 4 * (i % 64);
  copy(source.picture_address, bytes.data(), bytes.size(), ACL_MEMCPY_HOST_TO_DEVICE);

  const hi_venc_chn_attr encoder{{HI_PT_JPEG}};
  hi_video_frame_info frame{{.width = 64,
                             .height = 32,
                             .pixel_format = source.picture_format,
                             .width_stride = {64},
                             .virt_addr = {source.picture_address,
                                           static_cast<char*>(source.picture_address) + 64 * 32}}};
  hi_venc_pack pack{};
  hi_venc_stream files{&pack, 1};
  REQUIRE(hi_mpi_venc_create_chn(0, &encoder) == 0);
  CHECK(hi_mpi_venc_send_frame(0, &frame, -1) != 0);
  REQUIRE(hi_mpi_venc_start_chn(0, nullptr) == 0);
  hi_s32 epoll = 0, ready = 0;
  hi_dvpp_epoll_event event{HI_DVPP_EPOLL_IN};
  REQUIRE(hi_mpi_sys_create_epoll(1, &epoll) == 0);
  REQUIRE(hi_mpi_sys_ctl_epoll(epoll, HI_DVPP_EPOLL_CTL_ADD, hi_mpi_venc_get_fd(0), &event) == 0);
  CHECK((hi_mpi_sys_wait_epoll(epoll, &event, 1, 0, &ready) == 0 && ready == 0));
  REQUIRE(hi_mpi_venc_send_frame(0, &frame, -1) == 0);
  CHECK((hi_mpi_sys_wait_epoll(epoll, &event, 1, -1, &ready) == 0 && ready == 1));
  CHECK(hi_mpi_sys_close_epoll(epoll) == 0);
  REQUIRE(hi_mpi_venc_get_stream(0, &files, -1) == 0);

  const hi_vdec_chn_attr decoder{HI_PT_JPEG, HI_VDEC_SEND_MODE_FRAME};
  hi_vdec_pic_info output{.pixel_format = HI_PIXEL_FORMAT_UNKNOWN,
                          .vir_addr = reinterpret_cast<hi_u64>(decoded.picture_address),
                          .buffer_size = decoded.picture_buffer_size};
  REQUIRE(hi_mpi_vdec_create_chn(0, &decoder) == 0);
  REQUIRE(hi_mpi_vdec_start_recv_stream(0) == 0);
  hi_vdec_stream file{.addr = pack.addr};
  for (const uint32_t missing : {20U, 0U}) {
    file.len = pack.len - missing;
    REQUIRE(hi_mpi_vdec_send_stream(0, &file, &output, -1) == 0);
    REQUIRE(hi_mpi_vdec_get_frame(0, &frame, nullptr, &file, -1) == 0);
    CHECK(frame.v_frame.frame_flag == (missing > 0 ? 1 : 0));
  }
  CHECK(hi_mpi_vdec_get_frame(0, &frame, nullptr, &file, 0) == HI_ERR_VDEC_BUF_EMPTY);

  hi_vpc_lut_remap tables{};
  for (int level = 0; level < 256; ++level) tables.map_value_y_or_r[level] = 255 - level;
  hi_vpc_histogram_config counts{};
  hi_u32 task = 0;
  REQUIRE(hi_mpi_vpc_create_chn(0, nullptr) == 0);
  REQUIRE(hi_mpi_vpc_equalize_hist(0, &decoded, &source, &tables, &task, -1) == 0);
  REQUIRE(hi_mpi_vpc_calc_hist(0, &source, &counts, &task, -1) == 0);
  REQUIRE(hi_mpi_vpc_get_process_result(0, task, -1) == 0);
  CHECK(counts.histogram_u_or_g[0] == 32 * 16);
  copy(bytes.data(), source.picture_address, bytes.size(), ACL_MEMCPY_DEVICE_TO_HOST);
  for (int i = 0; i < 64 * 32; ++i) REQUIRE(std::abs(255 - 4 * (i % 64) - bytes[i]) <= 2);

  CHECK(hi_mpi_venc_release_stream(0, &files) == 0);
  for (const auto destroy :
       {hi_mpi_venc_destroy_chn, hi_mpi_vdec_destroy_chn, hi_mpi_vpc_destroy_chn})
    CHECK(destroy(0) == 0);
  for (const auto& picture : {source, decoded})
    CHECK(hi_mpi_dvpp_free(picture.picture_address) == 0);
  CHECK(hi_mpi_sys_exit() == 0);
  CHECK(aclrtDestroyContext(context) == 0);
}
