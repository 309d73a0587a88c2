// What the functions of the namespace ge share.
#pragma once

#include <optional>
#include <string>

#include "base/barrier.h"
#include "base/error.h"
#include "ge/ge_api.h"
#include "graph/ge/messages.h"

namespace ge {

/// Runs the body of an exported function, and records its error for GEGetErrorMsg.
inline Status guarded(std::string_view entry, uncanny::FunctionRef<void()> body) {
  constexpr uncanny::ErrorCodes kCodes{145000, 245000, 545000};
  return uncanny::guarded(entry, kCodes, body);
}

/// What a Graph stands for.
struct GraphContents {
  /// Refuses a graph into which nothing has been read.
  static std::shared_ptr<const GraphContents> of(const Graph& graph) {
    uncanny::require(graph.contents_ != nullptr, "the graph is empty");
    return graph.contents_;
  }

  static void put(Graph& graph, std::shared_ptr<const GraphContents> contents) {
    graph.contents_ = std::move(contents);
  }

  std::string bytes;
  std::optional<uncanny::graph::ge::Source> source;  ///< Nothing if the bytes are ONNX.
  Options parser_options;
};

}  // namespace ge
