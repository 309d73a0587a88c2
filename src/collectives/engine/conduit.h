#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "collectives/engine/engine_name.h"
#include "collectives/engine/protocol.h"
#include "collectives/local_socket.h"
#include "runtime/deadline.h"

namespace uncanny::collectives {

/// One end of a connection between two engines: messages, and the window that they refer to. Only
/// `await` blocks. One thread uses it at a time, though any may ask `has_ended`.
class Conduit {
 public:
  /// The starts of the window's two parts, which the peer must have along with a message.
  struct Cargo {
    uint64_t ranges;
    uint64_t bytes;
  };

  virtual ~Conduit() = default;

  /// The window must then be left alone until the peer has answered. A peer that has gone misses
  /// it.
  virtual void send(std::span<const std::byte> message, Cargo cargo) = 0;

  /// Whether a message of this size has come, with its cargo.
  virtual bool receive(std::span<std::byte> message) = 0;

  /// Sleeps until `receive` is worth calling.
  virtual void await(std::chrono::milliseconds longest) = 0;

  /// Whether the peer has gone, and left no message.
  virtual bool has_ended() const = 0;

  /// The end that connected has it once the first message has come.
  virtual const Window& window() const = 0;
};

inline std::chrono::milliseconds time_until(runtime::Deadline deadline) {
  using std::chrono::milliseconds;
  return std::max(std::chrono::ceil<milliseconds>(deadline - runtime::Clock::now()),
                  milliseconds(0));
}

// Each of these gives null if no peer is there.

/// Within a host, both ends map one window. The end that accepted makes it.
std::unique_ptr<Conduit> accept_locally(const LocalSocket& door);
std::unique_ptr<Conduit> connect_locally(const EngineName& peer);

/// Across hosts, each end has a window, and cargo follows its message over TCP.
std::unique_ptr<Conduit> accept_over_tcp(const PrivateDescriptor& listener);
std::unique_ptr<Conduit> connect_over_tcp(const EngineName& peer, runtime::Deadline deadline);

}  // namespace uncanny::collectives
