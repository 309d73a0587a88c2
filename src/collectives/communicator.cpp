#include "collectives/communicator.h"

#include <bitset>
#include <cstring>
#include <map>

#include "acl/error_codes/rt_error_codes.h"
#include "base/dims.h"
#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/spin.h"
#include "collectives/lobby.h"
#include "collectives/network.h"
#include "hccl/hccl_types.h"
#include "runtime/client_thread.h"
#include "runtime/interruption.h"

namespace uncanny::collectives {
namespace {

using namespace std::chrono_literals;
using State = Segment::State;

/// The workers whose addresses are in invitations that this process has made and not yet used.
struct Hosting {
  std::mutex mutex;
  std::map<uint64_t, std::unique_ptr<UcxWorker>> workers;
};

Hosting& hosting() {
  static auto* instance = new Hosting;
  return *instance;
}

std::unique_ptr<UcxWorker> worker_for(const Invitation& invitation) {
  const std::scoped_lock lock(hosting().mutex);
  auto hosted = hosting().workers.extract(invitation.name);
  return hosted ? std::move(hosted.mapped()) : std::make_unique<UcxWorker>();
}

/// A group numbers its ranks from 0, and the user knows a process by its number in the whole job.
std::string name_own_rank(int rank) {
  auto in_job = text_setting("RANK");
  if (!in_job) in_job = text_setting("RANK_ID");
  if (!in_job || *in_job == format("{}", rank)) return format("rank {}", rank);
  return uncanny::format("rank {} (rank {} of the job)", rank, *in_job);
}

/// The HcclResult for the code of an error, which may be the runtime's.
int result_for(int code) {
  if (code == Error::kInvalidArgument) return HCCL_E_PARA;
  return code <= HCCL_E_REMOTE ? code : HCCL_E_RUNTIME;
}

}  // namespace

/// Transfers in progress.
class Communicator::Exchange {
 public:
  Exchange(Communicator& owner, std::vector<Transfer> transfers,
           FunctionRef<void(size_t)> completed)
      : owner_(owner),
        transfers_(std::move(transfers)),
        done_(transfers_.size()),
        completed_(completed) {}

  void run() {
    while (!awaited().empty()) {
      if (spin_until([&] { return advance(); })) continue;
      const Clock::time_point stalled = Clock::now();
      for (bool moved = false; !moved;) {
        owner_.segment_->sleep_unless([&] { return moved = advance(); });
        moved = moved || advance() || recover_or_fail(Clock::now() - stalled);
      }
    }
  }

 private:
  /// Moves what can be moved now.
  bool advance() {
    bool moved = false;
    std::bitset<2 * kMostRanks> blocked;
    for (size_t i = 0; i < transfers_.size(); ++i) {
      Transfer& transfer = transfers_[i];
      const size_t lane = 2 * transfer.peer + (transfer.sends ? 1 : 0);
      if (done_[i] || blocked[lane]) continue;
      moved |= move(transfer);
      blocked[lane] = !transfer.bytes.empty();
      if (blocked[lane] || is_leaving_host(transfer)) continue;
      moved = done_[i] = true;
      completed_(i);
    }
    return moved;
  }

  bool move(Transfer& transfer) {
    if (transfer.bytes.empty()) return false;
    size_t count = 0;
    if (transfer.sends) {
      Ring ring = owner_.segment_->ring(owner_.rank_, transfer.peer);
      const auto space = ring.writable();
      count = std::min(space.size(), transfer.bytes.size());
      if (count == 0) return false;
      std::memcpy(space.data(), transfer.bytes.data(), count);
      ring.commit(count);
    } else {
      Ring ring = owner_.segment_->ring(transfer.peer, owner_.rank_);
      const auto arrived = ring.readable();
      count = std::min(arrived.size(), transfer.bytes.size());
      if (count == 0) return false;
      std::memcpy(transfer.bytes.data(), arrived.data(), count);
      ring.consume(count);
    }
    transfer.bytes = transfer.bytes.subspan(count);
    owner_.wake(transfer.peer);
    return true;
  }

  /// A send is not over while its bytes would be lost with this process.
  bool is_leaving_host(const Transfer& transfer) const {
    return transfer.sends && owner_.segment_->state(transfer.peer) == State::Remote &&
           !owner_.segment_->ring(owner_.rank_, transfer.peer).readable().empty();
  }

