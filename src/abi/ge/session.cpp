#include <algorithm>
#include <mutex>

#include "abi/entry.h"
#include "abi/ge/entry.h"
#include "abi/ge/graph_run.h"
#include "runtime/task.h"

namespace ge {
namespace {

using uncanny::require;
using uncanny::graph::Array;
using uncanny::graph::CompiledGraph;
using uncanny::graph::Type;

/// Clients allocate whatever size they are told, and take a failure to allocate nothing for an
/// error.
constexpr size_t kLeastBytes = 64;

/// What a Session's handle stands for.
class Graphs {
 public:
  static std::shared_ptr<Graphs> of(const void* handle) {
    return uncanny::abi::find_handle<Graphs>(handle, "the session");
  }

  void add(uint32_t id, const std::shared_ptr<const GraphContents>& contents) {
    require(contents->source.has_value(), "a graph from ONNX must be built with aclgrphBuildModel");
    const std::scoped_lock lock(mutex_);
    require(entries_.try_emplace(id, Entry{contents}).second, "there is a graph {} already", id);
  }

  void remove(uint32_t id) {
    const std::scoped_lock lock(mutex_);
    find(id);
    entries_.erase(id);
  }

  void compile(uint32_t id) {
    const std::scoped_lock lock(mutex_);
    Entry& entry = find(id);
    if (entry.compiled) return;
    entry.compiled =
        std::make_shared<CompiledGraph>(uncanny::graph::ge::import_source(*entry.contents->source));
    entry.contents.reset();
  }

  void lend(uint32_t id, const Array& work) {
    const std::scoped_lock lock(mutex_);
    find(id).work = work;
  }

  void set_allocator(const void* stream, AllocatorPtr allocator) {
    const std::scoped_lock lock(mutex_);
    allocators_[stream] = std::move(allocator);
  }

  uncanny::abi::GraphRun run_of(uint32_t id, void* stream) {
    const std::scoped_lock lock(mutex_);
    const Entry& entry = find(id);
    require(entry.compiled != nullptr, "the graph {} has not been compiled", id);
    return {entry.compiled, entry.work, allocators_[stream], stream};
  }

 private:
  struct Entry {
    std::shared_ptr<const GraphContents> contents;  ///< Until it is compiled.
    std::shared_ptr<CompiledGraph> compiled;
    Array work;
  };

  Entry& find(uint32_t id) {
    const auto found = entries_.find(id);
    require(found != entries_.end(), "the session has no graph {}", id);
    return found->second;
  }

  std::mutex mutex_;
  std::map<uint32_t, Entry> entries_;
  std::map<const void*, AllocatorPtr> allocators_;
};

Array lent_memory(const void* memory, size_t size) {
  uncanny::runtime::check_device_range(memory, size, "memory");
  require(reinterpret_cast<uintptr_t>(memory) % 16 == 0, "memory must be aligned to 16 bytes");
  return Array::borrow({uncanny::DType::UInt8, {static_cast<int64_t>(size)}}, memory);
}

/// Checks memory that a graph is lent and has no use for.
Status check_unneeded(std::string_view entry, const void* session, uint32_t id, const void* memory,
                      size_t size) {
  return guarded(entry, [&] {
    Graphs::of(session)->run_of(id, nullptr);
    lent_memory(memory, size);
  });
}

}  // namespace

// There is no compiler to start or to stop.
Status GEInitialize(const Options& /*options*/) { return SUCCESS; }
Status GEFinalize() { return SUCCESS; }

AscendString GEGetErrorMsgV2() { return uncanny::take_last_error().c_str(); }
AscendString GEGetWarningMsgV2() { return {}; }

struct CompiledGraphSummary::Facts {
  const std::vector<Type>& static_outputs() const {
    require(outputs.has_value(), "the graph has dynamic shapes");
    return *outputs;
  }

