// What a chip refuses although our operators could compute it. Each family of operators keeps its
// rules in a `rules.cpp`; docs/internals/rules.md says what counts as evidence for one.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"
#include "runtime/chip.h"

namespace uncanny::ops::rules {

/// A set of aclDataType values.
struct Types {
  uint64_t bits = 0;

  constexpr bool contains(int64_t code) const { return code >= 0 && code < 64 && bits >> code & 1; }
  constexpr bool operator==(const Types&) const = default;
  constexpr Types operator|(Types other) const { return {bits | other.bits}; }
  constexpr Types operator-(Types other) const { return {bits & ~other.bits}; }
};

constexpr Types only(DType dtype) { return {uint64_t{1} << static_cast<int>(dtype)}; }

inline constexpr Types kFloat32 = only(DType::Float32);
inline constexpr Types kFloat16 = only(DType::Float16);
inline constexpr Types kBFloat16 = only(DType::BFloat16);
inline constexpr Types kHalves = kFloat16 | kBFloat16;
inline constexpr Types kFloats = kFloat32 | kHalves;
inline constexpr Types kDouble = only(DType::Float64);
inline constexpr Types kUInt8 = only(DType::UInt8);
inline constexpr Types kInt8 = only(DType::Int8);
inline constexpr Types kInt16 = only(DType::Int16);
inline constexpr Types kInt32 = only(DType::Int32);
inline constexpr Types kInt64 = only(DType::Int64);
inline constexpr Types kIntegers = kUInt8 | kInt8 | kInt16 | kInt32 | kInt64;
inline constexpr Types kWideUnsigned =
    only(DType::UInt16) | only(DType::UInt32) | only(DType::UInt64);
inline constexpr Types kBool = only(DType::Bool);
inline constexpr Types kReals = kFloats | kDouble | kIntegers | kBool;
inline constexpr Types kComplex64 = only(DType::Complex64);
inline constexpr Types kComplex = kComplex64 | only(DType::Complex128);

/// The 950's floating types of 8 and 4 bits.
inline constexpr Types kTinyFloats = only(DType::HiFloat8) | only(DType::Float8E5M2) |
                                     only(DType::Float8E4M3) | only(DType::Float8E8M0) |
                                     only(DType::Float4E2M1) | only(DType::Float4E1M2);

/// Rules say nothing about the types outside this set.
inline constexpr Types kAnyType =
    kReals | kWideUnsigned | kComplex | only(DType::Complex32) | kTinyFloats;

/// The families from `first` to `last`.
struct Chips {
  runtime::ChipFamily first = runtime::ChipFamily::Ascend310;
  runtime::ChipFamily last = runtime::ChipFamily::Ascend950;

  bool contain(runtime::ChipFamily family) const { return first <= family && family <= last; }
};

inline constexpr Chips kBefore910B{.last = runtime::ChipFamily::Ascend910};
inline constexpr Chips kBefore950{.last = runtime::ChipFamily::Ascend910_93};
inline constexpr Chips kOnly310P{runtime::ChipFamily::Ascend310P, runtime::ChipFamily::Ascend310P};
inline constexpr Chips kSmallChips{.last = runtime::ChipFamily::Ascend310P};
inline constexpr Chips k910BAnd910C{runtime::ChipFamily::Ascend910B,
                                    runtime::ChipFamily::Ascend910_93};
inline constexpr Chips kOnly950{.first = runtime::ChipFamily::Ascend950};

/// The evidence for a rule.
struct Source {
  std::string_view publication;
  std::string_view item;
};

/// A function in torch_npu 2.13.0's list of native APIs (Ascend/pytorch, CC BY 4.0).
constexpr Source manual(std::string_view function) { return {"torch_npu's manual", function}; }

/// A page among op-plugin's documents of torch_npu's own functions.
constexpr Source api_page(std::string_view function) { return {"op-plugin's manual", function}; }

/// A thread on GitHub that shows the failure on hardware.
constexpr Source report(std::string_view thread) { return {"a report", thread}; }

/// A rule refuses on firm evidence. On any other it lets the call run, and warns once.
enum class Strength : bool { Refuses, Warns };

/// A card's codes: for a bad argument, for one that it cannot tile, and for a missing kernel.
inline constexpr int kBadArgument = 161002;
inline constexpr int kTilingFailed = 561002;
inline constexpr int kNoKernel = 561103;

/// The types and ranks of tensors.
///
/// `operators` holds names or globs, without "aclnn". A name covers its in-place form too, and a
/// leading '-' excludes. `tensors` holds parameters' names, "*" for all, or nothing for the first.
struct TensorRule {
  std::string_view operators;
  Types allowed;
  Source source;
  Chips chips = kBefore950;
  std::string_view tensors = {};
  int64_t most_dimensions = INT64_MAX;
  int code = kBadArgument;
  Strength strength = Strength::Refuses;

