// The rules of a chip as text, for `uncanny rules` and for tests.

#include <algorithm>

#include "base/text.h"
#include "ops/aclnn/entry.h"
#include "ops/rules/rulebook.h"
#include "ops/rules/type_rules.h"
#include "ops/schema/op_type.h"

namespace uncanny::ops::rules {
namespace {

template <class Rule>
std::string line(std::string_view operators, std::string_view statement, std::string_view name,
                 const Rule& rule) {
  return format("{}\t{}{} [{}]\t{}, {}\n", operators,
                rule.strength == Strength::Warns ? "a warning: " : "", statement, name,
                rule.source.publication, rule.source.item);
}

std::string state(const TensorRule& rule, uint64_t positions, const Entry& entry,
                  const runtime::Chip& chip) {
  std::string names;
  for (size_t i = 0; i < entry.parameters.size(); ++i) {
    if (positions >> i & 1) append_item(names, entry.parameters[i].name);
  }
  if (rule.tensors == "*") names = "every tensor";
  if (rule.most_dimensions != INT64_MAX) {
    return format("{}: at most {} dimensions", names, rule.most_dimensions);
  }
  return format("{}: {}", names, list_types(rule.allowed, chip));
}

/// A slip of the pen in a table would otherwise be a rule that never fires.
void require_operators(std::string_view operators) {
  for (std::string_view word : split(operators, ' ')) {
    if (word.starts_with('-')) word.remove_prefix(1);
    const Entry* entry = Entry::first();
    while (entry != nullptr && !covers(word, entry->name)) entry = entry->next;
    require(entry != nullptr, "a chip rule names {}, which matches no operator", word);
  }
}

std::string list_type_rule(const TensorRule& rule, const runtime::Chip& chip) {
  std::string text;
  for (const OpType* type : OpType::all()) {
    if (!covers(rule.operators, type->name.c_str())) continue;
    std::string names;
    for (const std::string_view name : split(rule.tensors, ' ')) {
      if (std::ranges::count(type->inputs, name, &Parameter::name) > 0) append_item(names, name);
    }
    require(!names.empty(), "a chip rule names no tensor of {}", type->name);
    text += line(type->name,
                 format("in aclop and graphs, {}: {}", names, list_types(rule.allowed, chip)),
                 rule.name(), rule);
  }
  require(!text.empty(), "a chip rule names {}, which matches no type", rule.operators);
  return text;
}

std::string list_rules(const runtime::Chip& chip) {
  for (const Table* table : tables()) {
    for (const TensorRule& rule : table->tensor_rules) require_operators(rule.operators);
    for (const Limit& limit : table->limits) require_operators(limit.operators);
  }
  std::string text;
  for (const Entry* entry = Entry::first(); entry != nullptr; entry = entry->next) {
    const Rulebook book(*entry, chip);
    for (const auto& [rule, positions] : book.tensor_rules()) {
      require(positions != 0, "a chip rule names no tensor of {}", entry->name);
      text += line(entry->name, state(*rule, positions, *entry, chip), rule->name(), *rule);
    }
    for (const Limit* limit : book.limits()) {
      text += line(entry->name, limit->statement, limit->name, *limit);
    }
  }
  for (const TensorRule& rule : type_rules()) {
    if (rule.chips.contain(chip.family)) text += list_type_rule(rule, chip);
  }
  return text;
}

}  // namespace

/// A line for each rule of each operator: name, statement and source between tabs. Null on error.
/// With no name, the chip is this process's.
UNCANNY_EXPORT const char* uncanny_list_rules(const char* chip) {
  const char* listing = nullptr;
  guarded("uncanny_list_rules", {kBadArgument, kBadArgument, kBadArgument}, [&] {
    thread_local std::string text;
    text = list_rules(chip != nullptr ? runtime::chip_named(chip, "--soc") : runtime::chip());
    listing = text.c_str();
  });
  return listing;
}

}  // namespace uncanny::ops::rules