  Ints awaited() const {
    Ints peers;
    for (size_t i = 0; i < transfers_.size(); ++i) {
      if (!done_[i] && std::ranges::count(peers, transfers_[i].peer) == 0)
        peers.push_back(transfers_[i].peer);
    }
    return peers;
  }

  /// Throws if waiting is in vain. True if something moved after all.
  bool recover_or_fail(Clock::duration waited) {
    const Ints peers = awaited();
    for (const int64_t peer : peers) {
      const std::string reason = owner_.absence(static_cast<int>(peer));
      if (reason.empty()) continue;
      // Its last bytes may have come just before it went.
      if (advance()) return true;
      fail(HCCL_E_REMOTE, "{}", reason);
    }
    runtime::interruption_point();
    if (waited > owner_.timeout_) {
      fail(HCCL_E_TIMEOUT, "EI0002: {} did not take part within HCCL_EXEC_TIMEOUT ({} s)",
           name_ranks(peers), owner_.timeout_.count());
    }
    if (owner_.closing_ && waited > 10s) {
      fail(HCCL_E_UNAVAIL, "the communicator was destroyed while it waited for {}",
           name_ranks(peers));
    }
    return false;
  }

  Communicator& owner_;
  std::vector<Transfer> transfers_;
  std::vector<bool> done_;
  FunctionRef<void(size_t)> completed_;
};

Invitation Communicator::invite() {
  Invitation invitation = Invitation::random();
  if (!job_spans_hosts()) return invitation;
  try {
    auto worker = std::make_unique<UcxWorker>();
    invitation.root = worker->address();
    const std::scoped_lock lock(hosting().mutex);
    hosting().workers.emplace(invitation.name, std::move(worker));
  } catch (const Error& error) {
    // Scripts often name an interface out of habit, and ranks on this host need none.
    log(LogLevel::Warning, "only ranks on this host can join: {}", error.what());
  }
  return invitation;
}

Communicator::Communicator(const Invitation& invitation, int64_t size, int64_t rank,
                           std::string name)
    : size_(static_cast<int>(size)),
      rank_(static_cast<int>(rank)),
      name_(std::move(name)),
      timeout_(execution_timeout()) {
  require(invitation.magic == Invitation::kMagic &&
              invitation.root.length <= invitation.root.worker.size(),
          "rootInfo must come from HcclGetRootInfo, but holds something else");
  check_rank(size, rank);
  require(invitation.root.length > 0 || invitation.root.host == host_identity(),
          "rootInfo comes from another host, whose rank does not listen for this one. Install UCX "
          "and set HCCL_IF_IP or HCCL_SOCKET_IFNAME on every host");
  if (name_.empty()) name_ = format("{:016x}", invitation.name);

  const runtime::BlockingCall joining;
  const Clock::time_point deadline = Clock::now() + connect_timeout();
  segment_ = std::make_unique<Segment>(invitation.name, size_, rank_, deadline);
  try {
    if (invitation.root.length > 0) {
      network_ =
          std::make_unique<Network>(worker_for(invitation), invitation, *segment_, size_, rank_);
    }
    wait_for_everyone(deadline);
  } catch (const Error& error) {
    give_up(error.code(), error.what());
    throw;
  }
}

Communicator::~Communicator() = default;

void Communicator::keep(std::unique_ptr<Lobby> lobby) {
  lobby_ = std::move(lobby);
  lobby_->keep_watch([this](const Error& rival) {
    if (error_ != 0) return;
    log(LogLevel::Warning, "the communicator {} has ended: {}", name_, rival.what());
    give_up(rival.code(), rival.what());
  });
}

void Communicator::wait_for_everyone(Clock::time_point deadline) {
  while (true) {
    segment_->admit_waiting_ranks();
    Ints missing;
    for (int rank = 0; rank < size_; ++rank) {
      if (segment_->state(rank) == State::Absent) missing.push_back(rank);
    }
    if (missing.empty() && (!network_ || network_->knows_everyone())) break;
    for (int rank = 0; rank < size_; ++rank) {
      // One that saw everyone sooner may have finished already.
      const bool has_left = segment_->state(rank) == State::Left || missing.empty();
      if (const std::string reason = absence(rank); !reason.empty() && !has_left)
        fail(HCCL_E_REMOTE, "{}", reason);
    }
    if (Clock::now() > deadline) {
      fail_to_connect(missing.empty() ? "a rank on another host" : name_ranks(missing));
    }
    runtime::interruption_point();
    std::this_thread::sleep_for(2ms);
  }
  segment_->stop_admitting();
}

Ints Communicator::circle_of_senders() const {
  Ints ranks;
  for (int sender = rank_; std::ssize(ranks) < size_;) {
    ranks.push_back(sender);
    const int receiver = segment_->awaited_receiver(sender);
    if (receiver < 0 || segment_->ring(sender, receiver).readable().empty()) break;
    if (receiver == rank_) return ranks;
    sender = receiver;
  }
  return {};
}

Ints Communicator::send_and_await_receiver(int peer, FunctionRef<void()> send) {
  // A circle through several communicators or hosts cannot be seen, and must not hang here.
  constexpr auto kPatience = 10s;
  segment_->await_receiver(peer);
  send();
  const Clock::time_point deadline = Clock::now() + kPatience;
  const auto is_unread = [&] { return !segment_->ring(rank_, peer).readable().empty(); };
  Ints circle;
  while (circle.empty() && is_unread() && absence(peer).empty() && Clock::now() < deadline) {
    runtime::interruption_point();
    // The ranks are read one after another, so a circle counts only if it is still there.
    circle = circle_of_senders();
    if (circle != circle_of_senders()) circle.clear();
    if (circle.empty()) segment_->sleep_unless([&] { return !is_unread(); });
  }
  segment_->await_receiver(-1);
  return circle;
}

std::string Communicator::absence(int rank) const {
  return network_ && segment_->state(rank) == State::Remote ? network_->absence(rank)
                                                            : segment_->absence(rank);
}

void Communicator::require_listening(int rank) const {
  const State state = segment_->state(rank);
  if (state != State::Failed && state != State::Remote) return;
  if (const std::string reason = absence(rank); !reason.empty()) fail(HCCL_E_REMOTE, "{}", reason);
}

void Communicator::wake(int peer) {
  if (network_ && segment_->state(peer) == State::Remote) {
    network_->wake();
  } else {
    segment_->wake(peer);
  }
}

void Communicator::give_up(int code, const std::string& reason) {
  // A reason that came from another rank is passed on as it is, so that it names the first cause.
  segment_->retire(
      rank_, State::Failed,
      code == HCCL_E_REMOTE ? reason : format("{} has failed: {}", name_own_rank(rank_), reason));
  cancelled_ = code == ACL_ERROR_RT_MODEL_ABORT_NORMAL;
  error_ = result_for(code);
  if (network_) network_->wake();
}

int Communicator::error() const {
  const int error = error_;
  // The watchdog would abort a program that is already on its way out.
  return cancelled_ && runtime::on_watchdog_thread() ? 0 : error;
}

Communicator::Queued Communicator::last_queued() const {
  const std::scoped_lock lock(queueing_);
  return last_queued_;
}

void Communicator::note_queued(Queued task) {
  const std::scoped_lock lock(queueing_);
  last_queued_ = std::move(task);
}

void Communicator::run(std::string_view call, FunctionRef<void()> exchanges) {
  const std::scoped_lock lock(mutex_);
  if (error_ != 0)
    fail(error_, "the communicator {} is unusable, since {}", name_, segment_->absence(rank_));
  try {
    const runtime::BlockingCall blocking;
    exchanges();
  } catch (const Error& error) {
    // A client's watchdog may end the process on seeing the code, before any call shows the
    // message.
    log(LogLevel::Warning, "{} failed on rank {} of {}: {}", call, rank_, name_, error.what());
    give_up(error.code(), error.what());
    throw;
  }
}

void Communicator::exchange(std::vector<Transfer> transfers, FunctionRef<void(size_t)> completed) {
  Exchange(*this, std::move(transfers), completed).run();
}

void Communicator::exchange(std::vector<Transfer> transfers) {
  exchange(std::move(transfers), [](size_t /*position*/) {});
}

}  // namespace uncanny::collectives
