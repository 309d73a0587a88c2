#include "triton/translate/masks.h"

#include <algorithm>
#include <ranges>
#include <string_view>

namespace uncanny::triton {
namespace {

/// Whether the result is the first operand, or a part of it, in another arrangement.
bool rearranges(const Operation& operation) {
  constexpr std::string_view kNames[] = {"linalg.transpose", "tensor.collapse_shape",
                                         "tensor.expand_shape", "tensor.extract_slice",
                                         "tensor.reshape"};
  return std::ranges::count(kNames, operation.name) > 0 && !operation.results.empty();
}

}  // namespace

LateMasks::LateMasks(const Module& module) {
  std::unordered_set<ValueId> loads;
  find_blends(module.kernel().region(), loads);
  find_choices(module, module.kernel().region());
}

void LateMasks::find_blends(const Block& block, std::unordered_set<ValueId>& loads) {
  for (const Operation& operation : block.operations) {
    const std::string& name = operation.name;
    if (name == "bufferization.to_memref" && precede_atomic(operation.operand(0))) {
      choices_.insert(operation.result());
    }
    if (name == "arith.select") {
      choices_.insert(operation.result());
      if (loads.contains(operation.operand(2))) blends_.insert(operation.result());
    } else if (!operation.is_arithmetic() && name != "linalg.fill") {
      loads.insert(operation.results.begin(), operation.results.end());
      if (rearranges(operation) && precede_store(operation.operand(0)))
        blends_.insert(operation.result());
    }
    for (const Block& inner : operation.regions) find_blends(inner, loads);
  }
}

void LateMasks::find_choices(const Module& module, const Block& block) {
  const auto add_if_unshared = [&](ValueId id) {
    if (module.values[id].uses == 1) chosen_from_.insert(id);
  };
  for (const Operation& operation : std::views::reverse(block.operations)) {
    const std::string& name = operation.name;
    if (name == "arith.select") {
      add_if_unshared(operation.operand(1));
      add_if_unshared(operation.operand(2));
    } else if (name == "tensor.insert" || name == "tensor.insert_slice" || rearranges(operation)) {
      if (follow_load(operation.result())) add_if_unshared(operation.operand(0));
    } else if (name == "memref.subview" && follow_load(operation.operand(0))) {
      chosen_from_.insert(operation.result());  // The tile is loaded row by row.
    } else if (name == "bufferization.to_tensor" && follow_load(operation.result())) {
      chosen_from_.insert(operation.operand(0));
    }
    for (const Block& inner : operation.regions) find_choices(module, inner);
  }
}

}  // namespace uncanny::triton
