#include "graph/build/ports.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "graph/ir/errors.h"

namespace uncanny::graph {
namespace {

constexpr int64_t kLongest = INT32_MAX;

std::string names_of(const std::vector<Port>& ports) {
  std::string names;
  for (const Port& port : ports) append_item(names, format("{:?}", port.name));
  return names;
}

/// Finds inputs by the names that a flag gives. They must keep their names meanwhile.
class InputIndex {
 public:
  explicit InputIndex(const std::vector<Port>& inputs) : inputs_(inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) positions_.emplace(inputs[i].name, i);
  }

  size_t find(std::string_view name, std::string_view flag) const {
    if (const auto found = positions_.find(name); found != positions_.end()) return found->second;
    fail(kUnknownName, "{} names the input {:?}, but the model's inputs are {}", flag, name,
         names_of(inputs_));
  }

 private:
  const std::vector<Port>& inputs_;
  std::unordered_map<std::string_view, size_t> positions_;
};

/// "name:1,3,224,224", with -1 where the model leaves a length open.
std::string shape_flag_for(const std::vector<Port>& inputs) {
  std::string flag;
  for (const Port& port : inputs) {
    append_item(flag, port.name + ":", ";");
    for (const int64_t length : port.shape.value_or(Dims{})) flag += format("{},", length);
    if (flag.ends_with(',')) flag.pop_back();
  }
  return format("--input_shape={:?}", flag);
}

int64_t parse_length(std::string_view text, std::string_view flag, int64_t least) {
  const std::optional<int64_t> length = parse_integer(text);
  require(length && *length >= least && *length <= kLongest,
          "{} must hold whole numbers from {} to {}, but has {:?}", flag, least, kLongest, text);
  return *length;
}

/// "1,3,-1,32~640", possibly in brackets.
void parse_shape(std::string_view text, Port& port) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  Dims shape, least, most;
  for (const std::string_view entry : entries_of(text, ',')) {
    const std::vector<std::string_view> ends = split(entry, '~');
    require(ends.size() <= 2, "--input_shape has the malformed range {:?}", entry);
    const int64_t low = parse_length(ends[0], "--input_shape", ends.size() == 2 ? 0 : kDynamic);
    const int64_t high = parse_length(ends.back(), "--input_shape", kDynamic);
    require(high == kDynamic || low <= high, "--input_shape has the empty range {:?}", entry);
    shape.push_back(low == high ? low : kDynamic);
    least.push_back(std::max<int64_t>(low, 0));
    most.push_back(high);
  }
  require(!port.shape || port.shape->size() == shape.size(),
          "--input_shape gives {:?} the shape {}, but the model declares {}", port.name, shape,
          port.shape.value_or(Dims{}));
  port.shape = shape;
  port.least = least;
  port.most = most;
}

/// Returns which inputs the flag names.
std::vector<bool> apply_input_shape(Model& model, std::string_view flag, Diagnostics& diagnostics) {
  const InputIndex inputs(model.inputs);
  std::vector<bool> named(model.inputs.size());
  const std::vector<std::string_view> entries = entries_of(flag, ';');
  for (const std::string_view entry : entries) {
    const size_t colon = entry.rfind(':');
    require(colon != std::string_view::npos,
            "--input_shape must look like \"name:1,3,224,224;other:1,10\", but has {:?}", entry);
    const std::string_view name = trim(entry.substr(0, colon));
    const bool misnamed =
        model.inputs.size() == 1 && entries.size() == 1 && model.inputs[0].name != name;
    const size_t index = misnamed ? 0 : inputs.find(name, "--input_shape");
    require(!named[index], "--input_shape names {:?} twice", name);
    named[index] = true;
    parse_shape(trim(entry.substr(colon + 1)), model.inputs[index]);
    if (!misnamed) continue;
    diagnostics.tolerate(
        format("--input_shape names {:?}, but the model's only input is {:?} (E{})", name,
               model.inputs[0].name, kUnknownName),
        format("write {}", shape_flag_for(model.inputs)));
  }
  return named;
}

