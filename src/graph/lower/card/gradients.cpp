// The nodes of backward graphs, with a card's inputs. Convolutions have ONNX's attributes.

#include "graph/lower/card/single_operator.h"
#include "graph/lower/families.h"
#include "graph/lower/window.h"
#include "ops/elementwise/activations.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/matmul/matmul.h"
#include "ops/normalization/norms.h"
#include "ops/normalization/softmax.h"
#include "ops/resampling/grid_sample.h"
#include "ops/transformer/gated.h"

namespace uncanny::graph {
namespace {

using Chain = Expr (*)(const Expr& gradient, const Expr& x, const Attributes& attributes);

/// `first` is the position of the gradient among the first two inputs.
void lower_chain(Site& s, Chain chain, int first) {
  const Expr gradient = s.expr(first);
  s.set(0, cast(chain(gradient, s.expr(1 - first), s.attributes), gradient.dtype()));
}

/// `formula` is in terms of the gradient g, the other operand x and the attributes a.
#define CHAIN(first, formula)                                                            \
  [](Site& s) {                                                                          \
    lower_chain(                                                                         \
        s,                                                                               \
        [](const Expr& g, const Expr& x, [[maybe_unused]] const Attributes& a) -> Expr { \
          return formula;                                                                \
        },                                                                               \
        first);                                                                          \
  }

Expr gelu_slope_of(const Expr& x, const Attributes& a) {
  return a.one_of("approximate", {"none", "tanh"}) == "none" ? gelu_slope(x) : gelu_tanh_slope(x);
}

Expr elu_slope(const Expr& x, const Attributes& a) {
  const float scale = a.real("scale", 1);
  const float inner = a.real("input_scale", 1);
  const float depth = a.real("alpha", 1) * scale;
  return where(x > 0, scale,
               (a.flag("is_result") ? x + depth : ops::exp(x * inner) * depth) * inner);
}

Expr within(const Expr& x, float low, float high) { return logical_and(x > low, x < high); }

Expr hard_sigmoid_slope(const Expr& x, const Attributes& a) {
  const float alpha = a.real("alpha", 1.F / 6);
  return where(within(x * alpha + a.real("beta", 0.5F), 0, 1), alpha, 0);
}

void parametric_relu(Site& s) {
  const Tensor gradient = s.tensor(0);
  const Tensor x = s.tensor(1);
  const Tensor slope = s.tensor(2);
  s.set(0, where(x > 0, gradient, gradient * slope));
  s.set(1, cast(sum_to(where(x > 0, 0, gradient * x), slope.shape), slope.dtype));
}

void gated_unit(Site& s) {
  const int64_t axis = s.attributes.integer("dim", -1);
  const auto [value, gate] = halves_of(s.tensor(1), axis);
  const Tensor passed = eval(s.tensor(0) * sigmoid(gate));
  s.set(0, cat({passed, eval(passed * value * sigmoid(-gate))}, axis));
}

void swish_gated_unit(Site& s) {
  const int64_t axis = s.attributes.integer("dim", -1);
  const auto [gate, value] = halves_of(s.tensor(1), axis);
  const Tensor gradient = s.tensor(0);
  s.set(0, cat({eval(gradient * value * swish_slope(gate)), eval(gradient * silu(gate))}, axis));
}

void squared_error(Site& s) {
  const bool averages = s.attributes.one_of("reduction", {"mean", "sum", "none"}) == "mean";
  const Expr difference = s.expr(0) - s.expr(1);
  const auto count = static_cast<double>(averages ? difference.shape().product() : 1);
  s.set(0, cast(difference * s.tensor(2) * (2 / count), s.dtype(0)));
}

void set_all(Site& s, const NormGradients& gradients) {
  s.set(0, gradients.input);
  s.set(1, gradients.weight);
  if (s.wants(2)) s.set(2, gradients.bias);
}

void layer_norm_gradients(Site& s) {
  const Tensor scale = s.tensor(4);
  set_all(s, layer_norm_backward(s.tensor(0), s.tensor(1), scale.rank(), scale, s.tensor(3),
                                 s.tensor(2)));
}

void rms_norm_gradients(Site& s) {
  const Tensor scale = s.tensor(3);
  set_all(s, layer_norm_backward(s.tensor(0), s.tensor(1), scale.rank(), scale, {}, s.tensor(2)));
}

/// Takes the gradient, x, the mean, the variance and, for the gradient of x, the scale.
void batch_norm_gradients(Site& s) {
  const Tensor rstd = eval(rsqrt(widened(s.tensor(3)) + s.attributes.real("epsilon", 1e-4F)));
  set_all(s, batch_norm_backward(s.tensor(0), s.tensor(1), s.optional(4), s.tensor(2), rstd, true));
}

/// The product of the first two inputs, which is the gradient of the third. If that is a single
/// matrix, the product is summed over the batch.
void product_gradient(Site& s) {
  const Tensor a = s.tensor(0);
  const Tensor b = s.tensor(1);
  const Dims operand = s.shape(2);
  require_rank(a, 2, Dims::kCapacity);
  require_rank(b, 2, Dims::kCapacity);
  const Dims batch = broadcast_shapes(a.shape.slice(0, -2), b.shape.slice(0, -2));
  if (operand.slice(0, -2).product() != 1) return s.set(0, matmul(a, b));
  const int64_t depth = batch.product() * b.shape[-2];
  const auto stacked = [&](const Tensor& x) {
    return x.expand(join(batch, x.shape.slice(-2))).reshape({depth, x.shape[-1]});
  };
  s.set(0, matmul(stacked(a.transpose()).transpose(), stacked(b)).reshape(operand));
}

void convolution_input(Site& s) {
  const Dims shape = dims_input(s, 0);
  const ConvolutionOptions options = convolution_options(s.attributes, shape, s.shape(1));
  s.set(0, convolution_input_gradient(s.tensor(2), shape, s.tensor(1), options));
}

void convolution_filter(Site& s) {
  const Dims shape = dims_input(s, 1);
  const ConvolutionOptions options = convolution_options(s.attributes, s.shape(0), shape);
  s.set(0, convolution_weight_gradient(s.tensor(2), s.tensor(0), shape, options));
}

void grid_sampling(Site& s) {
  using enum Interpolation;
  const Attributes& a = s.attributes;
  const GridSampling sampling{
      a.choice<Interpolation>("interpolation_mode",
                              {{"bilinear", Linear}, {"nearest", Nearest}, {"bicubic", Cubic}}),
      grid_padding_of(a), a.flag("align_corners")};
  const Tensors x = {s.tensor(0), s.tensor(1), s.tensor(2)};
  if (s.wants(0)) s.set(0, grid_sample_input_gradient(x[0], x[1], x[2], sampling));
  if (s.wants(1)) s.set(1, grid_sample_grid_gradient(x[0], x[1], x[2], sampling));
}

void unpad(Site& s) {
  Dims shape = s.shape(0);
  const Ints pairs = s.integers(1);
  require(std::ssize(pairs) == 2 * shape.size(), "paddings must have a pair for each dimension");
  for (size_t i = 0; i < pairs.size(); ++i) {
    shape[static_cast<int64_t>(i / 2)] -= checked_length(pairs[i], "a pad", -INT32_MAX);
  }
  lower_as_single_operator(s, "PadV3Grad", {shape}, s.dtype(0));
}

void embedding_table(Site& s) {
  require(!s.shape(0).empty(), "the gradient must have at least one dimension");
  const Dims shape{checked_length(s.attributes.integer("num_weights"), "num_weights"),
                   s.shape(0)[-1]};
  lower_as_single_operator(s, "EmbeddingDenseGrad", {shape}, s.dtype(0));
}

constexpr Operator kOperators[] = {
    {"EluGradV2", "", CHAIN(0, (g * elu_slope(x, a)))},
    {"FastGeluGrad", "", CHAIN(0, (g * fast_gelu_slope(x)))},
    {"GeluGradV2", "", CHAIN(0, (g * gelu_slope_of(x, a)))},
    {"GLUGrad", "", gated_unit},
    {"HardSigmoidGrad", "", CHAIN(0, (g * hard_sigmoid_slope(x, a)))},
    {"HardSwishGrad", "", CHAIN(0, where(x <= -3, 0, where(x < 3, g*(x / 3 + 0.5), g)))},
    {"HardtanhGrad", "",
     CHAIN(1, where(within(x, a.real("min_val", -1), a.real("max_val", 1)), g, 0))},
    {"LeakyReluGrad", "", CHAIN(0, where(x > 0, g, (g * a.real("negative_slope", 0))))},
    {"LogSigmoidGrad", "", CHAIN(0, (g * sigmoid(-x)))},
    {"PReluGrad", "", parametric_relu},
    {"ReluGrad", "", CHAIN(0, where(x > 0, g, 0))},
    {"SigmoidGrad", "", CHAIN(1, (g * x * (1 - x)))},
    {"SwiGluGrad", "", swish_gated_unit},
    {"TanhGrad", "", CHAIN(1, (g * (1 - square(x))))},
    {"ThresholdGradV2D", "", CHAIN(0, where(x > a.real("threshold", 0), g, 0))},

    {"BatchNormGrad", "", batch_norm_gradients},
    {"BNInferGrad", "",
     [](Site& s) { lower_as_single_operator(s, "BNInferGrad", {s.shape(0)}, s.dtype(0)); }},
    {"LayerNormGradV3", "", layer_norm_gradients},
    {"LogSoftmaxGrad", "",
     [](Site& s) { s.set(0, log_softmax_backward(s.tensor(0), s.tensor(1), only_axis(s, "axis"))); }},
    {"MseLossGrad", "", squared_error},
    {"NLLLossGrad", "",
     [](Site& s) { lower_as_single_operator(s, "NLLLossGrad", {s.shape(0)}, s.dtype(0)); }},
    {"RmsNormGrad", "", rms_norm_gradients},
    {"SoftmaxGrad", "",
     [](Site& s) { s.set(0, softmax_backward(s.tensor(1), s.tensor(0), only_axis(s, "axes"))); }},

    {"AdaptiveAvgPool2dGrad", "",
     [](Site& s) {
       lower_as_single_operator(s, "AdaptiveAvgPool2dGrad",
                                {s.attributes.integers("orig_input_shape")}, s.dtype(0));
     }},
    {"AvgPoolV2Grad", "",
     [](Site& s) { lower_as_single_operator(s, "AvgPoolV2Grad", {dims_input(s, 0)}, s.dtype(1)); }},
    {"Conv2DBackpropFilter", "", convolution_filter},
    {"Conv2DBackpropInput", "", convolution_input},
    {"EmbeddingDenseGrad", "", embedding_table},
    {"GridSampler2DGrad", "", grid_sampling},
    {"MatMulGrad", "", product_gradient},
    {"MaxPoolGradWithArgmaxV1", "",
     [](Site& s) { lower_as_single_operator(s, "MaxPoolGradWithArgmaxV1", {s.shape(0)}, s.dtype(0)); }},
    {"PadV3Grad", "", unpad},
    {"RotaryMulGrad", "",
     [](Site& s) {
       lower_as_single_operator(s, "RotaryMulGrad", {s.shape(0), s.shape(1), s.shape(2)}, s.dtype(0));
     }},
};

}  // namespace

Operators card_gradient_operators() { return kOperators; }

}  // namespace uncanny::graph
