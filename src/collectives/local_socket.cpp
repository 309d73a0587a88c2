#include "collectives/local_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "collectives/job.h"
#include "hccl/hccl_types.h"

namespace uncanny::collectives {
namespace {

constexpr int kFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

struct SocketName {
  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t length;

  explicit SocketName(uint64_t name) {
    const std::string text = format("uncanny-hccl-{}-{:x}-{:x}", geteuid(), host_identity(), name);
    text.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + text.size());
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }
};

bool is_same_user(int socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

/// Bytes, with room for a file descriptor beside them.
struct Envelope {
  iovec data;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

}  // namespace

void system_failure(const char* what) {
  fail(HCCL_E_SYSCALL, "could not {}: {}", what, std::strerror(errno));
}

std::unique_ptr<LocalSocket> LocalSocket::open() {
  const int number = socket(AF_UNIX, SOCK_SEQPACKET | kFlags, 0);
  if (number < 0) system_failure("open a socket");
  return std::unique_ptr<LocalSocket>(new LocalSocket(number));
}

std::unique_ptr<LocalSocket> LocalSocket::listen(uint64_t name) {
  const SocketName address(name);
  auto socket = open();
  if (bind(socket->descriptor_.get(), address.get(), address.length) != 0) return nullptr;
  if (::listen(socket->descriptor_.get(), kMostRanks) != 0)
    system_failure("listen on a Unix socket");
  return socket;
}

std::unique_ptr<LocalSocket> LocalSocket::connect(uint64_t name) {
  const SocketName address(name);
  auto socket = open();
  if (::connect(socket->descriptor_.get(), address.get(), address.length) != 0) return nullptr;
  return is_same_user(socket->descriptor_.get()) ? std::move(socket) : nullptr;
}

std::unique_ptr<LocalSocket> LocalSocket::accept() const {
  const int number = accept4(descriptor_.get(), nullptr, nullptr, kFlags);
  if (number < 0) return nullptr;
  std::unique_ptr<LocalSocket> visitor(new LocalSocket(number));
  return is_same_user(number) ? std::move(visitor) : nullptr;
}

void LocalSocket::send(std::span<const std::byte> message, int file) const {
  Envelope envelope{{const_cast<std::byte*>(message.data()), message.size()}};
  cmsghdr* control = CMSG_FIRSTHDR(&envelope.header);
  *control = {.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(control), &file, sizeof file);
  if (file < 0) envelope.header.msg_controllen = 0;
  sendmsg(descriptor_.get(), &envelope.header, MSG_NOSIGNAL);
}

bool LocalSocket::receive(std::span<std::byte> message, int* file) const {
  Envelope envelope{{message.data(), message.size()}};
  if (file == nullptr) envelope.header.msg_controllen = 0;
  if (recvmsg(descriptor_.get(), &envelope.header, MSG_CMSG_CLOEXEC) != std::ssize(message))
    return false;
  const cmsghdr* control = CMSG_FIRSTHDR(&envelope.header);
  if (file != nullptr && control != nullptr && control->cmsg_type == SCM_RIGHTS) {
    std::memcpy(file, CMSG_DATA(control), sizeof *file);
  }
  return true;
}

void LocalSocket::await(std::chrono::milliseconds longest) const {
  pollfd wait{descriptor_.get(), POLLIN, 0};
  poll(&wait, 1, static_cast<int>(longest.count()));
}

bool LocalSocket::has_ended() const {
  char byte = 0;
  const ssize_t got = recv(descriptor_.get(), &byte, 1, MSG_PEEK);
  return got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
}

}  // namespace uncanny::collectives
