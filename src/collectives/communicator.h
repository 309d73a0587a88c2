#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/dims.h"
#include "collectives/segment.h"
#include "runtime/memory.h"

namespace uncanny::runtime {
class Stream;
}

namespace uncanny::collectives {

class Lobby;
class Network;

/// Bytes to send to a rank, or room for bytes from it.
struct Transfer {
  int peer;
  bool sends;
  std::span<std::byte> bytes;
};

/// One rank's end of an ordered stream of bytes to and from each rank.
class Communicator {
 public:
  /// A new invitation. If the job spans hosts, this process must then join with it.
  static Invitation invite();

  /// Blocks until every rank has joined.
  Communicator(const Invitation& invitation, int64_t size, int64_t rank, std::string name);
  ~Communicator();

  /// Keeps the lobby where the ranks met. If a second job turns up there, the communicator ends.
  void keep(std::unique_ptr<Lobby> lobby);

  /// Holds the memory that a card's HCCL would take for its buffers.
  void hold(std::unique_ptr<runtime::Charge> buffers) { buffers_ = std::move(buffers); }

  int size() const { return size_; }
  int rank() const { return rank_; }
  const std::string& name() const { return name_; }

  /// Runs one call's exchanges, with the streams to itself. If it throws, the streams are out of
  /// step for good, so this and every later call fail, and the other ranks are told why.
  void run(std::string_view call, FunctionRef<void()> exchanges);

  /// Carries out all the transfers together; those to one peer in one direction go in order. After
  /// each one, `completed` is called with its position.
  void exchange(std::vector<Transfer> transfers, FunctionRef<void(size_t)> completed);
  void exchange(std::vector<Transfer> transfers);

  /// Sends as a card does, which waits until the peer receives. Returns at once, with the ranks, if
  /// this one is in a circle of ranks that all wait so. `send` makes the exchange.
  Ints send_and_await_receiver(int peer, FunctionRef<void()> send);

  /// Throws if a rank is known to have failed.
  void require_listening(int rank) const;

  /// The HcclResult that ended the communicator, or 0.
  int error() const;

  /// A task on a stream.
  struct Queued {
    std::weak_ptr<runtime::Stream> stream;
    uint64_t position = 0;
  };

  /// The latest task that makes a call.
  Queued last_queued() const;
  void note_queued(Queued task);

  /// The handle is gone. Queued calls still run, but no longer wait long.
  void close() { closing_ = true; }

 private:
  class Exchange;

  void wait_for_everyone(Clock::time_point deadline);
  Ints circle_of_senders() const;
  std::string absence(int rank) const;
  void wake(int peer);
  void give_up(int code, const std::string& reason);

  int size_;
  int rank_;
  std::string name_;
  std::chrono::seconds timeout_;
  std::unique_ptr<Segment> segment_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<runtime::Charge> buffers_;
  std::mutex mutex_;
  mutable std::mutex queueing_;
  Queued last_queued_;
  std::atomic<int> error_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> closing_ = false;
  std::unique_ptr<Lobby> lobby_;  ///< After all that its thread uses.
};

}  // namespace uncanny::collectives
