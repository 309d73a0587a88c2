#include "ops/transformer/routing.h"

#include <algorithm>

#include "base/choices.h"
#include "ops/aclnn/entry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/quantization/microscaling.h"
#include "ops/quantization/quantize.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

/// The place of each expert within the range, or -1.
Expr local_experts(const Tensor& experts, const RoutingOptions& options) {
  return where(logical_and(experts >= options.first_expert, experts < options.end_expert),
               retype(experts, DType::Int64) - options.first_expert, -1);
}

RoutingOptions options_of(const TokenDispatch& call, int64_t first_expert, int64_t end_expert) {
  constexpr int64_t kMostExperts = 10240;
  require_rank(call.x, 2);
  require_shape(call.experts, {call.x.shape[0], call.experts.size(-1)});
  require(first_expert >= 0 && first_expert < end_expert && end_expert <= kMostExperts,
          "the experts must be a range within [0, {}], but are [{}, {})", kMostExperts,
          first_expert, end_expert);
  const int64_t choices = call.experts.numel();
  if (call.drop_pad_mode == 0) {
    return {call.active_rows > 0 ? std::min(call.active_rows, choices) : choices, first_expert,
            end_expert};
  }
  require(call.drop_pad_mode == 1, "dropPadMode must be 0 or 1, but is {}", call.drop_pad_mode);
  require(call.capacity > 0 && call.capacity <= std::numeric_limits<int32_t>::max(),
          "expertCapacity must be in [1, 2^31), but is {}", call.capacity);
  return {(end_expert - first_expert) * call.capacity, first_expert, end_expert, call.capacity};
}

enum class RowQuantization : uint8_t { None, Cast, Static, ByToken, Microscaled };

RowQuantization row_quantization(int64_t mode) {
  using enum RowQuantization;
  return from_code<RowQuantization>("quantMode", mode,
                                    {{-1, "none", None},
                                     {0, "static", Static},
                                     {1, "dynamic", ByToken},
                                     {2, "MX e5m2", Microscaled},
                                     {3, "MX e4m3", Microscaled},
                                     {6, "cast to hifloat8", Cast},
                                     {7, "static hifloat8", Static},
                                     {8, "dynamic hifloat8", ByToken},
                                     {9, "MX e2m1", Microscaled}});
}

/// Copies each token to its rows, quantising it to `dtype` if asked. Gives no index or counts.
DispatchedTokens fill_rows(const TokenDispatch& call, const RoutingOptions& options,
                           const Routing& routing, DType dtype) {
  const Tensor tokens = eval(token_of(routing.sources, call.experts.shape[1]));
  Expr rows = take_rows(call.x, tokens);
  Tensor scale;
  const RowQuantization kind = row_quantization(call.quant_mode);
  if (kind == RowQuantization::None) {
    if (call.scale.defined()) scale = eval(take_rows(call.scale, tokens));
  } else if (kind == RowQuantization::Cast) {
    require(dtype == DType::HiFloat8, "expandedXOut must be {} when quantMode is 6, but is {}",
            DType::HiFloat8, dtype);
    rows = cast(rows, dtype);
  } else if (kind == RowQuantization::Static) {
    require(call.scale.defined(), "scale must be given when quantMode is {}", call.quant_mode);
    rows = to_quantized(rescale(rows, call.scale.reshape({}), call.offset), dtype);
  } else if (kind == RowQuantization::Microscaled) {
    require(!call.scale.defined(), "scale must be null when quantMode is {}", call.quant_mode);
    const DynamicallyQuantized result = quantize_mx(as_tensor(rows, rows.dtype()), {dtype});
    rows = result.values;
    scale = result.scale;
  } else {
    require_rank(call.scale, 2);
    rows = retype(rows, DType::Float32);
    if (call.scale.defined()) {
      const Tensor owners = eval(local_experts(call.experts.flatten(), options));
      rows = rows * (call.scale.shape[0] == 1
                         ? call.scale
                         : take_rows(call.scale, take_rows(owners, routing.sources)));
    }
    const Tensor column = symmetric_scale(rows, {1}, highest_level(dtype));
    rows = to_quantized(divide_by_scale(rows, column), dtype);
    scale = column.flatten();
  }
  const Tensor result = eval(rows);
  if (options.capacity == 0) return {.rows = result, .scale = scale};
  return {.rows = result.split_axis(0, {options.rows / options.capacity, options.capacity}),
          .scale = scale};
}

