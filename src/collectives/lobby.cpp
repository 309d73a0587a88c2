#include "collectives/lobby.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "collectives/job_identity.h"
#include "hccl/hccl_types.h"
#include "runtime/interruption.h"

namespace uncanny::collectives {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollInterval = 20ms;

/// How long the ranks of a job with no name wait for doubles before they trust each other.
constexpr auto kTimeForDoubles = 5s;

struct Greeting {
  int32_t rank;
};

struct Verdict {
  int32_t code = HCCL_SUCCESS;
  Invitation invitation;
  char reason[1000]{};
};

template <class Message>
std::span<std::byte> bytes_of(Message& message) {
  return std::as_writable_bytes(std::span(&message, 1));
}

/// The verdict, if one has come. Throws if it is a refusal.
std::optional<Verdict> receive_verdict(const LocalSocket& socket) {
  Verdict verdict;
  if (!socket.receive(bytes_of(verdict))) return std::nullopt;
  verdict.reason[sizeof verdict.reason - 1] = '\0';
  if (verdict.code != HCCL_SUCCESS) throw Error(verdict.code, verdict.reason);
  return verdict;
}

[[noreturn]] void time_out(const std::string& missing) {
  fail_to_connect(missing,
                  ". Ranks that share a rank table count as one job if one process started them "
                  "with the same cards. Otherwise give them the same UNCANNY_JOB");
}

}  // namespace

Lobby::Lobby(uint64_t table, int size, int rank)
    : table_(table), size_(size), rank_(rank), process_(getpid()) {
  const runtime::BlockingCall waiting;
  const Clock::time_point deadline = Clock::now() + connect_timeout();
  if (rank != 0) {
    visit(deadline);
    return;
  }
  try {
    host(deadline);
  } catch (const Error& error) {
    turn_away(error);
    throw;
  }
}

Lobby::~Lobby() {
  closing_ = true;
  if (!watcher_) return;
  if (getpid() == process_) {
    watcher_->join();
  } else {
    std::ignore = watcher_.release();  // A forked child does not have the thread.
  }
}

/// Asked for again and again, since a launcher may exit while its ranks wait.
std::vector<uint64_t> Lobby::door_names() const {
  std::vector<uint64_t> names = job_keys(size_, rank_);
  for (uint64_t& name : names) name ^= table_;
  return names;
}

std::unique_ptr<LocalSocket> Lobby::knock(uint64_t door) const {
  auto socket = LocalSocket::connect(door);
  Greeting greeting{rank_};
  if (socket) socket->send(bytes_of(greeting));
  return socket;
}

void Lobby::visit(Clock::time_point deadline) {
  for (;; std::this_thread::sleep_for(kPollInterval)) {
    if (!seat_) {
      for (const uint64_t door : door_names()) {
        if (!seat_) seat_ = knock(door);
      }
    } else if (const auto verdict = receive_verdict(*seat_)) {
      invitation_ = verdict->invitation;
      return;
    } else if (seat_->has_ended()) {
      seat_.reset();
    }
    if (!seat_ && Clock::now() > deadline) time_out("rank 0");
    if (Clock::now() > deadline + kTimeForDoubles + 1s) time_out("some rank");
    runtime::interruption_point();
  }
}

void Lobby::host(Clock::time_point deadline) {
  const auto time_for_doubles = job_is_named() ? 0s : kTimeForDoubles;
  for (auto complete_since = Clock::now();; std::this_thread::sleep_for(kPollInterval)) {
    open_doors();
    receive_visitors();
    refuse_doubles();
    if (const auto missing = missing_ranks(); !missing.empty()) {
      complete_since = Clock::now();
      if (complete_since > deadline) time_out(name_ranks(missing));
    } else if (Clock::now() >= complete_since + time_for_doubles) {
      break;
    }
    runtime::interruption_point();
  }
  rivals_.clear();
  invitation_ = Invitation::random();
  Verdict verdict{.invitation = invitation_};
  for (const Visitor& visitor : visitors_) {
    if (visitor.rank > 0) visitor.socket->send(bytes_of(verdict));
  }
}

/// Another job's rank 0 may hold one of our doors. That matters only if ranks come to it there, so
/// it is told of us and left to judge.
void Lobby::open_doors() {
  for (const auto& [door, rival] : rivals_) receive_verdict(*rival);
  std::erase_if(rivals_, [](const auto& entry) { return entry.second->has_ended(); });
  for (const uint64_t door : door_names()) {
    if (doors_.contains(door) || rivals_.contains(door)) continue;
    if (auto listener = LocalSocket::listen(door)) {
      doors_[door] = std::move(listener);
    } else if (auto rival = knock(door)) {
      rivals_[door] = std::move(rival);
    }
  }
}

void Lobby::receive_visitors() {
  for (const auto& [door, listener] : doors_) {
    while (auto socket = listener->accept()) visitors_.push_back({std::move(socket), door});
  }
  for (Visitor& visitor : visitors_) {
    Greeting greeting{};
    if (visitor.socket->receive(bytes_of(greeting))) visitor.rank = greeting.rank;
  }
  std::erase_if(visitors_, [](const Visitor& visitor) { return visitor.socket->has_ended(); });
}

void Lobby::refuse_doubles() const {
  for (const Visitor& one : visitors_) {
    for (const Visitor& other : visitors_) {
      const bool is_double = one.rank == other.rank || (other.rank == 0 && one.door == other.door);
      if (one.rank <= 0 || &one == &other || !is_double) continue;
      fail(HCCL_E_UNAVAIL,
           "EJ0003: two jobs use this rank table and cannot be told apart: rank {} has come twice. "
           "End the other job, or give each job a UNCANNY_JOB of its own",
           other.rank);
    }
  }
}

void Lobby::turn_away(const Error& error) {
  Verdict verdict{.code = HCCL_E_REMOTE};
  const bool concerns_all = error.code() == HCCL_E_UNAVAIL || error.code() == HCCL_E_TIMEOUT;
  if (concerns_all) verdict.code = error.code();
  format("{}{}", concerns_all ? "" : "rank 0 has failed: ", error.what())
      .copy(verdict.reason, sizeof verdict.reason - 1);
  for (const Visitor& visitor : visitors_) {
    // Another job's rank 0 is concerned only if it is the trouble.
    if (visitor.rank > 0 || error.code() == HCCL_E_UNAVAIL) visitor.socket->send(bytes_of(verdict));
  }
}

std::vector<int64_t> Lobby::missing_ranks() const {
  std::vector<int64_t> missing;
  for (int rank = 1; rank < size_; ++rank) {
    if (std::ranges::count(visitors_, rank, &Visitor::rank) == 0) missing.push_back(rank);
  }
  return missing;
}

void Lobby::keep_watch(std::function<void(const Error&)> on_rival) {
  if (rank_ != 0) return;
  watcher_ = std::make_unique<std::thread>([this, on_rival = std::move(on_rival)] {
    for (; !closing_; std::this_thread::sleep_for(5 * kPollInterval)) {
      try {
        receive_visitors();
        refuse_doubles();
      } catch (const Error& error) {
        on_rival(error);
        turn_away(error);
      }
    }
  });
}

}  // namespace uncanny::collectives
