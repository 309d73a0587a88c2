// One use of an operator type: an aclop call, or a node of a graph that is being planned.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "ops/core/expr.h"
#include "ops/rules/named_arguments.h"
#include "ops/schema/op_type.h"

namespace uncanny::ops {

/// An output that is only working memory on a card, so that nothing is known of its values.
struct Unspecified {};

/// One output of a body. A tensor that is not defined stands for one that it does not give.
struct Result {
  Result() = default;
  Result(const Tensor& tensor);
  Result(const Expr& expression) : value(expression) {}
  Result(const Bounded& bounded) : value(bounded) {}
  /// Values that are known when planning, such as a shape.
  Result(const Array& array) : value(array) {}
  Result(Unspecified unspecified) : value(unspecified) {}

  std::variant<std::monostate, Expr, Bounded, Array, Unspecified> value;
};

/// A body's outputs in order, with those of a list one after another.
struct Results {
  Results() = default;
  Results(std::initializer_list<Result> results);
  Results(const Tensor& tensor);
  Results(const Expr& expression);
  Results(const Bounded& bounded);
  Results(const Array& array);
  Results(const Tensors& tensors);

  std::vector<Result> each;
};

/// A route gives its inputs by position, and takes the results of `plan`.
class OpCall {
 public:
  /// No chip rule is checked if `enforcement` is null.
  OpCall(const OpType& type, const Attributes& attributes, const rules::Enforcement* enforcement)
      : type(type), attributes(attributes), enforcement_(enforcement) {}
  virtual ~OpCall() = default;

  const OpType& type;
  const Attributes& attributes;

  /// Checks the call against the declaration and the chip's rules, and adds the body's work to the
  /// current plan. There is a result for each output of the call, given if it is wanted.
  Results plan();

  virtual int input_count() const = 0;
  virtual bool has_input(int position) const = 0;
  virtual TensorType input_type(int position) = 0;
  virtual Tensor tensor(int position) = 0;
  /// In a graph, the elementwise nodes that lead to the input join this one's pass over memory.
  virtual Expr expr(int position) { return tensor(position); }
  /// The input, to be written to: the caller's own memory, or in a graph a copy.
  virtual Tensor writable(int position) = 0;
  /// The same, where the values that it holds are of no use.
  virtual Tensor overwritable(int position) { return writable(position); }
  /// If they depend on data, aclop waits for the stream, and a graph starts a new plan here.
  virtual const Array& values(int position) = 0;
  /// The value of an input of one element, if it is known with no such wait.
  virtual std::optional<Scalar> known_number(int position) = 0;
  /// Whether an input is of DT_STRING. Its tensor is then the bytes of its buffer, as UInt8.
  virtual bool is_text(int /*position*/) const { return false; }
  /// A tensor that holds an attribute's values, in the precision of a constant input.
  virtual Tensor literal(const Array& array);

  virtual int output_count() const = 0;
  virtual bool wants_output(int position) const = 0;
  /// The element type and the shape that the caller has given an output, if it says.
  virtual std::optional<TensorType> output_type(int /*position*/) const { return std::nullopt; }

  // What the kinds of parameter decode themselves with.
  InputRange input_range(std::string_view name) const;
  int output_position(std::string_view name) const;
  /// Checks the rules of an aclnn operator, on arguments under its names.
  void check_rules(std::string_view operator_name, std::span<const rules::NamedArgument> arguments);

 private:
  void check_inputs();
  void check_inherited_rules(const InheritedRules& inherited);
  void check_results(Results& results) const;

  const rules::Enforcement* enforcement_;
  std::vector<InputRange> ranges_;  ///< By parameter.
};

/// An input that the body reads in a way of its own choosing. Reading one that was left out is
/// refused by name.
class Operand {
 public:
  Operand(OpCall& call, std::string_view name, int position)
      : call_(&call), name_(name), position_(position) {}

  explicit operator bool() const { return call_->has_input(position_); }
  Dims shape() const { return type().shape; }
  DType dtype() const { return type().dtype; }
  TensorType type() const { return call_->input_type(given()); }
  Tensor tensor() const { return call_->tensor(given()); }
  Expr expr() const { return call_->expr(given()); }
  Tensor writable() const { return call_->writable(given()); }
  Tensor overwritable() const { return call_->overwritable(given()); }
  const Array& values() const { return call_->values(given()); }
  Ints integers() const;
  Dims dims() const;
  Scalar number() const;
  std::optional<Scalar> known_number() const { return call_->known_number(given()); }
  bool is_text() const { return call_->is_text(given()); }

 private:
  int given() const;

  OpCall* call_;
  std::string_view name_;
  int position_;
};

}  // namespace uncanny::ops
