// The types for linear layers with a weight for each group of rows.

#include <algorithm>

#include "ops/schema/declare.h"
#include "ops/transformer/experts.h"
#include "ops/transformer/feed_forward.h"
#include "ops/transformer/grouped_matmul.h"

namespace uncanny::ops {
namespace {

/// What a product of 8-bit integers gives. These two types have their own codes for it.
DType result_dtype(int64_t code, std::string_view attribute, DType unspecified) {
  return from_code<DType>(attribute, code,
                          {{-1, "unspecified", unspecified},
                           {0, "float16", DType::Float16},
                           {1, "bfloat16", DType::BFloat16},
                           {2, "int32", DType::Int32},
                           {3, "float32", DType::Float32}});
}

/// A list may not be empty in a graph, so one tensor with no elements stands for none.
Tensors unless_placeholder(const Tensors& list) {
  return list.size() == 1 && (!list[0].defined() || list[0].numel() == 0) ? Tensors{} : list;
}

/// Those with at least this rank, transposed.
Tensors transposed(Tensors list, int least_rank) {
  for (Tensor& each : list) {
    if (each.rank() >= least_rank) each = each.transpose();
  }
  return list;
}

/// The rows of each group, as a tensor of its own.
Tensors cut_rows(const Tensor& x, const Ints& list, GroupList kind) {
  require(kind != GroupList::Pairs, "with split_item 0 or 1, group_list_type must be 0 or 1");
  Tensors pieces;
  int64_t start = 0;
  for (const int64_t entry : list) {
    const int64_t end = checked_length(entry, "group_list") + (kind == GroupList::Ends ? 0 : start);
    require(end >= start && end <= x.size(0), "group_list must cut the {} rows of x, but is {}",
            x.size(0), format_list(list));
    pieces.push_back(x.narrow(0, start, end - start));
    start = end;
  }
  return pieces;
}

}  // namespace

/// A split_item of 0 or 1 asks for an output for each group, and 2 or 3 for one in all.
OP_TYPE(GroupedMatmul, (InList, x), (InList, weight), (InList, bias), (InList, scale),
        (InList, offset), (InList, antiquant_scale), (InList, antiquant_offset),
        (AnyIn, group_list), (Maybe<In>, per_token_scale), (OutList, y), (Int, split_item, 0),
        (Int, dtype, 0), (Flag, transpose_weight, false), (Flag, transpose_x, false),
        (Int, group_type, -1), (Int, group_list_type, 0), (Int, act_type, 0),
        (Ignored<IntList>, tuning_config, {0}), (Rules, obey, "GroupedMatmulV4")) {
  require(split_item >= 0 && split_item <= 3, "split_item must be in [0, 3], but is {}",
          split_item);
  require(!x.empty() && x[0].defined() && !weight.empty(),
          "x and weight must each hold one or more tensors");
  // Factors with a row for each block of a weight's rows have its rank, and lie as it does.
  const auto like_weight = [&](const Tensors& list) {
    return transpose_weight ? transposed(list, std::max(weight[0].rank(), 2)) : list;
  };
  GroupedCall call{.x = transpose_x ? transposed(x, 2) : x,
                   .weight = like_weight(weight),
                   .bias = unless_placeholder(bias),
                   .scale = like_weight(unless_placeholder(scale)),
                   .offset = unless_placeholder(offset),
                   .weight_scale = like_weight(unless_placeholder(antiquant_scale)),
                   .weight_offset = like_weight(unless_placeholder(antiquant_offset)),
                   .group_list = group_list ? group_list.tensor() : Tensor{},
                   .group_type = group_type,
                   .list_type = group_list_type,
                   .activation = act_type};
  if (per_token_scale.defined()) call.token_scale = {per_token_scale};
  obey({{"x", x},
        {"weight", weight},
        {"bias", call.bias},
        {"antiquantScale", call.weight_scale},
        {"antiquantOffset", call.weight_offset},
        {"groupList", call.group_list}});

  const bool joins = split_item >= 2;
  if (!joins && x.size() == 1 && group_list && group_type != GroupedCall::kInnerAxis) {
    call.x = cut_rows(call.x[0], group_list.integers(), group_list_kind(group_list_type));
    call.group_list = {};
  }
  const bool is_quantized = x[0].dtype == DType::Int8;
  const Tensors results =
      grouped_matmul(call, is_quantized ? result_dtype(dtype, "dtype", DType::Int8) : x[0].dtype);
  if (joins) return results.size() == 1 ? results[0] : cat(results, 0);
  return group_type == GroupedCall::kInnerAxis ? unstack(results[0]) : results;
}

/// inner_precise trades a card's precision for speed, but the rules ask about it.
OP_TYPE(FFN, (In, x), (In, weight1), (In, weight2), (Maybe<IntsIn>, expert_tokens),
        (Maybe<In>, bias1), (Maybe<In>, bias2), (Maybe<In>, scale), (Maybe<In>, offset),
        (Maybe<In>, deq_scale1), (Maybe<In>, deq_scale2), (Maybe<In>, antiquant_scale1),
        (Maybe<In>, antiquant_scale2), (Maybe<In>, antiquant_offset1),
        (Maybe<In>, antiquant_offset2), (Out, y), (Text, activation), (Int, inner_precise, 0),
        (Int, output_dtype, -1), (Flag, tokens_index_flag, false), (Rules, obey, "FFNV2")) {
  const FeedForward block{{weight1, bias1, deq_scale1, antiquant_scale1, antiquant_offset1},
                          {weight2, bias2, deq_scale2, antiquant_scale2, antiquant_offset2},
                          activation,
                          scale,
                          offset,
                          expert_tokens.value_or(Ints{}),
                          tokens_index_flag};
  obey({{"x", x},
        {"weight1", weight1},
        {"weight2", weight2},
        {"expertTokens", block.expert_tokens},
        {"bias1", bias1},
        {"bias2", bias2},
        {"activation", activation},
        {"innerPrecise", inner_precise}});
  if (x.dtype != DType::Int8) return feed_forward(x, block, x.dtype);
  require(output_dtype <= 1, "output_dtype must be -1, 0 or 1, but is {}", output_dtype);
  return feed_forward(x, block, result_dtype(output_dtype, "output_dtype", DType::Float16));
}

}  // namespace uncanny::ops
