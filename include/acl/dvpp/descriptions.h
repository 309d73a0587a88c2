/* The objects that describe pictures, packets, settings and channels, with their fields.
 * Setting a field checks nothing: the call that uses the object does. Include acl/ops/acl_dvpp.h.
 */
#ifndef UNCANNY_ACL_DVPP_DESCRIPTIONS_H
#define UNCANNY_ACL_DVPP_DESCRIPTIONS_H

#include "pixel_formats.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum acldvppStreamFormat ACL_ENUM_BASE {
  H265_MAIN_LEVEL = 0,
  H264_BASELINE_LEVEL = 1,
  H264_MAIN_LEVEL = 2,
  H264_HIGH_LEVEL = 3,
} acldvppStreamFormat;

typedef enum acldvppBorderType ACL_ENUM_BASE {
  BORDER_CONSTANT = 0,
  BORDER_REPLICATE = 1,
  BORDER_REFLECT = 2,
  BORDER_REFLECT_101 = 3,
} acldvppBorderType;

struct acldvppPicDesc;
struct acldvppStreamDesc;
typedef void (*aclvdecCallback)(struct acldvppStreamDesc* input, struct acldvppPicDesc* output,
                                void* userData);
typedef void (*aclvencCallback)(struct acldvppPicDesc* input, struct acldvppStreamDesc* output,
                                void* userData);

typedef struct acldvppPicDesc acldvppPicDesc;
acldvppPicDesc* acldvppCreatePicDesc(void);
aclError acldvppDestroyPicDesc(acldvppPicDesc* picture);
aclError acldvppSetPicDescData(acldvppPicDesc* picture, void* value);
void* acldvppGetPicDescData(const acldvppPicDesc* picture);
aclError acldvppSetPicDescSize(acldvppPicDesc* picture, uint32_t value);
uint32_t acldvppGetPicDescSize(const acldvppPicDesc* picture);
aclError acldvppSetPicDescFormat(acldvppPicDesc* picture, acldvppPixelFormat value);
acldvppPixelFormat acldvppGetPicDescFormat(const acldvppPicDesc* picture);
aclError acldvppSetPicDescWidth(acldvppPicDesc* picture, uint32_t value);
uint32_t acldvppGetPicDescWidth(const acldvppPicDesc* picture);
aclError acldvppSetPicDescHeight(acldvppPicDesc* picture, uint32_t value);
uint32_t acldvppGetPicDescHeight(const acldvppPicDesc* picture);
aclError acldvppSetPicDescWidthStride(acldvppPicDesc* picture, uint32_t value);
uint32_t acldvppGetPicDescWidthStride(const acldvppPicDesc* picture);
aclError acldvppSetPicDescHeightStride(acldvppPicDesc* picture, uint32_t value);
uint32_t acldvppGetPicDescHeightStride(const acldvppPicDesc* picture);
aclError acldvppSetPicDescRetCode(acldvppPicDesc* picture, uint32_t value);
uint32_t acldvppGetPicDescRetCode(const acldvppPicDesc* picture);

typedef struct acldvppStreamDesc acldvppStreamDesc;
acldvppStreamDesc* acldvppCreateStreamDesc(void);
aclError acldvppDestroyStreamDesc(acldvppStreamDesc* packet);
aclError acldvppSetStreamDescData(acldvppStreamDesc* packet, void* value);
void* acldvppGetStreamDescData(const acldvppStreamDesc* packet);
aclError acldvppSetStreamDescSize(acldvppStreamDesc* packet, uint32_t value);
uint32_t acldvppGetStreamDescSize(const acldvppStreamDesc* packet);
aclError acldvppSetStreamDescFormat(acldvppStreamDesc* packet, acldvppStreamFormat value);
acldvppStreamFormat acldvppGetStreamDescFormat(const acldvppStreamDesc* packet);
aclError acldvppSetStreamDescTimestamp(acldvppStreamDesc* packet, uint64_t value);
uint64_t acldvppGetStreamDescTimestamp(const acldvppStreamDesc* packet);
aclError acldvppSetStreamDescRetCode(acldvppStreamDesc* packet, uint32_t value);
uint32_t acldvppGetStreamDescRetCode(const acldvppStreamDesc* packet);
aclError acldvppSetStreamDescEos(acldvppStreamDesc* packet, uint8_t value);
uint8_t acldvppGetStreamDescEos(const acldvppStreamDesc* packet);

