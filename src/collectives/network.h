#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "collectives/segment.h"
#include "collectives/ucx.h"

namespace uncanny::collectives {

/// One rank's link to the ranks on other hosts. Its thread carries bytes between UCX and that
/// rank's rings, so the collectives need not know where a rank is.
///
/// Ranks register with the one that made the invitation, which tells each where the others are.
class Network {
 public:
  Network(std::unique_ptr<UcxWorker> worker, const Invitation& invitation, Segment& segment,
          int size, int rank);

  /// Tells the others that this rank has left or failed, as the segment has it.
  ~Network();

  /// To be called when a ring to or from another host has changed.
  void wake() { worker_->signal(); }

  /// Whether this rank has a link for every rank on another host.
  bool knows_everyone() const { return unknown_ranks_ == 0; }

  /// Why a rank on another host will send this one nothing more, or nothing if it still may.
  std::string absence(int rank) const;

 private:
  /// A message that is not data.
  struct Note {
    enum class Kind : uint32_t { Register, Introduce, Heartbeat, Left, Failed };
    Kind kind;
    int32_t rank;
    Address address;
    uint64_t bytes_sent;  ///< With Left and Failed: the data that comes before this.
    char reason[1000];
  };

  struct Peer {
    std::unique_ptr<Address> address;
    bool is_remote = false;
    Endpoint endpoint;
    Request sending;
    Request receiving;
    std::vector<std::byte> inbox;
    size_t inbox_delivered = 0;
    uint64_t bytes_sent = 0;
    uint64_t bytes_delivered = 0;
    Clock::time_point last_heard;
    std::unique_ptr<Note> last_note;
  };

  struct NoteInFlight {
    Note note;
    Request request;
  };

  void run();
  bool step();
  void post(const Endpoint& endpoint, const Note& note);
  void handle(const Note& note);
  void learn(int rank, const Address& address);
  void introduce(int newcomer);
  bool carry_out(int rank);
  bool carry_in(int rank);
  void judge(int rank);
  void send_last_notes();
  uint64_t tag(int channel) const;

  const Invitation invitation_;
  Segment& segment_;
  const int rank_;
  std::vector<Peer> peers_;
  Endpoint root_;
  NoteInFlight incoming_{};
  std::list<NoteInFlight> outgoing_;
  Clock::time_point last_heartbeat_;
  bool sent_last_notes_ = false;
  mutable std::mutex absences_mutex_;
  std::map<int, std::string> absences_;
  std::atomic<int> unknown_ranks_;
  std::atomic<bool> stopping_ = false;
  std::unique_ptr<UcxWorker> worker_;  ///< After all that its callbacks write to.
  std::thread thread_;
};

}  // namespace uncanny::collectives
