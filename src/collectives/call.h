// The collectives, as tasks on a stream.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/dtype.h"
#include "collectives/communicator.h"
#include "runtime/task.h"

namespace uncanny::collectives {

enum class Kind : uint8_t {
  AllReduce,
  Reduce,
  ReduceScatter,
  Broadcast,
  AllGather,
  Scatter,
  AlltoAll,
  Barrier,
  Send,
  Recv,
};

enum class Reduction : uint8_t { Sum, Product, Maximum, Minimum, None };

using Bytes = std::span<std::byte>;

/// One rank's part in a collective.
struct Collective {
  Kind kind;
  DType dtype = DType::UInt8;
  Reduction reduction = Reduction::None;
  int root = -1;

  /// By rank: what goes to it, and where what comes from it goes. In a reduction `outgoing` holds
  /// what that rank is to combine, and `incoming` the results that it passes back.
  std::vector<Bytes> outgoing;
  std::vector<Bytes> incoming;

  /// The count that every rank must agree on, or -1 if it differs by rank.
  int64_t count = -1;
};

struct Message {
  Kind kind;  ///< Send or Recv.
  int peer;
  DType dtype;
  Bytes bytes;
  int64_t tag = 0;  ///< Both ends must give the same. It does not change the order of messages.
};

/// Cuts a buffer into one piece for each rank, in whole elements.
std::vector<Bytes> split_evenly(Bytes buffer, DType dtype, int pieces);

std::shared_ptr<const runtime::Task> collective_task(std::shared_ptr<Communicator> communicator,
                                                     Collective collective);

/// The messages proceed together.
std::shared_ptr<const runtime::Task> message_task(std::shared_ptr<Communicator> communicator,
                                                  std::vector<Message> messages);

/// Queues a task that makes calls on these communicators. It runs after their earlier calls on any
/// stream, since ranks pair their calls by order alone.
void submit_in_order(std::span<const std::shared_ptr<Communicator>> communicators, void* stream,
                     std::shared_ptr<const runtime::Task> task);

/// A communicator of some of `parent`'s ranks, which each call this with their own position.
std::shared_ptr<Communicator> split_off(Communicator& parent, const std::vector<int>& members,
                                        int64_t position, std::string name);

}  // namespace uncanny::collectives
