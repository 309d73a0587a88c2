// All of the layer's JSON is here, since the library takes long to compile.

#include "graph/build/json_files.h"

#include <map>
#include <nlohmann/json.hpp>

#include "base/choices.h"
#include "base/text.h"
#include "graph/io/files.h"
#include "graph/ir/errors.h"

namespace uncanny::graph {
namespace {

using Json = nlohmann::json;

/// Names in a model need not be valid UTF-8.
std::string text_of(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json describe(const Value& value) {
  Json json{{"name", value.name}};
  if (value.type) json["dtype"] = format_as(value.type->dtype);
  if (value.type) json["shape"] = value.type->shape.to_ints();
  if (value.constant) json["constant"] = true;
  return json;
}

Json describe(const Graph& graph, const ValueIds& values) {
  Json list = Json::array();
  for (const ValueId id : values)
    list.push_back(id == kAbsent ? Json() : describe(graph.values[id]));
  return list;
}

Json describe(const Graph& graph);

Json describe(const Attribute& attribute) {
  switch (attribute.kind) {
    using enum Attribute::Kind;
    case Integer:
      return attribute.integers[0];
    case Real:
      return attribute.reals[0];
    case Text:
      return attribute.texts[0];
    case Integers:
      return attribute.integers;
    case Reals:
      return attribute.reals;
    case Texts:
      return attribute.texts;
    case IntegerLists:
      return attribute.lists;
    case Tensor:
      return format_as(attribute.tensor->type());
    case Subgraph:
      return describe(*attribute.subgraph);
  }
  return {};
}

Json describe(const Graph& graph) {
  Json ops = Json::array();
  for (const Node& node : graph.nodes) {
    Json op{{"name", node.name}, {"type", node.type}, {"sources", node.sources}};
    if (node.precision != NodePrecision::AsModel)
      op["precision"] = node.precision == NodePrecision::Kept ? "kept" : "narrow";
    op["input_desc"] = describe(graph, node.inputs);
    op["output_desc"] = describe(graph, node.outputs);
    for (const Attribute& attribute : node.attributes.all()) {
      op["attr"][attribute.name] = describe(attribute);
    }
    ops.push_back(std::move(op));
  }
  return {{"name", graph.name}, {"op", std::move(ops)}};
}

Json describe(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    Json json{{"name", port.name}, {"dtype", format_as(port.dtype)}, {"layout", port.layout}};
    if (port.shape) json["shape"] = port.shape->to_ints();
    list.push_back(std::move(json));
  }
  return list;
}

/// A value of --precision_mode_v2 that gives this precision.
std::string_view mode_of(const Precision& precision) {
  if (precision.scope == Precision::Scope::Nowhere) return "origin";
  if (precision.scope == Precision::Scope::Everywhere) return "fp16";
  return precision.narrow == DType::Float16 ? "mixed_float16" : "mixed_bfloat16";
}

/// A user's file, which may have comments.
Json parse_settings(const std::string& text) {
  static constexpr int kDeepest = 8;
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    require(depth <= kDeepest, "it nests more than {} deep", kDeepest);
    return true;
  };
  return Json::parse(text, limit_depth, true, true);
}

MixListMoves moves_in(const Json& json) {
  require(json.is_object(), "it is no object");
  MixListMoves added, removed;
  for (const auto& list : json.items()) {
    const auto target = from_name<MixList>("a list's name", list.key(),
                                           {{"black-list", MixList::Black},
                                            {"white-list", MixList::White},
                                            {"gray-list", MixList::Gray}});
    require(list.value().is_object(), "{} is no object", list.key());
    for (const auto& change : list.value().items()) {
      const bool adds =
          from_name<bool>("a change", change.key(), {{"to-add", true}, {"to-remove", false}});
      for (const std::string& written : change.value().get<std::vector<std::string>>()) {
        const std::string type(trim(written));
        if (adds) {
          require(added.emplace(type, target).first->second == target, "it adds {:?} to two lists",
                  type);
        } else if (target != MixList::Gray) {
          removed.emplace(type, MixList::Gray);
        }
      }
    }
  }
  added.merge(removed);
  return added;
}

using Switches = std::map<std::string, std::string>;

Switches switches_in_json(const std::string& text) {
  Switches switches;
  try {
    const Json json = parse_settings(text);
    for (const Json& group : json.at("Switch")) {
      for (const auto& entry : group.items())
        switches[entry.key()] = entry.value().get<std::string>();
    }
  } catch (const Json::exception& error) {
    refuse("it must look like {}, but: {}", R"({"Switch": {"GraphFusion": {"PassName": "off"}}})",
           error.what());
  }
  return switches;
}

/// The older form: a line "PassName:off" for each.
Switches switches_in_lines(std::string_view text) {
  Switches switches;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> parts = split(line.substr(0, line.find('#')), ':');
    if (parts.size() == 1 && parts[0].empty()) continue;
    require(parts.size() == 2, "a line must be PassName:on or PassName:off, but one is {:?}", line);
    switches[std::string(parts[0])] = parts[1];
  }
  return switches;
}

}  // namespace

std::string fusion_report(const std::vector<Fusion>& fusions) {
  std::map<std::string, int> counts;
  for (const Fusion& fusion : fusions) ++counts[std::string(fusion.pass)];
  Json report;
  Json& passes = report["session_and_graph_id_0_0"]["graph_fusion"] = Json::object();
  for (const auto& [pass, count] : counts) {
    passes[pass]["match_times"] = passes[pass]["effect_times"] = format("{}", count);
  }
  return text_of(report);
}

std::string describe_as_json(const Model& model) {
  Json json{{"name", model.name}, {"soc_version", model.chip}};
  json["precision_mode_v2"] = mode_of(model.precision);
  json["inputs"] = describe(model.inputs);
  json["outputs"] = describe(model.outputs);
  json["gears"] = model.gears.choices;
  json["graph"].push_back(describe(model.graph));
  return text_of(json);
}

MixListMoves mix_list_moves(const std::string& path) {
  const std::string text = read_text_file(path);
  try {
    return moves_in(parse_settings(text));
  } catch (const std::exception& error) {
    fail(kCannotParse, "cannot use {:?} as --modify_mixlist: it must look like {}, but: {}", path,
         R"({"black-list": {"to-add": ["MatMul"]}})", error.what());
  }
}

std::set<std::string> passes_switched_off(const std::string& path, Diagnostics& diagnostics) {
  const std::string text = read_text_file(path);
  try {
    Switches switches =
        trim(text).starts_with('{') ? switches_in_json(text) : switches_in_lines(text);
    const auto is_off = [&](const std::string& name) {
      const std::string state = to_lower(trim(switches.extract(name).mapped()));
      require(state == "on" || state == "off", "{:?} must be on or off, but is {:?}", name, state);
      return state == "off";
    };
    const bool all_off = switches.contains("ALL") && is_off("ALL");
    std::set<std::string> off;
    for (const std::string_view pass : fusion_passes()) {
      const std::string name(pass);
      if (switches.contains(name) ? is_off(name) : all_off) off.insert(name);
    }
    for (const auto& entry : switches) {
      diagnostics.warn(
          format("--fusion_switch_file names {:?}, which is no pass of Uncanny's", entry.first));
    }
    return off;
  } catch (const Error& error) {
    rethrow_in(error, format("cannot use {:?} as --fusion_switch_file", path), kCannotParse);
  }
}

}  // namespace uncanny::graph
