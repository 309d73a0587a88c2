#include "ops/rules/named_arguments.h"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "acl/error_codes/acl_error_codes.h"
#include "base/text.h"
#include "ops/aclnn/entry.h"
#include "ops/rules/rulebook.h"
#include "ops/rules/type_rules.h"

namespace uncanny::ops::rules {
namespace {

/// Null if there is none.
const Entry* find_entry(std::string_view operator_name) {
  static const auto* entries = [] {
    auto* all = new std::unordered_map<std::string_view, const Entry*>;
    for (const Entry* each = Entry::first(); each != nullptr; each = each->next) {
      all->emplace(std::string_view(each->name).substr(std::string_view("aclnn").size()), each);
    }
    return all;
  }();
  const auto found = entries->find(operator_name);
  return found == entries->end() ? nullptr : found->second;
}

size_t position_in(const Entry& entry, std::string_view name) {
  const auto found = std::ranges::find(entry.parameters, name, &ParameterInfo::name);
  if (found == entry.parameters.end()) {
    internal_error(format("a type passes {} to the rules of {}", name, entry.name).c_str());
  }
  return found - entry.parameters.begin();
}

/// Types see no strides or formats, so every tensor counts as contiguous and plain.
class PassedArguments final : public Arguments {
 public:
  explicit PassedArguments(std::span<const NamedArgument> all) : all_(all) {}

  bool has(std::string_view name) override {
    const auto found = std::ranges::find(all_, name, &NamedArgument::name);
    return found != all_.end() && (found->type || !found->integers.empty());
  }

  std::vector<int64_t> shape(std::string_view name) override {
    return tensor(name).shape.to_ints();
  }

  int64_t size(std::string_view name, int64_t axis) override {
    const Dims sizes = tensor(name).shape;
    const bool exists = axis >= -sizes.size() && axis < sizes.size();
    void_ |= !exists;
    return exists ? sizes[axis] : 0;
  }

  Types type(std::string_view name) override { return only(tensor(name).dtype); }
  bool is_contiguous(std::string_view /*name*/) override { return true; }
  bool is_fractal_nz(std::string_view /*name*/) override { return void_ = true; }

  int64_t tensor_count(std::string_view name) override {
    return see(name).type ? see(name).tensor_count : 0;
  }

  int64_t integer(std::string_view name) override { return see(name).integer.value_or(0); }
  std::vector<int64_t> integers(std::string_view name) override { return see(name).integers; }
  std::string_view text(std::string_view name) override { return see(name).text; }
  bool is_void() const override { return void_; }

  std::string describe_seen() const override {
    std::string list;
    for (const NamedArgument& each : all_) {
      if (std::ranges::count(seen_, &each) == 0) continue;
      const std::string value = each.type           ? format_as(*each.type)
                                : each.integer      ? format("{}", *each.integer)
                                : each.text.empty() ? format_list(each.integers)
                                                    : format("{:?}", each.text);
      append_item(list, format("{} is {}", each.name, value));
    }
    return list;
  }

 private:
  const NamedArgument& see(std::string_view name) {
    static const NamedArgument absent("", Ints{});
    const auto found = std::ranges::find(all_, name, &NamedArgument::name);
    void_ |= found == all_.end();
    return found == all_.end() ? absent : *seen_.emplace_back(&*found);
  }

  TensorType tensor(std::string_view name) {
    const std::optional<TensorType>& found = see(name).type;
    void_ |= !found;
    return found.value_or(TensorType{});
  }

  std::span<const NamedArgument> all_;
  std::vector<const NamedArgument*> seen_;
  bool void_ = false;
};

std::optional<Breach> find_breach(const TensorRule& rule, const runtime::Chip& chip,
                                  std::string_view type_name, std::string_view tensor_name,
                                  const TensorType& type) {
  return find_breach(rule, chip, type_name, tensor_name, static_cast<int>(type.dtype),
                     {type.shape.begin(), type.shape.end()});
}

bool is_general(const TensorRule* rule) {
  return std::ranges::any_of(general_rules().tensor_rules,
                             [&](const TensorRule& each) { return &each == rule; });
}

}  // namespace

NamedArgument::NamedArgument(std::string_view name, const Tensor& tensor) : name(name) {
  if (tensor.defined()) type = TensorType{tensor.dtype, tensor.shape};
}

NamedArgument::NamedArgument(std::string_view name, const Tensors& tensors)
    : NamedArgument(name, tensors.empty() ? Tensor{} : tensors.front()) {
  tensor_count = std::ssize(tensors);
}

bool is_operator(std::string_view operator_name) { return find_entry(operator_name) != nullptr; }

std::vector<std::string_view> input_names(std::string_view operator_name) {
  const Entry* entry = find_entry(operator_name);
  std::vector<std::string_view> names;
  for (size_t i = 0; entry != nullptr && i < entry->parameters.size(); ++i) {
    const ParameterKind kind = entry->parameters[i].kind;
    const bool is_updated = i == 0 && kind == ParameterKind::Output;
    if (kind == ParameterKind::Input || kind == ParameterKind::InputList || is_updated) {
      names.emplace_back(entry->parameters[i].name);
    }
  }
  return names;
}

const Enforcement* Enforcement::of_this_process() {
  if (mode() == Mode::Off) return nullptr;
  static const auto* own = new Enforcement{runtime::chip(), [](Breach breach) {
                                             breach.code = ACL_ERROR_GE_FAILURE;
                                             rules::handle(breach);
                                           }};
  return own;
}

void Enforcement::check(std::string_view type_name, std::string_view operator_name,
                        std::span<const NamedArgument> arguments) const {
  const Entry* entry = find_entry(operator_name);
  if (entry == nullptr) internal_error("a type inherits the rules of no operator");
  const Rulebook& book = Rulebook::of(*entry, chip);
  for (const Limit* limit : book.limits()) {
    PassedArguments call(arguments);
    if (const auto breach = find_breach(*limit, type_name, call)) handle(*breach);
  }
  for (const NamedArgument& argument : arguments) {
    const size_t position = position_in(*entry, argument.name);
    for (const auto& [rule, positions] : book.tensor_rules()) {
      if (!argument.type || (positions >> position & 1) == 0 || is_general(rule)) continue;
      const auto breach = find_breach(*rule, chip, type_name, argument.name, *argument.type);
      if (!breach) continue;
      handle(*breach);
      break;
    }
  }
}

void Enforcement::check_any_tensor(const std::string& type_name, std::string_view tensor_name,
                                   const TensorType& type) const {
  for (const TensorRule& rule : general_rules().tensor_rules) {
    // A rule about an aclnn operator's first tensor cannot be put to a type.
    if (!rule.chips.contain(chip.family) || rule.tensors != "*") continue;
    const auto breach = find_breach(rule, chip, type_name, tensor_name, type);
    if (breach && covers(rule.operators, type_name.c_str())) return handle(*breach);
  }
  for (const TensorRule& rule : type_rules()) {
    if (!rule.chips.contain(chip.family) || !covers(rule.operators, type_name.c_str())) continue;
    if (std::ranges::count(split(rule.tensors, ' '), tensor_name) == 0) continue;
    const auto breach = find_breach(rule, chip, type_name, tensor_name, type);
    if (breach) return handle(*breach);
  }
}

}  // namespace uncanny::ops::rules