void store_rows(const Tensor& rows, const Tensor& scale, const DispatchedTokens& result) {
  store(rows, result.rows.reshape(rows.shape));
  if (!result.scale.defined() || !scale.defined()) return;
  // The pairs of MX scales may or may not have an axis of their own.
  store(scale, scale.dtype == DType::Float8E8M0 ? result.scale.reshape(scale.shape) : result.scale);
}

/// The experts that were chosen, each with its count, and then zeros.
Tensor count_pairs(const Tensor& counts, int64_t first_expert, int64_t length) {
  const Tensor used = eval(counts > 0);
  const Expr places = where(used, cumsum(used, 0, DType::Int64) - 1, -1);
  return add_into_rows(stack({eval(iota(counts.numel()) + first_expert), counts}, 1), places,
                       length);
}

struct DispatchOutputs {
  Tensor rows;
  Tensor row_index;
  Tensor counts;
  Tensor counts_before_capacity;
  Tensor scale;
};

/// What aclnnMoeInitRoutingV2 shares with its quantising twin.
void store_routing_v2(const TokenDispatch& call, int64_t expert_count, int64_t count_mode,
                      bool counts_before_capacity, const DispatchOutputs& out) {
  require(count_mode >= 0 && count_mode <= 2,
          "expertTokensCountOrCumsumFlag must be 0, 1 (cumsum) or 2 (count), but is {}",
          count_mode);
  const RoutingOptions options = options_of(call, 0, expert_count);
  const Routing routing = route(call.experts, options);
  store_rows(out.rows, out.scale, fill_rows(call, options, routing, out.rows.dtype));
  store(out.row_index, routing.destinations);
  const Tensor counts = count_choices(call.experts, options);
  if (call.drop_pad_mode == 0 && count_mode > 0) {
    store(out.counts, count_mode == 1 ? cumsum(counts, 0, DType::Int64) : counts);
  }
  if (call.drop_pad_mode == 1 && counts_before_capacity) store(out.counts_before_capacity, counts);
}

void store_combined(const Tensor& out, const ExpertOutputs& call) {
  require_rank(out, 2);
  store(out, combine_expert_outputs(call, out.shape[0]));
}

}  // namespace

Routing route(const Tensor& experts, const RoutingOptions& options) {
  require_integer(experts);
  const Tensor choices = dense(experts, DType::Int64).flatten();
  const auto [sorted, order] =
      sort(eval(where(choices < options.first_expert, highest_of(DType::Int64), choices)), 0,
           Extreme::Smallest);
  const Tensor local = eval(local_experts(sorted, options));
  Expr row = iota(choices.numel());
  Expr is_kept = local >= 0;
  if (options.capacity > 0) {
    const Tensor counts = count_choices(experts, options);
    const Expr place = row - take_rows(eval(cumsum(counts, 0, DType::Int64) - counts), local);
    row = local * options.capacity + place;
    is_kept = logical_and(is_kept, place < options.capacity);
  }
  const Tensor rows = eval(where(is_kept, row, -1));
  return {order, add_into_rows(rows, order, choices.numel()),
          eval(add_into_rows(order + 1, where(rows < options.rows, rows, -1), options.rows) - 1)};
}

Tensor count_choices(const Tensor& experts, const RoutingOptions& options) {
  require_integer(experts);
  return add_into_rows(full({experts.numel()}, 1, DType::Int64),
                       local_experts(experts.flatten(), options),
                       options.end_expert - options.first_expert);
}

Expr token_of(const Expr& choice, int64_t k) {
  return floor_divide(retype(choice, DType::Int64), std::max<int64_t>(k, 1));
}

Tensor combine_rows(const Tensor& rows, const Expr& index, const Tensor& weights) {
  require_rank(rows, 2);
  require_shape(weights, index.shape());
  const Expr taken = take_rows(rows, index);
  return sum(weights.defined() ? taken * weights.unsqueeze(-1) : taken, {1});
}

