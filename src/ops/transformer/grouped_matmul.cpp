#include "ops/transformer/grouped_matmul.h"

#include <algorithm>

#include "base/choices.h"
#include "ops/aclnn/entry.h"
#include "ops/elementwise/activations.h"
#include "ops/quantization/quantize.h"
#include "ops/transformer/experts.h"

namespace uncanny::ops {
namespace {

Expr activate(const Expr& x, int64_t code) {
  if (code == 0) return x;
  if (code == 1) return relu(x);
  if (code == 2) return gelu_tanh(x);
  if (code == 4) return fast_gelu(x);
  require(code == 5,
          "actType must be 0 (none), 1 (ReLU), 2 (tanh GELU), 4 (fast GELU) or 5 (SiLU), but is {}",
          code);
  return silu(x);
}

bool has_stacked_weight(const GroupedCall& call) {
  return call.weight.size() == 1 && call.weight[0].rank() == 3;
}

/// The layer of groups [first, first + count).
ExpertLayer layer_of(const GroupedCall& call, int64_t first, int64_t count) {
  const bool stacked = has_stacked_weight(call);
  const auto part = [&](const Tensors& list) {
    if (list.empty() || !list[0].defined()) return Tensor{};
    if (stacked) {
      return (list[0].rank() == 1 ? list[0].unsqueeze(1) : list[0]).narrow(0, first, count);
    }
    require(list.size() == call.weight.size(), "{} must have {} tensors, as weight has, but has {}",
            name_of(list[0]), call.weight.size(), list.size());
    return stack({list.begin() + first, list.begin() + first + count}, 0);
  };
  return {.weights =
              stacked ? unstack(call.weight[0].narrow(0, first, count))
                      : Tensors(call.weight.begin() + first, call.weight.begin() + first + count),
          .bias = part(call.bias),
          .scale = part(call.scale),
          .weight_scale = part(call.weight_scale),
          .weight_offset = part(call.weight_offset)};
}

Tensor apply_layer(const Tensor& x, const ExpertLayer& layer, const Groups& groups,
                   int64_t activation, DType dtype) {
  const bool is_real = is_floating(dtype) && !is_tiny_float(dtype);
  const DType of_product = is_real && activation == 0 ? dtype : DType::Float32;
  const Expr value = activate(apply_experts(token_rows(x), layer, groups, of_product), activation);
  const Tensor result = eval(is_real ? value : saturate(value, dtype), dtype);
  return result.reshape(x.shape.with(-1, result.shape[-1]));
}

/// A tensor for each group: the list itself, or its one tensor cut as `model` is.
Tensors one_per_group(const Tensors& list, const Tensors& model) {
  if (list.size() != 1 || model.size() == 1) return list;
  Tensors pieces;
  int64_t start = 0;
  for (const Tensor& piece : model) {
    pieces.push_back(list[0].narrow(0, start, piece.size(0)));
    start += piece.size(0);
  }
  require(start == list[0].size(0), "{} must have {} rows, but has shape {}", name_of(list[0]),
          start, list[0].shape);
  return pieces;
}

/// Groups that each have an `x` of their own.
Tensors separate_products(const GroupedCall& call, int64_t count, DType dtype) {
  const Tensors token_scales = one_per_group(call.token_scale, call.x);
  require(
      std::ssize(call.x) == count && (token_scales.empty() || std::ssize(token_scales) == count),
      "x or y, and any perTokenScale, must have a tensor for each of {} groups, but have {} and {}",
      count, call.x.size(), token_scales.size());
  Tensors results;
  for (int64_t i = 0; i < count; ++i) {
    ExpertLayer layer = layer_of(call, i, 1);
    if (!token_scales.empty()) layer.token_scale = token_scales[i];
    const Groups all(call.x[i].shape.slice(0, -1).product());
    results.push_back(apply_layer(call.x[i], layer, all, call.activation, dtype));
  }
  return results;
}

Tensor inner_products(const GroupedCall& call, DType dtype) {
  require(
      call.x.size() == 1 && call.weight.size() == 1 && call.group_list.defined() &&
          call.bias.empty() && call.scale.empty() && call.token_scale.empty() &&
          call.weight_scale.empty() && call.activation == 0,
      "with groupType 2, Uncanny takes one x, weight and y, and a groupList, but no bias, scale "
      "or activation");
  const Groups groups(call.group_list, group_list_kind(call.list_type), call.group_list.size(0),
                      call.x[0].size(-1));
  return product_by_inner_groups(call.x[0], call.weight[0], groups, dtype);
}

void require_matrices(const Tensors& list) {
  require(!list.empty() && std::ranges::all_of(list, &Tensor::defined),
          "x, weight and y must each hold one or more tensors, none of them null");
  for (const Tensor& tensor : list) require_rank(tensor, 2, 8);
}

/// If `x` or `y` has several tensors, they give the sizes of the groups.
void store_grouped(const Tensors& y, GroupedCall call) {
  require_matrices(call.x);
  require_matrices(y);
  const bool cuts_rows = call.group_type != GroupedCall::kInnerAxis;
  const Tensors outputs = one_per_group(y, call.x);
  if (cuts_rows) call.x = one_per_group(call.x, y);
  const Tensors results = grouped_matmul(call, y[0].dtype);
  require(outputs.size() == results.size(), "y must have one tensor or {}, but has {}",
          results.size(), y.size());
  for (size_t i = 0; i < results.size(); ++i) {
    require_dtype(outputs[i], {y[0].dtype});
    if (cuts_rows) require_shape(outputs[i], results[i].shape);
    store(outputs[i], results[i]);
  }
}

void add_inner_groups(const Tensor& y, const Tensor& x, const Tensor& weight, const Tensor& list,
                      bool transpose_x, bool transpose_weight, int64_t group_type,
                      int64_t list_type) {
  require(group_type == GroupedCall::kInnerAxis, "groupType must be 2, but is {}", group_type);
  const Tensor left = transpose_x ? x.transpose() : x;
  const Groups groups(list, group_list_kind(list_type), list.size(0), left.size(-1));
  const Tensor products = product_by_inner_groups(
      left, transpose_weight ? weight.transpose() : weight, groups, DType::Float32);
  store(y, y + products.reshape(y.shape));
}

}  // namespace

GroupList group_list_kind(int64_t list_type) {
  using enum GroupList;
  return from_code<GroupList>("groupListType", list_type,
                              {{0, "ends", Ends}, {1, "lengths", Lengths}, {2, "pairs", Pairs}});
}

Tensors grouped_matmul(const GroupedCall& call, DType dtype) {
  require_matrices(call.x);
  require_matrices(call.weight);
  require(call.offset.empty(), "offset must be null: Uncanny lacks the modes that use it");
  if (call.group_type == GroupedCall::kInnerAxis) return {inner_products(call, dtype)};
  require(call.group_type == GroupedCall::kRows || call.group_type == GroupedCall::kNoAxis,
          "groupType must be -1, 0 or 2, but is {}", call.group_type);
  const int64_t count =
      has_stacked_weight(call) ? call.weight[0].shape[0] : std::ssize(call.weight);
  if (call.x.size() > 1 || !call.group_list.defined()) return separate_products(call, count, dtype);
  ExpertLayer layer = layer_of(call, 0, count);
  if (!call.token_scale.empty()) layer.token_scale = call.token_scale[0];
  require_rank(call.x[0], 2);
  const Groups groups(call.group_list, group_list_kind(call.list_type), count, call.x[0].shape[0]);
  return {apply_layer(call.x[0], layer, groups, call.activation, dtype)};
}

ACLNN(GroupedMatmul, (InList, x), (InList, weight), (InList, bias), (InList, scale),
      (InList, offset), (InList, antiquantScale), (InList, antiquantOffset), (IntList, groupList),
      (int64_t, splitItem), (OutList, y)) {
  store_grouped(y, {x,
                    weight,
                    bias,
                    scale,
                    offset,
                    antiquantScale,
                    antiquantOffset,
                    {},
                    groupList.empty() ? Tensor{} : constant(groupList)});
}

/// The later versions differ only in hints for tuning. The sizes of the lists imply `splitItem`.
#define GROUPED_MATMUL(Name, ...)                                                               \
  ACLNN(Name, (InList, x), (InList, weight), (InList, bias), (InList, scale), (InList, offset), \
        (InList, antiquantScale), (InList, antiquantOffset), (InList, perTokenScale),           \
        (MaybeIn, groupList), (InList, activationInput), (InList, activationQuantScale),        \
        (InList, activationQuantOffset), (int64_t, splitItem), (int64_t, groupType),            \
        (int64_t, groupListType), (int64_t, actType), __VA_ARGS__ __VA_OPT__(, )(OutList, out), \
        (OutList, activationFeatureOut), (OutList, dynQuantScaleOut)) {                         \
    require(activationInput.empty() && activationQuantScale.empty() &&                          \
                activationQuantOffset.empty() && activationFeatureOut.empty() &&                \
                dynQuantScaleOut.empty(),                                                       \
            "the activation's own inputs and outputs, and dynQuantScaleOut, must be null");     \
    store_grouped(out, {x, weight, bias, scale, offset, antiquantScale, antiquantOffset,        \
                        perTokenScale, groupList, groupType, groupListType, actType});          \
  }

GROUPED_MATMUL(GroupedMatmulV4)
GROUPED_MATMUL(GroupedMatmulV5, (IntList, tuningConfig))
GROUPED_MATMUL(GroupedMatmulWeightNz, (IntList, tuningConfig), (int64_t, quantGroupSize))

ACLNN(GroupedMatmulAdd, (In, x), (In, weight), (In, groupList), (InOut, yRef), (bool, transposeX),
      (bool, transposeWeight), (int64_t, groupType)) {
  add_inner_groups(yRef, x, weight, groupList, transposeX, transposeWeight, groupType, 0);
}

ACLNN(GroupedMatmulAddV2, (In, x), (In, weight), (In, groupList), (InOut, yRef), (bool, transposeX),
      (bool, transposeWeight), (int64_t, groupType), (int64_t, groupListType)) {
  add_inner_groups(yRef, x, weight, groupList, transposeX, transposeWeight, groupType,
                   groupListType);
}

}  // namespace uncanny::ops
