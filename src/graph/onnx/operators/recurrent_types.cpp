// ONNX's recurrent layers. The library runs the usual cells, and the others are unrolled.

#include <algorithm>

#include "base/text.h"
#include "ops/elementwise/activations.h"
#include "ops/indexing/indexing.h"
#include "ops/matmul/matmul.h"
#include "ops/recurrent/recurrent.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

constexpr const char* kDirections = "forward reverse bidirectional";

enum class Recurrence : uint8_t { Plain, Gru, Lstm };

struct GateFunction {
  Expr operator()(const Expr& x) const {
    if (name == "sigmoid") return sigmoid(x);
    if (name == "tanh") return tanh(x);
    if (name == "relu") return relu(x);
    if (name == "affine") return x * alpha + beta;
    if (name == "leakyrelu") return leaky_relu(x, alpha);
    if (name == "thresholdedrelu") return where(x > alpha, x, 0);
    if (name == "scaledtanh") return tanh(x * beta) * alpha;
    if (name == "hardsigmoid") return clamp(x * alpha + beta, 0, 1);
    if (name == "elu") return elu(x, alpha);
    return name == "softsign" ? x / (abs(x) + 1) : softplus(x);
  }

  std::string_view name;
  int parameter_count = 0;
  double alpha = 0;
  double beta = 0;
};

constexpr GateFunction kGateFunctions[] = {
    {"sigmoid"},
    {"tanh"},
    {"relu"},
    {"softsign"},
    {"softplus"},
    {"leakyrelu", 1, 0.01},
    {"thresholdedrelu", 1, 1},
    {"elu", 1, 1},
    {"affine", 2, 1, 0},
    {"scaledtanh", 2, 1, 1},
    {"hardsigmoid", 2, 0.2, 0.5},
};

/// Each function that has an alpha or a beta takes the next one that is given.
std::vector<GateFunction> gate_functions(const std::vector<std::string>& names,
                                         std::span<const float> alphas,
                                         std::span<const float> betas) {
  const auto take = [](std::span<const float>& values, double& parameter) {
    if (values.empty()) return;
    parameter = values.front();
    values = values.subspan(1);
  };
  std::vector<GateFunction> functions;
  for (const std::string& name : names) {
    const auto* found = std::ranges::find(kGateFunctions, to_lower(name), &GateFunction::name);
    require(found != std::end(kGateFunctions), "ONNX has no activation {:?}", name);
    GateFunction& function = functions.emplace_back(*found);
    if (function.parameter_count > 0) take(alphas, function.alpha);
    if (function.parameter_count > 1) take(betas, function.beta);
  }
  return functions;
}

/// One direction's equations, with the gates in the library's order.
struct CellForm {
  std::vector<GateFunction> usual_functions() const {
    if (kind == Recurrence::Plain) return {{"tanh"}};
    if (kind == Recurrence::Gru) return {{"sigmoid"}, {"tanh"}};
    return {{"sigmoid"}, {"tanh"}, {"tanh"}};
  }

  bool is_in_library() const {
    return (kind == Recurrence::Lstm || resets_product) && !clip && !couples_gates &&
           !peepholes.defined() &&
           std::ranges::equal(functions, usual_functions(), {}, &GateFunction::name,
                              &GateFunction::name);
  }

  RecurrentState next(const Tensor& from_input, const RecurrentState& state,
                      const RecurrentWeights& weights) const;

  Recurrence kind;
  std::vector<GateFunction> functions;
  std::optional<double> clip;
  bool resets_product = false;  ///< A GRU's reset gate applies after the hidden product.
  bool couples_gates = false;   ///< An LSTM forgets as much as it takes in.
  Tensor peepholes;             ///< Of the input, output and forget gates.
};

