// Operators that run along one axis: scans, ranking, recurrent layers and window functions.

#include <numbers>

#include "base/text.h"
#include "graph/lower/families.h"
#include "ops/indexing/indexing.h"
#include "ops/matmul/matmul.h"
#include "ops/recurrent/recurrent.h"
#include "ops/reduction/reduction.h"
#include "ops/sorting/sorting.h"

namespace uncanny::graph {
namespace {

template <Tensor (*scan)(const Tensor&, int64_t, DType), int kNeutral>
void accumulate(Site& s) {
  const int64_t given = s.number(1).integer();
  Tensor x = s.tensor(0);
  require_rank(x, 1, Dims::kCapacity);
  const int64_t axis = wrap_axis(given, x.rank());
  const bool reverses = s.attributes.flag("reverse");
  if (reverses) x = x.flip(axis);
  if (s.attributes.flag("exclusive")) {
    const Dims none = Dims::filled(x.rank(), 0);
    x = pad(x, none.with(axis, 1), none.with(axis, -1), kNeutral);
  }
  const Tensor totals = scan(x, axis, x.dtype);
  s.set(0, reverses ? totals.flip(axis) : totals);
}

void rank_top(Site& s) {
  const int64_t count = s.number(1).integer();
  const Extreme first = largest_if(s.attributes.flag("largest", true));
  const Ranked ranked = topk(s.tensor(0), count, axis_of(s, -1), first);
  s.set(0, ranked.values);
  s.set(1, ranked.indices);
}

void reverse_sequences(Site& s) {
  const Tensor x = s.tensor(0);
  require_rank(x, 2, Dims::kCapacity);
  const int64_t time_axis = s.attributes.integer("time_axis", 0);
  const Tensor step = positions(x.size(time_axis), time_axis, x.rank());
  const Tensor length = along(s.tensor(1), s.attributes.integer("batch_axis", 1), x.rank());
  const Tensor source = eval(where(step < length, length - 1 - step, step));
  s.set(0, gather(x, time_axis, source.expand(x.shape)));
}

enum class Recurrence : uint8_t { Plain, Gru, Lstm };

/// ONNX's gates, along the first axis, in the operator library's order.
Tensor reorder_gates(const Tensor& gates, Recurrence kind) {
  if (!gates.defined() || kind == Recurrence::Plain) return gates;
  const Ints order = kind == Recurrence::Lstm ? Ints{0, 2, 3, 1} : Ints{1, 0, 2};
  const Tensor split = gates.split_axis(0, {std::ssize(order), gates.size(0) / std::ssize(order)});
  return index_select(split, 0, constant(order)).reshape(gates.shape);
}

/// The next state of a plain layer, or of a GRU that resets before the hidden product. The library
/// has neither.
Expr next_state(Recurrence kind, const Tensor& from_input, const Tensor& state,
                const RecurrentWeights& weights) {
  if (kind == Recurrence::Plain) {
    return ops::tanh(from_input + linear(state, weights.hidden, weights.hidden_bias));
  }
  const int64_t width = state.shape[1];
  const auto gate = [&](int64_t which, const Tensor& hidden) {
    const Tensor bias = weights.hidden_bias.defined()
                            ? weights.hidden_bias.narrow(0, which * width, width)
                            : Tensor{};
    return from_input.narrow(1, which * width, width) +
           linear(hidden, weights.hidden.narrow(0, which * width, width), bias);
  };
  const Tensor update = eval(sigmoid(gate(1, state)));
  return (1 - update) * ops::tanh(gate(2, eval(sigmoid(gate(0, state)) * state))) + update * state;
}

RecurrentResult run_unrolled(Recurrence kind, const RecurrentLayer& layer) {
  constexpr int64_t kMostSteps = 16384;
  const int64_t steps = layer.x.shape[0];
  require(steps <= kMostSteps, "this kind of layer may run at most {} steps, but has {}",
          kMostSteps, steps);
  const Tensor from_input = linear(widened(layer.x), layer.weights.input, layer.weights.input_bias);
  const Dims shape{layer.x.shape[1], layer.weights.hidden.shape[1]};
  const Tensor output = empty(join({steps}, shape), from_input.dtype);
  Tensor state = layer.initial.hidden.defined() ? layer.initial.hidden : zeros(shape, output.dtype);
  require_shape(state, shape);
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t time = layer.reverse ? steps - 1 - i : i;
    const Tensor next = eval(next_state(kind, from_input.select(0, time), state, layer.weights));
    const Expr active =
        layer.active.defined() ? truth(layer.active.select(0, time).unsqueeze(1)) : true;
    assign(output.select(0, time), where(active, next, 0));
    state = eval(where(active, next, state));
  }
  return {output, {state}};
}

void require_usual_cell(const Site& s, Recurrence kind) {
  const size_t per_direction = kind == Recurrence::Lstm ? 3 : (kind == Recurrence::Gru ? 2 : 1);
  const std::vector<std::string>& names = s.attributes.texts("activations");
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_gate = kind != Recurrence::Plain && i % per_direction == 0;
    require(to_lower(names[i]) == (is_gate ? "sigmoid" : "tanh"),
            "activations other than the default ones are not supported, but one is {:?}", names[i]);
  }
  require(!s.attributes.has("clip") && !s.attributes.flag("input_forget") && !s.has(7),
          "clip, input_forget and peepholes are not supported");
}

