#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "collectives/engine/conduit.h"
#include "collectives/engine/engine_name.h"
#include "collectives/engine/registered_memory.h"
#include "runtime/deadline.h"

namespace uncanny::collectives {

/// A list of copies in one direction. `local[i]` and `remote[i]` have the same size.
struct Transfer {
  bool writes;  ///< From local to remote.
  std::vector<Range> local;
  std::vector<Range> remote;
};

/// One engine's connection to another, which carries one transfer at a time. Any thread may call
/// anything.
class EngineLink {
 public:
  static constexpr size_t kMostQueued = 4096;

  /// Tries until the deadline, since the peer may yet start.
  EngineLink(const EngineName& peer, std::shared_ptr<const RegisteredMemory> memory,
             runtime::Deadline deadline);
  ~EngineLink() { close(); }
  EngineLink(const EngineLink&) = delete;
  EngineLink& operator=(const EngineLink&) = delete;

  /// Nothing is copied unless all the ranges pass their owners' checks.
  void run(const Transfer& transfer, runtime::Deadline deadline);

  /// The same on the link's own thread, in order, and with no deadline.
  std::future<void> queue(Transfer transfer);

  /// Fails the transfers that have not finished. None touches local memory afterwards.
  void close();

  bool peer_has_gone() const { return conduit_->has_ended(); }

 private:
  void work();
  void check_in_full(const Transfer& transfer, runtime::Deadline deadline);
  void carry(bool writes, std::span<const Range> local, std::span<const Range> remote,
             runtime::Deadline deadline);
  void ask(EngineRequest::Kind kind, std::span<const Range> ranges, runtime::Deadline deadline);
  EngineReply await_reply(runtime::Deadline deadline);
  void throw_if_refused(EngineReply reply) const;
  void throw_if_closed() const;
  [[noreturn]] void time_out() const;

  std::string peer_;
  std::shared_ptr<const RegisteredMemory> memory_;
  std::unique_ptr<Conduit> conduit_;
  std::atomic<bool> closed_ = false;

  std::timed_mutex turn_;      ///< Held for a whole transfer.
  bool reply_is_due_ = false;  ///< Between transfers, for a request that timed out.

  std::mutex queue_mutex_;
  std::condition_variable queue_changed_;
  std::deque<std::packaged_task<void()>> queued_;
  std::thread worker_;
};

}  // namespace uncanny::collectives
