#include "collectives/engine/server.h"

#include <poll.h>
#include <pthread.h>

#include <exception>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "collectives/job.h"
#include "hixl/hixl_types.h"
#include "runtime/interruption.h"

namespace uncanny::collectives {
namespace {

using runtime::kInterruptionInterval;

void reply(Conduit& peer, int code, std::string_view message = {}, uint64_t window_bytes = 0) {
  EngineReply answer{code};
  message.copy(answer.message.data(), answer.message.size() - 1);
  peer.send(bytes_of(answer), {0, window_bytes});
}

/// Returns how many of the window's bytes go back to the peer.
uint64_t carry_out(const EngineRequest& request, const Window& window,
                   const RegisteredMemory& memory) {
  require(request.range_count <= kMostRanges, "a request may have at most {} ranges, but has {}",
          kMostRanges, request.range_count);
  // A copy, since the peer could change the window's list after the check.
  const auto listed = window.ranges().first(request.range_count);
  const std::vector<Range> ranges(listed.begin(), listed.end());
  constexpr auto kSide = RegisteredMemory::Side::Remote;
  switch (request.kind) {
    case EngineRequest::Kind::Check:
      memory.check(ranges, kSide);
      return 0;
    case EngineRequest::Kind::Read:
      memory.copy(ranges, kSide, RegisteredMemory::Direction::IntoWindow, window);
      return total_bytes(ranges);
    case EngineRequest::Kind::Write:
      memory.copy(ranges, kSide, RegisteredMemory::Direction::OutOfWindow, window);
      return 0;
  }
  refuse("a request must be a check, a read or a write, but is of kind {}",
         static_cast<uint32_t>(request.kind));
}

void serve(Conduit& peer, const RegisteredMemory& memory, const std::stop_token& stop) try {
  reply(peer, 0);
  while (!stop.stop_requested()) {
    peer.await(kInterruptionInterval);
    EngineRequest request{};
    if (!peer.receive(bytes_of(request))) {
      if (peer.has_ended()) return;
      continue;
    }
    try {
      reply(peer, 0, {}, carry_out(request, peer.window(), memory));
    } catch (const Error& error) {
      reply(peer, error.code(), error.what());
    }
  }
} catch (const std::exception& error) {
  reply(peer, hixl::RESOURCE_EXHAUSTED, error.what());
}

}  // namespace

EngineServer::EngineServer(const EngineName& name, std::shared_ptr<const RegisteredMemory> memory)
    : memory_(std::move(memory)) {
  const bool spans_hosts = job_spans_hosts();
  port_ = name.take_port(spans_hosts);
  door_ = LocalSocket::listen(name.door());
  if (!door_) fail(hixl::FAILED, "another engine listens at {}", name.text());
  doorkeeper_ = std::jthread([this](const std::stop_token& stop) {
    admit_peers(stop, [this] {
      door_->await(kInterruptionInterval);
      return accept_locally(*door_);
    });
  });
  if (!spans_hosts) return;
  portkeeper_ = std::jthread([this](const std::stop_token& stop) {
    admit_peers(stop, [this] {
      pollfd wait{port_->get(), POLLIN, 0};
      poll(&wait, 1, static_cast<int>(kInterruptionInterval.count()));
      return accept_over_tcp(*port_);
    });
  });
}

void EngineServer::admit_peers(const std::stop_token& stop,
                               FunctionRef<std::unique_ptr<Conduit>()> next_peer) {
  // The sessions inherit the name, by which the checker lets a thread touch device memory.
  pthread_setname_np(pthread_self(), "uncanny-engine");
  std::list<Session> sessions;
  while (!stop.stop_requested()) {
    try {
      std::unique_ptr<Conduit> peer = next_peer();
      sessions.remove_if([](const Session& session) { return session.is_over.load(); });
      if (!peer) {
        // A visitor that cannot be let in, for want of a descriptor, ends every wait at once.
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      } else if (sessions.size() >= kMostPeers) {
        reply(*peer, hixl::RESOURCE_EXHAUSTED, format("it has {} peers already", kMostPeers));
      } else {
        std::list<Session> newcomer(1);
        Session& session = newcomer.front();
        session.thread = std::jthread([this, stop, &session, conduit = std::move(peer)]() mutable {
          serve(*conduit, *memory_, stop);
          conduit.reset();
          session.is_over = true;
        });
        sessions.splice(sessions.end(), newcomer);
      }
    } catch (const std::exception& error) {
      log(LogLevel::Warning, "a transfer engine has turned a peer away: {}", error.what());
    }
  }
}

}  // namespace uncanny::collectives
