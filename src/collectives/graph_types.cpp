// The types for collectives. Ranks see no difference between these and HCCL's calls.
//
// fusion and fusion_id let a card merge several calls into one, which changes no result.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/integer_math.h"
#include "collectives/call.h"
#include "collectives/graph_calls.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

using collectives::Bytes;
using collectives::Collective;
using collectives::Kind;
using collectives::Reduction;

/// Consecutive elements of a contiguous tensor.
struct Piece {
  int64_t first = 0;
  int64_t count = 0;
};

/// One for each rank.
using Pieces = std::vector<Piece>;

Bytes bytes_of(const void* base, DType dtype, const Piece& piece) {
  if (piece.count == 0) return {};
  return {static_cast<std::byte*>(const_cast<void*>(base)) + piece.first * size_of(dtype),
          static_cast<size_t>(piece.count * size_of(dtype))};
}

std::vector<Bytes> bytes_of(const void* base, DType dtype, const Pieces& pieces) {
  std::vector<Bytes> all;
  for (const Piece& piece : pieces) all.push_back(bytes_of(base, dtype, piece));
  return all;
}

Reduction reduction_of(std::string_view name, DType dtype) {
  require(
      (is_floating(dtype) || is_integer(dtype)) && dtype != DType::Bool && dtype != DType::UInt64,
      "a reduction is not implemented for {}", dtype);
  using enum Reduction;
  return from_name<Reduction>(
      "reduction", name, {{"sum", Sum}, {"prod", Product}, {"max", Maximum}, {"min", Minimum}});
}

/// The elements of one entry along the first axis.
int64_t row_size(const Tensor& x) {
  require_rank(x, 1, Dims::kCapacity);
  return x.shape.slice(1).product();
}

int64_t end_of(const Pieces& pieces) {
  int64_t end = 0;
  for (const Piece& piece : pieces) end = std::max(end, piece.first + piece.count);
  return end;
}

/// A communicator, as it is when the graph is planned.
class NamedGroup {
 public:
  explicit NamedGroup(std::string_view name) : name_(name) {
    const auto communicator = collectives::find_group(name);
    size_ = communicator->size();
    rank_ = communicator->rank();
  }

  int size() const { return size_; }
  int rank() const { return rank_; }

  int checked_rank(int64_t rank, std::string_view name) const {
    require(rank >= 0 && rank < size_, "{} must be in [0, {}), but is {}", name, size_, rank);
    return static_cast<int>(rank);
  }

  void require_size(int64_t rank_size) const {
    require(rank_size == size_, "rank_size must be the group's {}, but is {}", size_, rank_size);
  }

  Pieces to_all(int64_t count) const { return Pieces(size_, {0, count}); }

  Pieces only(int rank, int64_t count) const {
    Pieces pieces(size_);
    pieces[rank].count = count;
    return pieces;
  }

  Pieces in_turn(int64_t each) const { return listed(Ints(size_, 1), {}, each); }

  /// Counts and displacements are in units of so many elements. With no displacements, the pieces
  /// lie end to end.
  Pieces listed(const Ints& counts, const Ints& displacements, int64_t unit) const {
    require(std::ssize(counts) == size_ &&
                (displacements.empty() || std::ssize(displacements) == size_),
            "the counts and any displacements must have an entry for each of {} ranks, but are {} "
            "and {}",
            size_, format_list(counts), format_list(displacements));
    const auto elements = [&](int64_t units) {
      require(units >= 0 && units <= kMostElements / std::max<int64_t>(unit, 1),
              "a count or a displacement cannot be {}", units);
      return units * unit;
    };
    Pieces pieces;
    for (int rank = 0; rank < size_; ++rank) {
      pieces.push_back({displacements.empty() ? end_of(pieces) : elements(displacements[rank]),
                        elements(counts[rank])});
    }
    return pieces;
  }

  /// Adds a call that sends pieces of `x`, and gives the result that the other pieces make up.
  Tensor exchange(const Collective& call, const Tensor& x, const Pieces& outgoing,
                  const Dims& shape, const Pieces& incoming) const {
    require(end_of(outgoing) <= x.numel(), "{} elements are to be sent, but {} has shape {}",
            end_of(outgoing), name_of(x), x.shape);
    int64_t received = 0;
    for (const Piece& piece : incoming) received += piece.count;
    const Tensor from = dense(x);
    const Tensor to = received < shape.product() ? zeros(shape, x.dtype) : empty(shape, x.dtype);
    add_call(from, to, [=](const auto& communicator, const void* source, void* target) {
      Collective made = call;
      made.outgoing = bytes_of(source, call.dtype, outgoing);
      made.incoming = bytes_of(target, call.dtype, incoming);
      return collective_task(communicator, std::move(made));
    });
    return to;
  }

