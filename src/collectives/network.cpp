#include "collectives/network.h"

#include <cstring>
#include <utility>

#include "base/error.h"

namespace uncanny::collectives {
namespace {

using namespace std::chrono_literals;
using State = Segment::State;

constexpr auto kHeartbeat = 500ms;
constexpr auto kLongestSilence = 10s;
constexpr auto kLongestShutdown = 2s;

/// Data from a rank travels on the channel of its number.
constexpr int kNoteChannel = kMostRanks;

/// The most that a ring offers at a time.
constexpr size_t kLongestMessage = 256 << 10;

}  // namespace

Network::Network(std::unique_ptr<UcxWorker> worker, const Invitation& invitation, Segment& segment,
                 int size, int rank)
    : invitation_(invitation),
      segment_(segment),
      rank_(rank),
      peers_(size),
      unknown_ranks_(size),
      worker_(std::move(worker)) {
  learn(rank, worker_->address());
  if (worker_->address().worker != invitation.root.worker) {
    worker_->connect(root_, invitation.root);
    post(root_, {Note::Kind::Register, rank, worker_->address()});
  }
  thread_ = std::thread([this] { run(); });
}

Network::~Network() {
  stopping_ = true;
  wake();
  thread_.join();
}

/// Only those who hold the invitation know the tags, so a stranger's messages match nothing.
uint64_t Network::tag(int channel) const { return (invitation_.secret << 9) | channel; }

void Network::run() {
  try {
    while (!stopping_) {
      if (!step()) worker_->wait(kHeartbeat / 2);
    }
    send_last_notes();
    for (const auto deadline = Clock::now() + kLongestShutdown;
         !outgoing_.empty() && Clock::now() < deadline;) {
      if (!step()) worker_->wait(10ms);
    }
  } catch (const std::exception& error) {
    segment_.retire(rank_, State::Failed,
                    format("rank {} lost its network: {}", rank_, error.what()));
  }
  worker_->cancel(incoming_.request);
  worker_->close(root_);
  for (Peer& peer : peers_) {
    worker_->cancel(peer.receiving);
    worker_->close(peer.endpoint);
  }
  while (worker_->progress()) {
  }
}

bool Network::step() {
  bool moved = worker_->progress();
  if (incoming_.request.state != Request::State::Pending) {
    if (incoming_.request.state == Request::State::Done &&
        incoming_.request.length == sizeof(Note)) {
      handle(incoming_.note);
    }
    worker_->receive(tag(kNoteChannel), std::as_writable_bytes(std::span(&incoming_.note, 1)),
                     incoming_.request);
    moved = true;
  }
  outgoing_.remove_if([](const NoteInFlight& in_flight) {
    return in_flight.request.state != Request::State::Pending;
  });

  const bool beats = !sent_last_notes_ && Clock::now() - last_heartbeat_ > kHeartbeat;
  if (beats) last_heartbeat_ = Clock::now();
  for (int rank = 0; rank < std::ssize(peers_); ++rank) {
    if (!peers_[rank].is_remote) continue;
    moved |= carry_out(rank);
    moved |= carry_in(rank);
    if (beats && !peers_[rank].last_note)
      post(peers_[rank].endpoint, {Note::Kind::Heartbeat, rank_});
  }
  if (segment_.state(rank_) == State::Failed) send_last_notes();
  // Only when all that has arrived has been taken in does silence mean anything.
  for (int rank = 0; !moved && rank < std::ssize(peers_); ++rank) {
    if (peers_[rank].is_remote) judge(rank);
  }
  return moved;
}

void Network::post(const Endpoint& endpoint, const Note& note) {
  if (endpoint.broken) return;
  NoteInFlight& in_flight = outgoing_.emplace_back(NoteInFlight{note});
  worker_->send(endpoint, tag(kNoteChannel), std::as_bytes(std::span(&in_flight.note, 1)),
                in_flight.request);
}

void Network::handle(const Note& note) {
  if (note.rank < 0 || note.rank >= std::ssize(peers_)) return;
  Peer& peer = peers_[note.rank];
  if (note.kind == Note::Kind::Register || note.kind == Note::Kind::Introduce) {
    if (peer.address) return;
    learn(note.rank, note.address);
    if (note.kind == Note::Kind::Register) introduce(note.rank);
  } else if (note.kind != Note::Kind::Heartbeat) {
    peer.last_note = std::make_unique<Note>(note);
    peer.last_note->reason[sizeof note.reason - 1] = '\0';
  }
  peer.last_heard = Clock::now();
}

void Network::learn(int rank, const Address& address) {
  Peer& peer = peers_[rank];
  peer.address = std::make_unique<Address>(address);
  peer.is_remote = address.host != worker_->address().host;
  if (peer.is_remote) {
    peer.inbox.resize(kLongestMessage);
    worker_->connect(peer.endpoint, address);
    segment_.add_remote(rank);
  }
  --unknown_ranks_;
}

void Network::introduce(int newcomer) {
  Peer& arrived = peers_[newcomer];
  if (!arrived.is_remote) worker_->connect(arrived.endpoint, *arrived.address);
  for (int rank = 0; rank < std::ssize(peers_); ++rank) {
    const Peer& known = peers_[rank];
    if (rank == newcomer || !known.address) continue;
    post(arrived.endpoint, {Note::Kind::Introduce, rank, *known.address});
    if (rank != rank_) post(known.endpoint, {Note::Kind::Introduce, newcomer, *arrived.address});
  }
}

bool Network::carry_out(int rank) {
  Peer& peer = peers_[rank];
  Ring ring = segment_.ring(rank_, rank);
  if (peer.sending.state == Request::State::Done) {
    peer.sending.state = Request::State::Idle;
    ring.consume(peer.sending.length);
    segment_.wake(rank_);
    return true;
  }
  const auto message = ring.readable();
  if (peer.sending.state != Request::State::Idle || peer.endpoint.broken || message.empty())
    return false;
  worker_->send(peer.endpoint, tag(rank_), message, peer.sending);
  peer.bytes_sent += message.size();
  return true;
}

bool Network::carry_in(int rank) {
  Peer& peer = peers_[rank];
  if (peer.receiving.state == Request::State::Idle) {
    peer.inbox_delivered = 0;
    worker_->receive(tag(rank), peer.inbox, peer.receiving);
    return true;
  }
  if (peer.receiving.state != Request::State::Done) return false;
  Ring ring = segment_.ring(rank, rank_);
  const auto space = ring.writable();
  const size_t count = std::min(space.size(), peer.receiving.length - peer.inbox_delivered);
  std::memcpy(space.data(), peer.inbox.data() + peer.inbox_delivered, count);
  ring.commit(count);
  segment_.wake(rank_);
  peer.bytes_delivered += count;
  peer.inbox_delivered += count;
  if (peer.inbox_delivered == peer.receiving.length) peer.receiving.state = Request::State::Idle;
  return count > 0;
}

void Network::judge(int rank) {
  const Peer& peer = peers_[rank];
  // What it sent before it went is still good.
  if (peer.receiving.state == Request::State::Done) return;
  const auto silence = Clock::now() - peer.last_heard;
  std::string reason;
  if (peer.last_note && peer.last_note->kind == Note::Kind::Failed) {
    reason = peer.last_note->reason;
  } else if (peer.last_note && peer.last_note->bytes_sent == peer.bytes_delivered) {
    reason = format("rank {} has destroyed its communicator", rank);
  } else if (peer.endpoint.broken && silence > 2 * kHeartbeat) {
    reason = format("rank {}, on another host, has died or cannot be reached", rank);
  } else if (silence > kLongestSilence) {
    reason = format("rank {}, on another host, has not been heard from for {} s", rank,
                    kLongestSilence.count());
  }
  if (reason.empty()) return;
  const std::scoped_lock lock(absences_mutex_);
  if (absences_.try_emplace(rank, reason).second) segment_.wake(rank_);
}

std::string Network::absence(int rank) const {
  const std::scoped_lock lock(absences_mutex_);
  const auto entry = absences_.find(rank);
  return entry == absences_.end() ? "" : entry->second;
}

void Network::send_last_notes() {
  if (std::exchange(sent_last_notes_, true)) return;
  const bool failed = segment_.state(rank_) == State::Failed;
  Note note{failed ? Note::Kind::Failed : Note::Kind::Left, rank_};
  if (failed) segment_.absence(rank_).copy(note.reason, sizeof note.reason - 1);
  for (const Peer& peer : peers_) {
    note.bytes_sent = peer.bytes_sent;
    if (peer.is_remote && !peer.last_note) post(peer.endpoint, note);
  }
}

}  // namespace uncanny::collectives
