// The memory and the channels of picture operations.

#include <atomic>

#include "dvpp/channels/handles.h"
#include "media/convert.h"
#include "media/memory.h"
#include "runtime/context.h"

namespace uncanny::abi {

std::shared_ptr<ImageChannelHandle> open_channel(const acldvppChannelDesc* channel,
                                                 acldvppChannelMode engine) {
  auto found = find_handle<ImageChannelHandle>(channel, "channel");
  require(found->is_open, "channel is not open: call acldvppCreateChannel first");
  require((found->engines & engine) != 0, "the channel's mode must include {}, but is {}",
          static_cast<int>(engine), found->engines);
  return found;
}

ACL_ENTRY(acldvppMalloc, (void**, devPtr), (size_t, size)) {
  void*& result = POINTEE(devPtr);
  result = media::allocate(size);
}

ACL_ENTRY(acldvppFree, (void*, devPtr)) {
  require_pointer(devPtr, "devPtr");
  media::release(devPtr, "devPtr");
}

ACL_ENTRY(acldvppCreateChannel, (acldvppChannelDesc*, channel)) {
  static std::atomic<uint64_t> opened = 0;
  const auto found = find_handle<ImageChannelHandle>(channel, "channel");
  runtime::current_device();  // As on a card, the thread needs a context.
  require(!found->is_open, "channel is open already");
  require(found->engines >= 1 && found->engines <= ImageChannelHandle::kAllEngines,
          "the channel's mode must be from 1 to 15, but is {}", found->engines);
  media::colour_matrix(found->matrix);
  found->id = opened++;
  found->is_open = true;
}

ACL_ENTRY(acldvppDestroyChannel, (acldvppChannelDesc*, channel)) {
  const auto found = find_handle<ImageChannelHandle>(channel, "channel");
  require(found->is_open, "channel is not open");
  found->is_open = false;
}

}  // namespace uncanny::abi
