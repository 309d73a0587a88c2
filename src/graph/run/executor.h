// Runs a graph as a series of cached plans.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "graph/ir/model.h"
#include "graph/run/tracer.h"

namespace uncanny::graph {

/// A graph is cut into stages only where a shape or a branch depends on data, so most are one plan.
/// A stage is planned for the types, and any values, that it meets, and is kept for when they come
/// again. Running a graph of one stage then allocates no tensor. One thread may use it at a time.
class Executor {
 public:
  /// Gives the memory for an output, once its type is known.
  using Destination = FunctionRef<Array(size_t output, const Type& type)>;

  /// Hears of each output of each node.
  using Watcher = FunctionRef<void(const Node& node, const Value& value, const Array& array)>;

  /// What planning alone can tell of a run.
  struct Forecast {
    int64_t arena_bytes = 0;    ///< Of the first stage.
    std::vector<Type> outputs;  ///< Empty if there are more stages.
  };

  /// The graph must outlive this. Outputs are converted to `output_types`, if any are given.
  Executor(const Graph& graph, const Precision& precision, std::vector<DType> output_types = {},
           const ops::NumberFormats& formats = {});
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Plans ahead for inputs of these types.
  Forecast prepare(std::span<const Type> inputs);

  /// Working memory to use wherever it is large enough.
  void set_arena(Array arena) { lent_arena_ = std::move(arena); }

  /// Marks the inputs whose values planning may take as constants, as it does shapes. Their arrays
  /// must own their data, and never change.
  void set_known_inputs(std::vector<bool> is_known) { known_inputs_ = std::move(is_known); }

  void run(std::span<const Array> inputs, Destination destination);

  /// Gives new arrays.
  Arrays run(std::span<const Array> inputs);

  /// Runs one node at a time.
  void watch(std::span<const Array> inputs, Watcher watcher);

  /// The executor of a node's subgraph.
  Executor& subgraph(const Node& node, std::string_view attribute);

 private:
  struct Stage;
  using Stages = std::vector<std::unique_ptr<Stage>>;

  void give_inputs(std::span<const Array> inputs);
  Stage& find_stage(int begin);
  std::unique_ptr<Stage> plan_stage(int begin, int limit);
  void run_stage(Stage& stage, Destination destination);
  void run_control(int position);
  void release_inputs(int begin, int end);
  bool is_control(int position) const;

  const Graph& graph_;
  const Uses uses_;
  const Precision precision_;
  const ops::NumberFormats formats_;
  const std::vector<DType> output_types_;
  std::vector<std::optional<Given>> given_;  ///< By value.
  std::unordered_map<int, Stages> stages_;   ///< By first node, the most recently used last.
  std::unordered_map<const Graph*, std::unique_ptr<Executor>> subgraphs_;
  std::vector<bool> known_inputs_;
  Array lent_arena_;
  Array own_arena_;
};

/// Runs an If, a Loop or a Scan. Inputs that are left out are null.
Arrays run_control_flow(Executor& executor, const Node& node, const Arrays& inputs);

/// One of the subgraphs of an If.
struct Branch {
  const Graph& graph;
  ValueIds inputs;  ///< The values of the enclosing graph that it takes.
};

/// Refuses a branch that does not fit its node.
Branch taken_branch(const Node& node, const Array& condition);

/// The inputs of a control node that a subgraph takes after its own.
Ints captures_of(const Node& node, std::string_view attribute);

}  // namespace uncanny::graph
