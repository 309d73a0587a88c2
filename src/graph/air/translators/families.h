// A card's types as nodes. Where an ONNX operator does the same work, an op becomes that node, so
// that the passes know it. The others keep their form, and are lowered in graph/lower/card.
#pragma once

#include <span>
#include <string_view>

#include "graph/air/translation.h"

namespace uncanny::graph::air {

struct TranslatorEntry {
  std::string_view type;
  Translator translate;
};

using Translators = std::span<const TranslatorEntry>;

Translators elementwise_translators();
Translators product_translators();
Translators random_translators();
Translators range_translators();
Translators reduction_translators();
Translators shape_translators();

/// Null unless it is one of the types that apply a function to each tensor of a list.
Translator find_foreach_translator(std::string_view type);

}  // namespace uncanny::graph::air
