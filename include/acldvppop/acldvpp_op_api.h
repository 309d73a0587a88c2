/* Image operators on tensors, which are called as aclnn's are. Link with -lacl_dvpp_op.
 * Images are NCHW or NHWC, of bytes or of floats from 0 to 1, with 1 or 3 channels.
 * interpolationMode is 0 bilinear, 1 nearest or 2 bicubic. paddingMode is 0 constant, 1 edge,
 * 2 reflect or 3 symmetric. An affine matrix maps the input's pixels to the output's, and a
 * perspective matrix the output's to the input's. */
#ifndef UNCANNY_ACLDVPP_OP_API_H
#define UNCANNY_ACLDVPP_OP_API_H

#include "aclnn/acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t acldvppStatus;

typedef enum acldvppConvertMode {
  COLOR_BGR2BGRA = 0,
  COLOR_RGB2RGBA = 0,
  COLOR_BGRA2BGR = 1,
  COLOR_RGBA2RGB = 1,
  COLOR_BGR2RGBA = 2,
  COLOR_RGB2BGRA = 2,
  COLOR_RGBA2BGR = 3,
  COLOR_BGRA2RGB = 3,
  COLOR_BGR2RGB = 4,
  COLOR_RGB2BGR = 4,
  COLOR_BGRA2RGBA = 5,
  COLOR_RGBA2BGRA = 5,
  COLOR_BGR2GRAY = 6,
  COLOR_RGB2GRAY = 7,
  COLOR_GRAY2BGR = 8,
  COLOR_GRAY2RGB = 8,
  COLOR_GRAY2BGRA = 9,
  COLOR_GRAY2RGBA = 9,
  COLOR_BGRA2GRAY = 10,
  COLOR_RGBA2GRAY = 11,
} acldvppConvertMode;

acldvppStatus acldvppInit(const char* configPath);
acldvppStatus acldvppFinalize(void);

#define UNCANNY_DVPP_OPERATOR(Name, ...)                                                        \
  acldvppStatus acldvpp##Name##GetWorkspaceSize(                                                \
      const aclTensor* self, __VA_ARGS__, uint64_t* workspaceSize, aclOpExecutor** executor);   \
  acldvppStatus acldvpp##Name(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, \
                              aclrtStream stream)

UNCANNY_DVPP_OPERATOR(AdjustBrightness, float factor, aclTensor* out);
UNCANNY_DVPP_OPERATOR(AdjustContrast, float factor, aclTensor* out);
UNCANNY_DVPP_OPERATOR(AdjustSaturation, float factor, aclTensor* out);
UNCANNY_DVPP_OPERATOR(AdjustSharpness, float factor, aclTensor* out);
UNCANNY_DVPP_OPERATOR(AdjustHue, float factor, aclTensor* out);
UNCANNY_DVPP_OPERATOR(AutoContrast, const aclFloatArray* cutoff, const aclIntArray* ignore,
                      aclTensor* out);
UNCANNY_DVPP_OPERATOR(Equalize, aclTensor* out);
UNCANNY_DVPP_OPERATOR(Invert, aclTensor* out);
UNCANNY_DVPP_OPERATOR(Posterize, int32_t bits, aclTensor* out);
UNCANNY_DVPP_OPERATOR(Solarize, const aclFloatArray* threshold, aclTensor* out);
UNCANNY_DVPP_OPERATOR(Normalize, const aclFloatArray* mean, const aclFloatArray* deviation,
                      aclTensor* out);
UNCANNY_DVPP_OPERATOR(ImgToTensor, aclTensor* out);
UNCANNY_DVPP_OPERATOR(RgbToGrayscale, uint32_t outputChannelsNum, aclTensor* out);
UNCANNY_DVPP_OPERATOR(ConvertColor, acldvppConvertMode convertMode, aclTensor* out);
UNCANNY_DVPP_OPERATOR(HorizontalFlip, aclTensor* out);
UNCANNY_DVPP_OPERATOR(VerticalFlip, aclTensor* out);
UNCANNY_DVPP_OPERATOR(Crop, uint32_t top, uint32_t left, uint32_t height, uint32_t width,
                      aclTensor* out);
UNCANNY_DVPP_OPERATOR(Resize, uint32_t interpolationMode, aclTensor* out);
UNCANNY_DVPP_OPERATOR(CropAndResize, uint32_t top, uint32_t left, uint32_t height, uint32_t width,
                      const aclIntArray* size, uint32_t interpolationMode, aclTensor* out);
UNCANNY_DVPP_OPERATOR(Erase, uint32_t top, uint32_t left, uint32_t height, uint32_t width,
                      const aclFloatArray* value, aclTensor* out);
UNCANNY_DVPP_OPERATOR(Pad, const aclIntArray* padding, uint32_t paddingMode,
                      const aclFloatArray* fill, aclTensor* out);
UNCANNY_DVPP_OPERATOR(GaussianBlur, const aclIntArray* kernelSize, const aclFloatArray* sigma,
                      uint32_t paddingMode, aclTensor* out);
UNCANNY_DVPP_OPERATOR(WarpAffine, const aclFloatArray* matrix, uint32_t interpolationMode,
                      uint32_t paddingMode, const aclFloatArray* fill, aclTensor* out);
UNCANNY_DVPP_OPERATOR(WarpPerspective, const aclFloatArray* matrix, uint32_t interpolationMode,
                      uint32_t paddingMode, const aclFloatArray* fill, aclTensor* out);
UNCANNY_DVPP_OPERATOR(Rotate, float angle, uint32_t interpolationMode, bool expand,
                      const aclIntArray* center, uint32_t paddingMode, const aclFloatArray* fill,
                      aclTensor* out);
UNCANNY_DVPP_OPERATOR(DecodeJpeg, uint32_t channels, bool tryRecoverTruncated, aclTensor* out);
UNCANNY_DVPP_OPERATOR(EncodeJpeg, uint32_t quality, aclTensor* out);

#ifdef __cplusplus
}
#endif

#endif
