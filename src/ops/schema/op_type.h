// The one table of operator types. aclop, ge::Session, OperatorFactory, atc and .om files all read
// it. Built-in types are declared with OP_TYPE, in ops/schema/declare.h.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/schema/attributes.h"

namespace uncanny::ops {

class OpCall;
struct Results;

struct Parameter {
  enum class Effect : uint8_t {
    Used,
    Ignored,  ///< It is accepted, and changes no result.
    Fixed,    ///< An attribute must have its default, and an input must be left out.
  };

  std::string name;
  bool is_optional = false;
  bool is_list = false;  ///< It stands for any number of inputs, or of outputs.
  Effect effect = Effect::Used;
};

struct InputParameter : Parameter {
  enum class Role : uint8_t {
    Data,
    Updated,  ///< The type writes to it. An output of the same name is its new value.
    Setting,  ///< Planning reads its values or only its shape, and no run computes with it.
    Seed,     ///< It positions a random generator, and so changes from run to run.
  };

  Role role = Role::Data;
};

struct AttributeParameter : Parameter {
  std::string_view spelling;  ///< Of its kind, for listings: "int", "list of floats".
  Attribute value;            ///< Always of the right kind. It is the default, if there is one.
  bool has_default = false;
  std::string choices;  ///< The texts that it may be, between spaces. Empty if any will do.
};

/// An aclnn operator whose chip rules hold for a type too.
struct InheritedRules {
  std::string operator_name;  ///< Without "aclnn".
  /// That operator's name for each input of the type, or "_". Empty if they are in the same order.
  std::string parameters;
  bool is_checked_by_body = false;
};

struct OpType {
  enum class Unit : uint8_t {
    Vector,
    Cube,     ///< A card's matrix unit does its work, so mixed precision narrows its inputs.
    View,     ///< In a graph it computes nothing, so no chip rule applies to it there.
    Control,  ///< A graph's executor runs it, between plans. It has no body.
  };

  /// Null if Uncanny lacks the type.
  static const OpType* find(std::string_view name);
  /// Adds a type for the rest of the process. Refuses a name that is taken.
  static const OpType& add(OpType type);
  /// By name.
  static std::vector<const OpType*> all();

  /// Null if the type has no such attribute.
  const AttributeParameter* find_attribute(std::string_view attribute_name) const;
  /// As it was given, or else its default. Null if there is neither.
  const Attribute* attribute(const Attributes& given, std::string_view attribute_name) const;
  /// Refuses by name an attribute that is undeclared, missing, or not of its kind or choices.
  void check(const Attributes& given) const;

  std::string name;
  std::string family;
  std::string original;  ///< The type that this is another name for, if any.
  std::vector<InputParameter> inputs;
  std::vector<Parameter> outputs;
  std::vector<AttributeParameter> attributes;
  /// If none are declared, the table adds those of the aclnn operator of the same name.
  std::vector<InheritedRules> rules;
  Unit unit = Unit::Vector;
  /// Precision modes never narrow the inputs from this one on: scales, statistics and biases.
  int first_exact = INT32_MAX;
  bool is_random = false;         ///< Each run draws anew, so it is never computed ahead of time.
  bool has_side_effects = false;  ///< The same, and it runs even if nothing takes its outputs.
  std::function<Results(OpCall&)> body;
};

/// Puts a built-in type in the table. It is declared only when the table is first read.
struct BuiltInType {
  BuiltInType(const char* name, const char* source_file, void (*declare)(OpType&));

  const char* name;
  const char* source_file;
  void (*declare)(OpType&);
  const BuiltInType* next;
};

/// The inputs that a caller gave for one of a type's parameters: [first, first + count).
struct InputRange {
  int first = 0;
  int count = 0;
};

/// The hint that says how many inputs each list has, where their number alone does not.
constexpr std::string_view kListLengthsHint = "_list_lengths";

/// Sets that hint from the inputs' names, if they number each list's members, as in x0, x1, bias.
void note_list_lengths(const OpType& type, std::span<const std::string> input_names,
                       Attributes& attributes);

/// One range for each parameter. With no hint, lists are equally long.
std::vector<InputRange> input_ranges(const OpType& type, const Attributes& attributes,
                                     int input_count);

}  // namespace uncanny::ops
