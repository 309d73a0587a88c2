// JPEG files as tensors of bytes.

#include "media/codecs/jpeg.h"

#include <algorithm>

#include "dvpp/operators/declare.h"

namespace uncanny::ops {
namespace {

constexpr ImageLimits kJpegImages{8192, 8192};

/// As [1, height, width, channels].
Tensor pixels_of(const StoredTensor& stored) {
  const Tensor image = image_of(stored, kJpegImages);
  require_dtype(image, {DType::UInt8});
  require(image.shape[0] == 1, "a JPEG holds one image, but the batch has {}", image.shape[0]);
  return image.move_axis(1, 3);
}

}  // namespace

DVPP_OPERATOR(DecodeJpeg, (In, self), (uint32_t, channels), (bool, tryRecoverTruncated),
              (StoredOut, out)) {
  require_dtype(self, {DType::UInt8});
  const Tensor target = pixels_of(out);
  require(channels == target.shape[3], "out must have {} channels, but has {}", channels,
          target.shape[3]);
  const Tensor file = dense(self), pixels = empty(target.shape, DType::UInt8);
  step({file}, {pixels}, [=](const Frame& frame) {
    try {
      media::decode_jpeg_pixels({frame.in<uint8_t>(file), static_cast<size_t>(file.numel())},
                                {pixels.shape[2], pixels.shape[1]}, channels, tryRecoverTruncated,
                                frame.out<uint8_t>(pixels));
    } catch (const Error& error) {
      fault("{}", error.what());
    }
  });
  store(target, pixels);
}

DVPP_OPERATOR(EncodeJpeg, (StoredIn, self), (uint32_t, quality), (Out, out)) {
  require(quality >= 1 && quality <= 100, "quality must be from 1 to 100, but is {}", quality);
  require_dtype(out, {DType::UInt8});
  const Tensor pixels = dense(pixels_of(self));
  const Bounded file{empty({out.numel()}, DType::UInt8), empty({1}, DType::Int64)};
  step({pixels}, {file.values, file.shape}, [=](const Frame& frame) {
    const auto bytes = media::encode_jpeg_pixels(
        frame.in<uint8_t>(pixels), {pixels.shape[2], pixels.shape[1]}, pixels.shape[3], quality);
    if (std::ssize(bytes) > file.values.numel())
      fault("the JPEG takes {} bytes, but out has only {}", bytes.size(), file.values.numel());
    std::ranges::copy(bytes, frame.out<uint8_t>(file.values));
    *frame.out<int64_t>(file.shape) = std::ssize(bytes);
  });
  store(out, file);
}

}  // namespace uncanny::ops
