// The types for one recurrent layer. torch_npu uses them for LSTMs with several layers, two
// directions or no bias, for LSTMCell, and in bfloat16. Their weights are [inputs, gates * hidden].
//
// The inputs wci, wcf, wco and mask serve only peepholes and dropout, which are refused by their
// attributes. torch_npu passes placeholders for them.

#include "ops/indexing/indexing.h"
#include "ops/recurrent/recurrent.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

constexpr const char* kDirections = "UNIDIRECTIONAL REDIRECTIONAL";
constexpr const char* kLstmOrders = "ijfo ifjo ifco";
constexpr const char* kGruOrders = "zrh rzh";

struct Form {
  Cell cell;
  std::string_view gate_order;
  std::string_view direction;
};

/// Between the type's order of gates along the first axis and ours. The orders differ by one
/// exchange, so this serves both ways.
Tensor reordered(const Form& form, const Tensor& tensor) {
  if (!tensor.defined() || (form.gate_order != "ijfo" && form.gate_order != "zrh")) return tensor;
  const int64_t count = gate_count(form.cell);
  const Tensor blocks = tensor.split_axis(0, {count, tensor.size(0) / count});
  Tensors gates;
  for (const int64_t i : form.cell == Cell::Lstm ? Dims{0, 2, 1, 3} : Dims{1, 0, 2}) {
    gates.push_back(blocks.select(0, i));
  }
  return cat(gates, 0);
}

/// The gradients' defaults differ from those of the layers, and clients pass either.
void require_plain_cell(int64_t cell_depth, double keep_prob) {
  require(cell_depth == 0 || cell_depth == 1, "cell_depth must be 0 or 1, but is {}", cell_depth);
  require(keep_prob == 1 || keep_prob < 0, "keep_prob must be 1 or negative, but is {}", keep_prob);
}

/// seq_length is a length for each sample, or a mask [time, batch, hidden]. Rank zero means none.
Tensor active_steps(const Tensor& lengths, int64_t time) {
  if (!lengths.defined() || lengths.rank() == 0 || lengths.numel() == 0) return {};
  if (lengths.rank() == 1) {
    return eval(iota(time).unsqueeze(-1) < checked_integers(lengths, 0, time, "seq_length"));
  }
  require_rank(lengths, 3);
  return lengths.select(2, 0);
}

/// A single time step may come without its axis, and a state with one.
Tensor as_sequence(const Tensor& tensor) {
  return tensor.rank() == 2 ? tensor.unsqueeze(0) : tensor;
}
Tensor as_state(const Tensor& tensor) { return tensor.rank() == 3 ? tensor.squeeze(0) : tensor; }

RecurrentLayer layer_of(const Form& form, const Tensor& x, const RecurrentWeights& weights,
                        const RecurrentState& initial, const Tensor& lengths) {
  const Tensor sequence = as_sequence(x);
  return {form.cell,
          sequence,
          {reordered(form, weights.input.transpose()), reordered(form, weights.hidden.transpose()),
           reordered(form, weights.input_bias), reordered(form, weights.hidden_bias)},
          {as_state(initial.hidden), as_state(initial.cell)},
          active_steps(lengths, sequence.size(0)),
          form.direction == "REDIRECTIONAL"};
}

/// DynamicRNN stacks the input's weights on the hidden state's.
RecurrentWeights unstacked(const Tensor& weight, const Tensor& x, const Tensor& bias = {}) {
  require_rank(weight, 2);
  const int64_t features = x.size(-1);
  return {weight.narrow(0, 0, features), weight.narrow(0, features, weight.size(0) - features),
          bias};
}

/// Outputs have the input's type, unless the bias, or with none the state, is in single precision.
Results in_state_type(const RecurrentLayer& layer, std::initializer_list<Expr> values) {
  const Tensor& bias = layer.weights.input_bias;
  const Tensor& other = bias.defined() ? bias : layer.initial.hidden;
  const bool is_wider = other.defined() && other.dtype == DType::Float32;
  const DType dtype = is_wider ? other.dtype : layer.x.dtype;
  Results results;
  for (const Expr& value : values) results.each.emplace_back(cast(value, dtype));
  return results;
}

Results run_lstm(RecurrentLayer layer, double forget_bias) {
  if (forget_bias != 0) {
    const int64_t hidden = layer.weights.hidden.size(-1);
    layer.weights.hidden_bias =
        pad(full({hidden}, forget_bias, DType::Float32), {hidden}, {2 * hidden});
  }
  const auto [output, last, trace] = run_recurrent(layer);
  return in_state_type(layer, {output, trace.hidden, trace.cell, trace.gates[0], trace.gates[2],
                               trace.gates[1], trace.gates[3], tanh(trace.cell)});
}

