#include "dvpp/operators/declare.h"

#include "abi/entry.h"
#include "acl/acl_base.h"
#include "runtime/context.h"

namespace uncanny::ops {

Tensor image_of(const StoredTensor& stored, const ImageLimits& limits) {
  const std::string_view name = name_of(stored.storage);
  require(stored.format == ACL_FORMAT_NCHW || stored.format == ACL_FORMAT_NHWC,
          "the format of {} must be NCHW (0) or NHWC (1), but is {}", name, stored.format);
  require_rank(stored.storage, 4);
  require_dtype(stored.storage, {DType::UInt8, DType::Float32});
  require(stored.storage.is_contiguous(), "{} must be contiguous, but is {}", name, stored.storage);
  const Tensor image =
      stored.format == ACL_FORMAT_NHWC ? stored.storage.move_axis(3, 1) : stored.storage;
  const int64_t channels = image.shape[1], height = image.shape[2], width = image.shape[3];
  require(channels == 1 || channels == 3 || (channels == 4 && limits.takes_alpha),
          "{} must have 1 or 3 channels, but has {}", name, channels);
  require(height >= 4 && height <= limits.height && width >= 6 && width <= limits.width,
          "{} must be 4 to {} pixels high and 6 to {} wide, but is {} high and {} wide", name,
          limits.height, limits.width, height, width);
  return image;
}

void store_image(const StoredTensor& out, const StoredTensor& self, const Expr& value) {
  const Tensor target = image_of(out, {kLargeImages.height, kLargeImages.width, true});
  require_dtype(target, {self.storage.dtype});
  store(target, as_levels(value, target.dtype));
}

}  // namespace uncanny::ops

namespace uncanny::abi {

// The operators keep no state, so these only need the context that a card's need.
ACL_ENTRY(acldvppInit, (const char*, configPath)) {
  require(configPath == nullptr, "configPath is reserved, and must be null");
  runtime::current_device();
}

ACL_ENTRY(acldvppFinalize) { runtime::current_device(); }

}  // namespace uncanny::abi
