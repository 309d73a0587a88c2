/* The part of the lower runtime that Triton-Ascend's launcher uses. Link with -lruntime. */
#ifndef UNCANNY_RUNTIME_RT_H
#define UNCANNY_RUNTIME_RT_H

#include <stdint.h>

#include "../../msprof/prof_api.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The codes are those of the aclrt functions. */
typedef int32_t rtError_t;
#define RT_ERROR_NONE 0

typedef void* rtStream_t;

rtError_t rtSetDevice(int32_t device);
rtError_t rtGetSocVersion(char* version, uint32_t size);
/* The cube cores. */
rtError_t rtGetAiCoreCount(uint32_t* count);

typedef enum rtLimitType_t {
  RT_LIMIT_TYPE_LOW_POWER_TIMEOUT,
  RT_LIMIT_TYPE_SIMT_WARP_STACK_SIZE,
  RT_LIMIT_TYPE_SIMT_DVG_WARP_STACK_SIZE,
  RT_LIMIT_TYPE_STACK_SIZE,
} rtLimitType_t;

/* Uncanny lacks this one. */
rtError_t rtDeviceSetLimit(int32_t device, rtLimitType_t type, uint32_t value);

rtError_t rtStreamCreate(rtStream_t* stream, int32_t priority);
rtError_t rtStreamDestroy(rtStream_t stream);
rtError_t rtStreamSynchronize(rtStream_t stream);

#define RT_MEMORY_HBM 0x2U
#define RT_MEMORY_HOST 0x81U

typedef enum rtMemcpyKind_t {
  RT_MEMCPY_HOST_TO_HOST,
  RT_MEMCPY_HOST_TO_DEVICE,
  RT_MEMCPY_DEVICE_TO_HOST,
  RT_MEMCPY_DEVICE_TO_DEVICE,
} rtMemcpyKind_t;

rtError_t rtMalloc(void** devPtr, uint64_t size, uint32_t type, uint16_t moduleId);
rtError_t rtFree(void* devPtr);
rtError_t rtMallocHost(void** hostPtr, uint64_t size, uint16_t moduleId);
rtError_t rtFreeHost(void* hostPtr);
rtError_t rtMemcpy(void* dst, uint64_t destMax, const void* src, uint64_t count,
                   rtMemcpyKind_t kind);

#define RT_DEV_BINARY_MAGIC_ELF 0x43554245U
#define RT_DEV_BINARY_MAGIC_ELF_AIVEC 0x41415246U

/* What Uncanny's bishengir-compile wrote. A card's binary is refused. */
typedef struct rtDevBinary_t {
  uint32_t magic;
  uint32_t version;
  const void* data;
  uint64_t length;
} rtDevBinary_t;

rtError_t rtDevBinaryRegister(const rtDevBinary_t* binary, void** handle);
rtError_t rtDevBinaryUnRegister(void* handle);

/* `key` is any address, by which launches then name the kernel called `kernelName`. */
rtError_t rtFunctionRegister(void* handle, const void* key, const char* label,
                             const void* kernelName, uint32_t mode);

/* The address that a launch passes first. */
rtError_t rtGetC2cCtrlAddr(uint64_t* address, uint32_t* length);

/* The arguments are copied. A refusal comes from the stream's next synchronisation. */
rtError_t rtKernelLaunch(const void* key, uint32_t blocks, void* arguments, uint32_t size,
                         void* unused, rtStream_t stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
