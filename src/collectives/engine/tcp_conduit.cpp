#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <vector>

#include "collectives/engine/conduit.h"

namespace uncanny::collectives {
namespace {

using std::chrono::milliseconds;

constexpr int kFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

/// What comes before a message and its cargo.
struct Header {
  static constexpr uint64_t kMark = 0x554e43414e4e5900 + kEngineProtocol;  // "UNCANNY"

  bool announces(size_t size) const {
    return mark == kMark && message_bytes == size && cargo.ranges <= kMostRanges &&
           cargo.bytes <= kWindowBytes;
  }

  uint64_t mark = kMark;
  uint64_t message_bytes = 0;
  Conduit::Cargo cargo{};
};

/// A message on its way in or out. A call that times out may leave it half done, for the next.
struct Frame {
  Header header;
  std::vector<std::byte> message;
  size_t bytes_done = 0;

  /// The next stretch to be moved. It is empty at the end.
  std::span<std::byte> rest(const Window& window) {
    size_t skipped = bytes_done;
    if (skipped < sizeof header) return bytes_of(header).subspan(skipped);
    skipped -= sizeof header;
    for (const auto part :
         {std::span(message), std::as_writable_bytes(window.ranges().first(header.cargo.ranges)),
          window.data().first(header.cargo.bytes)}) {
      if (skipped < part.size()) return part.subspan(skipped);
      skipped -= part.size();
    }
    return {};
  }
};

class TcpConduit final : public Conduit {
 public:
  explicit TcpConduit(int number) : socket_(number) {
    const auto set = [&](int level, int option, int value) {
      setsockopt(number, level, option, &value, sizeof value);
    };
    set(IPPROTO_TCP, TCP_NODELAY, 1);
    // A host that vanishes closes nothing. This finds that out within half a minute of silence.
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
    set(IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
    set(IPPROTO_TCP, TCP_KEEPCNT, 4);
  }

  void send(std::span<const std::byte> message, Cargo cargo) override {
    outgoing_ = {{.message_bytes = message.size(), .cargo = cargo},
                 {message.begin(), message.end()}};
    is_sending_ = true;
    flush();
  }

  /// Nothing is taken in while something goes out, since both use the window.
  bool receive(std::span<std::byte> message) override {
    flush();
    if (is_sending_) return false;
    incoming_.message.resize(message.size());
    while (!is_broken_) {
      if (incoming_.bytes_done >= sizeof(Header) && !incoming_.header.announces(message.size())) {
        is_broken_ = true;
        break;
      }
      const auto rest = incoming_.rest(window_);
      if (rest.empty()) {
        std::ranges::copy(incoming_.message, message.begin());
        incoming_.bytes_done = 0;
        return true;
      }
      if (!advance(incoming_, recv(socket_.get(), rest.data(), rest.size(), 0))) break;
    }
    return false;
  }

  void await(milliseconds longest) override {
    if (is_broken_) return;
    pollfd wait{socket_.get(), POLLIN, 0};
    if (is_sending_) wait.events = POLLOUT;
    poll(&wait, 1, static_cast<int>(longest.count()));
  }

  bool has_ended() const override {
    char byte = 0;
    return is_broken_ || is_end(recv(socket_.get(), &byte, 1, MSG_PEEK));
  }

  const Window& window() const override { return window_; }

 private:
  static bool is_end(ssize_t moved) {
    return moved == 0 || (moved < 0 && errno != EAGAIN && errno != EINTR);
  }

  /// Takes the result of a system call. False if it moved nothing.
  bool advance(Frame& frame, ssize_t moved) {
    if (is_end(moved)) is_broken_ = true;
    if (moved > 0) frame.bytes_done += moved;
    return moved > 0;
  }

  void flush() {
    while (is_sending_ && !is_broken_) {
      const auto rest = outgoing_.rest(window_);
      is_sending_ = !rest.empty();
      if (!is_sending_) return;
      if (!advance(outgoing_, ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL)))
        return;
    }
  }

  PrivateDescriptor socket_;
  Window window_;
  Frame outgoing_;
  Frame incoming_;
  bool is_sending_ = false;
  std::atomic<bool> is_broken_ = false;
};

/// False too for a socket that has met itself, as one can on a port where nothing listens yet.
bool has_peer(int socket) {
  sockaddr_storage own{};
  sockaddr_storage other{};
  socklen_t length = sizeof own;
  return getsockname(socket, reinterpret_cast<sockaddr*>(&own), &length) == 0 &&
         getpeername(socket, reinterpret_cast<sockaddr*>(&other), &length) == 0 &&
         std::memcmp(&own, &other, length) != 0;
}

}  // namespace

std::unique_ptr<Conduit> accept_over_tcp(const PrivateDescriptor& listener) {
  const int number = accept4(listener.get(), nullptr, nullptr, kFlags);
  return number < 0 ? nullptr : std::make_unique<TcpConduit>(number);
}

std::unique_ptr<Conduit> connect_over_tcp(const EngineName& peer, runtime::Deadline deadline) {
  constexpr milliseconds kLongestHandshake(1000);
  const EngineName::SocketAddress address = peer.socket_address();
  runtime::Descriptor attempt(socket(address.storage.ss_family, SOCK_STREAM | kFlags, 0));
  if (attempt.get() < 0) system_failure("open a socket");
  if (connect(attempt.get(), address.get(), address.length) != 0 && errno != EINPROGRESS) {
    return nullptr;
  }
  pollfd wait{attempt.get(), POLLOUT, 0};
  poll(&wait, 1, static_cast<int>(std::min(time_until(deadline), kLongestHandshake).count()));
  return has_peer(attempt.get()) ? std::make_unique<TcpConduit>(attempt.release()) : nullptr;
}

}  // namespace uncanny::collectives