  std::optional<std::vector<Type>> outputs;
  size_t work_bytes;
};

bool CompiledGraphSummary::IsStatic() const { return facts_->outputs.has_value(); }

Status CompiledGraphSummary::GetOutputShapes(std::vector<Shape>& shapes) const {
  return guarded("GetOutputShapes", [&] {
    shapes.clear();
    for (const Type& type : facts_->static_outputs()) shapes.emplace_back(type.shape.to_ints());
  });
}

Status CompiledGraphSummary::GetOutputDtypes(std::vector<DataType>& types) const {
  return guarded("GetOutputDtypes", [&] {
    types.clear();
    for (const Type& type : facts_->static_outputs())
      types.push_back(static_cast<DataType>(type.dtype));
  });
}

Status CompiledGraphSummary::GetFeatureMemorySize(size_t& size) const {
  size = std::max(facts_->work_bytes, kLeastBytes);
  return SUCCESS;
}

Status CompiledGraphSummary::GetFeatureMemoryBaseRefreshable(bool& refreshable) const {
  refreshable = false;
  return SUCCESS;
}

Status CompiledGraphSummary::GetConstMemorySize(size_t& size) const {
  size = kLeastBytes;
  return SUCCESS;
}

Status CompiledGraphSummary::GetFixedFeatureMemorySize(size_t& size) const {
  return GetConstMemorySize(size);
}

Session::Session(const Options& /*options*/)
    : handle_(uncanny::abi::new_handle<void*>(std::make_shared<Graphs>())) {}

Session::~Session() { uncanny::HandleTable<Graphs>::instance().remove(handle_); }

Status Session::AddGraph(uint32_t id, const Graph& graph, const Options& /*options*/) {
  return guarded("Session::AddGraph",
                 [&] { Graphs::of(handle_)->add(id, GraphContents::of(graph)); });
}

Status Session::RemoveGraph(uint32_t id) {
  return guarded("Session::RemoveGraph", [&] { Graphs::of(handle_)->remove(id); });
}

Status Session::CompileGraph(uint32_t id) {
  return guarded("Session::CompileGraph", [&] { Graphs::of(handle_)->compile(id); });
}

CompiledGraphSummaryPtr Session::GetCompiledGraphSummary(uint32_t id) {
  CompiledGraphSummaryPtr summary;
  guarded("Session::GetCompiledGraphSummary", [&] {
    const auto graph = Graphs::of(handle_)->run_of(id, nullptr).graph;
    summary = std::make_shared<CompiledGraphSummary>();
    summary->facts_ =
        std::make_shared<CompiledGraphSummary::Facts>(graph->static_outputs(), graph->work_bytes());
  });
  return summary;
}

Status Session::UpdateGraphFeatureMemoryBase(uint32_t id, const void* memory, size_t size) {
  return guarded("Session::UpdateGraphFeatureMemoryBase",
                 [&] { Graphs::of(handle_)->lend(id, lent_memory(memory, size)); });
}

Status Session::UpdateGraphRefreshableFeatureMemoryBase(uint32_t id, const void* memory,
                                                        size_t size) {
  return UpdateGraphFeatureMemoryBase(id, memory, size);
}

Status Session::SetGraphConstMemoryBase(uint32_t id, const void* memory, size_t size) {
  return check_unneeded("Session::SetGraphConstMemoryBase", handle_, id, memory, size);
}

Status Session::SetGraphFixedFeatureMemoryBase(uint32_t id, const void* memory, size_t size) {
  return check_unneeded("Session::SetGraphFixedFeatureMemoryBase", handle_, id, memory, size);
}

Status Session::RegisterExternalAllocator(const void* stream, AllocatorPtr allocator) const {
  return guarded("Session::RegisterExternalAllocator", [&] {
    uncanny::abi::require_pointer(allocator.get(), "allocator");
    Graphs::of(handle_)->set_allocator(stream, std::move(allocator));
  });
}

Status Session::RunGraphWithStreamAsync(uint32_t id, void* stream,
                                        const std::vector<Tensor>& inputs,
                                        std::vector<Tensor>& outputs) {
  return guarded("Session::RunGraphWithStreamAsync", [&] {
    const auto graphs = Graphs::of(handle_);
    graphs->compile(id);
    graphs->run_of(id, stream).launch(inputs, outputs);
  });
}

Status Session::RunGraph(uint32_t id, const std::vector<Tensor>& inputs,
                         std::vector<Tensor>& outputs) {
  return guarded("Session::RunGraph", [&] {
    const auto graphs = Graphs::of(handle_);
    graphs->compile(id);
    outputs = graphs->run_of(id, nullptr).to_host(inputs);
  });
}

}  // namespace ge
