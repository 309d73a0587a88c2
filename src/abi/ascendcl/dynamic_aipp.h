#pragma once

#include <vector>

#include "graph/fused/dynamic_aipp.h"
#include "graph/ir/model.h"

namespace uncanny::abi {

/// What an aclmdlAIPP handle stands for.
struct AippSettings {
  graph::AippSource source;
  std::vector<graph::AippPicture> pictures;
};

/// A dynamic AIPP of a model.
struct AippInputs {
  size_t pictures;
  size_t settings;
  Dims shape;  ///< [batch, channels, height, width] of what it makes.
};

std::vector<AippInputs> dynamic_aipps(const graph::Model& model);

/// Checks the settings against the model, and copies them into the buffer of their input. Returns
/// the bytes that the pictures then take.
int64_t store_aipp_settings(const AippSettings& settings, const graph::Model& model,
                            const AippInputs& aipp, void* buffer);

}  // namespace uncanny::abi
