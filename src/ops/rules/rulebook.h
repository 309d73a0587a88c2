// The rules that bind one operator, and their application to a call.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/rules/breach.h"
#include "ops/rules/rule.h"

namespace uncanny::ops {
struct Entry;
union RawArgument;
}  // namespace uncanny::ops

namespace uncanny::ops::rules {

class Rulebook {
 public:
  /// An operator's rules on the chip that this process poses as. Empty if the rules are off.
  static const Rulebook& of(const Entry& entry);
  static const Rulebook& of(const Entry& entry, const runtime::Chip& chip);

  Rulebook() = default;
  Rulebook(const Entry& entry, const runtime::Chip& chip);

  void check_limits(const RawArgument* arguments) const;
  /// Checks a tensor that came as the parameter at this position.
  void check_tensor(size_t position, int type_code, std::span<const int64_t> shape) const;

  struct BoundRule {
    const TensorRule* rule;
    uint64_t positions;  ///< One bit for each parameter.
  };

  const std::vector<BoundRule>& tensor_rules() const { return tensor_rules_; }
  const std::vector<const Limit*>& limits() const { return limits_; }

 private:
  const Entry* entry_ = nullptr;
  std::vector<BoundRule> tensor_rules_;
  std::vector<const Limit*> limits_;
};

/// The rules that span the families.
const Table& general_rules();

/// Whether a rule's list of names and globs takes in an operator, named with or without "aclnn".
bool covers(std::string_view operators, const char* name);

/// "[DT_FLOAT, DT_FLOAT16]", without the types that the chip lacks.
std::string list_types(Types types, const runtime::Chip& chip);

/// What a tensor or a call breaks, if anything.
std::optional<Breach> find_breach(const TensorRule& rule, const runtime::Chip& chip,
                                  std::string_view operator_name, std::string_view tensor_name,
                                  int type_code, std::span<const int64_t> shape);
std::optional<Breach> find_breach(const Limit& limit, std::string_view operator_name,
                                  Arguments& call);

}  // namespace uncanny::ops::rules
