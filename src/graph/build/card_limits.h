// What a card's atc may refuse although ours converts it.
#pragma once

#include "graph/build/convert.h"
#include "graph/onnx/onnx.h"

namespace uncanny::graph {

void warn_of_card_limits(const onnx::Imported& source, const Options& options,
                         Diagnostics& diagnostics);

}  // namespace uncanny::graph
