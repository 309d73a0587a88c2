/* How a launcher tells a card's profiler of its kernels. Uncanny's profiler sees each launch itself
 * and never asks for these reports, so they are declared only for launchers to compile. */
#ifndef UNCANNY_MSPROF_PROF_API_H
#define UNCANNY_MSPROF_PROF_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
  MSPROF_REPORT_NODE_LEVEL = 10000,
  MSPROF_ADDTIONAL_INFO_DATA_LENGTH = 232,
  MSPROF_GE_TENSOR_DATA_NUM = 5,
  MSPROF_GE_TENSOR_DATA_SHAPE_LEN = 8,
};

enum {
  MSPROF_REPORT_NODE_BASIC_INFO_TYPE,
  MSPROF_REPORT_NODE_TENSOR_INFO_TYPE,
  MSPROF_REPORT_NODE_CONTEXT_ID_INFO_TYPE,
  MSPROF_REPORT_NODE_LAUNCH_TYPE,
};

enum {
  MSPROF_GE_TASK_TYPE_AI_CORE,
  MSPROF_GE_TASK_TYPE_AIV,
  MSPROF_GE_TASK_TYPE_MIX_AIC,
  MSPROF_GE_TASK_TYPE_MIX_AIV,
};

enum { MSPROF_GE_TENSOR_TYPE_INPUT, MSPROF_GE_TENSOR_TYPE_OUTPUT };

typedef struct MsprofCommandHandle {
  uint64_t profSwitch;
  uint32_t type;
} MsprofCommandHandle;

typedef struct MsprofApi {
  uint32_t magicNumber, level, type, threadId, reserve;
  uint64_t beginTime, endTime, itemId;
} MsprofApi;

typedef struct MsprofCompactInfo {
  uint32_t magicNumber, level, type, threadId;
  uint64_t timeStamp;
  struct {
    struct {
      uint64_t opName, opType;
      uint32_t taskType, blockDim;
    } nodeBasicInfo;
  } data;
} MsprofCompactInfo;

typedef struct MsprofAdditionalInfo {
  uint32_t level, type, threadId;
  uint64_t timeStamp;
  uint8_t data[MSPROF_ADDTIONAL_INFO_DATA_LENGTH];
} MsprofAdditionalInfo;

typedef struct MsprofContextIdInfo {
  uint64_t opName;
  uint32_t ctxIdNum;
  uint32_t ctxIds[1];
} MsprofContextIdInfo;

typedef struct MsprofTensorInfo {
  uint64_t opName;
  uint32_t tensorNum;
  struct {
    uint32_t tensorType, format, dataType;
    uint32_t shape[MSPROF_GE_TENSOR_DATA_SHAPE_LEN];
  } tensorData[MSPROF_GE_TENSOR_DATA_NUM];
} MsprofTensorInfo;

uint64_t MsprofGetHashId(const char* text, size_t length);
int32_t MsprofReportCompactInfo(uint32_t ages, const void* data, uint32_t length);
int32_t MsprofReportAdditionalInfo(uint32_t ages, const void* data, uint32_t length);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
