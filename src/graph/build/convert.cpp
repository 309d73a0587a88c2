#include "graph/build/convert.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "graph/build/card_limits.h"
#include "graph/build/json_files.h"
#include "graph/build/node_precisions.h"
#include "graph/build/ports.h"
#include "graph/build/samples.h"
#include "graph/ir/errors.h"
#include "graph/onnx/onnx.h"
#include "graph/run/executor.h"
#include "ops/rules/breach.h"
#include "runtime/chip.h"
#include "runtime/waivers.h"

namespace uncanny::graph {
namespace {

using Scope = Precision::Scope;

struct Mode {
  std::string_view name;
  Precision precision;
};

constexpr Mode kModes[] = {
    {"force_fp16", {Scope::Everywhere}},
    {"force_fp32", {}},
    {"must_keep_origin_dtype", {}},
    {"allow_fp32_to_fp16", {Scope::Cube}},
    {"cube_fp16in_fp32out", {Scope::Cube}},
    {"allow_mix_precision", {Scope::Cube}},
    {"allow_mix_precision_fp16", {Scope::Cube}},
    {"allow_mix_precision_bf16", {Scope::Cube, DType::BFloat16}},
    {"allow_fp32_to_bf16", {Scope::Cube, DType::BFloat16}},
};

constexpr Mode kModesV2[] = {
    {"fp16", {Scope::Everywhere}},
    {"origin", {}},
    {"cube_fp16in_fp32out", {Scope::Cube}},
    {"mixed_float16", {Scope::Cube}},
    {"mixed_bfloat16", {Scope::Cube, DType::BFloat16}},
};

Precision find_mode(std::span<const Mode> modes, std::string_view name, std::string_view flag) {
  std::string names;
  for (const Mode& mode : modes) {
    if (mode.name == trim(name)) return mode.precision;
    append_item(names, mode.name);
  }
  refuse("{} must be one of {}, but is {:?}", flag, names, name);
}

Precision precision_of(const Options& options) {
  if (options.precision_mode.empty()) {
    return find_mode(kModesV2,
                     options.precision_mode_v2.empty() ? "fp16" : options.precision_mode_v2,
                     "--precision_mode_v2");
  }
  require(options.precision_mode_v2.empty(),
          "--precision_mode and --precision_mode_v2 exclude each other");
  return find_mode(kModes, options.precision_mode, "--precision_mode");
}

bool asks_for_mixed_precision(const Options& options) {
  return trim(options.precision_mode).starts_with("allow_mix") ||
         trim(options.precision_mode_v2).starts_with("mixed");
}

void warn_of(const Hazards& hazards, DType narrow, Diagnostics& diagnostics) {
  const auto warn = [&](const std::vector<std::string>& names, std::string_view kind,
                        std::string_view fate) {
    if (names.empty()) return;
    diagnostics.warn(
        format("{} {:?}{} {}. `uncanny infer --compare` shows whether that matters", kind, names[0],
               names.size() > 1 ? format(", like {} more,", names.size() - 1) : "", fate));
  };
  warn(hazards.too_large, "the constant",
       format("has values beyond the range of {}, and is limited to it", narrow));
  warn(hazards.too_small, "the constant", format("underflows to zero in {}", narrow));
  warn(hazards.squares, "the node",
       format("squares its input in {}, which overflows from 256 on", narrow));
}

const runtime::Chip& chip_of(const Options& options, Diagnostics& diagnostics) {
  if (!options.soc_version.empty())
    return runtime::chip_named(trim(options.soc_version), "--soc_version");
  diagnostics.tolerate("--soc_version is missing",
                       format("add --soc_version={}", runtime::chip().name));
  return runtime::chip();
}

/// A single case is all that the model will serve. Only the first keeps its known values.
std::vector<Inference> infer_each(const Graph& graph, const std::vector<std::vector<Type>>& cases) {
  std::vector<Inference> inferences;
  for (const std::vector<Type>& types : cases) {
    try {
      inferences.push_back(cases.size() == 1 ? infer_through_branches(graph, types)
                                             : infer(graph, types));
      if (inferences.size() > 1) inferences.back().known = {};
    } catch (const Error& error) {
      std::string list;
      for (const Type& type : types) append_item(list, format_as(type));
      rethrow_in(error, format("the model cannot take {}", list.empty() ? "no inputs" : list),
                 kCannotBuild);
    }
  }
  return inferences;
}

/// A length may stay the same over the usual sizes and change beyond them, as that of x[:8] does.
void add_extreme_cases(const Model& model, std::vector<Inference>& inferences) {
  for (const std::vector<Type>& types : extreme_types(model.inputs)) {
    try {
      inferences.push_back({infer(model.graph, types).types});
    } catch (const Error&) {
      continue;  // The model never runs at this size.
    }
  }
}

/// Dynamic shapes are inferred at several sizes: what differs is dynamic. The model may
/// accept none of our guesses, and is then checked only when it runs.
std::vector<Inference> infer_by_probing(const Model& model, Diagnostics& diagnostics) {
  std::string first_failure;
  for (const auto& pair : probe_types(model.inputs)) {
    try {
      std::vector<Inference> inferences = infer_each(model.graph, pair);
      add_extreme_cases(model, inferences);
      return inferences;
    } catch (const Error& error) {
      if (first_failure.empty()) first_failure = error.what();
    }
  }
  diagnostics.warn(
      format("shapes will be checked only when the model runs, since {}", first_failure));
  return {};
}

std::vector<Inference> infer_and_fold(Model& model, FoldingBudget& budget,
                                      Diagnostics& diagnostics) {
  const auto cases = model.fixed_cases();
  std::vector<Inference> inferences;
  do {
    inferences =
        cases.empty() ? infer_by_probing(model, diagnostics) : infer_each(model.graph, cases);
    if (inferences.empty()) break;
    record_types(model.graph, inferences);
    if (cases.size() == 1) bake_known_values(model.graph, inferences[0]);
  } while (fold_constants(model.graph, budget));
  remove_dead_nodes(model.graph);
  return inferences;
}

void describe_outputs(Model& model, const std::vector<Inference>& inferences,
                      const std::vector<OutputType>& states, bool inputs_as_declared) {
  const bool bounded = std::ranges::all_of(
      model.inputs, [](const Port& port) { return Type{port.dtype, port.most}.is_static(); });
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    Port& port = model.outputs[i];
    const ValueId value = model.graph.outputs[i];
    const std::optional<Type>& type = model.graph.values[value].type;
    if (!type || inferences.empty()) {
      require(states[i] != OutputType::Unknown,
              "the type of {:?} cannot be inferred; give it with --output_type", port.name);
      // What the file declares holds for the inputs that it declares.
      if (port.shape && !inputs_as_declared)
        port.set_shape(Dims::filled(port.shape->size(), kDynamic));
      continue;
    }
    const bool keeps_own = states[i] == OutputType::Unknown ||
                           (states[i] == OutputType::IfFloating && !is_floating(type->dtype));
    if (keeps_own) port.dtype = type->dtype;
    port.set_shape(type->shape);
    for (const Inference& inference : inferences) {
      for (int axis = 0; bounded && !type->is_static() && axis < port.most.size(); ++axis) {
        port.most[axis] = std::max(port.most[axis], inference.types[value]->shape[axis]);
      }
    }
  }
}

/// The rules are those of the model's chip, which need not be this process's.
void check_chip_rules(const Model& model, const Inference& first_case, const runtime::Chip& chip,
                      Diagnostics& diagnostics) {
  using ops::rules::Mode;
  if (ops::rules::mode() == Mode::Off) return;
  std::set<std::string> seen;
  const auto handle = [&](const ops::rules::Breach& breach) {
    const std::string text =
        format("on an {}: {} ({}", chip.name, breach.message, origin_of(breach));
    const std::string waiver = runtime::waiver_for(breach.rule_name, breach.operator_name);
    if (ops::rules::mode() == Mode::Refuse && breach.is_binding()) {
      fail(kCannotBuild, "{}; UNCANNY_RULES=warn converts it) [{}]", text, waiver);
    }
    record(notice_of(breach));
    if (!runtime::is_waived(breach.rule_name, breach.operator_name) &&
        seen.insert(format("{} {}", breach.operator_name, breach.kind)).second) {
      diagnostics.warn(format("{} {}) [{}]", breach.operator_name, text, waiver));
    }
  };
  const ops::rules::Enforcement enforcement{chip, handle};
  std::vector<Type> inputs;
  for (const ValueId input : model.graph.inputs) inputs.push_back(first_case.types[input].value());
  const Inference inference = infer(model.graph, inputs, &enforcement);
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    const Port& port = model.outputs[i];
    const std::optional<Type>& type = inference.types[model.graph.outputs[i]];
    if (!type || type->dtype == port.dtype) continue;
    enforcement.check_any_tensor("Cast", port.name, {port.dtype, type->shape});
  }
}

