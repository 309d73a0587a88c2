#include "ops/transformer/quantized_swiglu.h"

#include "acl/acl_base.h"
#include "base/choices.h"
#include "base/integer_math.h"
#include "ops/aclnn/tiled_parameters.h"
#include "ops/quantization/microscaling.h"
#include "ops/quantization/quantize.h"
#include "ops/transformer/experts.h"

namespace uncanny::ops {
namespace {

Expr bounded(const Expr& x, double limit) { return limit == 0 ? x : limit * tanh(x / limit); }

/// Float32 [rows, 2 * width] to [rows, width].
Tensor activate(const Tensor& rows, const SwigluForm& form) {
  const auto [left, right] = halves_of(rows, 1);
  const Tensor gate = form.activates_left ? left : right;
  const Tensor other = form.activates_left ? right : left;
  if (const auto& limits = form.soft_limits) {
    return eval(bounded(gate, limits->gate) * sigmoid(gate) * bounded(other, limits->other));
  }
  if (!form.clipping) return eval(silu(gate) * other);
  const bool has_gate_first = form.activates_left || form.clipping->is_interleaved;
  return clipped_swiglu(has_gate_first ? rows : cat({right, left}, 1), {}, 1, *form.clipping);
}

/// For each row, the values of its group: one, or `width` of them. A vector has one value for each
/// group, or else serves all groups.
Expr of_each_row(const Tensor& values, const Groups& groups, int64_t width) {
  const bool is_shared = values.rank() == 1 && values.numel() != groups.count();
  const Tensor table = values.rank() == 1 ? values.unsqueeze(is_shared ? 0 : 1) : values;
  require(table.rank() == 2 && (table.shape[1] == 1 || table.shape[1] == width),
          "{} must have 1 or {} values for each of {} groups, but has shape {}", name_of(values),
          width, groups.count(), values.shape);
  return is_shared ? table : groups.spread(table);
}

bool is_dynamic(std::string_view mode) {
  return from_name<bool>("quantMode", mode, {{"static", false}, {"dynamic", true}});
}

Tensor dequantized_rows(const DequantizedSwiglu& call, const Tensor& rows, const Groups& groups) {
  if (rows.dtype != DType::Int32) {
    require_floating(call.x);
    require(!call.weight_scale.defined() && !call.token_scale.defined() && !call.bias.defined(),
            "weightScale, activationScale and bias must be null, since x is {}", rows.dtype);
    return dense(rows, DType::Float32);
  }
  const auto by_column = [&](const Tensor& values) {
    return of_each_row(values, groups, rows.shape[1]);
  };
  const bool early = call.bias.defined() && is_integer(call.bias.dtype);
  Expr value = retype(early ? rows + by_column(call.bias) : rows, DType::Float32);
  if (call.weight_scale.defined()) value = value * by_column(call.weight_scale);
  if (call.token_scale.defined()) value = value * call.token_scale.reshape({rows.shape[0], 1});
  if (call.bias.defined() && !early) value = value + by_column(call.bias);
  return eval(value, DType::Float32);
}

Tensor grouped_sums(const GroupedSwiglu& call) {
  GroupedCall product{.x = {call.x},
                      .weight = call.weight,
                      .bias = call.bias,
                      .group_list = call.group_list,
                      .list_type = call.list_type};
  if (call.x.dtype != DType::Int32) {
    product.scale = call.weight_scale;
    product.token_scale = {call.token_scale};
    return grouped_matmul(product, DType::Float32)[0];
  }
  // As floats, the 4-bit integers of `x` make this a product with a quantised weight.
  require(call.bias.empty(), "a bias or weightAssistMatrix must be null when x has 4 bits");
  product.x = {dense(unpack_int4(call.x), DType::Float32)};
  product.weight_scale = call.weight_scale;
  return eval(grouped_matmul(product, DType::Float32)[0] * call.token_scale.unsqueeze(1));
}

/// 4-bit integers, two to a byte.
Tensor packed_in_bytes(const Tensor& levels) {
  const int64_t width = levels.shape[1];
  require(width % 2 == 0, "4-bit results need an even width, but it is {}", width);
  const Tensor whole_words = pad(levels, {0}, {round_up(width, kInt4PerWord) - width});
  return eval(to_quantized(whole_words, DType::Int32))
      .reinterpret(DType::Int8)
      .narrow(1, 0, width / 2);
}

std::optional<SwigluClipping> clipping_of(int64_t mode, double alpha, double limit, double bias) {
  return from_code<std::optional<SwigluClipping>>(
      "swigluMode", mode,
      {{0, "plain", std::nullopt},
       {1, "clipped and interleaved", SwigluClipping{alpha, limit, bias, true}},
       {2, "clipped", SwigluClipping{alpha, limit, bias, false}}});
}

/// Float32 [rows, columns / 2], before it is quantised.
Tensor grouped_activation(const GroupedSwiglu& call) {
  require_rank(call.x, 2);
  if (!is_tiny_float(call.x.dtype)) {
    require_dtype(call.x, {DType::Int8, DType::Int32});
    require_shape(call.token_scale, {call.x.shape[0]});
  }
  require(!call.weight_scale.empty() && call.weight_scale[0].defined(),
          "weightScale must be given");
  const Tensor sums = dense(dense(grouped_sums(call), call.product_type), DType::Float32);
  const Groups groups =
      Groups::or_one(call.group_list, group_list_kind(call.list_type), sums.shape[0]);
  const Tensor activated = activate(sums, call.form);
  Expr value = activated;
  if (call.smoothing.defined()) {
    value = value * of_each_row(call.smoothing, groups, activated.shape[1]);
  }
  // Rows in no group may have any token scale, even NaN.
  return eval(groups.within(value));
}

/// `mode` is 0 for a scale for each row, and 2 for microscaling.
void store_grouped_swiglu(const Tensor& values, const Tensor& scale, const GroupedSwiglu& call,
                          int64_t mode) {
  const Tensor activated = grouped_activation(call);
  if (from_code<bool>("quantMode", mode, {{0, "by token", false}, {2, "MX", true}})) {
    return store_mx(values, scale, activated, {values.dtype});
  }
  store_with_scale(values, scale, quantize_dynamically(activated, {.dtype = values.dtype}));
}

Tensors list_of(const Tensor& tensor) { return tensor.defined() ? Tensors{tensor} : Tensors{}; }

}  // namespace

void store_with_scale(const Tensor& values, const Tensor& scale,
                      const DynamicallyQuantized& result) {
  require_dtype(values, {result.values.dtype()});
  store(values, result.values);
  store(scale, result.scale);
}

SwigluForm limited_swiglu(double limit) {
  require(limit >= 0, "the limit must not be negative, but is {}", limit);
  if (limit == 0) return {};
  return {.clipping = SwigluClipping{.alpha = 1, .limit = limit}};
}

DynamicallyQuantized grouped_swiglu_quantized(const GroupedSwiglu& call) {
  return quantize_dynamically(grouped_activation(call), {});
}

DynamicallyQuantized requantize_through_swiglu(const DequantizedSwiglu& call) {
  const Tensor rows = token_rows(call.x);
  const Groups groups = Groups::or_one(call.group_sizes, GroupList::Lengths, rows.shape[0]);
  const Tensor activated = activate(dequantized_rows(call, rows, groups), call.form);
  const int64_t width = activated.shape[1];
  const Dims shape = call.x.shape.with(-1, width);
  Expr value = activated;
  if (call.scale.defined()) {
    const Expr scale = of_each_row(call.scale, groups, width);
    value = call.is_dynamic ? value * scale : value / scale;
  }
  // CANN documents that an offset has no effect on dynamic quantisation.
  if (call.offset.defined() && !call.is_dynamic) {
    value = value + of_each_row(call.offset, groups, width);
  }
  const Tensor levels = eval(groups.within(value), DType::Float32).reshape(shape);
  Tensor scale = zeros(shape.with(-1, 1), DType::Float32);
  if (call.is_dynamic) scale = symmetric_scale(levels, {-1}, highest_level(call.dtype));
  const Expr scaled = call.is_dynamic ? divide_by_scale(levels, scale) : levels;
  return {to_quantized(round_for(scaled, call.dtype, call.rounding), call.dtype),
          scale.squeeze(-1)};
}

/// Unlike that of its siblings, the scale that this gives is the one that multiplied the values.
ACLNN(SwiGluQuantV2, (In, x), (MaybeIn, smoothScales), (MaybeIn, offsets), (MaybeIn, groupIndex),
      (bool, activateLeft), (Text, quantMode), (int64_t, groupListType), (int, dstType),
      (Out, yOut), (Out, scaleOut)) {
  require_floating(x);
  require_dtype(yOut, {DType::Int8});
  const bool has_4_bits =
      from_code<bool>("dstType", dstType, {{ACL_INT8, "int8", false}, {ACL_INT4, "int4", true}});
  const Tensor activated = activate(dense(token_rows(x), DType::Float32), {activateLeft});
  const int64_t width = activated.shape[1];
  const Groups groups =
      Groups::or_one(groupIndex, group_list_kind(groupListType), activated.shape[0]);
  Expr value = activated;
  if (smoothScales.defined()) value = value * of_each_row(smoothScales, groups, width);
  Tensor factor = zeros({activated.shape[0], 1}, DType::Float32);
  if (is_dynamic(quantMode)) {
    const Tensor smoothed = eval(groups.within(value));
    factor = eval(divide_by_scale(has_4_bits ? 7 : 127, amax(abs(smoothed), {1}, Keep::Axes)));
    value = smoothed * factor;
  } else {
    if (offsets.defined()) value = value + of_each_row(offsets, groups, width);
    value = groups.within(value);
  }
  const Tensor levels =
      has_4_bits ? packed_in_bytes(eval(value)) : eval(saturate(value, DType::Int8));
  store(yOut, levels.reshape(x.shape.with(-1, levels.shape[1])));
  store(scaleOut, factor.reshape(x.shape.slice(0, -1)));
}

ACLNN(DequantSwigluQuant, (In, x), (MaybeIn, weightScale), (MaybeIn, activationScale),
      (MaybeIn, bias), (MaybeIn, quantScale), (MaybeIn, quantOffset), (MaybeIn, groupIndex),
      (bool, activateLeft), (Text, quantMode), (Out, yOut), (Out, scaleOut)) {
  store_with_scale(yOut, scaleOut,
                   requantize_through_swiglu({x,
                                              weightScale,
                                              activationScale,
                                              bias,
                                              quantScale,
                                              quantOffset,
                                              groupIndex,
                                              is_dynamic(quantMode),
                                              {activateLeft}}));
}

ACLNN(DequantSwigluQuantV2, (In, x), (MaybeIn, weightScale), (MaybeIn, activationScale),
      (MaybeIn, bias), (MaybeIn, quantScale), (MaybeIn, quantOffset), (MaybeIn, groupIndex),
      (bool, activateLeft), (Text, quantMode), (Type, dstType), (Text, roundMode),
      (int64_t, activateDim), (int64_t, swigluMode), (double, clampLimit), (double, gluAlpha),
      (double, gluBias), (Out, yOut), (Out, scaleOut)) {
  require_dtype(yOut, {dstType});
  require(wrap_axis(activateDim, x.rank()) == x.rank() - 1,
          "activateDim must be the last, but is {}: Uncanny lacks the others", activateDim);
  const auto clipping = clipping_of(swigluMode, gluAlpha, clampLimit, gluBias);
  store_with_scale(yOut, scaleOut,
                   requantize_through_swiglu({x,
                                              weightScale,
                                              activationScale,
                                              bias,
                                              quantScale,
                                              quantOffset,
                                              groupIndex,
                                              is_dynamic(quantMode),
                                              {activateLeft, clipping},
                                              dstType,
                                              roundMode}));
}

/// As if by two operators: the activation is rounded to the type of `x`.
ACLNN(SwigluMxQuant, (In, x), (MaybeIn, groupIndex), (int64_t, activateDim), (bool, activateLeft),
      (int64_t, swigluMode), (double, clampLimit), (double, gluAlpha), (double, gluBias),
      (int64_t, groupMode), (int64_t, axis), (Type, dstType), (Text, roundMode),
      (int64_t, scaleAlg), (double, maxDtypeValue), (Out, yOut), (Out, mxscaleOut)) {
  require_floating(x);
  const auto is_last = [&](int64_t given) { return wrap_axis(given, x.rank()) == x.rank() - 1; };
  require(!groupIndex.defined() || (groupMode == 0 && is_last(activateDim) && is_last(axis)),
          "with groupIndex, groupMode must be 0 (counts), and activateDim and axis the last: "
          "Uncanny lacks the others");
  const Tensor moved = x.move_axis(activateDim, -1);
  const Tensor activated =
      activate(dense(token_rows(moved), DType::Float32),
               {activateLeft, clipping_of(swigluMode, gluAlpha, clampLimit, gluBias)});
  const Groups groups = Groups::or_one(groupIndex, GroupList::Lengths, activated.shape[0]);
  const Tensor rounded = eval(groups.within(activated), x.dtype);
  store_mx(yOut, mxscaleOut,
           rounded.reshape(moved.shape.with(-1, activated.shape[1])).move_axis(-1, activateDim),
           {dstType, scaleAlg, roundMode, axis, kMxBlock, maxDtypeValue});
}

ACLNN(GroupedMatmulSwigluQuantWeightNZ, (In, x), (TiledIn, weight), (MaybeIn, bias),
      (MaybeIn, offset), (In, weightScale), (In, xScale), (In, groupList), (Out, output),
      (Out, outputScale), (MaybeOut, outputOffset)) {
  require(!offset.defined(), "offset must be null: Uncanny lacks the modes that use it");
  store_with_scale(
      output, outputScale,
      grouped_swiglu_quantized({x, {weight}, {weightScale}, list_of(bias), xScale, groupList}));
  if (outputOffset.defined()) assign(outputOffset, 0);
}

/// The shape of `weightScale` implies whether `dequantMode` is by channel or by group.
#define GROUPED_SWIGLU(Name)                                                                       \
  ACLNN(Name, (In, x), (TiledInList, weight), (InList, weightScale), (InList, weightAssistMatrix), \
        (MaybeIn, bias), (In, xScale), (MaybeIn, smoothScale), (In, groupList),                    \
        (int64_t, dequantMode), (int64_t, dequantDtype), (int64_t, quantMode),                     \
        (int64_t, groupListType), (IntList, tuningConfig), (Out, output), (Out, outputScale)) {    \
    require(!bias.defined(), "bias must be null");                                                 \
    require(dequantMode >= 0 && dequantMode <= 2,                                                  \
            "dequantMode must be 0 (by channel), 1 (by group) or 2 (MX), but is {}", dequantMode); \
    const DType product_type = dtype_from_code(dequantDtype, "dequantDtype");                      \
    require(widens_to_float(product_type), "dequantDtype must be floating, but is {}",             \
            product_type);                                                                         \
    store_grouped_swiglu(output, outputScale,                                                      \
                         {x, weight, weightScale, weightAssistMatrix, xScale, groupList,           \
                          groupListType, smoothScale, SwigluForm{}, product_type},                 \
                         quantMode);                                                               \
  }

GROUPED_SWIGLU(GroupedMatmulSwigluQuantV2)
GROUPED_SWIGLU(GroupedMatmulSwigluQuantWeightNzV2)

}  // namespace uncanny::ops
