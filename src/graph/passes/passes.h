// Transformations of a graph. Each takes time in proportion to its size.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "graph/ir/model.h"
#include "graph/passes/folding_budget.h"
#include "ops/rules/named_arguments.h"

namespace uncanny::graph {

/// Calls `visit` on the subgraphs of this graph's own nodes.
void for_each_subgraph(const Graph& graph, FunctionRef<void(Graph&)> visit);

/// Drops the nodes, outputs and constants that no output depends on, here and in subgraphs.
void remove_dead_nodes(Graph& graph);

/// Computes nodes whose inputs are constants, bypasses those that do nothing, and replaces an If on
/// a constant by its branch. Returns whether there was such an If.
bool fold_constants(Graph& graph, FoldingBudget& budget);

/// Has convolutions and products take the 8-bit integers from which both their operands were
/// dequantised. It must come before `fold_constants`, which would dequantise the weights.
void keep_integers(Graph& graph);

/// Whether ONNX's QuantizeLinear or DequantizeLinear goes between float32 and 8-bit integers, by
/// one constant scale and zero point.
bool quantises_whole_tensor(const Graph& graph, const Node& node);

/// What tracing tells of each value for inputs of given types. Both are null past a point where
/// shapes depend on data.
struct Inference {
  std::vector<std::optional<Type>> types;
  Arrays known;  ///< Values that follow from constants and shapes alone.
};

/// Refuses a graph that cannot run on such inputs, naming the node. It checks a chip's rules too,
/// if it is given them.
Inference infer(const Graph& graph, std::span<const Type> inputs,
                const ops::rules::Enforcement* enforcement = nullptr);

/// The same, where the values of the inputs that have data count as known.
Inference infer(const Graph& graph, std::span<const Array> inputs,
                const ops::rules::Enforcement* enforcement);

/// As `infer`, but it goes on past an If whose condition is known. Other inputs may take the other
/// branch, so this is for a graph that will serve these inputs alone.
Inference infer_through_branches(const Graph& graph, std::span<const Type> inputs);

/// Sets the types of values to what all the cases agree on, with kDynamic where lengths differ.
void record_types(Graph& graph, std::span<const Inference> cases);

/// Makes constants of what is known. The graph then serves only the shapes that were inferred for.
void bake_known_values(Graph& graph, const Inference& inference);

/// Replaces types by the equivalent ones that the other passes match.
void use_canonical_types(Graph& graph);

/// Lets products take the leading axes that were flattened for them. Needs static types, and
/// leaves Identity nodes and reshapes of constants for `fold_constants`.
void remove_reshapes_of_products(Graph& graph);

/// The positions of the inputs that the passes would fold into others, were they constants.
std::vector<size_t> foldable_inputs(const Graph& graph);

/// One application of a fusion pass.
struct Fusion {
  std::string_view pass;
  std::string node;          ///< The node that it left.
  std::vector<int> origins;  ///< Of all that the node stands for by now.
};

/// The names of the fusion passes, in the order in which they run.
std::vector<std::string_view> fusion_passes();

/// The precision is that in which the graph will run.
std::vector<Fusion> fuse(Graph& graph, FoldingBudget& budget, const Precision& precision,
                         FunctionRef<bool(std::string_view pass)> is_enabled);

/// Brings a graph, whose types have been recorded, to the form that fusion expects.
void normalise(Graph& graph, FoldingBudget& budget);

/// What atc and ge::Session both do last: `normalise`, `fuse` and `remove_dead_nodes`.
std::vector<Fusion> optimise(Graph& graph, FoldingBudget& budget, const Precision& precision,
                             FunctionRef<bool(std::string_view pass)> is_enabled);

/// What the narrow type may spoil, by name.
struct Hazards {
  std::vector<std::string> too_large;  ///< Constants with finite values beyond its range.
  std::vector<std::string> too_small;  ///< Constants that become all zeros.
  std::vector<std::string> squares;    ///< Nodes that overflow float16 on an input of 256.
};

/// Stores in the narrow type the large constants that are only ever used in it.
Hazards narrow_weights(Graph& graph, const Precision& precision);

}  // namespace uncanny::graph
