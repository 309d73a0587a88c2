// Starting hi_mpi, and its memory.

#include <atomic>

#include "dvpp/mpi/channels.h"
#include "media/memory.h"
#include "media/rules.h"
#include "runtime/context.h"

namespace uncanny::abi {
namespace {

std::atomic<bool> has_started = false;

}  // namespace

void require_media_system() {
  runtime::current_device();
  require(has_started, "call hi_mpi_sys_init first");
}

ACL_ENTRY(hi_mpi_sys_init) { has_started = true; }

ACL_ENTRY(hi_mpi_sys_exit) { has_started = false; }

// The memory is on the thread's device, whichever one is named.
ACL_ENTRY(hi_mpi_dvpp_malloc, (hi_u32, device), (void**, memory), (hi_u64, size)) {
  void*& result = POINTEE(memory);
  result = media::allocate(size);
}

ACL_ENTRY(hi_mpi_dvpp_free, (void*, memory)) { media::release(memory, "memory"); }

// All the modules that take pictures have the same strides.
ACL_ENTRY(hi_mpi_sys_get_image_align_info, (const hi_module_type*, modules), (hi_u32, count),
          (const hi_img_base_info*, picture), (hi_img_align_info*, result)) {
  const media::Size size{POINTEE(picture).width, picture->height};
  media::check_size(size, media::kPictureSizes, "the picture");
  const auto layout =
      media::tightest_picture(media::pixel_format(picture->pixel_format, "the picture"), size);
  POINTEE(result).width_stride = layout.strides.width;
  result->height_stride = layout.strides.height;
  result->img_buf_size = layout.bytes();
}

}  // namespace uncanny::abi
