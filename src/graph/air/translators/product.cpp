// Matrix products, attention, convolutions and the other work on windows.

#include <algorithm>

#include "base/error.h"
#include "graph/air/translators/families.h"

namespace uncanny::graph::air {
namespace {

void product(Translation& t, std::string_view first_flag, std::string_view second_flag) {
  const bool first = t.attributes.flag(first_flag);
  const bool second = t.attributes.flag(second_flag);
  if (!first && !second) return t.become("BatchMatMulV2", {t.in(0), t.in(1), t.optional(2)});
  const std::string equation =
      format("...{},...{}->...ik", first ? "ji" : "ij", second ? "kj" : "jk");
  const ValueId sums = t.add("Einsum", {t.in(0), t.in(1)}, {text("equation", equation)});
  t.set(0, t.optional(2) == kAbsent ? sums : t.add("Add", {sums, t.in(2)}));
}

void matrix_product(Translation& t) { product(t, "transpose_x1", "transpose_x2"); }
void batched_product(Translation& t) { product(t, "adj_x1", "adj_x2"); }

void inference_attention(Translation& t) {
  // In the order in which the node takes them.
  const std::vector<std::string_view> supported{"query",
                                                "key",
                                                "value",
                                                "pse_shift",
                                                "atten_mask",
                                                "actual_seq_lengths",
                                                "actual_seq_lengths_kv",
                                                "block_table"};
  ValueIds operands(supported.size(), kAbsent);
  for (size_t i = 0; i < t.inputs.size(); ++i) {
    std::string_view name = t.op.inputs[i].parameter;
    // Keys and values may be lists, which are numbered.
    if (name == "key0" || name == "value0") name.remove_suffix(1);
    if (t.op.type == "IncreFlashAttention" && name == "actual_seq_lengths") name = supported[6];
    if (t.inputs[i] == kAbsent) continue;
    const auto found = std::ranges::find(supported, name);
    require(found != supported.end(), "its input {} is not supported", name);
    operands[found - supported.begin()] = t.inputs[i];
  }
  t.keep("InferenceAttention", operands);
}

/// A list without its entries for the batch and the channels.
Ints spatial(const Translation& t, std::string_view name) {
  const std::string_view layout = t.attributes.text("data_format", "NCHW");
  require(layout.starts_with("NC"), "data_format must be NCHW or NCDHW, but is {:?}", layout);
  return Dims(t.attributes.integers(name)).slice(2).to_ints();
}

/// A card lists a pair for each axis. ONNX lists all that come before, then all that come after.
Attribute pads_of(const Translation& t) {
  const Ints& pairs = t.attributes.integers("pads");
  Ints pads;
  for (const size_t side : {0, 1}) {
    for (size_t i = side; i < pairs.size(); i += 2) pads.push_back(pairs[i]);
  }
  return integers("pads", pads);
}

void convolve(Translation& t, std::string_view type, ValueIds operands) {
  t.become(
      type, std::move(operands),
      {integers("strides", spatial(t, "strides")), integers("dilations", spatial(t, "dilations")),
       integers("output_padding", spatial(t, "output_padding")), pads_of(t),
       integer("group", t.attributes.integer("groups", 1))});
}

void convolution(Translation& t) { convolve(t, "Conv2D", {t.in(0), t.in(1), t.optional(2)}); }
void transposed_convolution(Translation& t) {
  convolve(t, "Conv2DTransposeD", {t.in(1), t.in(2), t.optional(3)});
}
void input_gradient(Translation& t) { convolve(t, "Conv2DBackpropInput", t.inputs); }
void filter_gradient(Translation& t) { convolve(t, "Conv2DBackpropFilter", t.inputs); }

void average_pool(Translation& t) {
  if (t.attributes.flag("global_pooling")) return t.become("GlobalAveragePool", {t.in(0)});
  t.attributes.one_of("padding_mode", {"CALCULATED"});
  t.become(
      "AvgPoolV2", {t.in(0)},
      {integers("kernel_shape", spatial(t, "ksize")), integers("strides", spatial(t, "strides")),
       pads_of(t), integer("ceil_mode", t.attributes.flag("ceil_mode")),
       integer("count_include_pad", !t.attributes.flag("exclusive", true)),
       integer("divisor_override", t.attributes.integer("divisor_override", 0))});
}

/// Its second output is for the gradient alone, which finds the maxima again instead.
void max_pool(Translation& t) {
  // The lists are in NHWC order, although the data is not.
  const auto middle = [&](std::string_view name) {
    return Dims(t.attributes.integers(name)).slice(1, 3);
  };
  t.become("MaxPoolV3", {t.in(0)},
           {integers("kernel_shape", middle("ksize").to_ints()),
            integers("strides", middle("strides").to_ints()),
            integers("dilations", middle("dilation").to_ints()),
            integers("pads", join(middle("pads"), middle("pads")).to_ints()),
            integer("ceil_mode", t.attributes.flag("ceil_mode"))});
}

void sample_grid(Translation& t) {
  const auto mode = t.attributes.choice<std::string_view>(
      "interpolation_mode", {{"bilinear", "linear"}, {"nearest", "nearest"}, {"bicubic", "cubic"}});
  t.become("GridSample", t.inputs,
           {text("mode", mode), text("padding_mode", t.attributes.text("padding_mode", "zeros")),
            integer("align_corners", t.attributes.flag("align_corners"))});
}

constexpr TranslatorEntry kTranslators[] = {
    {"AvgPoolV2", average_pool},
    {"BatchMatMul", batched_product},
    {"BatchMatMulV2", batched_product},
    {"Conv2D", convolution},
    {"Conv2DBackpropFilter", filter_gradient},
    {"Conv2DBackpropInput", input_gradient},
    {"Conv2DTranspose", transposed_convolution},
    {"Conv3D", convolution},
    {"Conv3DBackpropFilter", filter_gradient},
    {"Conv3DBackpropInput", input_gradient},
    {"Conv3DTranspose", transposed_convolution},
    {"GridSampler2D", sample_grid},
    {"GridSampler3D", sample_grid},
    {"MatMul", matrix_product},
    {"MatMulV2", matrix_product},
    {"MaxPoolGradWithArgmaxV1", [](Translation& t) { t.keep(t.op.type, {t.in(0), t.in(1)}); }},
    {"MaxPoolWithArgmaxV1", max_pool},

    {"FusedInferAttentionScore", inference_attention},
    {"IncreFlashAttention", inference_attention},
    {"PromptFlashAttention", inference_attention},
};

}  // namespace

Translators product_translators() { return kTranslators; }

}  // namespace uncanny::graph::air
