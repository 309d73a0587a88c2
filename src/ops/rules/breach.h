// What becomes of a call that breaks a rule: UNCANNY_RULES.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ops/rules/rule.h"
#include "runtime/notice.h"

namespace uncanny::ops::rules {

enum class Mode : uint8_t { Refuse, Warn, Off };

Mode mode();

struct Breach {
  std::string_view rule_name;
  std::string_view operator_name;
  std::string kind;  ///< What breaches of one operator share, if they are to count as one.
  std::string message;
  Source source;
  int code;
  Strength strength;

  /// Whether the call fails, unless UNCANNY_RULES says otherwise.
  bool is_binding() const;
};

/// "chip rule from a report, owner/name#1".
std::string origin_of(const Breach& breach);

runtime::Notice notice_of(const Breach& breach);

/// Throws the card's error, or notes the breach for the list at exit. One that does not bind only
/// warns.
void handle(const Breach& breach);

}  // namespace uncanny::ops::rules
