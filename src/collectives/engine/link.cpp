#include "collectives/engine/link.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "collectives/job.h"
#include "hixl/hixl_types.h"
#include "runtime/interruption.h"

namespace uncanny::collectives {
namespace {

using runtime::Clock;
using runtime::Deadline;
using runtime::wait_interruptibly;
using Direction = RegisteredMemory::Direction;

constexpr auto kLocal = RegisteredMemory::Side::Local;

bool fits_one_request(std::span<const Range> ranges) {
  uint64_t room = kWindowBytes;
  for (const Range range : ranges) {
    if (range.bytes > room) return false;
    room -= range.bytes;
  }
  return ranges.size() <= kMostRanges;
}

}  // namespace

EngineLink::EngineLink(const EngineName& peer, std::shared_ptr<const RegisteredMemory> memory,
                       Deadline deadline)
    : peer_(peer.text()), memory_(std::move(memory)) {
  require(peer.has_port(), "the peer must have a port, but is {}", peer_);
  const bool may_use_tcp = job_spans_hosts();
  if (!may_use_tcp && !peer.is_on_this_host()) {
    fail(hixl::UNSUPPORTED,
         "{} is on another host. Set HCCL_IF_IP or HCCL_SOCKET_IFNAME for both engines", peer_);
  }
  const auto knock = [&](Deadline until) {
    for (;;) {
      conduit_ = connect_locally(peer);
      if (!conduit_ && may_use_tcp) conduit_ = connect_over_tcp(peer, deadline);
      if (conduit_ || Clock::now() >= until) return conduit_ != nullptr;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  };
  if (!wait_interruptibly(deadline, knock)) {
    fail(hixl::TIMEOUT,
         "no engine listened at {} before the timeout. It must be this user's on this host, or "
         "else both must have HCCL_IF_IP or HCCL_SOCKET_IFNAME set",
         peer_);
  }
  throw_if_refused(await_reply(deadline));
}

void EngineLink::run(const Transfer& transfer, Deadline deadline) {
  const runtime::BlockingCall call(deadline);
  memory_->check(transfer.local, kLocal);
  std::unique_lock turn(turn_, std::defer_lock);
  const auto take_turn = [&](Deadline until) { return turn.try_lock_for(time_until(until)); };
  if (!wait_interruptibly(deadline, take_turn)) time_out();
  throw_if_closed();
  // The peer may still be using the window.
  if (reply_is_due_) await_reply(deadline);
  if (fits_one_request(transfer.local)) {
    return carry(transfer.writes, transfer.local, transfer.remote, deadline);
  }

  check_in_full(transfer, deadline);
  std::vector<Range> local;
  std::vector<Range> remote;
  uint64_t room = kWindowBytes;
  const auto flush = [&] {
    carry(transfer.writes, local, remote, deadline);
    local.clear();
    remote.clear();
    room = kWindowBytes;
  };
  for (size_t i = 0; i < transfer.local.size(); ++i) {
    for (uint64_t done = 0; done < transfer.local[i].bytes;) {
      if (room == 0 || local.size() == kMostRanges) flush();
      const uint64_t bytes = std::min(room, transfer.local[i].bytes - done);
      local.push_back({transfer.local[i].address + done, bytes});
      remote.push_back({transfer.remote[i].address + done, bytes});
      done += bytes;
      room -= bytes;
    }
  }
  flush();
}

void EngineLink::check_in_full(const Transfer& transfer, Deadline deadline) {
  for (std::span rest(transfer.remote); !rest.empty();) {
    const auto some = rest.first(std::min<size_t>(rest.size(), kMostRanges));
    ask(EngineRequest::Kind::Check, some, deadline);
    rest = rest.subspan(some.size());
  }
}

void EngineLink::carry(bool writes, std::span<const Range> local, std::span<const Range> remote,
                       Deadline deadline) {
  if (writes) memory_->copy(local, kLocal, Direction::IntoWindow, conduit_->window());
  ask(writes ? EngineRequest::Kind::Write : EngineRequest::Kind::Read, remote, deadline);
  if (!writes) memory_->copy(local, kLocal, Direction::OutOfWindow, conduit_->window());
}

void EngineLink::ask(EngineRequest::Kind kind, std::span<const Range> ranges, Deadline deadline) {
  runtime::interruption_point();
  throw_if_closed();
  if (Clock::now() > deadline) time_out();
  std::ranges::copy(ranges, conduit_->window().ranges().begin());
  EngineRequest request{kind, static_cast<uint32_t>(ranges.size())};
  conduit_->send(bytes_of(request),
                 {ranges.size(), kind == EngineRequest::Kind::Write ? total_bytes(ranges) : 0});
  reply_is_due_ = true;
  throw_if_refused(await_reply(deadline));
}

EngineReply EngineLink::await_reply(Deadline deadline) {
  EngineReply reply;
  const auto has_come = [&](Deadline until) {
    conduit_->await(time_until(until));
    if (conduit_->receive(bytes_of(reply))) return true;
    throw_if_closed();
    if (peer_has_gone()) fail(hixl::FAILED, "the engine at {} has died or was finalised", peer_);
    return false;
  };
  if (!wait_interruptibly(deadline, has_come)) time_out();
  reply_is_due_ = false;
  return reply;
}

void EngineLink::throw_if_refused(EngineReply reply) const {
  reply.message.back() = '\0';
  if (reply.code != 0) fail(reply.code, "the engine at {} says: {}", peer_, reply.message.data());
}

void EngineLink::throw_if_closed() const {
  if (closed_) fail(hixl::NOT_CONNECTED, "{} was disconnected before the transfer ended", peer_);
}

void EngineLink::time_out() const {
  fail(hixl::TIMEOUT, "the exchange with the engine at {} had not finished at the timeout", peer_);
}

std::future<void> EngineLink::queue(Transfer transfer) {
  memory_->check(transfer.local, kLocal);
  const std::scoped_lock lock(queue_mutex_);
  throw_if_closed();
  if (queued_.size() == kMostQueued) {
    fail(hixl::RESOURCE_EXHAUSTED, "{} transfers with {} are queued already", kMostQueued, peer_);
  }
  if (!worker_.joinable()) worker_ = std::thread([this] { work(); });
  queue_changed_.notify_one();
  return queued_
      .emplace_back([this, transfer = std::move(transfer)] { run(transfer, runtime::kNever); })
      .get_future();
}

void EngineLink::work() {
  pthread_setname_np(pthread_self(), "uncanny-engine");
  for (;;) {
    std::unique_lock lock(queue_mutex_);
    queue_changed_.wait(lock, [&] { return closed_ || !queued_.empty(); });
    if (queued_.empty()) return;
    auto transfer = std::move(queued_.front());
    queued_.pop_front();
    lock.unlock();
    transfer();
  }
}

void EngineLink::close() {
  std::thread worker;
  {
    const std::scoped_lock lock(queue_mutex_);
    closed_ = true;
    worker.swap(worker_);
  }
  queue_changed_.notify_one();
  if (worker.joinable()) worker.join();
  const std::scoped_lock last_turn(turn_);
}

}  // namespace uncanny::collectives
