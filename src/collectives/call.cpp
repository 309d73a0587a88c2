// Every rank talks straight to every other. With all links alike that moves no more bytes than a
// ring would, and it lets one rank combine each element, in rank order, for all to copy.

#include "collectives/call.h"

#include <algorithm>
#include <cstring>

#include "acl/error_codes/rt_error_codes.h"
#include "base/integer_math.h"
#include "base/scratch.h"
#include "collectives/signature.h"
#include "hccl/hccl_types.h"
#include "kernels/elementwise/convert.h"
#include "ops/core/combiners.h"
#include "runtime/capture.h"
#include "runtime/context.h"
#include "runtime/control_task.h"
#include "runtime/dry_run.h"
#include "runtime/notice.h"
#include "runtime/observer.h"
#include "runtime/stream.h"

namespace uncanny::collectives {
namespace {

using runtime::Region;

/// Of a reduction, so much from all peers together is in flight at a time: it stays in cache.
constexpr int64_t kRoundBytes = 256 << 10;

Bytes window(Bytes bytes, int64_t start, int64_t length) {
  start = std::min(start, std::ssize(bytes));
  return bytes.subspan(start, std::min(length, std::ssize(bytes) - start));
}

/// A dry run moves no large buffer. Both ends know its size, and so agree.
Bytes moved_part(Bytes bytes) { return runtime::is_left_empty(bytes.size()) ? Bytes() : bytes; }

/// Combines rows in order, in the compute type, and rounds once.
void combine(Reduction reduction, DType dtype, const std::vector<Bytes>& rows, Bytes out) {
  constexpr std::array kPrimitives = {ops::add_primitive, ops::multiply_primitive,
                                      ops::maximum_primitive, ops::minimum_primitive};
  constexpr int64_t kBlock = 1024;
  const DType compute = ops::compute_type(dtype);
  const kernels::BlockKernel kernel =
      kPrimitives.at(static_cast<size_t>(reduction))().loop_for(compute);
  const kernels::Converter widen(dtype, compute);
  const kernels::Converter narrow(compute, dtype);
  const Scratch<double> total(kBlock);
  const Scratch<double> widened(kBlock);
  const int64_t size = size_of(dtype);
  for (int64_t start = 0; start < std::ssize(out); start += kBlock * size) {
    const int64_t count = std::min(kBlock, (std::ssize(out) - start) / size);
    widen(&rows[0][start], total.data(), count);
    for (size_t row = 1; row < rows.size(); ++row) {
      if (dtype != compute) widen(&rows[row][start], widened.data(), count);
      const void* next =
          dtype == compute ? static_cast<const void*>(&rows[row][start]) : widened.data();
      kernel(total.data(), next, nullptr, total.data(), count);
    }
    narrow(total.data(), &out[start], count);
  }
}

void add_region(std::vector<Region>& regions, Bytes bytes, bool is_read) {
  if (bytes.empty() || (!regions.empty() && is_read && regions.back().first == bytes.data() &&
                        regions.back().access == Region::Access::Read)) {
    return;
  }
  regions.push_back({bytes.data(),
                     1,
                     {std::ssize(bytes)},
                     {1},
                     is_read ? Region::Access::Read : Region::Access::Write,
                     is_read ? "sendBuf" : "recvBuf"});
}

class CommunicationTask : public runtime::Task {
 public:
  explicit CommunicationTask(std::shared_ptr<Communicator> communicator)
      : communicator_(std::move(communicator)) {}

  bool awaited_elsewhere() const override { return true; }

  /// The other ranks wait for this call, and must hear why it will not be made.
  bool runs_after_fault() const override { return true; }

  void run() const override {
    try {
      communicator_->run(name(), [&] {
        if (const auto fault = runtime::Stream::running()->fault()) {
          fail(fault->code(), "{}", fault->message());
        }
        communicate(*communicator_);
      });
    } catch (const Error& error) {
      fail(error.code() == HCCL_E_TIMEOUT ? ACL_ERROR_RT_AICPU_TIMEOUT
                                          : ACL_ERROR_RT_AICPU_EXCEPTION,
           "{}", error.what());
    }
  }

 private:
  virtual void communicate(Communicator& communicator) const = 0;

  std::shared_ptr<Communicator> communicator_;
};

class CollectiveTask final : public CommunicationTask {
 public:
  CollectiveTask(std::shared_ptr<Communicator> communicator, Collective call)
      : CommunicationTask(std::move(communicator)), call_(std::move(call)) {}

  std::string_view name() const override { return name_of(call_.kind); }

  std::vector<Region> regions() const override {
    std::vector<Region> regions;
    for (const Bytes bytes : call_.outgoing) add_region(regions, bytes, true);
    for (const Bytes bytes : call_.incoming) add_region(regions, bytes, false);
    return regions;
  }

 private:
  void communicate(Communicator& communicator) const override {
    const int64_t longest = agree(communicator);
    call_.reduction == Reduction::None ? distribute(communicator) : reduce(communicator, longest);
  }