  /// By which it is waived.
  std::string_view name() const { return most_dimensions == INT64_MAX ? "types" : "ranks"; }
};

/// A call's arguments by name. A breach shows those that the rule asked for.
///
/// Asking about a tensor or an axis that is absent voids the rule: the operator refuses such calls.
/// A list of tensors answers with its first member.
class Arguments {
 public:
  /// Whether the operator has this parameter, and it is neither null nor an empty list.
  virtual bool has(std::string_view name) = 0;

  virtual std::vector<int64_t> shape(std::string_view name) = 0;
  virtual int64_t size(std::string_view name, int64_t axis) = 0;
  virtual Types type(std::string_view name) = 0;
  virtual bool is_contiguous(std::string_view name) = 0;
  virtual bool is_fractal_nz(std::string_view name) = 0;
  virtual int64_t tensor_count(std::string_view name) = 0;
  virtual int64_t integer(std::string_view name) = 0;
  virtual std::vector<int64_t> integers(std::string_view name) = 0;
  virtual std::string_view text(std::string_view name) = 0;

  /// Whether the rule asked about something that is absent.
  virtual bool is_void() const = 0;
  /// "query is DT_FLOAT[2, 3], headNum is 4", for the arguments that the rule asked about.
  virtual std::string describe_seen() const = 0;

 protected:
  ~Arguments() = default;
};

/// Any other condition on a call.
struct Limit {
  std::string_view name;       ///< By which it is waived, so it must not change.
  std::string_view operators;  ///< As in a TensorRule.
  std::string_view statement;  ///< What is allowed, in the card's words where they are known.
  bool (*holds)(Arguments&);
  std::string_view mend;
  Source source;
  Chips chips = kBefore950;
  int code = kBadArgument;
  Strength strength = Strength::Refuses;
};

/// A limit that only warns.
inline Limit doubted(Limit limit) {
  limit.strength = Strength::Warns;
  return limit;
}

/// The condition for an operator that a chip does not have.
inline bool never(Arguments& /*call*/) { return false; }

/// Whether a tensor is absent, or has the type of another.
inline bool has_type_of(Arguments& call, std::string_view name, std::string_view other) {
  return !call.has(name) || call.type(name) == call.type(other);
}

/// Whether a bias is absent, or suits a product with a floating `x`.
inline bool bias_suits_x(Arguments& call, std::string_view bias) {
  if (!call.has(bias)) return true;
  const Types x = call.type("x");
  if (x == kBFloat16) return call.type(bias) == kFloat32;
  return x != kFloat16 || call.type(bias) == kFloat16;
}

inline constexpr std::string_view kBiasTypes =
    "bias must be DT_FLOAT when x is bfloat16, and DT_FLOAT16 when x is float16";
inline constexpr std::string_view kConvertBias = "Convert the bias";
inline constexpr std::string_view kConvertOne = "Convert one to the other's type";

/// Constructing one adds its rules to the registry.
struct Table {
  Table(std::initializer_list<TensorRule> tensor_rules, std::initializer_list<Limit> limits = {});

  std::vector<TensorRule> tensor_rules;
  std::vector<Limit> limits;
};

/// Every table, in no particular order.
const std::vector<const Table*>& tables();

}  // namespace uncanny::ops::rules
