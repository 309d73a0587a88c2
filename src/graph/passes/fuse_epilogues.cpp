// Moves into a convolution or a product the elementwise work that follows it.

#include <utility>

#include "graph/fused/epilogue.h"
#include "graph/passes/fusion.h"
#include "graph/run/bound_plan.h"
#include "ops/core/math.h"
#include "ops/core/reduce.h"

namespace uncanny::graph {
namespace {

/// A convolution or a product that makes this value, and has no activation yet.
const Node* open_producer(const Rewriter& r, ValueId value, std::string_view type) {
  const Node* node = r.inner(value, type);
  return node && !node->attributes.has(kActivationAttribute) ? node : nullptr;
}

bool is_finite(const Array& array) {
  const Array found = compute({array}, [](const ops::Tensors& x) {
    return any(logical_or(is_nan(x[0]), is_inf(x[0])), all_axes(x[0]));
  });
  return found.item().is(0);
}

/// A convolution with constant floating parameters, and no epilogue but its bias.
struct ConstantConvolution {
  ConstantConvolution(const Rewriter& r, ValueId value) {
    const Node* found = open_producer(r, value, "FusedConvolution");
    const Array* filter = found ? r.graph.constant(found->input(1)) : nullptr;
    if (!filter || filter->shape.size() < 3 || !is_floating(filter->dtype)) return;
    const Array* given = r.graph.constant(found->input(kBias));
    if (found->input(kResidual) != kAbsent || (!given && found->input(kBias) != kAbsent)) return;
    weights = *filter;
    bias = given ? *given : Array::of(0, weights.dtype);
    if (!given || has_channels(given)) node = found;
  }

  bool has_channels(const Array* array) const {
    return array && array->shape == Dims{weights.shape[0]};
  }

  /// The shape of a column with one value for each output channel, against the weights.
  Dims column() const { return Dims::filled(weights.shape.size(), 1).with(0, weights.shape[0]); }

  /// Whether the narrow type would spoil scaled weights, as it would not the weights themselves.
  bool suffers_more(const Array& scaled, const Precision& precision) const {
    if (precision.scope == Precision::Scope::Nowhere || scaled.dtype != DType::Float32)
      return false;
    const Range range = range_in(scaled, precision.narrow);
    return range != Range::Within && range != range_in(weights, precision.narrow);
  }

  /// Replaces `root`, which is output * scale + shift. A scale that is not finite cannot move into
  /// the sum, whose terms of both signs would give NaN.
  bool absorb(Rewriter& r, Node& root, const Array* scale, const Array& shift) const {
    Node fused = extended(*node);
    if (scale != nullptr) {
      if (weights.bytes() > r.budget.left()) return false;
      r.budget.spend(weights.bytes());
      const Array scaled = compute({weights, *scale}, [&](const ops::Tensors& x) {
        return cast(x[0] * x[1].reshape(column()), weights.dtype);
      });
      if (!is_finite(scaled) || suffers_more(scaled, r.precision)) return false;
      fused.inputs[1] = r.add_constant(root.name + "/weight", scaled);
    }
    const Array factor = scale ? *scale : Array::of(1, weights.dtype);
    const Array shifted = compute({bias, factor, shift}, [&](const ops::Tensors& x) {
      const ops::Tensor sum = eval(x[0] * x[1].flatten() + x[2].flatten(), weights.dtype);
      return sum.expand({weights.shape[0]});
    });
    fused.set_input(kBias, r.add_constant(root.name + "/bias", shifted));
    return is_finite(shifted) && r.replace(root, std::move(fused), {node});
  }