RecurrentState CellForm::next(const Tensor& from_input, const RecurrentState& state,
                              const RecurrentWeights& weights) const {
  const int64_t width = state.hidden.shape[1];
  const auto part = [&](const Tensor& of, int64_t axis, int64_t gate) {
    return of.defined() ? of.narrow(axis, gate * width, width) : Tensor{};
  };
  const auto product = [&](int64_t gate, const Tensor& hidden) {
    return linear(hidden, part(weights.hidden, 0, gate), part(weights.hidden_bias, 0, gate));
  };
  const auto activated = [&](size_t function, int64_t gate, const Expr& from_state) {
    const Expr total = part(from_input, 1, gate) + from_state;
    return eval(functions[function](clip ? clamp(total, -*clip, *clip) : total));
  };
  const Tensor& hidden = state.hidden;
  if (kind == Recurrence::Plain) return {activated(0, 0, product(0, hidden))};
  if (kind == Recurrence::Gru) {
    const Tensor reset = activated(0, 0, product(0, hidden));
    const Tensor update = activated(0, 1, product(1, hidden));
    const Expr recalled =
        resets_product ? reset * product(2, hidden) : Expr(product(2, eval(reset * hidden)));
    return {eval((1 - update) * activated(1, 2, recalled) + update * hidden)};
  }
  const auto gate_on = [&](const Tensor& cell, int64_t gate, int64_t peephole) {
    const Expr seen = peepholes.defined() ? part(peepholes, 0, peephole) * cell : 0;
    return activated(0, gate, product(gate, hidden) + seen);
  };
  const Tensor input = gate_on(state.cell, 0, 0);
  const Expr forget = couples_gates ? 1 - input : Expr(gate_on(state.cell, 1, 2));
  const Tensor cell = eval(forget * state.cell + input * activated(1, 2, product(2, hidden)));
  return {eval(gate_on(cell, 3, 1) * functions[2](cell)), cell};
}

RecurrentResult run_unrolled(const CellForm& form, const RecurrentLayer& layer) {
  constexpr int64_t kMostSteps = 16384;
  const int64_t steps = layer.x.shape[0];
  require(steps <= kMostSteps, "this kind of layer may run at most {} steps, but has {}",
          kMostSteps, steps);
  const Tensor from_input = linear(widened(layer.x), layer.weights.input, layer.weights.input_bias);
  const Dims shape{layer.x.shape[1], layer.weights.hidden.shape[1]};
  const Tensor output = empty(join({steps}, shape), from_input.dtype);
  const auto or_zeros = [&](const Tensor& given) {
    require_shape(given, shape);
    return given.defined() ? given : zeros(shape, output.dtype);
  };
  RecurrentState state{or_zeros(layer.initial.hidden), or_zeros(layer.initial.cell)};
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t time = layer.reverse ? steps - 1 - i : i;
    const RecurrentState next = form.next(from_input.select(0, time), state, layer.weights);
    const Expr active =
        layer.active.defined() ? truth(layer.active.select(0, time).unsqueeze(1)) : true;
    assign(output.select(0, time), where(active, next.hidden, 0));
    state.hidden = eval(where(active, next.hidden, state.hidden));
    if (next.cell.defined()) state.cell = eval(where(active, next.cell, state.cell));
  }
  return {output, state};
}

/// ONNX's gates, along the first axis, in the operator library's order.
Tensor reorder_gates(const Tensor& gates, Recurrence kind) {
  if (!gates.defined() || kind == Recurrence::Plain) return gates;
  const Ints order = kind == Recurrence::Lstm ? Ints{0, 2, 3, 1} : Ints{1, 0, 2};
  const Tensor split = gates.split_axis(0, {std::ssize(order), gates.size(0) / std::ssize(order)});
  return index_select(split, 0, constant(order)).reshape(gates.shape);
}

/// The inputs, as ONNX lays them out for all directions.
struct LayerInputs {
  Tensor x;
  Tensor input_weights;
  Tensor hidden_weights;
  Tensor biases;
  Tensor lengths;
  Tensor initial_hidden;
  Tensor initial_cell;
};

