// Copying and filling memory.
#include "runtime/copy.h"

#include <link.h>

#include <string_view>
#include <vector>

#include "abi/entry.h"
#include "acl/acl_rt.h"
#include "runtime/address_space.h"
#include "runtime/context.h"
#include "runtime/notice.h"
#include "runtime/stream.h"

namespace uncanny::abi {
namespace {

using runtime::Copy;
using runtime::current_device;
using runtime::find_stream;

Copy rows(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
          aclrtMemcpyKind kind) {
  require(kind >= ACL_MEMCPY_HOST_TO_HOST && kind <= ACL_MEMCPY_DEFAULT,
          "kind must be an aclrtMemcpyKind, but is {}", static_cast<int>(kind));
  if (width != 0 && height != 0) {
    require_pointer(dst, "dst");
    require_pointer(src, "src");
  }
  const bool within = kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
  return {{dst, dpitch, within || kind == ACL_MEMCPY_HOST_TO_DEVICE},
          {src, spitch, within || kind == ACL_MEMCPY_DEVICE_TO_HOST},
          width,
          height};
}

Copy bytes(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
  require(count <= destMax, "count must be at most destMax, {}, but is {}", destMax, count);
  return rows(dst, count, src, count, count, 1, kind);
}

/// A blocking copy goes by its pointers, but a queued upload is held to its kind.
void queue(const Copy& copy, aclrtMemcpyKind kind, aclrtStream stream) {
  if (kind == ACL_MEMCPY_HOST_TO_DEVICE && copy.width != 0) {
    const auto source = runtime::find_run(copy.from.first, 1);
    if (source && source->device != runtime::kHost) {
      refuse("kind is ACL_MEMCPY_HOST_TO_DEVICE, but src is in {}: use ACL_MEMCPY_DEVICE_TO_DEVICE",
             describe(*source));
    }
  }
  runtime::copy_async(*find_stream(stream), copy);
}

/// The copies of a batch, all checked.
std::vector<Copy> batch(void** dsts, const size_t* destMaxs, void** srcs, const size_t* sizes,
                        size_t numBatches, const aclrtMemcpyBatchAttr* attrs,
                        const size_t* attrsIndexes, size_t numAttrs, size_t* failIndex) {
  POINTEE(failIndex) = SIZE_MAX;
  require_pointer(dsts, "dsts");
  require_pointer(destMaxs, "destMaxs");
  require_pointer(srcs, "srcs");
  require_pointer(sizes, "sizes");
  require_pointer(attrs, "attrs");
  require(numAttrs > 0 && POINTEE(attrsIndexes) == 0,
          "attrsIndexes must start with 0, so that every copy has attributes");
  std::vector<Copy> copies;
  for (size_t i = 0, attr = 0; i < numBatches; ++i) {
    while (attr + 1 < numAttrs && attrsIndexes[attr + 1] <= i) ++attr;
    *failIndex = i;
    Copy copy = bytes(dsts[i], destMaxs[i], srcs[i], sizes[i], ACL_MEMCPY_DEFAULT);
    copy.to.on_device = attrs[attr].dstLoc.type == ACL_MEM_LOCATION_TYPE_DEVICE;
    copy.from.on_device = attrs[attr].srcLoc.type == ACL_MEM_LOCATION_TYPE_DEVICE;
    runtime::check_copy(copy);
    copies.push_back(copy);
  }
  *failIndex = SIZE_MAX;
  return copies;
}

void check_fill(const void* devPtr, size_t maxCount, size_t count) {
  require_pointer(devPtr, "devPtr");
  require(count <= maxCount, "count must be at most maxCount, {}, but is {}", maxCount, count);
}

/// onnxruntime's Reshape and Gemm make blocking copies of memory that its stream is still using,
/// which goes unnoticed only while the device is faster than the host. Ours is not.
bool blocking_copies_wait() {
  static const bool is_onnxruntime =
      dl_iterate_phdr(
          [](dl_phdr_info* library, size_t /*size*/, void* /*data*/) -> int {
            return std::string_view(library->dlpi_name)
                .ends_with("libonnxruntime_providers_cann.so");
          },
          nullptr) != 0;
  return is_onnxruntime;
}

}  // namespace

ACL_ENTRY(aclrtMemcpy, (void*, dst), (size_t, destMax), (const void*, src), (size_t, count),
          (aclrtMemcpyKind, kind)) {
  if (blocking_copies_wait() && runtime::Stream::finish_queued_work()) {
    announce(runtime::Notice{runtime::Notice::Kind::ClientDefect, "onnxruntime-copy", "aclrtMemcpy",
                             "onnxruntime makes a blocking copy while its stream is at work. "
                             "Uncanny waits for that work, and a card may copy stale values"});
  }
  runtime::copy_now(current_device(), bytes(dst, destMax, src, count, kind));
}

ACL_ENTRY(aclrtMemcpyAsync, (void*, dst), (size_t, destMax), (const void*, src), (size_t, count),
          (aclrtMemcpyKind, kind), (aclrtStream, stream)) {
  queue(bytes(dst, destMax, src, count, kind), kind, stream);
}

ACL_ENTRY(aclrtMemcpyAsyncWithCondition, (void*, dst), (size_t, destMax), (const void*, src),
          (size_t, count), (aclrtMemcpyKind, kind), (aclrtStream, stream)) {
  aclrtMemcpyAsync_body(dst, destMax, src, count, kind, stream);
}

ACL_ENTRY(aclrtMemcpy2d, (void*, dst), (size_t, dpitch), (const void*, src), (size_t, spitch),
          (size_t, width), (size_t, height), (aclrtMemcpyKind, kind)) {
  runtime::copy_now(current_device(), rows(dst, dpitch, src, spitch, width, height, kind));
}

ACL_ENTRY(aclrtMemcpy2dAsync, (void*, dst), (size_t, dpitch), (const void*, src), (size_t, spitch),
          (size_t, width), (size_t, height), (aclrtMemcpyKind, kind), (aclrtStream, stream)) {
  queue(rows(dst, dpitch, src, spitch, width, height, kind), kind, stream);
}

ACL_ENTRY(aclrtMemcpyBatch, (void**, dsts), (size_t*, destMaxs), (void**, srcs), (size_t*, sizes),
          (size_t, numBatches), (aclrtMemcpyBatchAttr*, attrs), (size_t*, attrsIndexes),
          (size_t, numAttrs), (size_t*, failIndex)) {
  const int device = current_device();
  for (const Copy& copy :
       batch(dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs, failIndex)) {
    runtime::copy_now(device, copy);
  }
}

ACL_ENTRY(aclrtMemcpyBatchAsync, (void**, dsts), (size_t*, destMaxs), (void**, srcs),
          (size_t*, sizes), (size_t, numBatches), (aclrtMemcpyBatchAttr*, attrs),
          (size_t*, attrsIndexes), (size_t, numAttrs), (size_t*, failIndex),
          (aclrtStream, stream)) {
  const auto found = find_stream(stream);
  for (const Copy& copy :
       batch(dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs, failIndex)) {
    runtime::copy_async(*found, copy);
  }
}

ACL_ENTRY(aclrtMemset, (void*, devPtr), (size_t, maxCount), (int32_t, value), (size_t, count)) {
  check_fill(devPtr, maxCount, count);
  runtime::fill_now(current_device(), devPtr, static_cast<uint8_t>(value), count);
}

ACL_ENTRY(aclrtMemsetAsync, (void*, devPtr), (size_t, maxCount), (int32_t, value), (size_t, count),
          (aclrtStream, stream)) {
  check_fill(devPtr, maxCount, count);
  runtime::fill_async(*find_stream(stream), devPtr, static_cast<uint8_t>(value), count);
}

}  // namespace uncanny::abi
