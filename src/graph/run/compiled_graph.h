// A graph of a session: one that is given its weights again on every run.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/ge/import.h"
#include "graph/passes/passes.h"
#include "graph/run/executor.h"

namespace uncanny::graph {

/// Any thread may use it. Runs take turns.
///
/// Inputs that the passes can fold, such as those of a convolution and its batch normalisation,
/// become constants when it first runs, and again whenever one has been written or has moved. The
/// other weights need no folding, and operators keep their packed copies as they do in eager mode.
class CompiledGraph {
 public:
  /// Refuses a graph of static shapes that cannot be planned.
  explicit CompiledGraph(ge::Imported imported);
  ~CompiledGraph();

  const ge::Imported& source() const { return source_; }

  /// The types of the graph's outputs, if the declared inputs settle them.
  const std::optional<std::vector<Type>>& static_outputs() const { return static_outputs_; }

  /// The group of each collective call that a run makes.
  const std::vector<std::string>& collective_groups() const { return collective_groups_; }

  /// The working memory of a static graph. A run takes its own if it is lent less than it needs.
  int64_t work_bytes() const { return work_bytes_; }

  /// Refuses inputs that the graph does not declare. Gives nothing if the outputs depend on values
  /// on the device. Only the data of inputs on the host is read. Call this before each run.
  std::optional<std::vector<Type>> output_types(std::span<const Array> inputs);

  /// Call this from a task. Inputs on the host must own their data, and never change.
  void run(int device, std::span<const Array> inputs, const Array& work,
           Executor::Destination destination);

 private:
  struct Program;

  struct Weight {
    size_t input;
    int changes_in_a_row = 0;
  };

  /// Inputs as planning sees them, and the outputs that they lead to.
  struct Case {
    Arrays inputs;
    std::optional<std::vector<Type>> outputs;
  };

  void compile_static(std::span<const Type> inputs);
  std::optional<std::vector<Type>> outputs_of(const Inference& inference) const;
  std::vector<DType> output_dtypes() const;
  void check_inputs(std::span<const Array> inputs) const;
  bool weights_changed(std::span<const Array> inputs);
  std::unique_ptr<Program> build_program(int device, std::span<const Array> inputs) const;

  ge::Imported source_;
  FoldingBudget budget_;
  std::vector<bool> is_known_;  ///< By input: whether planning takes its values.
  std::optional<std::vector<Type>> static_outputs_;
  std::vector<std::string> collective_groups_;
  int64_t work_bytes_ = 0;

  std::mutex describing_;
  std::deque<Case> cases_;  ///< The graph itself changes no more once there is one.

  std::mutex running_;
  std::vector<Weight> weights_;
  std::unique_ptr<Program> program_;
};

}  // namespace uncanny::graph