  /// Adds a call that sends a contiguous tensor, or receives into one.
  void pass(Kind kind, const Tensor& tensor, int peer, int64_t tag) const {
    require(peer != rank_, "rank {} cannot pass a message to itself", peer);
    const bool sends = kind == Kind::Send;
    add_call(sends ? tensor : Tensor{}, sends ? Tensor{} : tensor,
             [=](const auto& communicator, const void* source, void* target) {
               const Bytes bytes =
                   bytes_of(sends ? source : target, tensor.dtype, Piece{0, tensor.numel()});
               return message_task(communicator, {{kind, peer, tensor.dtype, bytes, tag}});
             });
  }

 private:
  static constexpr int64_t kMostElements = int64_t{1} << 48;

  template <class MakeTask>
  void add_call(const Tensor& from, const Tensor& to, const MakeTask& make_task) const {
    // A step whose results are all empty is dropped, but the other ranks expect this one.
    const bool writes = to.defined() && to.numel() > 0;
    step({from, to}, writes ? Tensors{to} : Tensors{}, [=, *this](const Frame& frame) {
      const auto communicator = collectives::find_group(name_);
      require(communicator->size() == size_ && communicator->rank() == rank_,
              "the group {:?} has other ranks than when the graph was compiled", name_);
      make_task(collectives::GraphCalls::start_call(name_), frame.in(from),
                writes ? frame.out(to) : nullptr)
          ->run();
    });
  }

  std::string name_;
  int size_;
  int rank_;
};

}  // namespace

OP_TYPE(HcomAllReduce, (In, x), (Out, y), (Text, reduction), (Text, group),
        (Ignored<Int>, fusion, 1), (Ignored<Int>, fusion_id, -1), (SideEffects)) {
  const NamedGroup ranks(group);
  // As `split_evenly` cuts it.
  const int64_t each = ceil_div(x.numel(), ranks.size());
  Pieces pieces = ranks.in_turn(each);
  for (Piece& piece : pieces) {
    piece.first = std::min(piece.first, x.numel());
    piece.count = std::min(each, x.numel() - piece.first);
  }
  return ranks.exchange({.kind = Kind::AllReduce,
                         .dtype = x.dtype,
                         .reduction = reduction_of(reduction, x.dtype),
                         .count = x.numel()},
                        x, pieces, x.shape, pieces);
}

OP_TYPE(HcomReduceScatter, (In, x), (Out, y), (Text, reduction), (Ignored<Int>, fusion, 0),
        (Ignored<Int>, fusion_id, -1), (Text, group), (Int, rank_size), (SideEffects)) {
  const NamedGroup ranks(group);
  ranks.require_size(rank_size);
  require(x.rank() > 0 && x.shape[0] % rank_size == 0,
          "the first size of x must be a multiple of the {} ranks, but its shape is {}", rank_size,
          x.shape);
  const int64_t each = x.numel() / rank_size;
  return ranks.exchange({.kind = Kind::ReduceScatter,
                         .dtype = x.dtype,
                         .reduction = reduction_of(reduction, x.dtype),
                         .count = each},
                        x, ranks.in_turn(each), x.shape.with(0, x.shape[0] / rank_size),
                        ranks.only(ranks.rank(), each));
}

/// Counts and displacements are in entries along the first axis.
OP_TYPE(HcomReduceScatterV, (In, x), (NumberIn, recv_count), (IntsIn, send_counts),
        (Maybe<IntsIn>, send_displacements), (Out, y), (Text, reduction), (Text, group),
        (SideEffects)) {
  const NamedGroup ranks(group);
  const Pieces outgoing =
      ranks.listed(send_counts, send_displacements.value_or(Ints{}), row_size(x));
  const int64_t rows = send_counts[ranks.rank()];
  require(recv_count.is(rows), "recv_count must be this rank's entry of send_counts, {}", rows);
  return ranks.exchange({Kind::ReduceScatter, x.dtype, reduction_of(reduction, x.dtype)}, x,
                        outgoing, x.shape.with(0, rows),
                        ranks.only(ranks.rank(), rows * row_size(x)));
}

