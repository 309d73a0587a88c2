// The chip's rules on the routes that do not go through aclnn. An operator type passes its inputs
// and attributes under the names of the aclnn operator whose rules it inherits.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/core/array.h"
#include "ops/core/tensor.h"

namespace uncanny::runtime {
struct Chip;
}

namespace uncanny::ops::rules {

struct Breach;

/// A rule that asks about an argument which is not passed does not apply.
struct NamedArgument {
  NamedArgument(std::string_view name, const TensorType& type) : name(name), type(type) {}
  NamedArgument(std::string_view name, const Tensor& tensor);
  NamedArgument(std::string_view name, const Tensors& tensors);
  NamedArgument(std::string_view name, int64_t value) : name(name), integer(value) {}
  NamedArgument(std::string_view name, Ints values) : name(name), integers(std::move(values)) {}
  NamedArgument(std::string_view name, const Dims& values)
      : NamedArgument(name, values.to_ints()) {}
  NamedArgument(std::string_view name, std::string_view value) : name(name), text(value) {}

  std::string_view name;
  std::optional<TensorType> type;  ///< Of a tensor, or of the first in a list.
  int64_t tensor_count = 1;
  std::optional<int64_t> integer;
  Ints integers;
  std::string_view text;
};

/// Whether there is an aclnn operator of this name, without "aclnn".
bool is_operator(std::string_view operator_name);

/// The names of an aclnn operator's input tensors, in order. Empty if there is no such operator.
std::vector<std::string_view> input_names(std::string_view operator_name);

/// Whose rules hold, and what becomes of a breach.
struct Enforcement {
  /// For aclop and sessions: this process's chip, and UNCANNY_RULES. Null if the rules are off.
  static const Enforcement* of_this_process();

  /// Checks a call of a type against the rules of an aclnn operator, named without "aclnn".
  void check(std::string_view type_name, std::string_view operator_name,
             std::span<const NamedArgument> arguments) const;
  /// Checks the rules that hold for every tensor of every operator.
  void check_any_tensor(const std::string& type_name, std::string_view tensor_name,
                        const TensorType& type) const;

  const runtime::Chip& chip;
  std::function<void(const Breach&)> handle;
};

}  // namespace uncanny::ops::rules