DispatchedTokens dispatch_tokens(const TokenDispatch& call, const DispatchReport& report,
                                 DType dtype) {
  const Ints range =
      report.expert_range.empty() ? Ints{0, report.expert_count} : report.expert_range;
  require(range.size() == 2, "activeExpertRange must have 2 entries, but is {}",
          format_list(range));
  require(report.row_index_type == 0 || report.row_index_type == 1,
          "rowIdxType must be 0 or 1, but is {}", report.row_index_type);
  require(report.count_type >= 0 && report.count_type <= 2,
          "expertTokensNumType must be 0 (cumsum), 1 (count) or 2 (pairs), but is {}",
          report.count_type);
  const RoutingOptions options = options_of(call, range[0], range[1]);
  const Routing routing = route(call.experts, options);
  const bool is_padded = call.drop_pad_mode != 0;
  DispatchedTokens result = fill_rows(call, options, routing, dtype);
  result.row_index =
      report.row_index_type == 1 && !is_padded ? routing.order : routing.destinations;
  if (!report.wants_counts) return result;
  result.counts = count_choices(call.experts, options);
  if (!is_padded && report.count_type == 0) result.counts = cumsum(result.counts, 0, DType::Int64);
  if (report.count_type == 2)
    result.counts = count_pairs(result.counts, range[0], report.expert_count);
  return result;
}

SortedChoices sort_choices(const Tensor& x, const Tensor& numbers, const Tensor& experts,
                           int64_t active_tokens) {
  require_rank(x, 2);
  require_shape(experts, {x.shape[0], experts.size(-1)});
  require_shape(numbers, experts.shape);
  require(active_tokens >= 0, "activeNum must not be negative, but is {}", active_tokens);
  const auto [sorted, order] = sort(experts.flatten(), 0, Extreme::Smallest);
  const Tensor choices = index_select(numbers.flatten(), 0, order);
  const int64_t tokens = x.shape[0];
  const Tensor active = choices.narrow(0, 0, std::min(active_tokens, tokens) * experts.shape[1]);
  return {take_rows(x, active - token_of(active, tokens) * tokens),
          add_into_rows(iota(choices.numel()), choices, choices.numel()), sorted};
}

Tensor count_choices_up_to(const Tensor& experts, int64_t expert_count) {
  return cumsum(count_choices(experts, {.end_expert = expert_count}), 0, DType::Int64);
}

Expr combine_expert_outputs(const ExpertOutputs& call, int64_t tokens) {
  require(call.mode >= 0 && call.mode <= 3, "dropPadMode must be in [0, 3], but is {}", call.mode);
  require_rank(call.rows, 2, 3);
  const Tensor index = call.mode < 2 ? call.row_index.reshape({-1, tokens}).transpose()
                                     : call.row_index.reshape({tokens, -1});
  const int64_t width = call.rows.shape[-1];
  Expr total = combine_rows(call.rows.reshape({-1, width}), index, call.weights);
  if (call.bias.defined()) {
    require(call.experts.defined(), "expertIdx must be given with bias");
    require_shape(call.experts, index.shape);
    total = total + combine_rows(call.bias, call.experts, call.weights);
  }
  for (const Tensor& skip : {call.first_skip, call.second_skip}) {
    require_shape(skip, {tokens, width});
    if (skip.defined()) total = total + skip;
  }
  return total;
}

ACLNN(MoeInitRouting, (In, x), (In, rowIdx), (In, expertIdx), (int64_t, activeNum),
      (Out, expandedXOut), (Out, expandedRowIdxOut), (Out, expandedExpertIdxOut)) {
  const SortedChoices result = sort_choices(x, rowIdx, expertIdx, activeNum);
  store(expandedXOut, result.rows);
  store(expandedRowIdxOut, result.row_index);
  store(expandedExpertIdxOut, result.experts);
}

ACLNN(MoeInitRoutingV2, (In, x), (In, expertIdx), (int64_t, activeNum), (int64_t, expertCapacity),
      (int64_t, expertNum), (int64_t, dropPadMode), (int64_t, expertTokensCountOrCumsumFlag),
      (bool, expertTokensBeforeCapacityFlag), (Out, expandedXOut), (Out, expandedRowIdxOut),
      (MaybeOut, expertTokensCountOrCumsumOut), (MaybeOut, expertTokensBeforeCapacityOut)) {
  store_routing_v2({x, expertIdx, {}, {}, activeNum, expertCapacity, dropPadMode, -1}, expertNum,
                   expertTokensCountOrCumsumFlag, expertTokensBeforeCapacityFlag,
                   {expandedXOut, expandedRowIdxOut, expertTokensCountOrCumsumOut,
                    expertTokensBeforeCapacityOut});
}

