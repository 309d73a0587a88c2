#include "ops/rules/rulebook.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "ops/rules/breach.h"
#include "ops/rules/call_arguments.h"
#include "runtime/locked.h"
#include "runtime/waivers.h"

namespace uncanny::ops::rules {
namespace {

/// The rules that span the families. The first rule that a tensor breaks is the one reported.
const Table kGeneralRules{{
    {"*", kAnyType - kBFloat16, report("hiyouga/LlamaFactory#7522"), kBefore910B, "*"},
    {.operators = "Copy Cast",
     .allowed = kAnyType - kTinyFloats,
     .source = report("Ascend/pytorch#100"),
     .tensors = "*",
     .code = kNoKernel},
    {"* -Copy -Cast", kAnyType - kTinyFloats, report("flagos-ai/FlagGems#6346"), kBefore950, "*"},
    // Of its inputs alone: Triton-Ascend's own tests stack 8 dimensions into 9.
    {.operators = "Stack",
     .allowed = kAnyType,
     .source = report("sgl-project/sglang#14159"),
     .most_dimensions = 8},
    // No report shows an operator that only fills its tensor.
    {.operators = "* -Zero -One -Fill* -Normal* -Uniform* -Random* -Stack",
     .allowed = kAnyType,
     .source = report("sgl-project/sglang#14159"),
     .tensors = "*",
     .most_dimensions = 8},
    // The manual lists these types for hardly any function, but cards do move them.
    {.operators =
         "* -Copy -Cast -Stack -Zero -One -Fill* -Index* -Gather* -*Quant* -Dropout* -Trans*",
     .allowed = kAnyType - kWideUnsigned,
     .source = manual("the lists of types"),
     .strength = Strength::Warns},
    // The sources show a 950 moving, quantising and multiplying its tiny floats, and no more.
    {.operators = "* -Copy -Cast -NpuFormatCast -Cat -Stack -Zero -Fill* -ConstantPadNd -Index* "
                  "-Gather* -Scatter* -*Quant* -GroupedMatmul* -Moe* -Trans*",
     .allowed = kAnyType - kTinyFloats,
     .source = manual("the lists of types"),
     .chips = kOnly950,
     .strength = Strength::Warns},
}};

std::vector<const Table*>& registry() {
  static auto* all = new std::vector<const Table*>;
  return *all;
}

std::string_view type_name(int code) {
  if (const auto float4 = find_float4(code)) return format_as(*float4);
  return format_as(dtype_from_code(code, "a tensor"));
}

/// The types in a set that a chip has at all.
Types present_on(const runtime::Chip& chip, Types types) {
  if (!chip.has_bfloat16()) types = types - kBFloat16;
  return kOnly950.contain(chip.family) ? types : types - kTinyFloats;
}

std::string_view mend_for_type(int code, Types allowed, const runtime::Chip& chip) {
  if (!present_on(chip, kAnyType).contains(code)) {
    return "This chip lacks the type: convert to float16 on the CPU, and move the result";
  }
  if (code == static_cast<int>(DType::Complex128) && (allowed.bits & kComplex64.bits) != 0) {
    return "Use complex64";
  }
  if (const auto dtype = find_dtype(code); dtype && is_complex(*dtype)) {
    return "Work on the real and imaginary parts, as torch.view_as_real gives them";
  }
  if (kDouble.contains(code)) return "Use float32, or do this step on the CPU";
  return "Convert it to one of those first";
}

std::string_view type_beyond_doubt(int code, Types allowed) {
  if (allowed == kBool) return "bool";
  if (kTinyFloats.contains(code)) return "a wider type";
  return kWideUnsigned.contains(code) ? "a signed type" : "a type of 32 bits";
}

bool is_tensor(const ParameterInfo& parameter) {
  using enum ParameterKind;
  return parameter.kind == Input || parameter.kind == Output || parameter.kind == InputList ||
         parameter.kind == OutputList;
}

uint64_t positions_of(std::string_view tensors, const Entry& entry) {
  const auto names = split(tensors, ' ');
  uint64_t positions = 0;
  for (size_t i = 0; i < entry.parameters.size(); ++i) {
    if (!is_tensor(entry.parameters[i])) continue;
    if (tensors.empty()) return uint64_t{1} << i;
    if (tensors == "*" || std::ranges::count(names, entry.parameters[i].name) > 0) {
      positions |= uint64_t{1} << i;
    }
  }
  return positions;
}

bool matches(std::string_view pattern, const char* name) {
  // Nearly every comparison ends here, which keeps the first call of a process quick.
  if (pattern.front() != '*' && pattern.front() != name[0]) return false;
  return fnmatch(std::string(pattern).c_str(), name, 0) == 0;
}

}  // namespace

Table::Table(std::initializer_list<TensorRule> tensor_rules, std::initializer_list<Limit> limits)
    : tensor_rules(tensor_rules), limits(limits) {
  registry().push_back(this);
  for (const TensorRule& rule : tensor_rules) runtime::allow_waiver(rule.name());
  for (const Limit& limit : limits) runtime::allow_waiver(limit.name);
}

const std::vector<const Table*>& tables() { return registry(); }

const Table& general_rules() { return kGeneralRules; }

bool covers(std::string_view operators, const char* name) {
  constexpr std::string_view kPrefix = "aclnn";
  constexpr std::string_view kInPlace = "Inplace";
  if (std::string_view(name).starts_with(kPrefix)) name += kPrefix.size();
  if (std::string_view(name).starts_with(kInPlace)) name += kInPlace.size();
  bool covered = false;
  while (!operators.empty()) {
    const std::string_view word = operators.substr(0, operators.find(' '));
    operators.remove_prefix(std::min(operators.size(), word.size() + 1));
    const bool excludes = word.starts_with('-');
    if (matches(word.substr(excludes ? 1 : 0), name)) covered = !excludes;
  }
  return covered;
}

std::string list_types(Types types, const runtime::Chip& chip) {
  types = present_on(chip, types);
  std::string names;
  for (int code = 0; code < 64; ++code) {
    if (types.contains(code)) append_item(names, type_name(code));
  }
  return "[" + names + "]";
}

const Rulebook& Rulebook::of(const Entry& entry) {
  static const auto* none = new Rulebook;
  if (mode() == Mode::Off) return *none;
  static const auto* books = [] {
    runtime::chip();  // Throws on a bad setting, before anything is allocated.
    auto* all = new std::unordered_map<const Entry*, Rulebook>;
    for (const Entry* each = Entry::first(); each != nullptr; each = each->next) {
      all->try_emplace(each, *each, runtime::chip());
    }
    return all;
  }();
  const auto found = books->find(&entry);
  return found != books->end() ? found->second : of(entry, runtime::chip());
}

const Rulebook& Rulebook::of(const Entry& entry, const runtime::Chip& chip) {
  struct Books {
    std::map<std::pair<const Entry*, runtime::ChipFamily>, Rulebook> all;
  };
  return runtime::Locked<Books>()
      ->all.try_emplace({&entry, chip.family}, entry, chip)
      .first->second;
}

Rulebook::Rulebook(const Entry& entry, const runtime::Chip& chip) : entry_(&entry) {
  const auto applies = [&](const auto& rule) {
    return rule.chips.contain(chip.family) && covers(rule.operators, entry.name);
  };
  const auto add = [&](const Table& table) {
    for (const TensorRule& rule : table.tensor_rules) {
      if (applies(rule)) tensor_rules_.push_back({&rule, positions_of(rule.tensors, entry)});
    }
    for (const Limit& limit : table.limits) {
      if (applies(limit)) limits_.push_back(&limit);
    }
  };
  for (const Table* table : tables()) {
    if (table != &kGeneralRules) add(*table);
  }
  add(kGeneralRules);
}

void Rulebook::check_limits(const RawArgument* arguments) const {
  for (const Limit* limit : limits_) {
    CallArguments call(*entry_, arguments);
    if (const auto breach = find_breach(*limit, entry_->name, call)) handle(*breach);
  }
}

void Rulebook::check_tensor(size_t position, int type_code, std::span<const int64_t> shape) const {
  for (const auto& [rule, positions] : tensor_rules_) {
    if ((positions >> position & 1) == 0) continue;
    const auto breach = find_breach(*rule, runtime::chip(), entry_->name,
                                    entry_->parameters[position].name, type_code, shape);
    if (breach) return handle(*breach);
  }
}

std::optional<Breach> find_breach(const TensorRule& rule, const runtime::Chip& chip,
                                  std::string_view operator_name, std::string_view tensor_name,
                                  int type_code, std::span<const int64_t> shape) {
  if (!rule.allowed.contains(type_code) && kAnyType.contains(type_code)) [[unlikely]] {
    const std::string message =
        rule.strength == Strength::Warns
            ? format("nothing shows that a card takes {} as {}. Convert it to {}",
                     type_name(type_code), tensor_name, type_beyond_doubt(type_code, rule.allowed))
            : format("Tensor {} not implemented for {}, should be in dtype support list {}. {}",
                     tensor_name, type_name(type_code), list_types(rule.allowed, chip),
                     mend_for_type(type_code, rule.allowed, chip));
    return Breach{rule.name(), operator_name, message,      message,
                  rule.source, rule.code,     rule.strength};
  }
  if (std::ssize(shape) <= rule.most_dimensions) return std::nullopt;
  const std::string message = format(
      "The {} tensor cannot be larger than {} dimensions, but has shape {}. Merge axes that "
      "stay side by side, and drop those of size 1",
      tensor_name, rule.most_dimensions, format_list(shape));
  return Breach{rule.name(), operator_name, std::string(tensor_name), message, rule.source,
                rule.code,   rule.strength};
}

std::optional<Breach> find_breach(const Limit& limit, std::string_view operator_name,
                                  Arguments& call) {
  if (limit.holds(call) || call.is_void()) return std::nullopt;
  const std::string seen = call.describe_seen();
  const std::string message =
      format("{}{}{}. {}", limit.statement, seen.empty() ? "" : ", but ", seen, limit.mend);
  return Breach{limit.name, operator_name, std::string(limit.statement), message, limit.source,
                limit.code, limit.strength};
}

}  // namespace uncanny::ops::rules
