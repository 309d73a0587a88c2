// The first partition of an .om file: a model as GE's ModelDef message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/choices.h"
#include "graph/ir/model.h"

namespace uncanny::graph::om {

/// Each constant starts at a multiple of this in the second partition.
constexpr int64_t kWeightAlignment = 64;

constexpr Coded<Precision::Scope> kScopeCodes[] = {
    {0, "nowhere", Precision::Scope::Nowhere},
    {1, "convolutions and products", Precision::Scope::Cube},
    {2, "everywhere", Precision::Scope::Everywhere},
};

constexpr Coded<Gears::Kind> kGearCodes[] = {
    {0, "none", Gears::Kind::None},
    {1, "batch", Gears::Kind::Batch},
    {2, "image size", Gears::Kind::ImageSize},
    {3, "dimensions", Gears::Kind::Dimensions},
};

struct Definition {
  std::string message;
  std::vector<std::string_view> weights;  ///< The second partition, as views of the model's arrays.
  int64_t weight_bytes = 0;
};

Definition write_definition(const Model& model);

/// The model's constants point into `weights`, a vector of bytes.
Model read_definition(std::string_view message, const Array& weights, uint32_t format_version);

}  // namespace uncanny::graph::om
