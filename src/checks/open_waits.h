#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <variant>
#include <vector>

#include "checks/races.h"

namespace uncanny::checks {

/// Passes submissions on to Ordering and Races, in an order that respects happens-before.
///
/// What a wait for a value follows is known only when it ends, and may be submitted after it. So
/// all that lies behind an open wait, on its stream or through events, is kept here until then.
class OpenWaits {
 public:
  OpenWaits(Ordering& ordering, Races& races, Findings& findings)
      : ordering_(ordering), races_(races), findings_(findings) {}

  bool holds_back(int stream) const { return backlogs_.contains(stream); }

  /// As the observer's hooks of the same names.
  void submitted(const runtime::Point& point, std::vector<Access> accesses);
  void ordered(const runtime::Point& earlier, const runtime::Point& later);
  void started(const runtime::Point& point) { last_started_[point.stream] = point.position; }
  void host_saw(const runtime::Point& point);

  /// A wait for the value of `word` is submitted, and ends. It then follows the last task of each
  /// stream that has written the word.
  void opened(const runtime::Point& point, runtime::Extent word);
  void closed(const runtime::Point& point, runtime::Extent word);

  void after_fork() { backlogs_.clear(); }

 private:
  struct Wait {
    runtime::Extent word;
    bool open = true;
    std::vector<runtime::Point> writers;
  };

  /// A task's accesses, an event's record that the stream waits for, or a wait for a value.
  struct Entry {
    runtime::Point point;
    std::variant<std::vector<Access>, runtime::Point, Wait> content;
  };

  bool is_held(const runtime::Point& point) const;
  bool can_pass(const Entry& entry) const;
  void pass(const Entry& entry);
  void add(Entry entry);
  void drain();

  Ordering& ordering_;
  Races& races_;
  Findings& findings_;
  std::map<int, std::deque<Entry>> backlogs_;  ///< By stream. None is empty.
  std::map<int, uint64_t> last_started_;       ///< By stream, until the host has seen it.
};

}  // namespace uncanny::checks