ACLNN(MoeInitRoutingQuantV2, (In, x), (In, expertIdx), (MaybeIn, scale), (MaybeIn, offset),
      (int64_t, activeNum), (int64_t, expertCapacity), (int64_t, expertNum), (int64_t, dropPadMode),
      (int64_t, expertTokensCountOrCumsumFlag), (bool, expertTokensBeforeCapacityFlag),
      (int64_t, quantMode), (Out, expandedXOut), (Out, expandedRowIdxOut),
      (MaybeOut, expertTokensCountOrCumsumOut), (MaybeOut, expertTokensBeforeCapacityOut),
      (MaybeOut, dynamicQuantScaleOut)) {
  store_routing_v2({x, expertIdx, scale, offset, activeNum, expertCapacity, dropPadMode, quantMode},
                   expertNum, expertTokensCountOrCumsumFlag, expertTokensBeforeCapacityFlag,
                   {expandedXOut, expandedRowIdxOut, expertTokensCountOrCumsumOut,
                    expertTokensBeforeCapacityOut, dynamicQuantScaleOut});
}

ACLNN(MoeInitRoutingV3, (In, x), (In, expertIdx), (MaybeIn, scale), (MaybeIn, offset),
      (int64_t, activeNum), (int64_t, expertCapacity), (int64_t, expertNum), (int64_t, dropPadMode),
      (int64_t, expertTokensNumType), (bool, expertTokensNumFlag), (int64_t, quantMode),
      (IntList, activeExpertRange), (int64_t, rowIdxType), (Out, expandedXOut),
      (Out, expandedRowIdxOut), (MaybeOut, expertTokensCountOrCumsumOut),
      (MaybeOut, expandedScaleOut)) {
  const DispatchedTokens result = dispatch_tokens(
      {x, expertIdx, scale, offset, activeNum, expertCapacity, dropPadMode, quantMode},
      {expertNum, activeExpertRange, rowIdxType, expertTokensNumType, expertTokensNumFlag},
      expandedXOut.dtype);
  store_rows(expandedXOut, expandedScaleOut, result);
  store(expandedRowIdxOut, result.row_index);
  if (expertTokensNumFlag) store(expertTokensCountOrCumsumOut, result.counts);
}

ACLNN(MoeComputeExpertTokens, (In, sortedExperts), (int64_t, numExperts), (Out, out)) {
  require_shape(out, {numExperts});
  store(out, count_choices_up_to(sortedExperts, numExperts));
}

ACLNN(MoeFinalizeRouting, (In, expandedX), (MaybeIn, x1), (MaybeIn, x2), (MaybeIn, bias),
      (MaybeIn, scales), (In, expandedRowIdx), (MaybeIn, expertIdx), (Out, out)) {
  store_combined(out, {expandedX, expandedRowIdx, x1, x2, bias, scales, expertIdx});
}

ACLNN(MoeFinalizeRoutingV2, (In, expandedX), (In, expandedRowIdx), (MaybeIn, x1), (MaybeIn, x2),
      (MaybeIn, bias), (MaybeIn, scales), (MaybeIn, expertIdx), (int64_t, dropPadMode),
      (Out, out)) {
  store_combined(out, {expandedX, expandedRowIdx, x1, x2, bias, scales, expertIdx, dropPadMode});
}

/// The shape of `out` implies `k`.
ACLNN(MoeFinalizeRoutingV4, (In, expandedX), (In, expandedRowIdx), (MaybeIn, x1), (MaybeIn, x2),
      (MaybeIn, bias), (MaybeIn, scales), (MaybeIn, expertIdx), (MaybeIn, x), (MaybeIn, alpha1),
      (MaybeIn, alpha2), (MaybeIn, v), (int64_t, dropPadMode), (IntList, zeroExpertRange),
      (IntList, copyExpertRange), (IntList, constantExpertRange), (int64_t, k), (Out, out)) {
  require(!x.defined() && !alpha1.defined() && !alpha2.defined() && !v.defined() &&
              zeroExpertRange.empty() && copyExpertRange.empty() && constantExpertRange.empty(),
          "Uncanny lacks zero, copy and constant experts, so their arguments must be null");
  store_combined(out, {expandedX, expandedRowIdx, x1, x2, bias, scales, expertIdx, dropPadMode});
}

}  // namespace uncanny::ops
