#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "collectives/private_descriptor.h"
#include "runtime/descriptor.h"

namespace uncanny::collectives {

/// "ip" or "ip:port", with an IPv6 address in brackets.
class EngineName {
 public:
  struct SocketAddress {
    sockaddr_storage storage;
    socklen_t length;

    const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  };

  /// Refuses any other text in the name of `argument`.
  EngineName(std::string_view text, std::string_view argument);

  bool has_port() const { return port_ > 0; }

  /// The same for all spellings.
  std::string text() const;

  /// The name of the LocalSocket at which the engine listens.
  uint64_t door() const;

  /// The engine that has the same port on all of this host's addresses.
  EngineName on_any_address() const;

  /// Sends nothing to the address.
  bool is_on_this_host() const;

  SocketAddress socket_address() const;

  /// Binds the TCP port even if it is not to listen there. Clients choose a port by trying to bind
  /// one, and must find this one taken.
  std::unique_ptr<PrivateDescriptor> take_port(bool listens) const;

 private:
  int family_ = AF_INET;
  std::string address_;
  uint16_t port_ = 0;
};

}  // namespace uncanny::collectives
