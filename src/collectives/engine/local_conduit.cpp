#include <utility>

#include "base/error.h"
#include "collectives/engine/conduit.h"
#include "hixl/hixl_types.h"

namespace uncanny::collectives {
namespace {

/// The window's file goes with the first message of the end that accepted.
class LocalConduit final : public Conduit {
 public:
  LocalConduit(std::unique_ptr<LocalSocket> socket, bool has_accepted)
      : socket_(std::move(socket)), owes_window_(has_accepted) {
    if (has_accepted) window_ = std::make_unique<Window>();
  }

  void send(std::span<const std::byte> message, Cargo /*cargo*/) override {
    socket_->send(message, std::exchange(owes_window_, false) ? window_->file().descriptor() : -1);
  }

  bool receive(std::span<std::byte> message) override {
    if (window_) return socket_->receive(message);
    int file = -1;
    if (!socket_->receive(message, &file)) return false;
    if (file < 0) fail(hixl::RESOURCE_EXHAUSTED, "this process has too many open files to connect");
    window_ = std::make_unique<Window>(file);
    return true;
  }

  void await(std::chrono::milliseconds longest) override { socket_->await(longest); }
  bool has_ended() const override { return socket_->has_ended(); }
  const Window& window() const override { return *window_; }

 private:
  std::unique_ptr<LocalSocket> socket_;
  std::unique_ptr<Window> window_;
  bool owes_window_;
};

}  // namespace

std::unique_ptr<Conduit> accept_locally(const LocalSocket& door) {
  auto socket = door.accept();
  return socket ? std::make_unique<LocalConduit>(std::move(socket), true) : nullptr;
}

std::unique_ptr<Conduit> connect_locally(const EngineName& peer) {
  auto socket = LocalSocket::connect(peer.door());
  if (!socket) socket = LocalSocket::connect(peer.on_any_address().door());
  return socket ? std::make_unique<LocalConduit>(std::move(socket), false) : nullptr;
}

}  // namespace uncanny::collectives