Gears parse_gears(const Options& options) {
  Gears gears;
  std::string_view text;
  for (const auto& [kind, given] : {std::pair(Gears::Kind::Batch, &options.dynamic_batch_size),
                                    std::pair(Gears::Kind::ImageSize, &options.dynamic_image_size),
                                    std::pair(Gears::Kind::Dimensions, &options.dynamic_dims)}) {
    if (given->empty()) continue;
    require(text.empty(), "{} and {} exclude each other", Gears::flag_of(gears.kind),
            Gears::flag_of(kind));
    gears.kind = kind;
    text = *given;
  }
  if (text.empty()) return gears;
  const std::string_view flag = Gears::flag_of(gears.kind);
  if (gears.kind == Gears::Kind::Batch && text.ends_with(';')) text.remove_suffix(1);
  for (const std::string_view entry :
       entries_of(text, gears.kind == Gears::Kind::Batch ? ',' : ';')) {
    Ints gear;
    for (const std::string_view value : entries_of(entry, ','))
      gear.push_back(parse_length(value, flag, 1));
    require(gears.kind != Gears::Kind::ImageSize || gear.size() == 2,
            "{} must look like \"224,224;448,448\", but has {:?}", flag, entry);
    require(std::ranges::count(gears.choices, gear) == 0, "{} has {:?} twice", flag, entry);
    gears.choices.push_back(std::move(gear));
    require(gears.choices.size() <= Gears::kMost, "{} may list at most {} gears", flag,
            Gears::kMost);
  }
  require(gears.choices.size() >= 2, "{} must list at least 2 gears, but is {:?}", flag, text);
  return gears;
}

/// Checks that the gears fit the inputs, and bounds those by the largest.
void apply_gears(Model& model) {
  const std::string_view flag = Gears::flag_of(model.gears.kind);
  const bool any = !std::ranges::all_of(model.inputs, &Port::is_static);
  require(any, "{} needs a -1 in --input_shape, but the shapes are {}", flag,
          shape_flag_for(model.inputs));
  for (Port& port : model.inputs) {
    const int64_t open = std::ranges::count(*port.shape, kDynamic);
    const int64_t wanted = std::ssize(model.gears.choices[0]);
    require(model.gears.kind == Gears::Kind::Dimensions || open == 0 || open == wanted,
            "with {} an input must have {} lengths of -1 or none, but {:?} has shape {}", flag,
            wanted, port.name, *port.shape);
    port.set_shape(*port.shape);
  }
  for (const std::vector<Type>& types : model.fixed_cases()) {
    for (size_t i = 0; i < types.size(); ++i) {
      Dims& most = model.inputs[i].most;
      for (int axis = 0; axis < most.size(); ++axis) {
        most[axis] = std::max(most[axis], types[i].shape[axis]);
      }
    }
  }
}

void set_layouts(Model& model, const Options& options) {
  const std::string given =
      options.input_format.empty() ? "NCHW" : std::string(trim(options.input_format));
  require(
      given == "NCHW" || given == "NHWC" || given == "ND" || given == "NCDHW" || given == "NDHWC",
      "--input_format must be NCHW, NHWC, NCDHW, NDHWC or ND, but is {:?}", given);
  for (Port& port : model.inputs) {
    if (port.shape->size() == std::ssize(given)) port.layout = given;
  }
}

DType parse_output_type(std::string_view name) {
  constexpr std::pair<std::string_view, DType> kTypes[] = {
      {"fp32", DType::Float32}, {"fp16", DType::Float16}, {"bf16", DType::BFloat16},
      {"uint8", DType::UInt8},  {"int8", DType::Int8},    {"int32", DType::Int32}};
  for (const auto& [candidate, dtype] : kTypes) {
    if (to_lower(name) == candidate) return dtype;
  }
  refuse("--output_type must be FP32, FP16, BF16, UINT8, INT8 or INT32, but has {:?}", name);
}

/// The values that nodes make, by "node:index" and by their own names.
class ResultIndex {
 public:
  explicit ResultIndex(const Graph& graph) : places_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        const ValueId value = node.outputs[i];
        if (value == kAbsent) continue;
        places_[value] = format("{}:{}", node.name, i);
        values_[places_[value]] = value;
        values_.emplace(graph.values[value].name, value);
      }
    }
  }

  ValueId find(std::string_view name, std::string_view flag) const {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    fail(kUnknownName,
         "{} names {:?}, which is neither \"node:index\" nor a tensor that a node makes", flag,
         name);
  }

  /// "node:index", or nothing for an input or a constant.
  const std::string& place_of(ValueId value) const { return places_[value]; }

 private:
  std::vector<std::string> places_;
  std::unordered_map<std::string_view, ValueId> values_;
};

/// As a card's atc names outputs: "node:index:tensor".
void name_outputs(Model& model, const ResultIndex& results) {
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    const ValueId value = model.graph.outputs[i];
    if (results.place_of(value).empty()) continue;
    model.outputs[i].name =
        format("{}:{}", results.place_of(value), model.graph.values[value].name);
  }
}

}  // namespace

