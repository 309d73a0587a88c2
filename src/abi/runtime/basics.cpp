// The lower runtime's names for what AscendCL does.

#include <cstring>

#include "abi/entry.h"
#include "acl/acl_rt.h"
#include "experiment/runtime/runtime/rt.h"
#include "runtime/chip.h"

namespace uncanny::abi {

UNCANNY_EXPORT rtError_t rtSetDevice(int32_t device) { return aclrtSetDevice(device); }

ACL_ENTRY(rtGetSocVersion, (char*, version), (uint32_t, size)) {
  const std::string_view name = runtime::chip().name;
  require(size > name.size(), "size must be over {}, but is {}", name.size(), size);
  std::memcpy(&POINTEE(version), name.data(), name.size() + 1);
}

ACL_ENTRY(rtGetAiCoreCount, (uint32_t*, count)) { POINTEE(count) = runtime::chip().cube_cores; }

UNCANNY_EXPORT rtError_t rtStreamCreate(rtStream_t* stream, int32_t /*priority*/) {
  return aclrtCreateStream(stream);
}

UNCANNY_EXPORT rtError_t rtStreamDestroy(rtStream_t stream) { return aclrtDestroyStream(stream); }

UNCANNY_EXPORT rtError_t rtMalloc(void** devPtr, uint64_t size, uint32_t /*type*/,
                                  uint16_t /*moduleId*/) {
  return aclrtMalloc(devPtr, size, ACL_MEM_MALLOC_HUGE_FIRST);
}

UNCANNY_EXPORT rtError_t rtFree(void* devPtr) { return aclrtFree(devPtr); }

UNCANNY_EXPORT rtError_t rtMallocHost(void** hostPtr, uint64_t size, uint16_t /*moduleId*/) {
  return aclrtMallocHost(hostPtr, size);
}

UNCANNY_EXPORT rtError_t rtFreeHost(void* hostPtr) { return aclrtFreeHost(hostPtr); }

UNCANNY_EXPORT rtError_t rtMemcpy(void* dst, uint64_t destMax, const void* src, uint64_t count,
                                  rtMemcpyKind_t kind) {
  return aclrtMemcpy(dst, destMax, src, count,
                     kind == RT_MEMCPY_HOST_TO_HOST     ? ACL_MEMCPY_HOST_TO_HOST
                     : kind == RT_MEMCPY_HOST_TO_DEVICE ? ACL_MEMCPY_HOST_TO_DEVICE
                     : kind == RT_MEMCPY_DEVICE_TO_HOST ? ACL_MEMCPY_DEVICE_TO_HOST
                                                        : ACL_MEMCPY_DEVICE_TO_DEVICE);
}

}  // namespace uncanny::abi
