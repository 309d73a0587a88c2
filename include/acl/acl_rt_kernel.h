/* Loading and launching what Uncanny's bishengir-compile wrote. A card's binary is refused. */
#ifndef UNCANNY_ACL_RT_KERNEL_H
#define UNCANNY_ACL_RT_KERNEL_H

#include "acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef void* aclrtBinHandle;
typedef void* aclrtFuncHandle;

/* These steer a card's loader and cores, and are not read. */
typedef struct aclrtBinaryLoadOptions aclrtBinaryLoadOptions;
typedef struct aclrtLaunchKernelCfg aclrtLaunchKernelCfg;

typedef struct aclrtPlaceHolderInfo aclrtPlaceHolderInfo;

aclError aclrtBinaryLoadFromData(const void* data, size_t length,
                                 const aclrtBinaryLoadOptions* options, aclrtBinHandle* binHandle);
aclError aclrtBinaryLoadFromFile(const char* binPath, aclrtBinaryLoadOptions* options,
                                 aclrtBinHandle* binHandle);
aclError aclrtBinaryUnLoad(aclrtBinHandle binHandle);

/* The function lasts as long as the binary. */
aclError aclrtBinaryGetFunction(aclrtBinHandle binHandle, const char* kernelName,
                                aclrtFuncHandle* funcHandle);

/* The address that a launch passes first. */
aclError aclrtGetHardwareSyncAddr(void** addr);

/* The arguments are copied. Uncanny lacks placeholders, so their number must be zero. */
aclError aclrtLaunchKernelWithHostArgs(aclrtFuncHandle funcHandle, uint32_t blockDim,
                                       aclrtStream stream, aclrtLaunchKernelCfg* cfg,
                                       void* hostArgs, size_t argsSize,
                                       aclrtPlaceHolderInfo* placeHolderArray,
                                       size_t placeHolderNum);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
