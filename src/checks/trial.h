#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "checks/tainted_ranges.h"

namespace uncanny::checks {

/// Learns which of a task's results depend on leftovers, by running it with other ones. So the
/// checker needs to know nothing about any operator.
class Trial {
 public:
  /// Runs a pure task that is about to start, once for each kind of leftover, and puts the memory
  /// back as it was. Nothing if that would cost too much.
  static std::optional<Trial> run(const runtime::Task& task, std::span<const Access> accesses,
                                  std::span<const TaintedRead> reads);

  /// Once the task has really run: the parts of its results that came out otherwise on trial.
  std::vector<TaintedRange> tainted_results() const;

 private:
  std::vector<runtime::Extent> results_;
  std::shared_ptr<const OtherResults> other_;
};

}  // namespace uncanny::checks