  /// Exchanges signatures. Returns the most bytes that any rank is to combine.
  int64_t agree(Communicator& communicator) const {
    const int me = communicator.rank();
    std::vector<Signature> mine;
    for (int peer = 0; peer < communicator.size(); ++peer) {
      const Bytes expected =
          call_.reduction == Reduction::None ? call_.incoming[peer] : call_.outgoing[me];
      mine.push_back({call_.kind, call_.dtype, call_.reduction, call_.root, call_.count,
                      std::ssize(call_.outgoing[peer]), std::ssize(expected)});
    }
    std::vector<Signature> theirs = mine;
    std::vector<Transfer> transfers;
    for (int peer = 0; peer < communicator.size(); ++peer) {
      if (peer == me) continue;
      transfers.push_back({peer, true, mine[peer].bytes()});
      transfers.push_back({peer, false, theirs[peer].bytes()});
    }
    communicator.exchange(std::move(transfers));
    check_agreement(mine, theirs, me);
    return std::ranges::max(mine, {}, &Signature::offered).offered;
  }

  void check_agreement(const std::vector<Signature>& mine, const std::vector<Signature>& theirs,
                       int me) const {
    if (!std::ranges::all_of(theirs,
                             [&](const Signature& other) { return other.matches(mine[me]); })) {
      std::string calls;
      for (size_t rank = 0; rank < theirs.size(); ++rank)
        calls += format("\n  rank {}: {}", rank, theirs[rank].describe());
      refuse("EI0005: the ranks disagree on the call:{}", calls);
    }
    const auto check = [&](size_t sender, int64_t offered, size_t receiver, int64_t expected) {
      require(offered == expected,
              "EI0005: the ranks disagree on a count: rank {} sends {} elements to rank {}, which "
              "expects {}",
              sender, offered / size_of(call_.dtype), receiver, expected / size_of(call_.dtype));
    };
    for (size_t peer = 0; peer < theirs.size(); ++peer) {
      check(me, mine[peer].offered, peer, theirs[peer].expected);
      check(peer, theirs[peer].offered, me, mine[peer].expected);
    }
  }

  void distribute(Communicator& communicator) const {
    const int me = communicator.rank();
    std::vector<Transfer> transfers;
    for (int peer = 0; peer < communicator.size(); ++peer) {
      if (peer == me) continue;
      transfers.push_back({peer, true, moved_part(call_.outgoing[peer])});
      transfers.push_back({peer, false, moved_part(call_.incoming[peer])});
    }
    communicator.exchange(std::move(transfers));
    const Bytes own = moved_part(call_.outgoing[me]);
    if (!own.empty()) std::memmove(call_.incoming[me].data(), own.data(), own.size());
  }

  /// In rounds: each rank gathers a window of its piece from all, combines it and passes it on.
  void reduce(Communicator& communicator, int64_t longest) const {
    const int me = communicator.rank();
    const int size = communicator.size();
    if (runtime::is_left_empty(longest)) return;
    const int64_t step = round_up(kRoundBytes / std::max(size - 1, 1), 64);
    const Scratch<std::byte> staging(size * step);
    for (int64_t start = 0; start < longest; start += step) {
      const Bytes own = window(call_.outgoing[me], start, step);
      std::vector<Bytes> rows(size, own);
      std::vector<Transfer> transfers;
      for (int peer = 0; peer < size; ++peer) {
        if (peer == me) continue;
        rows[peer] = {&staging[peer * step], own.size()};
        transfers.push_back({peer, true, window(call_.outgoing[peer], start, step)});
        transfers.push_back({peer, false, rows[peer]});
      }
      communicator.exchange(std::move(transfers));
      const Bytes result = call_.incoming[me].empty() ? Bytes(&staging[me * step], own.size())
                                                      : window(call_.incoming[me], start, step);
      combine(call_.reduction, call_.dtype, rows, result);
      if (call_.kind != Kind::ReduceScatter) share(communicator, result, start, step);
    }
  }

  void share(Communicator& communicator, Bytes result, int64_t start, int64_t step) const {
    std::vector<Transfer> transfers;
    for (int peer = 0; peer < communicator.size(); ++peer) {
      if (peer == communicator.rank()) continue;
      if (call_.root < 0 || call_.root == peer) transfers.push_back({peer, true, result});
      transfers.push_back({peer, false, window(call_.incoming[peer], start, step)});
    }
    communicator.exchange(std::move(transfers));
  }