/// Whether the inputs have every length that the file fixes for them.
bool are_as_declared(const std::vector<Port>& inputs, const std::vector<Port>& declared) {
  const auto keeps = [](int64_t length, int64_t fixed) {
    return fixed == kDynamic || length == fixed;
  };
  return std::ranges::equal(inputs, declared, [&](const Port& port, const Port& original) {
    return !original.shape || std::ranges::equal(*port.shape, *original.shape, keeps);
  });
}

}  // namespace

Conversion import_and_simplify(const Options& options, Diagnostics& diagnostics) {
  const runtime::Chip& chip = chip_of(options, diagnostics);
  const Precision precision = precision_of(options);
  require(precision.narrow != DType::BFloat16 || chip.has_bfloat16(),
          "the precision mode needs bfloat16, which an {} lacks", chip.name);
  Conversion conversion;
  if (!options.fusion_switch_file.empty()) {
    conversion.passes_off = passes_switched_off(options.fusion_switch_file, diagnostics);
  }
  onnx::Imported source = options.model_bytes.empty() ? onnx::import_file(options.model)
                                                      : onnx::import_model(options.model_bytes);
  warn_of_card_limits(source, options, diagnostics);

  Model& model = conversion.model = std::move(source.model);
  conversion.source_nodes = model.graph.nodes.size();
  model.name = model.graph.name;
  model.chip = chip.name;
  model.precision = precision;
  if (!options.modify_mixlist.empty()) {
    require(asks_for_mixed_precision(options),
            "--modify_mixlist needs --precision_mode=allow_mix_precision or another mixed mode");
    apply_mix_list(model.graph, mix_list_moves(options.modify_mixlist), diagnostics);
  }
  if (!options.keep_dtype.empty())
    keep_listed_nodes(model.graph, options.keep_dtype, source.constant_nodes);
  const std::vector<OutputType> output_states = choose_outputs(model, options);
  keep_integers(model.graph);
  remove_dead_nodes(model.graph);
  conversion.budget = FoldingBudget(model.graph);
  try {
    fold_constants(model.graph, conversion.budget);
  } catch (const Error& error) {
    rethrow_in(error, "cannot compute the model's constants", kCannotBuild);
  }

  const std::vector<Port> declared = model.inputs;
  shape_inputs(model, options, diagnostics);
  const bool as_declared = are_as_declared(model.inputs, declared);
  if (!options.insert_op_conf.empty()) insert_aipp(model, options.insert_op_conf);
  narrow_inputs(model, options);
  sort_nodes(model.graph);
  const std::vector<Inference> inferences = infer_and_fold(model, conversion.budget, diagnostics);
  unmark_narrow_nodes(model.graph, precision.narrow);
  describe_outputs(model, inferences, output_states, as_declared);
  if (!inferences.empty()) check_chip_rules(model, inferences[0], chip, diagnostics);
  return conversion;
}

void optimise(Conversion& conversion, Diagnostics& diagnostics) {
  Model& model = conversion.model;
  try {
    conversion.fusions = optimise(
        model.graph, conversion.budget, model.precision,
        [&](std::string_view pass) { return !conversion.passes_off.contains(std::string(pass)); });
    warn_of(narrow_weights(model.graph, model.precision), model.precision.narrow, diagnostics);
    for (const std::vector<Type>& types : model.fixed_cases()) {
      Executor(model.graph, model.precision).prepare(types);
    }
  } catch (const Error& error) {
    fail(kCannotBuild, "cannot build the model: {}", error.what());
  }
}

}  // namespace uncanny::graph
