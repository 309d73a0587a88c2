// The client copies only the lanes within a mask that is a range. For any other mask it loads
// every lane and chooses afterwards. A store then writes every lane back, and an atomic addition
// adds zero. This finds those accesses, whose masked-out lanes may lie anywhere.
#pragma once

#include <unordered_set>

#include "triton/ir/ir.h"

namespace uncanny::triton {

class LateMasks {
 public:
  explicit LateMasks(const Module& module);

  /// Whether a loaded value, or the tile that is loaded into, goes to a choice and nowhere else.
  bool follow_load(ValueId loaded) const { return chosen_from_.contains(loaded); }

  /// Whether a value has what was loaded in its masked-out lanes.
  bool precede_store(ValueId stored) const { return blends_.contains(stored); }

  /// Whether an atomic operation's operand is the result of a choice.
  bool precede_atomic(ValueId operand) const { return choices_.contains(operand); }

  bool precede_any_store() const { return !blends_.empty(); }

 private:
  void find_blends(const Block& block, std::unordered_set<ValueId>& loads);
  void find_choices(const Module& module, const Block& block);

  std::unordered_set<ValueId> chosen_from_;
  std::unordered_set<ValueId> blends_;
  std::unordered_set<ValueId> choices_;
};

}  // namespace uncanny::triton