OP_TYPE(HcomAllGather, (In, x), (Out, y), (Int, rank_size), (Text, group),
        (Ignored<Int>, fusion, 0), (Ignored<Int>, fusion_id, -1), (SideEffects)) {
  const NamedGroup ranks(group);
  ranks.require_size(rank_size);
  const Dims shape = x.rank() == 0 ? Dims{rank_size} : x.shape.with(0, x.shape[0] * rank_size);
  return ranks.exchange({.kind = Kind::AllGather, .dtype = x.dtype, .count = x.numel()}, x,
                        ranks.to_all(x.numel()), shape, ranks.in_turn(x.numel()));
}

/// Counts and displacements are in entries along the first axis.
OP_TYPE(HcomAllGatherV, (In, x), (NumberIn, send_count), (IntsIn, recv_counts),
        (Maybe<IntsIn>, recv_displacements), (Out, y), (Text, group), (SideEffects)) {
  const NamedGroup ranks(group);
  const Ints displacements = recv_displacements.value_or(Ints{});
  const Pieces incoming = ranks.listed(recv_counts, displacements, row_size(x));
  require(send_count.is(x.shape[0]), "send_count must be the first size of x, {}", x.shape[0]);
  const int64_t rows = end_of(ranks.listed(recv_counts, displacements, 1));
  return ranks.exchange({Kind::AllGather, x.dtype}, x, ranks.to_all(x.numel()),
                        x.shape.with(0, rows), incoming);
}

OP_TYPE(HcomAllToAll, (In, x), (Out, y), (Text, group), (SideEffects)) {
  const NamedGroup ranks(group);
  require(x.numel() % ranks.size() == 0,
          "x must have as many elements for each of {} ranks, but has shape {}", ranks.size(),
          x.shape);
  const int64_t each = x.numel() / ranks.size();
  return ranks.exchange({.kind = Kind::AlltoAll, .dtype = x.dtype, .count = each}, x,
                        ranks.in_turn(each), x.shape, ranks.in_turn(each));
}

/// Counts and displacements are in elements. The result has rows like the input's, if it can.
OP_TYPE(HcomAllToAllV, (In, send_data), (IntsIn, send_counts), (IntsIn, send_displacements),
        (IntsIn, recv_counts), (IntsIn, recv_displacements), (Out, recv_data), (Text, group),
        (SideEffects)) {
  const NamedGroup ranks(group);
  const Pieces incoming = ranks.listed(recv_counts, recv_displacements, 1);
  const int64_t total = end_of(incoming);
  const int64_t row = row_size(send_data);
  const Dims shape =
      row > 0 && total % row == 0 ? send_data.shape.with(0, total / row) : Dims{total};
  return ranks.exchange({Kind::AlltoAll, send_data.dtype}, send_data,
                        ranks.listed(send_counts, send_displacements, 1), shape, incoming);
}

OP_TYPE(HcomBroadcast, (InList, x), (OutList, y), (Int, root_rank), (Text, group),
        (Ignored<Int>, fusion, 0), (Ignored<Int>, fusion_id, -1), (SideEffects)) {
  const NamedGroup ranks(group);
  const int root = ranks.checked_rank(root_rank, "root_rank");
  Tensors results;
  for (const Tensor& each : x) {
    require(each.defined(), "no tensor of x may be left out");
    const int64_t count = each.numel();
    results.push_back(ranks.exchange(
        {.kind = Kind::Broadcast, .dtype = each.dtype, .root = root, .count = count}, each,
        ranks.to_all(root == ranks.rank() ? count : 0), each.shape, ranks.only(root, count)));
  }
  return results;
}

OP_TYPE(HcomSend, (In, x), (Text, group), (Int, sr_tag), (Int, dest_rank), (SideEffects)) {
  const NamedGroup ranks(group);
  ranks.pass(Kind::Send, dense(x), ranks.checked_rank(dest_rank, "dest_rank"), sr_tag);
  return {};
}

OP_TYPE(HcomReceive, (Out, y), (Text, group), (Int, sr_tag), (Int, src_rank), (DimList, shape),
        (ElementType, dtype), (SideEffects)) {
  const NamedGroup ranks(group);
  TensorType{dtype, shape}.bytes();  // Refuses absurd sizes.
  const Tensor result = empty(shape, dtype);
  ranks.pass(Kind::Recv, result, ranks.checked_rank(src_rank, "src_rank"), sr_tag);
  return result;
}

}  // namespace uncanny::ops
