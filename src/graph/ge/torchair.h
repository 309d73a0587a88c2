// Where torchair's graph does not say what PyTorch's did. See docs/internals/graph-engine.md.
#pragma once

#include <vector>

#include "graph/ge/messages.h"

namespace uncanny::graph::ge {

/// Each place is known by the notes that torchair leaves, so other clients' graphs stay as they
/// are.
void restore_pytorch_meaning(std::vector<Op>& ops);

}  // namespace uncanny::graph::ge
