#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "aicore/pipe_order.h"

namespace uncanny::aicore {

/// What a core has learnt, from flags between cores, of how far every core's pipes have got. A flag
/// that comes back in answer to its own orders its pipes, with no flag between them.
class CrossNews {
 public:
  CrossNews() = default;
  CrossNews(size_t position, size_t cores) : position_(position), known_(cores) {}

  /// `number` counts the times that this flag was sent before. `own` is what it has waited for.
  void send(int mode, int id, int64_t number, const Clock& own) {
    std::vector<Clock>& message = sent_[{mode, id, number}] = known_;
    join(message.at(position_), own);
    sent_.erase({mode, id, number - kKept});
  }

  void receive(const CrossNews& sender, int mode, int id, int64_t number) {
    const auto message = sender.sent_.find({mode, id, number});
    if (message == sender.sent_.end()) return;
    for (size_t core = 0; core < known_.size(); ++core) join(known_[core], message->second[core]);
  }

  const Clock& of_own_pipes() const { return known_.at(position_); }

 private:
  /// Of each flag. Forgetting older ones bounds the memory, and can hide no race.
  static constexpr int64_t kKept = 64;

  size_t position_ = 0;
  std::vector<Clock> known_;
  std::map<std::tuple<int, int, int64_t>, std::vector<Clock>> sent_;
};

}  // namespace uncanny::aicore
