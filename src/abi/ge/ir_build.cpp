// atc's conversion, from ONNX in memory to an .om file in memory.

#include <algorithm>

#include "abi/entry.h"
#include "abi/ge/entry.h"
#include "base/log.h"
#include "ge/ge_ir_build.h"
#include "graph/build/convert.h"
#include "graph/io/files.h"
#include "graph/om/om.h"
#include "parser/onnx_parser.h"
#include "runtime/locked.h"

namespace ge {
namespace {

namespace engine = uncanny::graph;

struct GlobalOptions {
  Options values;
};

struct Flag {
  std::string_view name;
  std::string engine::Options::* field;
};

constexpr Flag kFlags[] = {
    {"ge.socVersion", &engine::Options::soc_version},
    {"input_shape", &engine::Options::input_shape},
    {"input_format", &engine::Options::input_format},
    {"ge.dynamicBatchSize", &engine::Options::dynamic_batch_size},
    {"ge.dynamicImageSize", &engine::Options::dynamic_image_size},
    {"ge.dynamicDims", &engine::Options::dynamic_dims},
    {"ge.exec.precision_mode", &engine::Options::precision_mode},
    {"ge.exec.precision_mode_v2", &engine::Options::precision_mode_v2},
    {"ge.exec.modify_mixlist", &engine::Options::modify_mixlist},
    {"ge.INPUT_NODES_SET_FP16", &engine::Options::input_fp16_nodes},
    {"ge.outputDatatype", &engine::Options::output_type},
    {"ge.outputNodeName", &engine::Options::out_nodes},
    {"ge.insertOpFile", &engine::Options::insert_op_conf},
    {"ge.fusionSwitchFile", &engine::Options::fusion_switch_file},
};

void take_flags(const Options& given, engine::Options& options) {
  for (const auto& [name, value] : given) {
    const auto* flag = std::ranges::find(kFlags, name.GetString(), &Flag::name);
    if (flag != std::end(kFlags)) options.*flag->field = value.GetString();
  }
}

std::string build(const GraphContents& contents, const Options& given) {
  uncanny::require(!contents.source, "only a graph from ONNX can be built into a model");
  engine::Options options{.model_bytes = contents.bytes};
  take_flags(uncanny::runtime::Locked<GlobalOptions>()->values, options);
  take_flags(contents.parser_options, options);
  take_flags(given, options);

  engine::Diagnostics diagnostics;
  engine::Conversion conversion = import_and_simplify(options, diagnostics);
  optimise(conversion, diagnostics);
  for (const std::string& warning : diagnostics.warnings) {
    uncanny::log(uncanny::LogLevel::Info, "aclgrphBuildModel: {}", warning);
  }
  return engine::om::write_bytes(conversion.model);
}

/// onnxruntime reports only that a call failed, so the cause is printed as well.
graphStatus reported(std::string_view entry, uncanny::FunctionRef<void()> body) {
  return guarded(entry, [&] {
    try {
      body();
    } catch (const uncanny::Error& error) {
      uncanny::log(uncanny::LogLevel::Warning, "{}: {}", entry, error.what());
      throw;
    }
  });
}

}  // namespace

graphStatus aclgrphParseONNXFromMem(const char* bytes, size_t size, const Options& options,
                                    Graph& graph) {
  return reported("aclgrphParseONNXFromMem", [&] {
    uncanny::require(bytes != nullptr && size > 0, "the model must not be empty");
    GraphContents::put(
        graph, std::make_shared<GraphContents>(std::string(bytes, size), std::nullopt, options));
  });
}

graphStatus aclgrphBuildInitialize(Options& options) {
  return reported("aclgrphBuildInitialize",
                  [&] { uncanny::runtime::Locked<GlobalOptions>()->values = options; });
}

void aclgrphBuildFinalize() { uncanny::runtime::Locked<GlobalOptions>()->values.clear(); }

graphStatus aclgrphBuildModel(const Graph& graph, const Options& options, ModelBufferData& model) {
  return reported("aclgrphBuildModel", [&] {
    const auto bytes = std::make_shared<std::string>(build(*GraphContents::of(graph), options));
    model = {{bytes, reinterpret_cast<uint8_t*>(bytes->data())}, bytes->size()};
  });
}

graphStatus aclgrphSaveModel(const char* path, const ModelBufferData& model) {
  return reported("aclgrphSaveModel", [&] {
    uncanny::require(model.data != nullptr, "the model is empty");
    engine::replace_file(std::string(&POINTEE(path)) + ".om",
                         {reinterpret_cast<const char*>(model.data.get()), model.length});
  });
}

}  // namespace ge
