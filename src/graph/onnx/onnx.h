// ONNX files in and out.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/ir/model.h"

namespace uncanny::graph::onnx {

struct Imported {
  Model model;
  int64_t opset;
  int opset_count;                       ///< Of all domains.
  std::set<std::string> constant_nodes;  ///< The graph holds their values, and not them.
};

/// The graph and the ports as the file declares them, with functions inlined. Every operator that
/// Uncanny lacks is named in one error. External data lies in the folder of `model_path`, which
/// is the current one if the bytes come from no file.
Imported import_model(std::string_view bytes, const std::string& model_path = {});

Imported import_file(const std::string& path);

/// Nodes of the main graph, by their positions in the file, that run as one.
struct Group {
  std::string name;
  std::vector<int> members;
};

/// The bytes of a self-contained copy of an ONNX file, in which each group is one call of a local
/// function.
std::string export_grouped(const std::string& path, const std::vector<Group>& groups);

}  // namespace uncanny::graph::onnx
