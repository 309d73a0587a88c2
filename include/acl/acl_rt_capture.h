/* Capture and replay. Include acl_rt.h or acl.h. */
#ifndef UNCANNY_ACL_RT_CAPTURE_H
#define UNCANNY_ACL_RT_CAPTURE_H

#include "acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef void* aclmdlRI;
typedef void* aclrtTaskGrp;

/* Who is refused blocking copies and fills during the capture: every thread, this one, or none. */
typedef enum aclmdlRICaptureMode ACL_ENUM_BASE {
  ACL_MODEL_RI_CAPTURE_MODE_GLOBAL,
  ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL,
  ACL_MODEL_RI_CAPTURE_MODE_RELAXED,
} aclmdlRICaptureMode;

typedef enum aclmdlRICaptureStatus ACL_ENUM_BASE {
  ACL_MODEL_RI_CAPTURE_STATUS_NONE,
  ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE,
  ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED,
} aclmdlRICaptureStatus;

/* Between these two, the stream's work is recorded and not run. Another stream enters the capture
 * by waiting for an event recorded in it, and the first must wait for that stream in turn. */
aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode);
aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI);

/* Either result may be null. */
aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status,
                                aclmdlRI* modelRI);

/* Swaps *mode with the calling thread's own, which can exempt it from a capture's. */
aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode);

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream);
aclError aclmdlRIGetId(aclmdlRI modelRI, uint32_t* modelRIId);

/* Writes the captured tasks as Chrome trace events. With flags 1, each has the memory it uses. */
aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t flags);

/* Replays that are already queued still run. */
aclError aclmdlRIDestroy(aclmdlRI modelRI);

/* The first pair brackets captured tasks. The second, later and on a stream that is not captured,
 * brackets as many tasks to take their place. */
aclError aclmdlRICaptureTaskGrpBegin(aclrtStream stream);
aclError aclmdlRICaptureTaskGrpEnd(aclrtStream stream, aclrtTaskGrp* handle);
aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream stream, aclrtTaskGrp handle);
aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