/// `all` has the functions and the peepholes of every direction.
Results run_directions(const CellForm& all, const LayerInputs& given, std::string_view direction,
                       bool batch_first) {
  for (const Tensor& each : {given.x, given.input_weights, given.hidden_weights}) {
    require_rank(each, 3);
  }
  const auto time_first = [&](const Tensor& x) { return batch_first ? x.transpose(0, 1) : x; };
  const Tensor x = time_first(given.x);
  const int ways = direction == "bidirectional" ? 2 : 1;
  const int64_t per_way = std::ssize(all.usual_functions());
  require(all.functions.empty() || std::ssize(all.functions) >= ways * per_way,
          "activations must name {} functions, but has {}", ways * per_way, all.functions.size());

  Tensors outputs, hiddens, cells;
  for (int way = 0; way < ways; ++way) {
    const auto state = [&](const Tensor& both) {
      return both.defined() ? time_first(both).select(0, way) : Tensor{};
    };
    const auto gates = [&](const Tensor& both) {
      return reorder_gates(both.select(0, way), all.kind);
    };
    const auto bias = [&](int which) {
      if (!given.biases.defined()) return Tensor{};
      return reorder_gates(given.biases.select(0, way).reshape({2, -1}).select(0, which), all.kind);
    };
    CellForm form = all;
    form.functions = all.usual_functions();
    if (!all.functions.empty()) {
      std::copy_n(all.functions.begin() + way * per_way, per_way, form.functions.begin());
    }
    if (all.peepholes.defined()) form.peepholes = all.peepholes.select(0, way);
    const RecurrentLayer layer{
        .cell = all.kind == Recurrence::Lstm ? Cell::Lstm : Cell::Gru,
        .x = x,
        .weights = {gates(given.input_weights), gates(given.hidden_weights), bias(0), bias(1)},
        .initial = {state(given.initial_hidden), state(given.initial_cell)},
        .active = given.lengths.defined() ? eval(iota(x.shape[0]).unsqueeze(1) < given.lengths)
                                          : Tensor{},
        .reverse = direction == "reverse" || way == 1};
    const RecurrentResult result =
        form.is_in_library() ? run_recurrent(layer) : run_unrolled(form, layer);
    outputs.push_back(result.output);
    hiddens.push_back(result.last.hidden);
    cells.push_back(result.last.cell);
  }
  const Tensor y = stack(outputs, 1);
  Results results{cast(batch_first ? y.move_axis(2, 0) : y, x.dtype),
                  cast(time_first(stack(hiddens, 0)), x.dtype)};
  if (all.kind == Recurrence::Lstm)
    results.each.emplace_back(cast(time_first(stack(cells, 0)), x.dtype));
  return results;
}

}  // namespace

// hidden_size repeats the width of r.

OP_TYPE(OnnxRNN, (In, x), (In, w), (In, r), (Maybe<In>, b), (Maybe<In>, sequence_lens),
        (Maybe<In>, initial_h), (Out, y), (Out, y_h), (Choice, direction, kDirections),
        (Flag, layout, false), (TextList, activations, {}), (RealList, activation_alpha, {}),
        (RealList, activation_beta, {}), (Maybe<Real>, clip), (Ignored<Int>, hidden_size)) {
  const CellForm form{Recurrence::Plain,
                      gate_functions(activations, activation_alpha, activation_beta), clip};
  return run_directions(form, {x, w, r, b, sequence_lens, initial_h}, direction, layout);
}

OP_TYPE(OnnxGRU, (In, x), (In, w), (In, r), (Maybe<In>, b), (Maybe<In>, sequence_lens),
        (Maybe<In>, initial_h), (Out, y), (Out, y_h), (Choice, direction, kDirections),
        (Flag, layout, false), (TextList, activations, {}), (RealList, activation_alpha, {}),
        (RealList, activation_beta, {}), (Maybe<Real>, clip), (Ignored<Int>, hidden_size),
        (Flag, linear_before_reset, false)) {
  const CellForm form{.kind = Recurrence::Gru,
                      .functions = gate_functions(activations, activation_alpha, activation_beta),
                      .clip = clip,
                      .resets_product = linear_before_reset};
  return run_directions(form, {x, w, r, b, sequence_lens, initial_h}, direction, layout);
}

OP_TYPE(OnnxLSTM, (In, x), (In, w), (In, r), (Maybe<In>, b), (Maybe<In>, sequence_lens),
        (Maybe<In>, initial_h), (Maybe<In>, initial_c), (Maybe<In>, p), (Out, y), (Out, y_h),
        (Out, y_c), (Choice, direction, kDirections), (Flag, layout, false),
        (TextList, activations, {}), (RealList, activation_alpha, {}),
        (RealList, activation_beta, {}), (Maybe<Real>, clip), (Ignored<Int>, hidden_size),
        (Flag, input_forget, false)) {
  require_rank(p, 2);
  const CellForm form{.kind = Recurrence::Lstm,
                      .functions = gate_functions(activations, activation_alpha, activation_beta),
                      .clip = clip,
                      .couples_gates = input_forget,
                      .peepholes = p};
  return run_directions(form, {x, w, r, b, sequence_lens, initial_h, initial_c}, direction, layout);
}

}  // namespace uncanny::graph