/// The inputs are x, the two weights, the biases, the lengths, and the initial states.
void lower_recurrence(Site& s, Recurrence kind) {
  require_usual_cell(s, kind);
  const std::string_view direction =
      s.attributes.one_of("direction", {"forward", "reverse", "bidirectional"});
  const bool batch_first = s.attributes.flag("layout");
  const auto time_first = [&](const Tensor& x) { return batch_first ? x.transpose(0, 1) : x; };
  for (const int index : {0, 1, 2}) require_rank(s.tensor(index), 3);
  const Tensor x = time_first(s.tensor(0));

  Tensors outputs, hiddens, cells;
  for (int way = 0; way < (direction == "bidirectional" ? 2 : 1); ++way) {
    const auto state = [&](int index) {
      return s.has(index) ? time_first(s.tensor(index)).select(0, way) : Tensor{};
    };
    const auto bias = [&](int which) {
      return s.has(3)
                 ? reorder_gates(s.tensor(3).select(0, way).reshape({2, -1}).select(0, which), kind)
                 : Tensor{};
    };
    const RecurrentLayer layer{
        .cell = kind == Recurrence::Lstm ? Cell::Lstm : Cell::Gru,
        .x = x,
        .weights = {reorder_gates(s.tensor(1).select(0, way), kind),
                    reorder_gates(s.tensor(2).select(0, way), kind), bias(0), bias(1)},
        .initial = {state(5), kind == Recurrence::Lstm ? state(6) : Tensor{}},
        .active = s.has(4) ? eval(iota(x.shape[0]).unsqueeze(1) < s.tensor(4)) : Tensor{},
        .reverse = direction == "reverse" || way == 1};
    const bool in_library = kind == Recurrence::Lstm ||
                            (kind == Recurrence::Gru && s.attributes.flag("linear_before_reset"));
    const RecurrentResult result = in_library ? run_recurrent(layer) : run_unrolled(kind, layer);
    outputs.push_back(result.output);
    hiddens.push_back(result.last.hidden);
    cells.push_back(result.last.cell);
  }
  const Tensor all = stack(outputs, 1);
  s.set(0, cast(batch_first ? all.move_axis(2, 0) : all, x.dtype));
  s.set(1, cast(time_first(stack(hiddens, 0)), x.dtype));
  if (kind == Recurrence::Lstm) s.set(2, cast(time_first(stack(cells, 0)), x.dtype));
}

/// a - b cos(angle) + c cos(2 angle), over one turn.
void cosine_window(Site& s, double a, double b, double c) {
  const int64_t size = checked_length(s.number(0).integer(), "size");
  const auto period = static_cast<double>(s.attributes.flag("periodic", true) ? size : size - 1);
  const Expr angle = cast(iota(size), DType::Float64) * (2 * std::numbers::pi / period);
  s.set(0, cast(a - b * ops::cos(angle) + c * ops::cos(2 * angle),
                destination_type(s, DType::Float32)));
}

constexpr Operator kOperators[] = {
    {"BlackmanWindow", "BlackmanWindow", [](Site& s) { cosine_window(s, 0.42, 0.5, 0.08); }},
    {"CommonGRU", "GRU", [](Site& s) { lower_recurrence(s, Recurrence::Gru); }},
    {"CommonLSTM", "LSTM", [](Site& s) { lower_recurrence(s, Recurrence::Lstm); }},
    {"Cumprod", "CumProd", accumulate<cumprod, 1>},
    {"Cumsum", "CumSum", accumulate<cumsum, 0>},
    {"HammingWindow", "HammingWindow",
     [](Site& s) {
       cosine_window(s, s.attributes.real("alpha", 0.54F), s.attributes.real("beta", 0.46F), 0);
     }},
    {"HannWindow", "HannWindow", [](Site& s) { cosine_window(s, 0.5, 0.5, 0); }},
    {"ReverseSequence", "ReverseSequence", reverse_sequences},
    {"RNN", "RNN", [](Site& s) { lower_recurrence(s, Recurrence::Plain); }},
    {"TopKV2", "TopK", rank_top},
};

}  // namespace

Operators sequence_operators() { return kOperators; }

}  // namespace uncanny::graph
