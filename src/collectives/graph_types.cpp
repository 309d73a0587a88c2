// The types for collectives. Ranks see no difference between these and HCCL's calls.
//
// fusion and fusion_id let a card merge several calls into one, which changes no result.

#include "collectives/named_group.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

using collectives::Kind;
using collectives::Reduction;

Reduction reduction_of(std::string_view name, DType dtype) {
  require((is_floating(dtype) || is_integer(dtype)) && !is_tiny_float(dtype) &&
              dtype != DType::Bool && dtype != DType::UInt64,
          "a reduction is not implemented for {}", dtype);
  using enum Reduction;
  return from_name<Reduction>(
      "reduction", name, {{"sum", Sum}, {"prod", Product}, {"max", Maximum}, {"min", Minimum}});
}

}  // namespace

OP_TYPE(HcomAllReduce, (In, x), (Out, y), (Text, reduction), (Text, group),
        (Ignored<Int>, fusion, 1), (Ignored<Int>, fusion_id, -1), (SideEffects)) {
  return NamedGroup(group).all_reduce(x, reduction_of(reduction, x.dtype));
}

OP_TYPE(HcomReduceScatter, (In, x), (Out, y), (Text, reduction), (Ignored<Int>, fusion, 0),
        (Ignored<Int>, fusion_id, -1), (Text, group), (Int, rank_size), (SideEffects)) {
  const NamedGroup ranks(group);
  ranks.require_size(rank_size, "rank_size");
  return ranks.reduce_scatter(x, reduction_of(reduction, x.dtype));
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
  ranks.require_size(rank_size, "rank_size");
  return ranks.all_gather(x);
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
  return NamedGroup(group).all_to_all(x);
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
