/* Media processing by channels: pictures, JPEG, PNG and video. See docs/reference/media.md. */
#ifndef UNCANNY_ACL_DVPP_H
#define UNCANNY_ACL_DVPP_H

#include "../acl.h"
#include "../dvpp/descriptions.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Device memory that the media engines of every chip can reach. */
aclError acldvppMalloc(void** devPtr, size_t size);
aclError acldvppFree(void* devPtr);

aclError acldvppCreateChannel(acldvppChannelDesc* channel);
aclError acldvppDestroyChannel(acldvppChannelDesc* channel);

/* These read a file in the host's memory. */
typedef enum acldvppJpegFormat ACL_ENUM_BASE {
  ACL_JPEG_CSS_444 = 0,
  ACL_JPEG_CSS_422,
  ACL_JPEG_CSS_420,
  ACL_JPEG_CSS_GRAY,
  ACL_JPEG_CSS_440,
  ACL_JPEG_CSS_411,
  ACL_JPEG_CSS_UNKNOWN = 1000,
} acldvppJpegFormat;
aclError acldvppJpegGetImageInfo(const void* data, uint32_t size, uint32_t* width, uint32_t* height,
                                 int32_t* components);
aclError acldvppJpegGetImageInfoV2(const void* data, uint32_t size, uint32_t* width,
                                   uint32_t* height, int32_t* components,
                                   acldvppJpegFormat* sampling);
aclError acldvppPngGetImageInfo(const void* data, uint32_t size, uint32_t* width, uint32_t* height,
                                int32_t* components);
aclError acldvppJpegPredictDecSize(const void* data, uint32_t size, acldvppPixelFormat format,
                                   uint32_t* decodedSize);
aclError acldvppPngPredictDecSize(const void* data, uint32_t size, acldvppPixelFormat format,
                                  uint32_t* decodedSize);

/* A decoder chooses the size and the strides, and writes them into `output` when it runs. */
aclError acldvppJpegDecodeAsync(acldvppChannelDesc* channel, const void* data, uint32_t size,
                                acldvppPicDesc* output, aclrtStream stream);
aclError acldvppPngDecodeAsync(acldvppChannelDesc* channel, const void* data, uint32_t size,
                               acldvppPicDesc* output, aclrtStream stream);

/* `size` gives the room at `data`. It gets the file's size, so it must last until the task ends. */
aclError acldvppJpegPredictEncSize(const acldvppPicDesc* input, const acldvppJpegeConfig* config,
                                   uint32_t* size);
aclError acldvppJpegEncodeAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                                const void* data, uint32_t* size, acldvppJpegeConfig* config,
                                aclrtStream stream);

/* The crop area is stretched over the paste area. Either is the whole picture if there is none. */
aclError acldvppVpcResizeAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                               acldvppPicDesc* output, acldvppResizeConfig* config,
                               aclrtStream stream);
aclError acldvppVpcCropAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                             acldvppPicDesc* output, acldvppRoiConfig* crop, aclrtStream stream);
aclError acldvppVpcCropResizeAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                                   acldvppPicDesc* output, acldvppRoiConfig* crop,
                                   acldvppResizeConfig* config, aclrtStream stream);
aclError acldvppVpcCropAndPasteAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                                     acldvppPicDesc* output, acldvppRoiConfig* crop,
                                     acldvppRoiConfig* paste, aclrtStream stream);
aclError acldvppVpcCropResizePasteAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                                        acldvppPicDesc* output, acldvppRoiConfig* crop,
                                        acldvppRoiConfig* paste, acldvppResizeConfig* config,
                                        aclrtStream stream);

/* Input i gives the next roiNums[i] outputs. `size` counts the inputs. */
aclError acldvppVpcBatchCropAsync(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs,
                                  uint32_t* roiNums, uint32_t size, acldvppBatchPicDesc* outputs,
                                  acldvppRoiConfig** crops, aclrtStream stream);
aclError acldvppVpcBatchCropResizeAsync(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs,
                                        uint32_t* roiNums, uint32_t size,
                                        acldvppBatchPicDesc* outputs, acldvppRoiConfig** crops,
                                        acldvppResizeConfig* config, aclrtStream stream);
aclError acldvppVpcBatchCropAndPasteAsync(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs,
                                          uint32_t* roiNums, uint32_t size,
                                          acldvppBatchPicDesc* outputs, acldvppRoiConfig** crops,
                                          acldvppRoiConfig** pastes, aclrtStream stream);
aclError acldvppVpcBatchCropResizePasteAsync(acldvppChannelDesc* channel,
                                             acldvppBatchPicDesc* inputs, uint32_t* roiNums,
                                             uint32_t size, acldvppBatchPicDesc* outputs,
                                             acldvppRoiConfig** crops, acldvppRoiConfig** pastes,
                                             acldvppResizeConfig* config, aclrtStream stream);
aclError acldvppVpcBatchCropResizeMakeBorderAsync(acldvppChannelDesc* channel,
                                                  acldvppBatchPicDesc* inputs, uint32_t* roiNums,
                                                  uint32_t size, acldvppBatchPicDesc* outputs,
                                                  acldvppRoiConfig** crops,
                                                  acldvppBorderConfig** borders,
                                                  acldvppResizeConfig* config, aclrtStream stream);

/* The output of a conversion may leave its size and its strides at zero. */
aclError acldvppVpcConvertColorAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                                     acldvppPicDesc* output, aclrtStream stream);
aclError acldvppVpcMakeBorderAsync(const acldvppChannelDesc* channel, const acldvppPicDesc* input,
                                   acldvppPicDesc* output, const acldvppBorderConfig* border,
                                   aclrtStream stream);
aclError acldvppVpcPyrDownAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                                acldvppPicDesc* output, void* reserve, aclrtStream stream);
aclError acldvppVpcEqualizeHistAsync(const acldvppChannelDesc* channel, const acldvppPicDesc* input,
                                     acldvppPicDesc* output, const acldvppLutMap* table,
                                     aclrtStream stream);
aclError acldvppVpcCalcHistAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                                 acldvppHist* hist, void* reserve, aclrtStream stream);

/* Video. Each frame gets one callback, on the channel's thread, from aclrtProcessReport. A frame
 * that ends the stream gets none, and waits for all the others. So does destroying the channel. */
aclError aclvdecCreateChannel(aclvdecChannelDesc* channel);
aclError aclvdecDestroyChannel(aclvdecChannelDesc* channel);
aclError aclvdecSendFrame(aclvdecChannelDesc* channel, acldvppStreamDesc* input,
                          acldvppPicDesc* output, aclvdecFrameConfig* config, void* userData);
aclError aclvdecSendSkippedFrame(aclvdecChannelDesc* channel, acldvppStreamDesc* input,
                                 aclvdecFrameConfig* config, void* userData);
aclError aclvencCreateChannel(aclvencChannelDesc* channel);
aclError aclvencDestroyChannel(aclvencChannelDesc* channel);
aclError aclvencSendFrame(aclvencChannelDesc* channel, acldvppPicDesc* input, void* reserve,
                          aclvencFrameConfig* config, void* userData);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
