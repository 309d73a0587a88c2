// What becomes of a call that breaks a rule: UNCANNY_RULES.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ops/rules/rule.h"

namespace uncanny::ops::rules {

enum class Mode : uint8_t { Refuse, Warn, Off };

Mode mode();

struct Breach {
  std::string_view operator_name;
  std::string kind;  ///< What breaches of one operator share, if they are to count as one.
  std::string message;
  Source source;
  int code;
};

/// "chip rule from a report, owner/name#1".
std::string origin_of(const Breach& breach);

/// Throws the card's error, or notes the breach for the list at exit.
void handle(const Breach& breach);

}  // namespace uncanny::ops::rules