  const Node* node = nullptr;  ///< Null if there is no such convolution.
  Array weights;
  Array bias;
};

bool fuse_batch_norm(Rewriter& r, Node& root) {
  if (root.type != "BNInfer" || root.outputs.size() != 1) {
    return false;
  }
  const ConstantConvolution conv(r, root.input(0));
  Arrays parameters;  // Scale, shift, mean and variance.
  for (size_t i = 1; i <= 4; ++i) {
    const Array* parameter = r.graph.constant(root.input(i));
    if (!conv.node || !conv.has_channels(parameter)) return false;
    parameters.push_back(*parameter);
  }
  const float epsilon = root.attribute("epsilon").as_real();
  const Array scale = compute(parameters, [&](const ops::Tensors& p) {
    return cast(p[0], ops::compute_type(conv.weights.dtype)) / sqrt(p[3] + epsilon);
  });
  parameters.push_back(scale);
  return conv.absorb(r, root, &scale,
                     compute(parameters, [](const ops::Tensors& p) { return p[1] - p[2] * p[4]; }));
}

/// A constant with one value for each channel, added or multiplied.
bool fuse_channel_constant(Rewriter& r, Node& root) {
  if (root.type != "Add" && root.type != "Mul") return false;
  return either_order(root, [&](ValueId output, ValueId other) {
    const Array* found = r.graph.constant(other);
    const ConstantConvolution conv(r, found ? output : kAbsent);
    if (!conv.node) return false;
    const Array constant = *found;
    const Dims per_channel = conv.column().slice(0, -1);
    if (constant.shape != per_channel && constant.shape != join({1}, per_channel)) return false;
    const bool scales = root.type == "Mul";
    return conv.absorb(r, root, scales ? &constant : nullptr,
                       scales ? Array::of(0, constant.dtype) : constant);
  });
}

bool fuse_addition(Rewriter& r, Node& root, std::string_view type) {
  return root.type == "Add" && either_order(root, [&](ValueId output, ValueId addend) {
           const Node* producer = open_producer(r, output, type);
           if (!producer || producer->input(kResidual) != kAbsent) return false;
           const Array* constant = r.graph.constant(addend);
           const bool is_bias = producer->type == "FusedProduct" &&
                                producer->attribute("beta").as_real() == 1 &&
                                (constant ? constant->shape.size() : r.rank(addend)) == 1 &&
                                producer->input(kBias) == kAbsent;
           Node fused = extended(*producer);
           fused.set_input(is_bias ? kBias : kResidual, addend);
           return r.replace(root, std::move(fused), {producer});
         });
}

bool fuse_activation(Rewriter& r, Node& root, std::string_view type) {
  const Node* producer = open_producer(r, root.input(0), type);
  if (producer == nullptr || root.outputs.size() != 1) return false;
  Node fused = extended(*producer);
  if (!describe_activation(r.graph, root, fused.attributes)) return false;
  return r.replace(root, std::move(fused), {producer});
}

/// A QuantizedConvolution that makes this value, and does not quantise it yet.
const Node* real_producer(const Rewriter& r, ValueId value) {
  const Node* node = r.inner(value, "QuantizedConvolution");
  return node && node->input(kOutputScale) == kAbsent ? node : nullptr;
}

/// The narrow tile applies bounds. Any other activation is as quick on its own.
bool fuse_quantized_bound(Rewriter& r, Node& root) {
  return (root.type == "Relu" || root.type == "ClipByValue") && real_producer(r, root.input(0)) &&
         fuse_activation(r, root, "QuantizedConvolution");
}

bool fuse_requantisation(Rewriter& r, Node& root) {
  const Node* producer =
      root.type == "OnnxQuantizeLinear" ? real_producer(r, root.input(0)) : nullptr;
  if (producer == nullptr || !quantises_whole_tensor(r.graph, root)) return false;
  Node fused = extended(*producer);
  fused.set_input(kOutputScale, root.input(1));
  fused.set_input(kOutputScale + 1, root.input(2));
  return r.replace(root, std::move(fused), {producer});
}

/// A DequantizeLinear to float32 that makes this value, with one scale for all of it.
const Node* dequantiser(const Rewriter& r, ValueId value) {
  const Node* node = r.inner(value, "OnnxDequantizeLinear");
  return node && quantises_whole_tensor(r.graph, *node) ? node : nullptr;
}

/// Whether a DequantizeLinear has the scale and zero point that a convolution quantises with.
bool undoes(const Rewriter& r, const Node& dequantiser, const Node& convolution) {
  const auto same = [&](int i) {
    const ValueId mine = dequantiser.input(1 + i);
    const ValueId its = convolution.input(kOutputScale + i);
    const Array* a = r.graph.constant(mine);
    const Array* b = r.graph.constant(its);
    return mine == its || (a && b && a->dtype == b->dtype && a->item().is(b->item().real()));
  };
  return same(0) && same(1);
}

/// Quantise(Relu?(Dequantise(convolution) + Dequantise(addend))).
bool fuse_quantized_addition(Rewriter& r, Node& root) {
  if (root.type != "OnnxQuantizeLinear" || !quantises_whole_tensor(r.graph, root)) return false;
  const Node* relu = r.inner(root.input(0), "Relu");
  const Node* sum = r.inner((relu ? relu : &root)->input(0), "Add");
  if (sum == nullptr) return false;
  return either_order(*sum, [&](ValueId output, ValueId addend) {
    const Node* own = dequantiser(r, output);
    const Node* other = dequantiser(r, addend);
    const Node* conv = own ? r.inner(own->input(0), "QuantizedConvolution") : nullptr;
    if (!conv || !other || conv->input(kQuantizedAddend) != kAbsent || !undoes(r, *own, *conv))
      return false;
    Node fused = extended(*conv);
    for (int i = 0; i < 3; ++i) fused.set_input(kQuantizedAddend + i, other->input(i));
    for (int i = 1; i < 3; ++i) fused.set_input(kQuantizedAddend + 2 + i, root.input(i));
    Nodes absorbed{conv, own, other, sum};
    if (relu) {
      fused.attributes.set_integer("rectifies_sum", 1);
      absorbed.push_back(relu);
    }
    return r.replace(root, std::move(fused), absorbed);
  });
}

constexpr FusionPass kPasses[] = {
    {"QuantConvActivationFusionPass", fuse_quantized_bound},
    {"QuantConvRequantFusionPass", fuse_requantisation},
    {"QuantConvAddFusionPass", fuse_quantized_addition},
    {"ConvBatchnormFusionPass", fuse_batch_norm},
    {"ConvScaleBiasFusionPass", fuse_channel_constant},
    {"ConvAddFusionPass",
     [](Rewriter& r, Node& n) { return fuse_addition(r, n, "FusedConvolution"); }},
    {"ConvActivationFusionPass",
     [](Rewriter& r, Node& n) { return fuse_activation(r, n, "FusedConvolution"); }},
    {"MatMulBiasAddFusionPass",
     [](Rewriter& r, Node& n) { return fuse_addition(r, n, "FusedProduct"); }},
    {"MatMulActivationFusionPass",
     [](Rewriter& r, Node& n) { return fuse_activation(r, n, "FusedProduct"); }},
};

}  // namespace

FusionPasses epilogue_passes() { return kPasses; }

}  // namespace uncanny::graph
