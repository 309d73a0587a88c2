#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <thread>

#include "base/function_ref.h"
#include "collectives/engine/conduit.h"
#include "collectives/engine/engine_name.h"
#include "collectives/engine/registered_memory.h"
#include "collectives/local_socket.h"

namespace uncanny::collectives {

/// Answers the engines that connect to one name, each on a thread of its own. It listens for
/// other hosts only if the process is set up to span hosts, as HCCL does.
class EngineServer {
 public:
  static constexpr size_t kMostPeers = 256;  ///< On this host, and as many on others.

  /// Throws if the name is taken.
  EngineServer(const EngineName& name, std::shared_ptr<const RegisteredMemory> memory);

 private:
  struct Session {
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  /// `next_peer` waits a moment for one, and gives null if none came.
  void admit_peers(const std::stop_token& stop, FunctionRef<std::unique_ptr<Conduit>()> next_peer);

  std::shared_ptr<const RegisteredMemory> memory_;
  std::unique_ptr<PrivateDescriptor> port_;
  std::unique_ptr<LocalSocket> door_;
  // Last, so that they end first.
  std::jthread doorkeeper_;
  std::jthread portkeeper_;
};

}  // namespace uncanny::collectives
