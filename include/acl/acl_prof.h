/* Profiling from inside a program. The times are the CPU's. Link with -lmsprofiler. */
#ifndef UNCANNY_ACL_PROF_H
#define UNCANNY_ACL_PROF_H

#include "acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* What a card would collect. Uncanny always collects task times, on every device. */

#define ACL_PROF_ACL_API 0x1ULL
#define ACL_PROF_TASK_TIME 0x2ULL
#define ACL_PROF_AICORE_METRICS 0x4ULL
#define ACL_PROF_AICPU 0x8ULL
#define ACL_PROF_L2CACHE 0x10ULL
#define ACL_PROF_HCCL_TRACE 0x20ULL
#define ACL_PROF_TRAINING_TRACE 0x40ULL
#define ACL_PROF_MSPROFTX 0x80ULL
#define ACL_PROF_RUNTIME_API 0x100ULL

typedef enum aclprofAicoreMetrics ACL_ENUM_BASE {
  ACL_AICORE_ARITHMETIC_UTILIZATION,
  ACL_AICORE_PIPE_UTILIZATION,
  ACL_AICORE_MEMORY_BANDWIDTH,
  ACL_AICORE_L0B_AND_WIDTH,
  ACL_AICORE_RESOURCE_CONFLICT_RATIO,
  ACL_AICORE_MEMORY_UB,
  ACL_AICORE_L2_CACHE,
  ACL_AICORE_NONE = 0xff,
} aclprofAicoreMetrics;

typedef struct aclprofConfig aclprofConfig;
typedef struct aclprofAicoreEvents aclprofAicoreEvents;

aclprofConfig* aclprofCreateConfig(uint32_t* deviceIdList, uint32_t deviceNums,
                                   aclprofAicoreMetrics aicoreMetrics,
                                   const aclprofAicoreEvents* aicoreEvents,
                                   uint64_t dataTypeConfig);
aclError aclprofDestroyConfig(const aclprofConfig* profilerConfig);

/* Finalising writes a folder PROF_* under the path. */
aclError aclprofInit(const char* profilerResultPath, size_t length);
aclError aclprofFinalize(void);

/* Tasks that run between these are timed, so synchronise before stopping. */
aclError aclprofStart(const aclprofConfig* profilerConfig);
aclError aclprofStop(const aclprofConfig* profilerConfig);

/* torch_npu's headers name these. Uncanny lacks the functions that take them. */
typedef struct aclprofStepInfo aclprofStepInfo;
typedef enum aclprofStepTag ACL_ENUM_BASE { ACL_STEP_START, ACL_STEP_END } aclprofStepTag;

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