  Collective call_;
};

/// Each message follows its signature, which the receiver checks before it takes the data.
void pass_messages(Communicator& communicator, const std::vector<Message>& messages) {
  const auto signature_of = [](const Message& message, Kind kind) {
    return Signature{.kind = kind,
                     .dtype = message.dtype,
                     .count = std::ssize(message.bytes) / size_of(message.dtype),
                     .tag = message.tag};
  };
  std::vector<Signature> signatures(messages.size());
  std::vector<Transfer> transfers;
  for (size_t i = 0; i < messages.size(); ++i) {
    const bool sends = messages[i].kind == Kind::Send;
    // A small message would fit in the ring, and seem to have been delivered.
    if (sends) communicator.require_listening(messages[i].peer);
    signatures[i] = signature_of(messages[i], Kind::Send);
    transfers.push_back({messages[i].peer, sends, signatures[i].bytes()});
    transfers.push_back({messages[i].peer, sends, moved_part(messages[i].bytes)});
  }
  communicator.exchange(std::move(transfers), [&](size_t position) {
    const Message& message = messages[position / 2];
    const Signature& sent = signatures[position / 2];
    if (sent.matches(signature_of(message, Kind::Send))) return;
    refuse("EI0005: the ranks disagree on the call:\n  rank {}: {}\n  rank {}: {}", message.peer,
           sent.describe(), communicator.rank(), signature_of(message, Kind::Recv).describe());
  });
}

class MessageTask final : public CommunicationTask {
 public:
  MessageTask(std::shared_ptr<Communicator> communicator, std::vector<Message> messages)
      : CommunicationTask(std::move(communicator)), messages_(std::move(messages)) {}

  std::string_view name() const override {
    return messages_.size() == 1 ? name_of(messages_[0].kind) : "HcclBatchSendRecv";
  }

  std::vector<Region> regions() const override {
    std::vector<Region> regions;
    for (const Message& message : messages_)
      add_region(regions, message.bytes, message.kind == Kind::Send);
    return regions;
  }

 private:
  void communicate(Communicator& communicator) const override {
    const auto pass = [&] { pass_messages(communicator, messages_); };
    if (!runtime::checking_is_on() ||
        std::ranges::count(messages_, Kind::Recv, &Message::kind) > 0 || messages_.empty()) {
      return pass();
    }
    const Ints circle = communicator.send_and_await_receiver(messages_.back().peer, pass);
    if (circle.empty()) return;
    runtime::Observers::notify(
        &runtime::Observer::found,
        runtime::Notice{runtime::Notice::Kind::Finding, "send-deadlock",
                        "ranks all send before any receives",
                        uncanny::format("On a card a send may wait for its receiver, and {} would "
                                        "wait for one another. Have one "
                                        "of them receive first, or use batch_isend_irecv.",
                                        name_ranks(circle))});
  }

  std::vector<Message> messages_;
};

}  // namespace

std::vector<Bytes> split_evenly(Bytes buffer, DType dtype, int pieces) {
  const int64_t length = ceil_div(std::ssize(buffer) / size_of(dtype), pieces) * size_of(dtype);
  std::vector<Bytes> result;
  for (int piece = 0; piece < pieces; ++piece)
    result.push_back(window(buffer, piece * length, length));
  return result;
}

std::shared_ptr<const runtime::Task> collective_task(std::shared_ptr<Communicator> communicator,
                                                     Collective collective) {
  collective.outgoing.resize(communicator->size());
  collective.incoming.resize(communicator->size());
  return std::make_shared<CollectiveTask>(std::move(communicator), std::move(collective));
}

std::shared_ptr<const runtime::Task> message_task(std::shared_ptr<Communicator> communicator,
                                                  std::vector<Message> messages) {
  return std::make_shared<MessageTask>(std::move(communicator), std::move(messages));
}

void submit_in_order(std::span<const std::shared_ptr<Communicator>> communicators, void* stream,
                     std::shared_ptr<const runtime::Task> task) {
  const std::shared_ptr<runtime::Stream> own = runtime::find_stream(stream);
  for (const auto& communicator : communicators) {
    const Communicator::Queued last = communicator->last_queued();
    const std::shared_ptr<runtime::Stream> other = last.stream.lock();
    if (!other || other == own || other->progress().position >= last.position) continue;
    own->submit(runtime::control_task(
        "wait for a collective", [other, position = last.position] { other->await(position); }));
  }
  const std::optional<uint64_t> position = runtime::enqueue(*own, std::move(task));
  if (!position) return;
  for (const auto& communicator : communicators) communicator->note_queued({own, *position});
}

std::shared_ptr<Communicator> split_off(Communicator& parent, const std::vector<int>& members,
                                        int64_t position, std::string name) {
  require(position < std::ssize(members) && members[position] == parent.rank(),
          "rankIds[subCommRankId] must be this rank, {}", parent.rank());
  // The invitation travels through the parent, behind the calls that are already queued on it.
  runtime::Stream::finish_queued_work();
  Invitation invitation = position == 0 ? Communicator::invite() : Invitation{};
  const Bytes bytes = std::as_writable_bytes(std::span(&invitation, 1));
  std::vector<Message> messages;
  if (position > 0) messages.push_back({Kind::Recv, members[0], DType::UInt8, bytes});
  for (size_t i = 1; position == 0 && i < members.size(); ++i)
    messages.push_back({Kind::Send, members[i], DType::UInt8, bytes});
  parent.run("HcclCreateSubCommConfig", [&] { pass_messages(parent, messages); });
  return std::make_shared<Communicator>(invitation, std::ssize(members), position, std::move(name));
}

}  // namespace uncanny::collectives
