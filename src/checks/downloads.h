#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checks/findings.h"
#include "checks/ordering.h"
#include "checks/tainted_ranges.h"

namespace uncanny::checks {

/// Reports the tasks that give the host bytes which are tainted. Nothing else is a finding, since
/// clients compute on unwritten memory harmlessly, to warm up for example.
///
/// A report waits until the host has seen the task done: only that thread can tell what the bytes
/// are for, and name the Python line.
class Downloads {
 public:
  /// Such a task is starting, and this is the first tainted range among what it reads.
  void started(const TaintedRead& read, Findings& findings);

  void settle(const Ordering& ordering, Findings& findings);

 private:
  struct Download {
    Access read;
    std::optional<Access> origin;
    std::string place;

    void report(Findings& findings) const;
  };

  std::vector<Download> unseen_;
};

}  // namespace uncanny::checks
