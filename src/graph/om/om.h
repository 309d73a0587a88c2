// Offline models: .om files. docs/internals/om-format.md describes the layout.
#pragma once

#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "graph/ir/model.h"

namespace uncanny::graph::om {

/// Raised whenever a file may hold something that earlier releases would misread.
constexpr uint32_t kFormatVersion = 2;

/// Replaces the file atomically.
void write_file(const Model& model, const std::string& path);

/// What `write_file` would write.
std::string write_bytes(const Model& model);

/// The bytes of a file. One that is no .om file is refused by its header, and the rest is not read.
std::string load_bytes(const std::string& path);

/// Copies the weights to where they will stay, aligned to at least 16 bytes.
using WeightPlacer = FunctionRef<std::shared_ptr<std::byte>(std::string_view weights)>;

/// Checks and parses a whole file. Failures have the code ACL_ERROR_PARSE_MODEL.
Model read(std::string_view bytes, WeightPlacer place);

/// The same, with the weights in ordinary memory.
Model read(std::string_view bytes);

}  // namespace uncanny::graph::om
