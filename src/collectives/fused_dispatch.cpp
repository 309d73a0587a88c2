// Sends each token to the ranks that have the experts it chose.
//
// groupTp has no effect, as on a card when tpWorldSize is 0 or 1.

#include "base/choices.h"
#include "collectives/expert_placement.h"
#include "collectives/expert_traffic.h"
#include "collectives/fused_entry.h"
#include "ops/indexing/indexing.h"
#include "ops/reduction/reduction.h"
#include "ops/transformer/routing.h"

namespace uncanny::ops {
namespace {

struct DispatchInputs {
  Tensor x;
  Tensor expert_ids;
  Tensor smoothing;  ///< This and the next two may be left out.
  Tensor mask;
  Tensor expert_scales;
  int64_t quant_mode;
  int64_t count_type;
};

struct DispatchOutputs {
  Tensor rows;
  Tensor row_scales;
  Tensor places;
  Tensor rows_by_expert;
  Tensor run_ends;
  Tensor rows_by_tensor_parallel_rank;
  Tensor row_weights;
};

/// Callers leave room for what a card's algorithms note down.
void store_at_start(const Tensor& out, const Tensor& values) {
  require_rank(out, 1);
  require(out.numel() >= values.numel(), "{} must have at least {} entries, but has {}",
          name_of(out), values.numel(), out.numel());
  store(out, pad(values.flatten(), {0}, {out.numel() - values.numel()}));
}

/// This rank's rows in the order in which they are sent, quantised if that is asked for.
DispatchedTokens sort_by_seat(const ExpertPlacement& experts, const DispatchInputs& in,
                              const Tensor& seats, bool quantizes) {
  Tensor smoothing;
  if (in.smoothing.defined()) {
    require(quantizes, "scales must be null unless quantMode is 2");
    require_shape(in.smoothing, {experts.shared_experts() + experts.routed_experts, in.x.shape[1]});
    smoothing = eval(take_rows(in.smoothing, constant(experts.occupants())));
  }
  constexpr int64_t kUnquantized = -1;
  constexpr int64_t kDynamic = 1;
  constexpr int64_t kPlainCounts = 1;
  return dispatch_tokens(
      {.x = in.x,
       .experts = seats,
       .scale = smoothing,
       .quant_mode = quantizes ? kDynamic : kUnquantized},
      {.expert_count = experts.seat_count(), .count_type = kPlainCounts, .wants_counts = true},
      DType::Int8);
}

void dispatch(const ExpertPlacement& experts, const DispatchInputs& in,
              const DispatchOutputs& out) {
  experts.check(in.expert_ids);
  const bool quantizes =
      from_code<bool>("quantMode", in.quant_mode, {{0, "none", false}, {2, "dynamic int8", true}});
  const bool accumulates = from_code<bool>("expertTokenNumsType", in.count_type,
                                           {{0, "cumsum", true}, {1, "count", false}});
  require_rank(in.x, 2);
  require_floating(in.x);
  require_shape(in.expert_ids, {in.x.shape[0], in.expert_ids.shape[1]});
  require_shape(in.expert_scales, in.expert_ids.shape);
  require_rank(out.rows, 2);
  require_dtype(out.rows, {quantizes ? DType::Int8 : in.x.dtype});
  require(!quantizes || out.row_scales.defined(),
          "dynamicScales must be given when quantMode is 2");

  const NamedGroup& group = experts.group;
  const int64_t global_batch =
      experts.global_batch != 0 ? experts.global_batch : in.x.shape[0] * group.size();
  const bool sends_weights = in.expert_scales.defined() && out.row_weights.defined();
  group.agree_on({{"globalBs", global_batch},
                  {"the width of x", in.x.shape[1]},
                  {"moeExpertNum", experts.routed_experts},
                  {"sharedExpertNum", experts.shared_experts()},
                  {"sharedExpertRankNum", experts.shared_ranks},
                  {"quantMode", in.quant_mode},
                  {"whether expertScales is given", sends_weights}});

  const Tensor seats = experts.seats_of(experts.active_choices(in.expert_ids, in.mask));
  const DispatchedTokens sorted = sort_by_seat(experts, in, seats, quantizes);
  const Tensor chosen = sorted.counts.reshape({group.size(), experts.seats_per_rank()});
  const ExpertTraffic traffic{group, chosen,
                              group.all_to_all(chosen).narrow(1, 0, experts.own_experts())};
  const int64_t capacity = out.rows.shape[0];
  store(out.rows, traffic.to_experts(sorted.rows, capacity));
  if (quantizes) store(out.row_scales, traffic.to_experts(sorted.scale, capacity));
  if (sends_weights) {
    const Tensor weights = add_into_rows(experts.weights_of_seats(in.expert_scales).flatten(),
                                         sorted.row_index, seats.numel());
    store(out.row_weights, traffic.to_experts(weights, capacity));
  }

  store_at_start(out.places,
                 places_in_queues(seats, in.expert_ids.shape[1], sorted.row_index, sorted.counts));
  const Tensor by_expert = sum(traffic.hosted, {0});
  store(out.rows_by_expert, accumulates ? cumsum(by_expert, 0, DType::Int64) : by_expert);
  store_at_start(out.run_ends, cumsum(traffic.hosted.transpose().flatten(), 0, DType::Int64));
  if (const Tensor& total = out.rows_by_tensor_parallel_rank;
      total.defined() && total.numel() > 0) {
    store(total, sum(by_expert, {0}));
  }
}

}  // namespace

ACLNN(MoeDistributeDispatchV4, (In, x), (In, expertIds), (MaybeIn, scales), (MaybeIn, xActiveMask),
      (MaybeIn, expertScales), (MaybeIn, elasticInfo), (MaybeIn, performanceInfo), (Group, groupEp),
      (int64_t, epWorldSize), (int64_t, epRankId), (int64_t, moeExpertNum), (Text, groupTp),
      (int64_t, tpWorldSize), (int64_t, tpRankId), (int64_t, expertShardType),
      (int64_t, sharedExpertNum), (int64_t, sharedExpertRankNum), (int64_t, quantMode),
      (int64_t, globalBs), (int64_t, expertTokenNumsType), (Text, commAlg),
      (int64_t, zeroExpertNum), (int64_t, copyExpertNum), (int64_t, constExpertNum), (Out, expandX),
      (MaybeOut, dynamicScales), (Out, assistInfoForCombine), (Out, expertTokenNums),
      (Out, epRecvCounts), (MaybeOut, tpRecvCounts), (MaybeOut, expandScales)) {
  require_absent(elasticInfo, "groups that lose ranks");
  require_absent(performanceInfo, "a card's timings");
  dispatch({groupEp,
            epWorldSize,
            epRankId,
            moeExpertNum,
            tpWorldSize,
            tpRankId,
            expertShardType,
            sharedExpertNum,
            sharedExpertRankNum,
            globalBs,
            commAlg,
            {zeroExpertNum, copyExpertNum, constExpertNum}},
           {x, expertIds, scales, xActiveMask, expertScales, quantMode, expertTokenNumsType},
           {expandX, dynamicScales, assistInfoForCombine, expertTokenNums, epRecvCounts,
            tpRecvCounts, expandScales});
}

// Each older version lacks some of those parameters.

ACLNN(MoeDistributeDispatchV3, (In, x), (In, expertIds), (MaybeIn, scales), (MaybeIn, xActiveMask),
      (MaybeIn, expertScales), (MaybeIn, elasticInfo), (Group, groupEp), (int64_t, epWorldSize),
      (int64_t, epRankId), (int64_t, moeExpertNum), (Text, groupTp), (int64_t, tpWorldSize),
      (int64_t, tpRankId), (int64_t, expertShardType), (int64_t, sharedExpertNum),
      (int64_t, sharedExpertRankNum), (int64_t, quantMode), (int64_t, globalBs),
      (int64_t, expertTokenNumsType), (Text, commAlg), (int64_t, zeroExpertNum),
      (int64_t, copyExpertNum), (int64_t, constExpertNum), (Out, expandX),
      (MaybeOut, dynamicScales), (Out, assistInfoForCombine), (Out, expertTokenNums),
      (Out, epRecvCounts), (MaybeOut, tpRecvCounts), (MaybeOut, expandScales)) {
  aclnn_MoeDistributeDispatchV4::Operator::define(
      x, expertIds, scales, xActiveMask, expertScales, elasticInfo, {}, groupEp, epWorldSize,
      epRankId, moeExpertNum, groupTp, tpWorldSize, tpRankId, expertShardType, sharedExpertNum,
      sharedExpertRankNum, quantMode, globalBs, expertTokenNumsType, commAlg, zeroExpertNum,
      copyExpertNum, constExpertNum, expandX, dynamicScales, assistInfoForCombine, expertTokenNums,
      epRecvCounts, tpRecvCounts, expandScales);
}

ACLNN(MoeDistributeDispatchV2, (In, x), (In, expertIds), (MaybeIn, scales), (MaybeIn, xActiveMask),
      (MaybeIn, expertScales), (Group, groupEp), (int64_t, epWorldSize), (int64_t, epRankId),
      (int64_t, moeExpertNum), (Text, groupTp), (int64_t, tpWorldSize), (int64_t, tpRankId),
      (int64_t, expertShardType), (int64_t, sharedExpertNum), (int64_t, sharedExpertRankNum),
      (int64_t, quantMode), (int64_t, globalBs), (int64_t, expertTokenNumsType), (Text, commAlg),
      (Out, expandX), (MaybeOut, dynamicScales), (Out, assistInfoForCombine),
      (Out, expertTokenNums), (Out, epRecvCounts), (MaybeOut, tpRecvCounts),
      (MaybeOut, expandScales)) {
  aclnn_MoeDistributeDispatchV4::Operator::define(
      x, expertIds, scales, xActiveMask, expertScales, {}, {}, groupEp, epWorldSize, epRankId,
      moeExpertNum, groupTp, tpWorldSize, tpRankId, expertShardType, sharedExpertNum,
      sharedExpertRankNum, quantMode, globalBs, expertTokenNumsType, commAlg, 0, 0, 0, expandX,
      dynamicScales, assistInfoForCombine, expertTokenNums, epRecvCounts, tpRecvCounts,
      expandScales);
}

ACLNN(MoeDistributeDispatch, (In, x), (In, expertIds), (MaybeIn, scales), (MaybeIn, xActiveMask),
      (MaybeIn, expertScales), (Group, groupEp), (int64_t, epWorldSize), (int64_t, epRankId),
      (int64_t, moeExpertNum), (Text, groupTp), (int64_t, tpWorldSize), (int64_t, tpRankId),
      (int64_t, expertShardType), (int64_t, sharedExpertNum), (int64_t, sharedExpertRankNum),
      (int64_t, quantMode), (int64_t, globalBs), (int64_t, expertTokenNumsType), (Out, expandX),
      (MaybeOut, dynamicScales), (Out, expandIdx), (Out, expertTokenNums), (Out, epRecvCounts),
      (MaybeOut, tpRecvCounts), (MaybeOut, expandScales)) {
  aclnn_MoeDistributeDispatchV4::Operator::define(
      x, expertIds, scales, xActiveMask, expertScales, {}, {}, groupEp, epWorldSize, epRankId,
      moeExpertNum, groupTp, tpWorldSize, tpRankId, expertShardType, sharedExpertNum,
      sharedExpertRankNum, quantMode, globalBs, expertTokenNumsType, "", 0, 0, 0, expandX,
      dynamicScales, expandIdx, expertTokenNums, epRecvCounts, tpRecvCounts, expandScales);
}

}  // namespace uncanny::ops
