#pragma once

#include <cstdint>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>

#include "checks/access.h"
#include "runtime/notice.h"

namespace uncanny::checks {

/// Counts what the checks find, and prints the first of each kind between the same parties. What is
/// waived by its name does not count.
class Findings {
 public:
  void report(std::string_view name, std::string_view headline,
              std::initializer_list<const Access*> parties, std::string_view mend);

  /// A finding in which no task has a part. Those with the same headline and `key` are one kind.
  void report_text(std::string_view name, std::string_view headline, std::string_view key,
                   std::string_view details);

  /// The next finding of each kind is printed, though one was before.
  void forget_kinds() { printed_.clear(); }

  uint64_t count() const { return count_; }

 private:
  void add(const runtime::Notice& finding, std::string kind);

  uint64_t count_ = 0;
  std::set<std::string> printed_;
  std::set<std::string> waived_;
};

}  // namespace uncanny::checks
