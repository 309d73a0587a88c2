/* Offline models: loading an .om file, asking about it and running it. */
#ifndef UNCANNY_ACL_MDL_H
#define UNCANNY_ACL_MDL_H

#include "acl_base.h"
#include "acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define ACL_MAX_DIM_CNT 128
#define ACL_MAX_TENSOR_NAME_LEN 128
#define ACL_MAX_BATCH_NUM 128
#define ACL_MAX_HW_NUM 128
#define ACL_DIM_ENDPOINTS 2

/* The last input of a model that was converted with gears. */
#define ACL_DYNAMIC_TENSOR_NAME "ascend_mbatch_shape_data"

/* The input that dynamic AIPP adds, for its settings. */
#define ACL_DYNAMIC_AIPP_NAME "ascend_dynamic_aipp_data"

typedef struct aclmdlDesc aclmdlDesc;
typedef struct aclmdlDataset aclmdlDataset;

/* A length of -1 is dynamic, and the single length -2 stands for an unknown rank. A name that does
 * not fit is cut short. */
typedef struct aclmdlIODims {
  char name[ACL_MAX_TENSOR_NAME_LEN];
  size_t dimCount;
  int64_t dims[ACL_MAX_DIM_CNT];
} aclmdlIODims;

typedef struct aclmdlIODimsRange {
  size_t rangeCount;
  int64_t range[ACL_MAX_DIM_CNT][ACL_DIM_ENDPOINTS];
} aclmdlIODimsRange;

typedef struct aclmdlBatch {
  size_t batchCount;
  uint64_t batch[ACL_MAX_BATCH_NUM];
} aclmdlBatch;

typedef struct aclmdlHW {
  size_t hwCount;
  uint64_t hw[ACL_MAX_HW_NUM][2];
} aclmdlHW;

/* Loading, onto the current device. The file or the memory is not needed afterwards. */

aclError aclmdlLoadFromFile(const char* modelPath, uint32_t* modelId);
aclError aclmdlLoadFromMem(const void* model, size_t modelSize, uint32_t* modelId);

/* These use the caller's device memory, of at least the sizes that aclmdlQuerySize gives, until the
 * model is unloaded. Either pointer may be null. Models that never run at once may share workPtr.
 */
aclError aclmdlLoadFromFileWithMem(const char* modelPath, uint32_t* modelId, void* workPtr,
                                   size_t workSize, void* weightPtr, size_t weightSize);
aclError aclmdlLoadFromMemWithMem(const void* model, size_t modelSize, uint32_t* modelId,
                                  void* workPtr, size_t workSize, void* weightPtr,
                                  size_t weightSize);
aclError aclmdlQuerySize(const char* fileName, size_t* workSize, size_t* weightSize);
aclError aclmdlQuerySizeFromMem(const void* model, size_t modelSize, size_t* workSize,
                                size_t* weightSize);

/* Runs that are already queued still complete. */
aclError aclmdlUnload(uint32_t modelId);

/* Descriptions. Names stay valid for as long as the description. */

aclmdlDesc* aclmdlCreateDesc(void);
aclError aclmdlDestroyDesc(aclmdlDesc* modelDesc);
aclError aclmdlGetDesc(aclmdlDesc* modelDesc, uint32_t modelId);
aclError aclmdlGetDescFromFile(aclmdlDesc* modelDesc, const char* modelPath);
aclError aclmdlGetDescFromMem(aclmdlDesc* modelDesc, const void* model, size_t modelSize);

size_t aclmdlGetNumInputs(aclmdlDesc* modelDesc);
size_t aclmdlGetNumOutputs(aclmdlDesc* modelDesc);

/* The bytes of the largest gear or range, or 0 if there is no bound. */
size_t aclmdlGetInputSizeByIndex(aclmdlDesc* modelDesc, size_t index);
size_t aclmdlGetOutputSizeByIndex(aclmdlDesc* modelDesc, size_t index);

