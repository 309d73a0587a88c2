// For a type whose callers work out the length of its output, each with its own rounding.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/schema/kinds.h"

namespace uncanny::ops {

/// The hint with which aclop tells Range how many elements its output has.
constexpr std::string_view kOutputLengthHint = "_output_length";

namespace kinds {

/// The body is told that number. A graph gives none.
struct MeasuredOut : Out {
  using Value = std::optional<int64_t>;

  static Value decode(OpCall& call, const char* /*name*/) {
    const Attribute* hint = call.attributes.find(kOutputLengthHint);
    return hint != nullptr ? Value(hint->as_integer()) : std::nullopt;
  }
};

}  // namespace kinds
}  // namespace uncanny::ops