typedef struct acldvppResizeConfig acldvppResizeConfig;
acldvppResizeConfig* acldvppCreateResizeConfig(void);
aclError acldvppDestroyResizeConfig(acldvppResizeConfig* config);
aclError acldvppSetResizeConfigInterpolation(acldvppResizeConfig* config, uint32_t value);
uint32_t acldvppGetResizeConfigInterpolation(const acldvppResizeConfig* config);

typedef struct acldvppJpegeConfig acldvppJpegeConfig;
acldvppJpegeConfig* acldvppCreateJpegeConfig(void);
aclError acldvppDestroyJpegeConfig(acldvppJpegeConfig* config);
aclError acldvppSetJpegeConfigLevel(acldvppJpegeConfig* config, uint32_t value);
uint32_t acldvppGetJpegeConfigLevel(const acldvppJpegeConfig* config);

typedef struct acldvppBorderConfig acldvppBorderConfig;
acldvppBorderConfig* acldvppCreateBorderConfig(void);
aclError acldvppDestroyBorderConfig(acldvppBorderConfig* config);
aclError acldvppSetBorderConfigBorderType(acldvppBorderConfig* config, acldvppBorderType value);
acldvppBorderType acldvppGetBorderConfigBorderType(const acldvppBorderConfig* config);
aclError acldvppSetBorderConfigTop(acldvppBorderConfig* config, uint32_t value);
uint32_t acldvppGetBorderConfigTop(const acldvppBorderConfig* config);
aclError acldvppSetBorderConfigBottom(acldvppBorderConfig* config, uint32_t value);
uint32_t acldvppGetBorderConfigBottom(const acldvppBorderConfig* config);
aclError acldvppSetBorderConfigLeft(acldvppBorderConfig* config, uint32_t value);
uint32_t acldvppGetBorderConfigLeft(const acldvppBorderConfig* config);
aclError acldvppSetBorderConfigRight(acldvppBorderConfig* config, uint32_t value);
uint32_t acldvppGetBorderConfigRight(const acldvppBorderConfig* config);

typedef struct acldvppChannelDesc acldvppChannelDesc;
acldvppChannelDesc* acldvppCreateChannelDesc(void);
aclError acldvppDestroyChannelDesc(acldvppChannelDesc* channel);

typedef struct acldvppLutMap acldvppLutMap;
acldvppLutMap* acldvppCreateLutMap(void);
aclError acldvppDestroyLutMap(acldvppLutMap* table);

typedef struct acldvppHist acldvppHist;
acldvppHist* acldvppCreateHist(void);
aclError acldvppDestroyHist(acldvppHist* hist);

