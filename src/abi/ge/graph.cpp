#include "abi/entry.h"
#include "abi/ge/entry.h"
#include "graph/io/files.h"

namespace ge {

graphStatus GNode::GetType(AscendString& type) const {
  if (type_ == nullptr) return GRAPH_FAILED;
  type = *type_;
  return GRAPH_SUCCESS;
}

// What is read into a graph has a name of its own.
Graph::Graph(const char* /*name*/) {}

graphStatus Graph::LoadFromSerializedModelArray(const void* bytes, size_t size) {
  return guarded("Graph::LoadFromSerializedModelArray", [&] {
    uncanny::abi::require_pointer(bytes, "bytes");
    const auto contents = std::make_shared<GraphContents>();
    contents->bytes.assign(static_cast<const char*>(bytes), size);
    contents->source = uncanny::graph::ge::read_source(contents->bytes);
    contents_ = contents;
  });
}

graphStatus Graph::CopyFrom(const Graph& source) {
  return guarded("Graph::CopyFrom", [&] { contents_ = GraphContents::of(source); });
}

graphStatus Graph::SaveToFile(const char* path) const {
  return guarded("Graph::SaveToFile", [&] {
    uncanny::graph::replace_file(&POINTEE(path), GraphContents::of(*this)->bytes);
  });
}

std::vector<GNode> Graph::GetAllNodes() const {
  std::vector<GNode> nodes;
  if (contents_ == nullptr || !contents_->source) return nodes;
  for (const uncanny::graph::ge::Op& op : contents_->source->ops) {
    nodes.emplace_back().type_ = std::make_shared<AscendString>(op.type.c_str());
  }
  return nodes;
}

}  // namespace ge
