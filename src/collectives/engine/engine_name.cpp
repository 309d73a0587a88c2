#include "collectives/engine/engine_name.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "collectives/engine/protocol.h"
#include "collectives/job.h"
#include "hixl/hixl_types.h"

namespace uncanny::collectives {

EngineName::EngineName(std::string_view text, std::string_view argument) {
  const bool bracketed = text.starts_with('[');
  const size_t end = std::min(text.find(bracketed ? ']' : ':'), text.size());
  const bool is_closed = bracketed && end < text.size();
  const std::string address(bracketed ? text.substr(1, end - 1) : text.substr(0, end));
  const std::string_view rest = text.substr(is_closed ? end + 1 : end);
  const auto port = rest.empty() ? 0 : parse_integer(rest.substr(1));

  family_ = bracketed ? AF_INET6 : AF_INET;
  in6_addr bits{};
  require(bracketed == is_closed && inet_pton(family_, address.c_str(), &bits) == 1 &&
              (rest.empty() || rest.starts_with(':')) && port && *port <= UINT16_MAX,
          "{} must be an IP address, with a port of at most 65535 or with none, but is {:?}",
          argument, text.substr(0, 100));
  std::array<char, INET6_ADDRSTRLEN> canonical{};
  address_ = inet_ntop(family_, &bits, canonical.data(), canonical.size());
  port_ = static_cast<uint16_t>(std::max<int64_t>(*port, 0));
}

std::string EngineName::text() const {
  const std::string address = family_ == AF_INET6 ? uncanny::format("[{}]", address_) : address_;
  return has_port() ? uncanny::format("{}:{}", address, port_) : address;
}

uint64_t EngineName::door() const {
  return stable_hash(uncanny::format("engine {} {}", kEngineProtocol, text()));
}

EngineName EngineName::on_any_address() const {
  EngineName any = *this;
  any.address_ = family_ == AF_INET6 ? "::" : "0.0.0.0";
  return any;
}

bool EngineName::is_on_this_host() const {
  EngineName any_port = *this;
  any_port.port_ = 0;
  const SocketAddress address = any_port.socket_address();
  const runtime::Descriptor probe(socket(family_, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (probe.get() >= 0 && bind(probe.get(), address.get(), address.length) == 0) return true;
  return errno != EADDRNOTAVAIL && errno != EAFNOSUPPORT;
}

EngineName::SocketAddress EngineName::socket_address() const {
  const auto stored = [](const auto& address) {
    SocketAddress result{.length = sizeof address};
    std::memcpy(&result.storage, &address, sizeof address);
    return result;
  };
  if (family_ == AF_INET) {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port_)};
    inet_pton(AF_INET, address_.c_str(), &address.sin_addr);
    return stored(address);
  }
  sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(port_)};
  inet_pton(AF_INET6, address_.c_str(), &address.sin6_addr);
  return stored(address);
}

std::unique_ptr<PrivateDescriptor> EngineName::take_port(bool listens) const {
  const auto check = [&](int result) {
    if (result < 0)
      fail(hixl::FAILED, "the engine cannot have {}: {}", text(), std::strerror(errno));
    return result;
  };
  auto port = std::make_unique<PrivateDescriptor>(
      check(socket(family_, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
  if (listens) {
    const int on = 1;
    // An engine that restarts must not wait for its old connections to fade.
    check(setsockopt(port->get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
    if (family_ == AF_INET6)
      check(setsockopt(port->get(), IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on));
  }
  const SocketAddress address = socket_address();
  check(bind(port->get(), address.get(), address.length));
  if (listens) check(listen(port->get(), SOMAXCONN));
  return port;
}

}  // namespace uncanny::collectives