void shape_inputs(Model& model, const Options& options, Diagnostics& diagnostics) {
  const std::vector<Port> declared = model.inputs;
  const std::vector<bool> named = apply_input_shape(model, options.input_shape, diagnostics);
  model.gears = parse_gears(options);
  const bool has_batch_gears = model.gears.kind == Gears::Kind::Batch;
  const bool guesses_batch = has_batch_gears && trim(options.input_shape).empty();
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    Port& port = model.inputs[i];
    require(port.shape.has_value(), "the model gives {:?} no shape; give one with --input_shape",
            port.name);
    Dims rest = *port.shape;
    if (guesses_batch && !rest.empty()) {
      port.set_shape(rest.with(0, kDynamic));
      rest.erase(0);
    }
    if (!named[i] && !Type{port.dtype, rest}.is_static()) {
      refuse("the input {:?} has the open shape {}; fix it, or keep it dynamic, as in {}",
             port.name, *port.shape, shape_flag_for(model.inputs));
    }
    port.most_bytes();  // Refuses absurd sizes.
  }
  if (guesses_batch) {
    diagnostics.tolerate("--dynamic_batch_size comes without a -1 in --input_shape",
                         format("add {}", shape_flag_for(model.inputs)));
  }
  set_layouts(model, options);
  if (model.gears.kind != Gears::Kind::None) apply_gears(model);

  if (!has_batch_gears || !std::ranges::all_of(declared, &Port::is_static)) return;
  std::vector<Type> exported;
  for (const Port& port : declared) exported.push_back({port.dtype, *port.shape});
  if (free_batch(model.graph, exported, model.inputs)) {
    diagnostics.tolerate("the model has its batch size fixed in a Reshape",
                         "export it with a dynamic first axis");
  }
}

Node& insert_after_input(Graph& graph, size_t input, std::string type) {
  const ValueId inner = graph.inputs[input];
  const std::string name = graph.values[inner].name;
  graph.inputs[input] = graph.add_value(name);
  graph.values[inner].name = format("{}/{}", name, type);
  Node node{graph.values[inner].name, std::move(type), {graph.inputs[input]}, {inner}};
  return graph.nodes.emplace_back(std::move(node));
}

void narrow_inputs(Model& model, const Options& options) {
  const InputIndex inputs(model.inputs);
  for (const std::string_view name : entries_of(options.input_fp16_nodes, ';')) {
    const size_t index = inputs.find(name, "--input_fp16_nodes");
    Port& port = model.inputs[index];
    require(is_floating(port.dtype), "--input_fp16_nodes names {:?}, which takes {}", name,
            port.dtype);
    insert_after_input(model.graph, index, "Cast")
        .attributes.set_integer("dst_type", static_cast<int64_t>(port.dtype));
    port.dtype = DType::Float16;
  }
}

std::vector<OutputType> choose_outputs(Model& model, const Options& options) {
  Graph& graph = model.graph;
  const ResultIndex results(graph);
  const std::vector<std::string_view> chosen = entries_of(options.out_nodes, ';');
  if (!chosen.empty()) {
    graph.outputs.clear();
    for (const std::string_view name : chosen)
      graph.outputs.push_back(results.find(name, "--out_nodes"));
    model.outputs.assign(chosen.size(), {});
  }
  name_outputs(model, results);

  std::vector<OutputType> states(model.outputs.size(),
                                 chosen.empty() ? OutputType::Settled : OutputType::Unknown);
  const auto set_type = [&](size_t output, DType dtype, OutputType state) {
    model.outputs[output].dtype = dtype;
    if (states[output] != OutputType::Settled) states[output] = state;
  };
  std::unordered_multimap<ValueId, size_t> positions;
  for (size_t i = 0; i < graph.outputs.size(); ++i) positions.emplace(graph.outputs[i], i);
  for (const std::string_view entry : entries_of(options.output_type, ';')) {
    const size_t colon = entry.rfind(':');
    const DType dtype = parse_output_type(trim(entry.substr(colon + 1)));
    if (colon == std::string_view::npos) {
      for (size_t i = 0; i < states.size(); ++i) {
        if (is_floating(model.outputs[i].dtype)) set_type(i, dtype, OutputType::IfFloating);
      }
      continue;
    }
    auto [each, end] =
        positions.equal_range(results.find(trim(entry.substr(0, colon)), "--output_type"));
    if (each == end) {
      refuse("--output_type has {:?}, which is not among the outputs {}", entry,
             names_of(model.outputs));
    }
    for (; each != end; ++each) set_type(each->second, dtype, OutputType::Settled);
  }
  return states;
}

}  // namespace uncanny::graph
