// Private to the files that define Stream.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/locked.h"
#include "runtime/stream.h"

namespace uncanny::runtime {

/// The streams that have a worker. Its lock is the one that all streams share.
struct Workers {
  /// Latest submission first. The lazy schedule finishes streams in this order, so that a consumer
  /// which forgot to wait runs before its producer.
  static std::vector<std::shared_ptr<Stream>> snapshot() {
    const Locked<Workers> workers;
    auto streams = workers->streams;
    std::ranges::sort(streams, std::greater(), &Stream::last_ticket_);
    return streams;
  }

  /// Tasks must not run while the process takes its static objects apart. One that is stuck, on a
  /// peer for example, must not keep the process alive either.
  static void settle_at_exit();

  void after_fork() {
    for (const auto& stream : streams) stream->forget_worker();
    // Destroying a task may take a lock that this thread still holds from before the fork.
    inherited.insert(inherited.end(), streams.begin(), streams.end());
    streams.clear();
  }

  std::vector<std::shared_ptr<Stream>> streams;
  std::vector<std::shared_ptr<Stream>> inherited;
  uint64_t tickets = 0;
};

}  // namespace uncanny::runtime
