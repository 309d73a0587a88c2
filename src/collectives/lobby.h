// Where the ranks of a rank table find the others of their own job.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "collectives/job.h"
#include "collectives/local_socket.h"

namespace uncanny::collectives {

/// Rank 0 has a door for each of its job's keys, and gives a new invitation to the ranks that come.
/// If a rank comes twice, two jobs have the same keys and nothing says whose the other ranks are,
/// so all are refused. The doors stay open while the communicator lives, for a second job that is
/// late.
class Lobby {
 public:
  /// Blocks until every rank has come. `table` is a hash of the rank table.
  Lobby(uint64_t table, int size, int rank);
  ~Lobby();
  Lobby(const Lobby&) = delete;
  Lobby& operator=(const Lobby&) = delete;

  const Invitation& invitation() const { return invitation_; }

  /// On rank 0, has `on_rival` called from another thread if a second job turns up.
  void keep_watch(std::function<void(const Error&)> on_rival);

 private:
  struct Visitor {
    std::unique_ptr<LocalSocket> socket;
    uint64_t door = 0;
    int rank = -1;  ///< Unknown until it has said.
  };

  std::vector<uint64_t> door_names() const;
  std::unique_ptr<LocalSocket> knock(uint64_t door) const;
  void visit(Clock::time_point deadline);
  void host(Clock::time_point deadline);
  void open_doors();
  void receive_visitors();
  void refuse_doubles() const;
  void turn_away(const Error& error);
  std::vector<int64_t> missing_ranks() const;

  uint64_t table_;
  int size_;
  int rank_;
  Invitation invitation_;
  std::unique_ptr<LocalSocket> seat_;  ///< Open for as long as this rank, if not 0, takes part.

  // Rank 0's.
  std::map<uint64_t, std::unique_ptr<LocalSocket>> doors_;
  std::map<uint64_t, std::unique_ptr<LocalSocket>> rivals_;  ///< To the holders of the other doors.
  std::vector<Visitor> visitors_;
  std::atomic<bool> closing_ = false;
  std::unique_ptr<std::thread> watcher_;
  pid_t process_;
};

}  // namespace uncanny::collectives
