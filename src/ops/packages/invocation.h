// One call of a package's operator, by any route: its types, its inference and its tiling.
#pragma once

#include <optional>
#include <vector>

#include "ops/packages/kernel.h"

namespace uncanny::ops::packages {

/// The element type of each input and then each output, where the call has one.
using PortTypes = std::vector<std::optional<DType>>;

/// The first combination that has these types in plain formats.
std::optional<size_t> find_combination(const Definition& op, const PortTypes& types);

/// The same, but it refuses types that the definition does not list.
size_t choose_combination(const Definition& op, const PortTypes& types);

/// Refuses a list whose members' types differ.
PortTypes types_of(const Ports& ports);

struct Invocation {
  /// The outputs' types and shapes, for outputs that have these numbers of members.
  std::vector<std::vector<TensorType>> infer(const std::vector<int>& counts) const;

  /// Tiles, and adds the kernel to the plan. An output that updates an input is that input.
  void run(const Ports& outputs) const;

  const Definition& op;
  Ports inputs;
  std::map<size_t, Array> values;  ///< Of the inputs that the host functions read.
  Attributes attributes;           ///< One that is left out has its default.
  bool absent_inputs_keep_places = false;
};

}  // namespace uncanny::ops::packages
