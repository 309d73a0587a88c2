// Declares a tensor operator of DVPP. It is called as an aclnn operator is, under another prefix.
#pragma once

#include "ops/aclnn/entry.h"
#include "ops/images/images.h"

/// As ACLNN. Use inside `namespace uncanny::ops`.
#define DVPP_OPERATOR(Name, ...)                                                      \
  namespace dvpp_##Name {                                                             \
    UNCANNY_OPERATOR("acldvpp" #Name, No, __VA_ARGS__);                               \
    UNCANNY_EXPORT int acldvpp##Name##GetWorkspaceSize(                               \
        UNCANNY_MAP_LIST(ACLNN_C_PARAMETER, __VA_ARGS__), uint64_t* workspace_size,   \
        void** executor) {                                                            \
      const RawArgument arguments[] = {UNCANNY_MAP_LIST(ACLNN_ENCODE, __VA_ARGS__)};  \
      return plan_call(kEntry, arguments, workspace_size, executor);                  \
    }                                                                                 \
    UNCANNY_EXPORT int acldvpp##Name(void*, uint64_t, void* executor, void* stream) { \
      return launch_call(kEntry, executor, stream);                                   \
    }                                                                                 \
  }                                                                                   \
  void dvpp_##Name::Operator::define(UNCANNY_MAP_LIST(ACLNN_VALUE, __VA_ARGS__))

namespace uncanny::ops {

struct ImageLimits {
  int64_t height = 8192;
  int64_t width = 4096;
  bool takes_alpha = false;
};

/// For resizing, cropping, padding and affine maps.
inline constexpr ImageLimits kLargeImages{32768, 32768};

/// An NCHW or NHWC tensor as [batch, channels, height, width]. Refuses one that a card does not
/// take.
Tensor image_of(const StoredTensor& stored, const ImageLimits& limits = {});

/// Rounds a result for `out`, which must have the type of `self`.
void store_image(const StoredTensor& out, const StoredTensor& self, const Expr& value);

}  // namespace uncanny::ops
