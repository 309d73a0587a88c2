// The flags that change a model's inputs and outputs.
#pragma once

#include "graph/build/options.h"
#include "graph/ir/model.h"

namespace uncanny::graph {

/// --input_shape, --input_format and the three flags for gears.
void shape_inputs(Model& model, const Options& options, Diagnostics& diagnostics);

/// --input_fp16_nodes.
void narrow_inputs(Model& model, const Options& options);

/// --insert_op_conf.
void insert_aipp(Model& model, const std::string& path);

/// How far the element type in an output's port holds.
enum class OutputType : uint8_t {
  Unknown,
  IfFloating,  ///< One --output_type for all was given, and the output's own type is unknown.
  Settled,
};

/// --out_nodes and --output_type. Returns an entry for each output.
std::vector<OutputType> choose_outputs(Model& model, const Options& options);

/// Puts a node between an input of the model and what takes it. Returns the node, which is the
/// last until `sort_nodes` is called.
Node& insert_after_input(Graph& graph, size_t input, std::string type);

/// Lets a graph that was exported with one batch size take others, if it has that size in the
/// shapes of Reshape nodes. `exported` are the input types as exported. Returns whether it had to.
bool free_batch(Graph& graph, const std::vector<Type>& exported, const std::vector<Port>& inputs);

}  // namespace uncanny::graph
