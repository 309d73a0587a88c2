// A node as a call of its type.
#pragma once

#include <map>
#include <optional>

#include "graph/run/tracer.h"
#include "ops/schema/op_call.h"

namespace uncanny::graph {

/// Float32 inputs come narrowed if the precision says so, and a node that is kept in float32 has
/// its narrowed inputs widened again.
class NodeCall final : public ops::OpCall {
 public:
  NodeCall(Tracer& tracer, const Node& node, const ops::rules::Enforcement* enforcement);

  /// Plans the node, and tells the tracer its outputs.
  void define_outputs();

  int input_count() const override { return static_cast<int>(node_.inputs.size()); }
  bool has_input(int position) const override { return node_.input(position) != kAbsent; }
  Type input_type(int position) override;
  ops::Tensor tensor(int position) override;
  ops::Expr expr(int position) override;
  ops::Tensor writable(int position) override;
  ops::Tensor overwritable(int position) override;
  const Array& values(int position) override { return tracer_.values(node_.inputs[position]); }
  std::optional<ops::Scalar> known_number(int position) override;
  ops::Tensor literal(const Array& array) override;

  int output_count() const override;
  bool wants_output(int position) const override;

 private:
  const Tracer::Traced& traced(int position) { return *tracer_.find(node_.inputs[position]); }
  bool is_narrowed(int position);
  bool widens_inputs() const;
  bool is_widened(int position);
  void define(ValueId output, const ops::Result& result);
  ops::Expr watched(const ops::Expr& value);

  Tracer& tracer_;
  const Node& node_;
  const int narrowed_inputs_;
  const int first_step_;
  bool narrowed_any_ = false;
  std::map<int64_t, ops::Tensor> updated_;  ///< By input.
};

}  // namespace uncanny::graph