const char* aclmdlGetInputNameByIndex(const aclmdlDesc* modelDesc, size_t index);
const char* aclmdlGetOutputNameByIndex(const aclmdlDesc* modelDesc, size_t index);
aclError aclmdlGetInputIndexByName(const aclmdlDesc* modelDesc, const char* name, size_t* index);
aclError aclmdlGetOutputIndexByName(const aclmdlDesc* modelDesc, const char* name, size_t* index);
aclDataType aclmdlGetInputDataType(const aclmdlDesc* modelDesc, size_t index);
aclDataType aclmdlGetOutputDataType(const aclmdlDesc* modelDesc, size_t index);
aclFormat aclmdlGetInputFormat(const aclmdlDesc* modelDesc, size_t index);
aclFormat aclmdlGetOutputFormat(const aclmdlDesc* modelDesc, size_t index);

/* With AIPP, the first gives the picture's dimensions and the second those of its bytes. */
aclError aclmdlGetInputDims(const aclmdlDesc* modelDesc, size_t index, aclmdlIODims* dims);
aclError aclmdlGetInputDimsV2(const aclmdlDesc* modelDesc, size_t index, aclmdlIODims* dims);
aclError aclmdlGetInputDimsRange(const aclmdlDesc* modelDesc, size_t index,
                                 aclmdlIODimsRange* dimsRange);

/* With gears, the first gives the largest, and the second the gear that was set or run last. */
aclError aclmdlGetOutputDims(const aclmdlDesc* modelDesc, size_t index, aclmdlIODims* dims);
aclError aclmdlGetCurOutputDims(const aclmdlDesc* modelDesc, size_t index, aclmdlIODims* dims);

/* The count is 0 for a model without such gears. `index` is not used. */
aclError aclmdlGetDynamicBatch(const aclmdlDesc* modelDesc, aclmdlBatch* batch);
aclError aclmdlGetDynamicHW(const aclmdlDesc* modelDesc, size_t index, aclmdlHW* hw);
aclError aclmdlGetInputDynamicGearCount(const aclmdlDesc* modelDesc, size_t index,
                                        size_t* gearCount);

/* For each gear, the dimensions of all the inputs, end to end. */
aclError aclmdlGetInputDynamicDims(const aclmdlDesc* modelDesc, size_t index, aclmdlIODims* dims,
                                   size_t gearCount);

/* A dataset lists buffers of device memory, and does not own them. */

aclmdlDataset* aclmdlCreateDataset(void);
aclError aclmdlDestroyDataset(const aclmdlDataset* dataset);
aclError aclmdlAddDatasetBuffer(aclmdlDataset* dataset, aclDataBuffer* dataBuffer);
size_t aclmdlGetDatasetNumBuffers(const aclmdlDataset* dataset);
aclDataBuffer* aclmdlGetDatasetBuffer(const aclmdlDataset* dataset, size_t index);

/* Gives a dynamic input its shape. The description is copied. */
aclError aclmdlSetDatasetTensorDesc(aclmdlDataset* dataset, aclTensorDesc* tensorDesc,
                                    size_t index);

/* After a run, an output's type and shape. The dataset owns the description. */
aclTensorDesc* aclmdlGetDatasetTensorDesc(const aclmdlDataset* dataset, size_t index);

/* Choosing a gear. `index` is that of the input ACL_DYNAMIC_TENSOR_NAME. */
aclError aclmdlSetDynamicBatchSize(uint32_t modelId, aclmdlDataset* dataset, size_t index,
                                   uint64_t batchSize);
aclError aclmdlSetDynamicHWSize(uint32_t modelId, aclmdlDataset* dataset, size_t index,
                                uint64_t height, uint64_t width);
aclError aclmdlSetInputDynamicDims(uint32_t modelId, aclmdlDataset* dataset, size_t index,
                                   const aclmdlIODims* dims);

/* Running. The blocking form waits for no stream. An output of a dynamic shape may have a null
 * buffer: it then receives device memory, which the caller frees with aclrtFree. */
aclError aclmdlExecute(uint32_t modelId, const aclmdlDataset* input, aclmdlDataset* output);
aclError aclmdlExecuteAsync(uint32_t modelId, const aclmdlDataset* input, aclmdlDataset* output,
                            aclrtStream stream);

/* AIPP */

typedef enum aclmdlInputAippType ACL_ENUM_BASE {
  ACL_DATA_WITHOUT_AIPP = 0,
  ACL_DATA_WITH_STATIC_AIPP = 1,
  ACL_DATA_WITH_DYNAMIC_AIPP = 2,
  ACL_DYNAMIC_AIPP_NODE = 3,
} aclmdlInputAippType;

