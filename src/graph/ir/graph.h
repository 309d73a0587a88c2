// The intermediate representation: nodes with GE's operator names, over values assigned once.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/choices.h"
#include "graph/ir/array.h"

namespace uncanny::graph {

/// A position in `Graph::values`.
using ValueId = int;
using ValueIds = std::vector<ValueId>;

/// An optional input or output that is left out.
constexpr ValueId kAbsent = -1;

/// How deep subgraphs and functions may nest, and how many nodes a model may have in all.
constexpr int kMostNesting = 32;
constexpr int64_t kMostNodes = 500'000;

struct Graph;

struct Attribute {
  enum class Kind : uint8_t { Integer, Real, Text, Integers, Reals, Texts, Tensor, Subgraph };

  std::string name;
  Kind kind = Kind::Integer;
  Ints integers;  ///< A single value is a list of one.
  std::vector<float> reals;
  std::vector<std::string> texts;
  std::shared_ptr<const Array> tensor;
  std::shared_ptr<Graph> subgraph;
};

/// Getters refuse an attribute of another kind. Those with no fallback refuse a missing one too.
class Attributes {
 public:
  bool has(std::string_view name) const { return find(name) != nullptr; }
  const Attribute* find(std::string_view name) const;

  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback) const;
  bool flag(std::string_view name, bool fallback = false) const;
  float real(std::string_view name, float fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback = {}) const;

  /// The value of the choice that the text names. The first is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<Named<T>> choices) const {
    return from_name(uncanny::format("the attribute {}", name), text(name, choices.begin()->name),
                     choices);
  }

  /// The text, which must be among `choices`. The first is the default.
  std::string_view one_of(std::string_view name,
                          std::initializer_list<std::string_view> choices) const;

  /// Empty if missing.
  const Ints& integers(std::string_view name) const;
  const std::vector<float>& reals(std::string_view name) const;
  const std::vector<std::string>& texts(std::string_view name) const;

  const Array& tensor(std::string_view name) const;
  Graph& subgraph(std::string_view name) const;

  void set(Attribute attribute);
  void set_integer(std::string_view name, int64_t value);
  void set_real(std::string_view name, float value);
  void set_text(std::string_view name, std::string_view value);
  void set_integers(std::string_view name, Ints values);
  void set_reals(std::string_view name, std::vector<float> values);
  void erase(std::string_view name);

  const std::vector<Attribute>& all() const { return all_; }

 private:
  const Attribute& get(std::string_view name, Attribute::Kind kind) const;

  std::vector<Attribute> all_;
};

struct Node {
  std::string name;  ///< Unique in its graph.
  std::string type;
  ValueIds inputs;
  ValueIds outputs;
  Attributes attributes;
  int origin = -1;  ///< The position of the node that it came from in the source file's main graph.

  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kAbsent; }
  ValueId output(size_t index) const { return index < outputs.size() ? outputs[index] : kAbsent; }
  void set_input(size_t index, ValueId value);
};

struct Value {
  std::string name;
  std::optional<Type> type;  ///< As far as it has been inferred. Running never relies on it.
  Array constant;            ///< Null unless the value is a constant.
};

/// A subgraph refers to nothing outside itself: what it needs comes as further inputs.
struct Graph {
  std::string name;
  std::vector<Value> values;
  std::vector<Node> nodes;  ///< Each comes after those whose outputs it takes.
  ValueIds inputs;
  ValueIds outputs;

  ValueId add_value(std::string name);
  ValueId add_constant(std::string name, Array constant);
  void set_constant(ValueId value, Array constant);

  /// Null if the value is absent or not a constant.
  const Array* constant(ValueId value) const;
};

/// Who makes and who takes each value. A graph's output counts as a use, after the last node.
struct Uses {
  explicit Uses(const Graph& graph);

  std::vector<int> producer;  ///< -1 for an input or a constant.
  std::vector<int> count;
  std::vector<int> last;  ///< The last node that takes it, or -1.
};

/// Restores the order of the nodes, moving as few as it can. Refuses a cycle.
void sort_nodes(Graph& graph);

}  // namespace uncanny::graph
