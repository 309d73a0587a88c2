// Allocating memory, and asking about it.
#include "runtime/memory.h"

#include <unistd.h>

#include "abi/entry.h"
#include "acl/acl_rt.h"
#include "runtime/address_space.h"
#include "runtime/context.h"
#include "runtime/host_registration.h"
#include "runtime/machine.h"
#include "runtime/pages.h"
#include "runtime/virtual_memory.h"

namespace uncanny::abi {
namespace {

void allocate_on_device(void** devPtr, size_t size) {
  void*& result = POINTEE(devPtr);
  result = runtime::allocate(runtime::current_device(), size);
}

}  // namespace

ACL_ENTRY(aclrtMalloc, (void**, devPtr), (size_t, size), (aclrtMemMallocPolicy, policy)) {
  allocate_on_device(devPtr, size);
}

ACL_ENTRY(aclrtMallocAlign32, (void**, devPtr), (size_t, size), (aclrtMemMallocPolicy, policy)) {
  allocate_on_device(devPtr, size);
}

ACL_ENTRY(aclrtMallocCached, (void**, devPtr), (size_t, size), (aclrtMemMallocPolicy, policy)) {
  allocate_on_device(devPtr, size);
}

ACL_ENTRY(aclrtFree, (void*, devPtr)) {
  require_pointer(devPtr, "devPtr");
  runtime::free_device(devPtr, "devPtr");
}

ACL_ENTRY(aclrtGetMemInfo, (aclrtMemAttr, attr), (size_t*, free), (size_t*, total)) {
  POINTEE(free) = runtime::free_memory(runtime::current_device());
  POINTEE(total) = runtime::device_memory();
}

ACL_ENTRY(aclrtMemFlush, (void*, devPtr), (size_t, size)) {
  runtime::check_device_range(devPtr, size, "devPtr");
}

ACL_ENTRY(aclrtMemInvalidate, (void*, devPtr), (size_t, size)) {
  runtime::check_device_range(devPtr, size, "devPtr");
}

ACL_ENTRY(aclrtMallocHost, (void**, hostPtr), (size_t, size)) {
  void*& result = POINTEE(hostPtr);
  runtime::current_device();
  result = runtime::allocate(runtime::kHost, size);
}

// Every attribute is met as it is: the host and the devices have one address space.
ACL_ENTRY(aclrtMallocHostWithCfg, (void**, ptr), (uint64_t, size), (aclrtMallocConfig*, cfg)) {
  require_pointer(ptr, "ptr");
  aclrtMallocHost_body(ptr, size);
}

ACL_ENTRY(aclrtFreeHost, (void*, hostPtr)) {
  require_pointer(hostPtr, "hostPtr");
  runtime::free_pinned(hostPtr, "hostPtr");
}

ACL_ENTRY(aclrtHostRegister, (void*, ptr), (uint64_t, size), (aclrtHostRegisterType, type),
          (void**, devPtr)) {
  require_pointer(ptr, "ptr");
  void*& result = POINTEE(devPtr);
  require(type == ACL_HOST_REGISTER_MAPPED, "type must be ACL_HOST_REGISTER_MAPPED, but is {}",
          static_cast<int>(type));
  runtime::register_host(ptr, size, true);
  result = ptr;
}

ACL_ENTRY(aclrtHostRegisterV2, (void*, ptr), (uint64_t, size), (uint32_t, flag)) {
  constexpr uint32_t kKnown = ACL_HOST_REG_MAPPED | ACL_HOST_REG_PINNED;
  constexpr uintptr_t kMappedAlignment = 4096;
  require_pointer(ptr, "ptr");
  require(flag != 0 && (flag & ~kKnown) == 0,
          "flag must be ACL_HOST_REG_MAPPED, ACL_HOST_REG_PINNED or both, but is {:#x}", flag);
  const bool mapped = (flag & ACL_HOST_REG_MAPPED) != 0;
  require(!mapped || reinterpret_cast<uintptr_t>(ptr) % kMappedAlignment == 0,
          "ptr must be aligned to 4 KiB for ACL_HOST_REG_MAPPED, but is {}", ptr);
  runtime::register_host(ptr, size, mapped);
}

ACL_ENTRY(aclrtHostGetDevicePointer, (void*, pHost), (void**, pDevice), (uint32_t, flag)) {
  void*& result = POINTEE(pDevice);
  require_pointer(pHost, "pHost");
  require(flag == 0, "flag must be 0, but is {}", flag);
  require(runtime::is_mapped_host(pHost),
          "pHost must be in a range that was registered with ACL_HOST_REG_MAPPED, but is {}",
          pHost);
  result = pHost;
}

ACL_ENTRY(aclrtHostUnregister, (void*, ptr)) {
  require_pointer(ptr, "ptr");
  runtime::unregister_host(ptr, "ptr");
}

ACL_ENTRY(aclrtHostMemMapCapabilities, (uint32_t, deviceId), (int32_t, unit),
          (int32_t*, isSupported)) {
  runtime::check_device(deviceId, "deviceId");
  require(unit == UNCANNY_UNIT_VECTOR_CORE, "unit must be 3 (the vector cores), but is {}", unit);
  POINTEE(isSupported) = 1;
}

ACL_ENTRY(aclrtPointerGetAttributes, (const void*, ptr), (aclrtPtrAttributes*, attributes)) {
  aclrtPtrAttributes& result = POINTEE(attributes);
  const auto block = runtime::find_run(ptr, 1);
  result.pageSize = getpagesize();
  if (!block) {
    result.location = {0, UNCANNY_MEM_LOCATION_TYPE_OTHER};
  } else if (block->device == runtime::kHost) {
    result.location = {0, ACL_MEM_LOCATION_TYPE_HOST};
  } else {
    result.location = {static_cast<uint32_t>(block->device), ACL_MEM_LOCATION_TYPE_DEVICE};
  }
}

ACL_ENTRY(aclrtMemGetAllocationGranularity, (aclrtPhysicalMemProp*, prop),
          (aclrtMemGranularityOptions, option), (size_t*, granularity)) {
  POINTEE(granularity) = runtime::kHugePage;
}

ACL_ENTRY(aclrtReserveMemAddress, (void**, virPtr), (size_t, size), (size_t, alignment),
          (void*, expectPtr), (uint64_t, flags)) {
  void*& result = POINTEE(virPtr);
  require(expectPtr == nullptr, "expectPtr must be null, but is {}", expectPtr);
  require(alignment == 0 || runtime::kHugePage % alignment == 0,
          "alignment must be 0 or divide 2 MiB, but is {}", alignment);
  result = runtime::reserve_addresses(size);
}

ACL_ENTRY(aclrtReleaseMemAddress, (void*, virPtr)) {
  require_pointer(virPtr, "virPtr");
  runtime::release_addresses(virPtr);
}

ACL_ENTRY(aclrtMallocPhysical, (aclrtDrvMemHandle*, handle), (size_t, size),
          (const aclrtPhysicalMemProp*, prop), (uint64_t, flags)) {
  aclrtDrvMemHandle& result = POINTEE(handle);
  const aclrtMemLocation location = POINTEE(prop).location;
  const bool on_device = location.type == ACL_MEM_LOCATION_TYPE_DEVICE;
  if (on_device) runtime::check_device(location.id, "prop->location.id");
  result =
      runtime::allocate_physical(on_device ? static_cast<int>(location.id) : runtime::kHost, size);
}

ACL_ENTRY(aclrtFreePhysical, (aclrtDrvMemHandle, handle)) {
  require_pointer(handle, "handle");
  runtime::free_physical(handle);
}

ACL_ENTRY(aclrtMapMem, (void*, virPtr), (size_t, size), (size_t, offset),
          (aclrtDrvMemHandle, handle), (uint64_t, flags)) {
  require_pointer(virPtr, "virPtr");
  require_pointer(handle, "handle");
  require(offset == 0, "offset must be 0, but is {}", offset);
  runtime::map_physical(virPtr, size, handle);
}

ACL_ENTRY(aclrtUnmapMem, (void*, virPtr)) {
  require_pointer(virPtr, "virPtr");
  runtime::unmap_physical(virPtr);
}

}  // namespace uncanny::abi