typedef struct aclvdecChannelDesc aclvdecChannelDesc;
aclvdecChannelDesc* aclvdecCreateChannelDesc(void);
aclError aclvdecDestroyChannelDesc(aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescChannelId(aclvdecChannelDesc* channel, uint32_t value);
uint32_t aclvdecGetChannelDescChannelId(const aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescThreadId(aclvdecChannelDesc* channel, uint64_t value);
uint64_t aclvdecGetChannelDescThreadId(const aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescCallback(aclvdecChannelDesc* channel, aclvdecCallback value);
aclvdecCallback aclvdecGetChannelDescCallback(const aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescEnType(aclvdecChannelDesc* channel, acldvppStreamFormat value);
acldvppStreamFormat aclvdecGetChannelDescEnType(const aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescOutPicFormat(aclvdecChannelDesc* channel, acldvppPixelFormat value);
acldvppPixelFormat aclvdecGetChannelDescOutPicFormat(const aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescOutPicWidth(aclvdecChannelDesc* channel, uint32_t value);
uint32_t aclvdecGetChannelDescOutPicWidth(const aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescOutPicHeight(aclvdecChannelDesc* channel, uint32_t value);
uint32_t aclvdecGetChannelDescOutPicHeight(const aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescRefFrameNum(aclvdecChannelDesc* channel, uint32_t value);
uint32_t aclvdecGetChannelDescRefFrameNum(const aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescBitDepth(aclvdecChannelDesc* channel, uint32_t value);
uint32_t aclvdecGetChannelDescBitDepth(const aclvdecChannelDesc* channel);
aclError aclvdecSetChannelDescOutMode(aclvdecChannelDesc* channel, uint32_t value);
uint32_t aclvdecGetChannelDescOutMode(const aclvdecChannelDesc* channel);

typedef struct aclvdecFrameConfig aclvdecFrameConfig;
aclvdecFrameConfig* aclvdecCreateFrameConfig(void);
aclError aclvdecDestroyFrameConfig(aclvdecFrameConfig* config);

typedef struct aclvencChannelDesc aclvencChannelDesc;
aclvencChannelDesc* aclvencCreateChannelDesc(void);
aclError aclvencDestroyChannelDesc(aclvencChannelDesc* channel);
aclError aclvencSetChannelDescThreadId(aclvencChannelDesc* channel, uint64_t value);
uint64_t aclvencGetChannelDescThreadId(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescCallback(aclvencChannelDesc* channel, aclvencCallback value);
aclvencCallback aclvencGetChannelDescCallback(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescEnType(aclvencChannelDesc* channel, acldvppStreamFormat value);
acldvppStreamFormat aclvencGetChannelDescEnType(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescPicFormat(aclvencChannelDesc* channel, acldvppPixelFormat value);
acldvppPixelFormat aclvencGetChannelDescPicFormat(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescPicWidth(aclvencChannelDesc* channel, uint32_t value);
uint32_t aclvencGetChannelDescPicWidth(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescPicHeight(aclvencChannelDesc* channel, uint32_t value);
uint32_t aclvencGetChannelDescPicHeight(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescKeyFrameInterval(aclvencChannelDesc* channel, uint32_t value);
uint32_t aclvencGetChannelDescKeyFrameInterval(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescBufAddr(aclvencChannelDesc* channel, void* value);
void* aclvencGetChannelDescBufAddr(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescBufSize(aclvencChannelDesc* channel, uint32_t value);
uint32_t aclvencGetChannelDescBufSize(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescRcMode(aclvencChannelDesc* channel, uint32_t value);
uint32_t aclvencGetChannelDescRcMode(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescSrcRate(aclvencChannelDesc* channel, uint32_t value);
uint32_t aclvencGetChannelDescSrcRate(const aclvencChannelDesc* channel);
aclError aclvencSetChannelDescMaxBitRate(aclvencChannelDesc* channel, uint32_t value);
uint32_t aclvencGetChannelDescMaxBitRate(const aclvencChannelDesc* channel);

typedef struct aclvencFrameConfig aclvencFrameConfig;
aclvencFrameConfig* aclvencCreateFrameConfig(void);
aclError aclvencDestroyFrameConfig(aclvencFrameConfig* config);
aclError aclvencSetFrameConfigForceIFrame(aclvencFrameConfig* config, uint8_t value);
uint8_t aclvencGetFrameConfigForceIFrame(const aclvencFrameConfig* config);
aclError aclvencSetFrameConfigEos(aclvencFrameConfig* config, uint8_t value);
uint8_t aclvencGetFrameConfigEos(const aclvencFrameConfig* config);

/* An area, by its first and last pixels. The left and the top are even, and the others odd. */
typedef struct acldvppRoiConfig acldvppRoiConfig;
acldvppRoiConfig* acldvppCreateRoiConfig(uint32_t left, uint32_t right, uint32_t top,
                                         uint32_t bottom);
aclError acldvppDestroyRoiConfig(acldvppRoiConfig* area);
aclError acldvppSetRoiConfig(acldvppRoiConfig* area, uint32_t left, uint32_t right, uint32_t top,
                             uint32_t bottom);
aclError acldvppSetRoiConfigLeft(acldvppRoiConfig* area, uint32_t value);
aclError acldvppSetRoiConfigRight(acldvppRoiConfig* area, uint32_t value);
aclError acldvppSetRoiConfigTop(acldvppRoiConfig* area, uint32_t value);
aclError acldvppSetRoiConfigBottom(acldvppRoiConfig* area, uint32_t value);

/* A batch owns its pictures' descriptions. */
typedef struct acldvppBatchPicDesc acldvppBatchPicDesc;
acldvppBatchPicDesc* acldvppCreateBatchPicDesc(uint32_t batchSize);
aclError acldvppDestroyBatchPicDesc(acldvppBatchPicDesc* batch);
acldvppPicDesc* acldvppGetPicDesc(acldvppBatchPicDesc* batch, uint32_t index);

/* `index` and `dim` count the planes: Y, U and V, or R, G and B. The data is the host's memory. */
aclError acldvppSetBorderConfigValue(acldvppBorderConfig* config, uint32_t index, double value);
double acldvppGetBorderConfigValue(const acldvppBorderConfig* config, uint32_t index);
uint32_t acldvppGetLutMapDims(const acldvppLutMap* table);
aclError acldvppGetLutMapData(const acldvppLutMap* table, uint32_t dim, uint8_t** data,
                              uint32_t* len);
uint32_t acldvppGetHistDims(acldvppHist* hist);
aclError acldvppGetHistData(acldvppHist* hist, uint32_t dim, uint32_t** data, uint16_t* len);
uint32_t acldvppGetHistRetCode(acldvppHist* hist);
aclError acldvppClearHist(acldvppHist* hist);

/* The engines that a channel may use, as a sum of these. By default it may use all. */
typedef enum acldvppChannelMode ACL_ENUM_BASE {
  DVPP_CHNMODE_VPC = 1,
  DVPP_CHNMODE_JPEGD = 2,
  DVPP_CHNMODE_JPEGE = 4,
  DVPP_CHNMODE_PNGD = 8,
} acldvppChannelMode;
aclError acldvppSetChannelDescMode(acldvppChannelDesc* channel, uint32_t mode);
uint64_t acldvppGetChannelDescChannelId(const acldvppChannelDesc* channel);
uint32_t aclvencGetChannelDescChannelId(const aclvencChannelDesc* channel);

/* Fields by number. `length` is the size of the field. */
typedef enum acldvppCscMatrix ACL_ENUM_BASE {
  ACL_DVPP_CSC_MATRIX_BT601_WIDE = 0,
  ACL_DVPP_CSC_MATRIX_BT601_NARROW,
  ACL_DVPP_CSC_MATRIX_BT709_WIDE,
  ACL_DVPP_CSC_MATRIX_BT709_NARROW,
  ACL_DVPP_CSC_MATRIX_BT2020_WIDE,
  ACL_DVPP_CSC_MATRIX_BT2020_NARROW,
} acldvppCscMatrix;
typedef enum acldvppChannelDescParamType ACL_ENUM_BASE {
  ACL_DVPP_CSC_MATRIX_UINT32 = 0,
} acldvppChannelDescParamType;
typedef enum aclvdecChannelDescParamType ACL_ENUM_BASE {
  ACL_VDEC_CSC_MATRIX_UINT32 = 0,
} aclvdecChannelDescParamType;
typedef enum aclvencChannelDescParamType ACL_ENUM_BASE {
  ACL_VENC_THREAD_ID_UINT64 = 0,
  ACL_VENC_CALLBACK_PTR,
  ACL_VENC_PIXEL_FORMAT_UINT32,
  ACL_VENC_ENCODE_TYPE_UINT32,
  ACL_VENC_PIC_WIDTH_UINT32,
  ACL_VENC_PIC_HEIGHT_UINT32,
  ACL_VENC_KEY_FRAME_INTERVAL_UINT32,
  ACL_VENC_BUF_ADDR_PTR,
  ACL_VENC_BUF_SIZE_UINT32,
  ACL_VENC_RC_MODE_UINT32,
  ACL_VENC_SRC_RATE_UINT32,
  ACL_VENC_MAX_BITRATE_UINT32,
  ACL_VENC_MAX_IP_PROP_UINT32,
} aclvencChannelDescParamType;
aclError acldvppSetChannelDescParam(acldvppChannelDesc* channel,
                                    acldvppChannelDescParamType paramType, size_t length,
                                    const void* param);
aclError acldvppGetChannelDescParam(const acldvppChannelDesc* channel,
                                    acldvppChannelDescParamType paramType, size_t length,
                                    size_t* paramRetSize, void* param);
aclError aclvdecSetChannelDescParam(aclvdecChannelDesc* channel,
                                    aclvdecChannelDescParamType paramType, size_t length,
                                    const void* param);
aclError aclvdecGetChannelDescParam(const aclvdecChannelDesc* channel,
                                    aclvdecChannelDescParamType paramType, size_t length,
                                    size_t* paramRetSize, void* param);
aclError aclvencSetChannelDescParam(aclvencChannelDesc* channel,
                                    aclvencChannelDescParamType paramType, size_t length,
                                    const void* param);
aclError aclvencGetChannelDescParam(const aclvencChannelDesc* channel,
                                    aclvencChannelDescParamType paramType, size_t length,
                                    size_t* paramRetSize, void* param);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