#define ACL_INVALID_NODE_INDEX 0xFFFFFFFF

aclError aclmdlGetAippType(uint32_t modelId, size_t index, aclmdlInputAippType* type,
                           size_t* dynamicAttachedDataIndex);

/* The settings of dynamic AIPP. Those with a batchIndex are for one picture of the batch. */
typedef struct aclmdlAIPP aclmdlAIPP;
typedef enum aclAippInputFormat ACL_ENUM_BASE {
  ACL_YUV420SP_U8 = 1,
  ACL_XRGB8888_U8 = 2,
  ACL_RGB888_U8 = 3,
  ACL_YUV400_U8 = 4,
} aclAippInputFormat;

aclmdlAIPP* aclmdlCreateAIPP(uint64_t batchSize);
aclError aclmdlDestroyAIPP(const aclmdlAIPP* aipp);
aclError aclmdlSetAIPPInputFormat(aclmdlAIPP* aipp, aclAippInputFormat format);
aclError aclmdlSetAIPPSrcImageSize(aclmdlAIPP* aipp, int32_t width, int32_t height);
aclError aclmdlSetAIPPRbuvSwapSwitch(aclmdlAIPP* aipp, int8_t on);
aclError aclmdlSetAIPPAxSwapSwitch(aclmdlAIPP* aipp, int8_t on);
aclError aclmdlSetAIPPCscParams(aclmdlAIPP* aipp, int8_t on, int16_t r0c0, int16_t r0c1,
                                int16_t r0c2, int16_t r1c0, int16_t r1c1, int16_t r1c2,
                                int16_t r2c0, int16_t r2c1, int16_t r2c2, uint8_t out0,
                                uint8_t out1, uint8_t out2, uint8_t in0, uint8_t in1, uint8_t in2);
aclError aclmdlSetAIPPScfParams(aclmdlAIPP* aipp, int8_t on, int32_t inputWidth,
                                int32_t inputHeight, int32_t outputWidth, int32_t outputHeight,
                                uint64_t batchIndex);
aclError aclmdlSetAIPPCropParams(aclmdlAIPP* aipp, int8_t on, int32_t left, int32_t top,
                                 int32_t width, int32_t height, uint64_t batchIndex);
aclError aclmdlSetAIPPPaddingParams(aclmdlAIPP* aipp, int8_t on, int32_t top, int32_t bottom,
                                    int32_t left, int32_t right, uint64_t batchIndex);
aclError aclmdlSetAIPPDtcPixelMean(aclmdlAIPP* aipp, int16_t channel0, int16_t channel1,
                                   int16_t channel2, int16_t channel3, uint64_t batchIndex);
aclError aclmdlSetAIPPDtcPixelMin(aclmdlAIPP* aipp, float channel0, float channel1, float channel2,
                                  float channel3, uint64_t batchIndex);
aclError aclmdlSetAIPPPixelVarReci(aclmdlAIPP* aipp, float channel0, float channel1, float channel2,
                                   float channel3, uint64_t batchIndex);

/* These copy the settings into the dataset. The first takes the index of ACL_DYNAMIC_AIPP_NAME, and
 * the second that of the pictures. */
aclError aclmdlSetInputAIPP(uint32_t modelId, aclmdlDataset* dataset, size_t index,
                            const aclmdlAIPP* aipp);
aclError aclmdlSetAIPPByInputIndex(uint32_t modelId, aclmdlDataset* dataset, size_t index,
                                   const aclmdlAIPP* aipp);

/* Dumping the tensors of an operator that failed is not supported. These fail, and say so. */

aclError aclmdlCreateAndGetOpDesc(uint32_t deviceId, uint32_t streamId, uint32_t taskId,
                                  char* opName, size_t opNameLen, aclTensorDesc** inputDesc,
                                  size_t* numInputs, aclTensorDesc** outputDesc,
                                  size_t* numOutputs);
aclTensorDesc* aclGetTensorDescByIndex(aclTensorDesc* desc, size_t index);
void* aclGetTensorDescAddress(const aclTensorDesc* desc);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