/// The weights' gradients come in the type's order and orientation.
RecurrentGradients gradients_of(const Form& form, const RecurrentLayer& layer,
                                const RecurrentTrace& trace, const Tensor& dy,
                                const RecurrentState& last) {
  const auto [dx, dw, initial] =
      recurrent_backward(layer, {as_sequence(trace.hidden), as_sequence(trace.cell), trace.gates},
                         as_sequence(dy), {as_state(last.hidden), as_state(last.cell)});
  return {dx,
          {reordered(form, dw.input).transpose(), reordered(form, dw.hidden).transpose(),
           reordered(form, dw.input_bias), reordered(form, dw.hidden_bias)},
          initial};
}

Expr like(const Tensor& gradient, const Tensor& value) {
  return cast(gradient.reshape(value.shape), value.dtype);
}

}  // namespace

OP_TYPE(DynamicRNN, (In, x), (In, w), (In, b), (Maybe<In>, seq_length), (Maybe<In>, init_h),
        (Maybe<In>, init_c), (Ignored<In>, wci), (Ignored<In>, wcf), (Ignored<In>, wco),
        (Ignored<In>, mask), (Out, y), (Out, output_h), (Out, output_c), (Out, i), (Out, j),
        (Out, f), (Out, o), (Out, tanhc), (Fixed<Text>, cell_type, "LSTM"),
        (Choice, direction, kDirections), (Fixed<Int>, cell_depth, 1),
        (Fixed<Flag>, use_peephole, false), (Fixed<Real>, keep_prob, 1),
        (Fixed<Real>, cell_clip, -1), (Fixed<Int>, num_proj, 0), (Fixed<Flag>, time_major, true),
        (Fixed<Text>, activation, "tanh"), (Real, forget_bias, 0),
        (Choice, gate_order, kLstmOrders), (Ignored<Flag>, is_training, true), (Cube),
        (ExactFrom, b)) {
  const Form form{Cell::Lstm, gate_order, direction};
  return run_lstm(layer_of(form, x, unstacked(w, x, b), {init_h, init_c}, seq_length), forget_bias);
}

OP_TYPE(DynamicRNNV2, (In, x), (In, weight_input), (In, weight_hidden), (Maybe<In>, b),
        (Maybe<In>, seq_length), (Maybe<In>, init_h), (Maybe<In>, init_c), (Ignored<In>, wci),
        (Ignored<In>, wcf), (Ignored<In>, wco), (Ignored<In>, mask), (Out, y), (Out, output_h),
        (Out, output_c), (Out, i), (Out, j), (Out, f), (Out, o), (Out, tanhc),
        (Fixed<Text>, cell_type, "LSTM"), (Choice, direction, kDirections),
        (Fixed<Int>, cell_depth, 1), (Fixed<Flag>, use_peephole, false),
        (Fixed<Real>, keep_prob, 1), (Fixed<Real>, cell_clip, -1), (Fixed<Int>, num_proj, 0),
        (Fixed<Flag>, time_major, true), (Fixed<Text>, activation, "tanh"),
        (Fixed<Text>, recurrent_activation, "sigmoid"), (Real, forget_bias, 0),
        (Choice, gate_order, kLstmOrders), (Fixed<Flag>, stateful, false),
        (Fixed<Text>, merge_mode, "concat"), (Ignored<Flag>, is_training, true), (Cube),
        (ExactFrom, b)) {
  const Form form{Cell::Lstm, gate_order, direction};
  return run_lstm(layer_of(form, x, {weight_input, weight_hidden, b}, {init_h, init_c}, seq_length),
                  forget_bias);
}

/// The biases are already in the recorded gates, which only an LSTM has.
OP_TYPE(DynamicRNNGrad, (In, x), (In, w), (Ignored<In>, b), (Ignored<In>, y), (Maybe<In>, init_h),
        (Maybe<In>, init_c), (In, h), (In, c), (In, dy), (In, dh), (In, dc), (In, i), (In, j),
        (In, f), (In, o), (Ignored<In>, tanhct), (Maybe<In>, seq_length), (Ignored<In>, mask),
        (Ignored<In>, wci), (Ignored<In>, wcf), (Ignored<In>, wco), (Out, dw), (Out, db), (Out, dx),
        (Out, dh_prev), (Out, dc_prev), (Fixed<Text>, cell_type, "LSTM"),
        (Choice, direction, kDirections), (Int, cell_depth, 0), (Fixed<Flag>, use_peephole, false),
        (Real, keep_prob, -1), (Fixed<Real>, cell_clip, -1), (Fixed<Int>, num_proj, 0),
        (Fixed<Flag>, time_major, true), (Ignored<Real>, forget_bias, 0),
        (Choice, gate_order, kLstmOrders), (Cube), (ExactFrom, b)) {
  require_plain_cell(cell_depth, keep_prob);
  const Form form{Cell::Lstm, gate_order, direction};
  const RecurrentLayer layer = layer_of(form, x, unstacked(w, x), {init_h, init_c}, seq_length);
  const auto [dx, dw, initial] = gradients_of(form, layer, {h, c, {i, f, j, o}}, dy, {dh, dc});
  return {like(cat({dw.input, dw.hidden}, 0), w), cast(dw.input_bias, dy.dtype), like(dx, x),
          cast(initial.hidden, dy.dtype), cast(initial.cell, dy.dtype)};
}

