// Sockets between one user's processes on one host.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "collectives/private_descriptor.h"

namespace uncanny::collectives {

/// Throws for the system call that has just failed. `what` completes "could not ...".
[[noreturn]] void system_failure(const char* what);

/// A Unix socket that carries whole messages and never blocks. Its name is in Linux's abstract
/// namespace, and forked children do not inherit it, so nothing of it outlives its process.
class LocalSocket {
 public:
  /// Null if the name is taken.
  static std::unique_ptr<LocalSocket> listen(uint64_t name);

  /// Null unless a process of this user listens there.
  static std::unique_ptr<LocalSocket> connect(uint64_t name);

  /// Null unless a process of this user is waiting.
  std::unique_ptr<LocalSocket> accept() const;

  /// Sends a message, with an open file if one is given. A peer that has gone misses it.
  void send(std::span<const std::byte> message, int file = -1) const;

  /// Whether a message of exactly this size was waiting. `file` gets the file that came with it.
  bool receive(std::span<std::byte> message, int* file = nullptr) const;

  /// Sleeps until a message is waiting or the peer has gone.
  void await(std::chrono::milliseconds longest) const;

  /// Whether the peer has gone, and left no message.
  bool has_ended() const;

 private:
  explicit LocalSocket(int number) : descriptor_(number) {}
  static std::unique_ptr<LocalSocket> open();

  PrivateDescriptor descriptor_;
};

}  // namespace uncanny::collectives