OP_TYPE(DynamicRNNV2Grad, (In, x), (In, w_x), (In, w_h), (Ignored<In>, y), (Maybe<In>, init_h),
        (Maybe<In>, init_c), (In, h), (In, c), (In, dy), (In, dh), (In, dc), (In, i), (In, j),
        (In, f), (In, o), (Ignored<In>, tanhct), (Maybe<In>, seq_length), (Ignored<In>, wci),
        (Ignored<In>, wcf), (Ignored<In>, wco), (Ignored<In>, mask), (Out, dw_x), (Out, dw_h),
        (Out, db), (Out, dx), (Out, dh_prev), (Out, dc_prev), (Fixed<Text>, cell_type, "LSTM"),
        (Choice, direction, kDirections), (Fixed<Int>, cell_depth, 1),
        (Fixed<Flag>, use_peephole, false), (Fixed<Real>, keep_prob, 1),
        (Fixed<Real>, cell_clip, -1), (Fixed<Int>, num_proj, 0), (Fixed<Flag>, time_major, true),
        (Fixed<Text>, activation, "tanh"), (Fixed<Text>, recurrent_activation, "sigmoid"),
        (Choice, gate_order, kLstmOrders), (Fixed<Flag>, stateful, false),
        (Fixed<Text>, merge_mode, "concat"), (Cube), (ExactFrom, y)) {
  const Form form{Cell::Lstm, gate_order, direction};
  const RecurrentLayer layer = layer_of(form, x, {w_x, w_h}, {init_h, init_c}, seq_length);
  const auto [dx, dw, initial] = gradients_of(form, layer, {h, c, {i, f, j, o}}, dy, {dh, dc});
  return {like(dw.input, w_x), like(dw.hidden, w_h),           cast(dw.input_bias, dy.dtype),
          like(dx, x),         cast(initial.hidden, dy.dtype), cast(initial.cell, dy.dtype)};
}

OP_TYPE(DynamicGRUV2, (In, x), (In, weight_input), (In, weight_hidden), (Maybe<In>, bias_input),
        (Maybe<In>, bias_hidden), (Maybe<In>, seq_length), (Maybe<In>, init_h), (Out, y),
        (Out, output_h), (Out, update), (Out, reset), (Out, new), (Out, hidden_new),
        (Choice, direction, kDirections), (Fixed<Int>, cell_depth, 1), (Fixed<Real>, keep_prob, 1),
        (Fixed<Real>, cell_clip, -1), (Fixed<Int>, num_proj, 0), (Fixed<Flag>, time_major, true),
        (Fixed<Text>, activation, "tanh"), (Choice, gate_order, kGruOrders),
        (Fixed<Flag>, reset_after, true), (Ignored<Flag>, is_training, true), (Cube),
        (ExactFrom, bias_input)) {
  const RecurrentLayer layer =
      layer_of({Cell::Gru, gate_order, direction}, x,
               {weight_input, weight_hidden, bias_input, bias_hidden}, {init_h}, seq_length);
  const auto [output, last, trace] = run_recurrent(layer);
  return in_state_type(layer, {output, trace.hidden, trace.gates[1], trace.gates[0], trace.gates[2],
                               trace.gates[3]});
}

/// GE calls new_gate "new". torch_npu says "no_bias", and still takes the biases' gradients.
OP_TYPE(DynamicGRUV2Grad, (In, x), (In, weight_input), (In, weight_hidden), (Ignored<In>, y),
        (Maybe<In>, init_h), (In, h), (In, dy), (In, dh), (In, update), (In, reset), (In, new_gate),
        (In, hidden_new), (Maybe<In>, seq_length), (Ignored<In>, mask), (Out, dw_input),
        (Out, dw_hidden), (Out, db_input), (Out, db_hidden), (Out, dx), (Out, dh_prev),
        (Choice, direction, kDirections), (Int, cell_depth, 0), (Real, keep_prob, -1),
        (Fixed<Real>, cell_clip, -1), (Fixed<Int>, num_proj, 0), (Fixed<Flag>, time_major, true),
        (Choice, gate_order, kGruOrders), (Fixed<Flag>, reset_after, true),
        (Ignored<Text>, bias_type, "double_bias"), (Cube), (ExactFrom, y)) {
  require_plain_cell(cell_depth, keep_prob);
  const Form form{Cell::Gru, gate_order, direction};
  const RecurrentLayer layer =
      layer_of(form, x, {weight_input, weight_hidden}, {init_h}, seq_length);
  const auto [dx, dw, initial] =
      gradients_of(form, layer, {h, {}, {reset, update, new_gate, hidden_new}}, dy, {dh});
  return {like(dw.input, weight_input),
          like(dw.hidden, weight_hidden),
          cast(dw.input_bias, dy.dtype),
          cast(dw.hidden_bias, dy.dtype),
          like(dx, x),
          cast(initial.hidden, dy.dtype)};
}

}  // namespace uncanny::ops
