// The kinds of parameter that OP_TYPE takes. Each says what it adds to the type's declaration, and
// what the body receives for it.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ops/schema/op_call.h"

namespace uncanny::ops::kinds {

// Inputs: (Kind, name), in the order in which callers give them.

#define UNCANNY_INPUT_KIND(Name, ValueType)                    \
  struct Name {                                                \
    using Value = ValueType;                                   \
    static Parameter& declare(OpType& type, const char* name); \
    static Value decode(OpCall& call, const char* name);       \
    static bool is_given(OpCall& call, const char* name) {     \
      return call.has_input(call.input_range(name).first);     \
    }                                                          \
  }

UNCANNY_INPUT_KIND(In, Tensor);
/// For elementwise work and reductions, which a graph then fuses with the nodes before.
UNCANNY_INPUT_KIND(Lazy, Expr);
/// A tensor of one element, as one of rank zero. Its value is read when the plan runs.
UNCANNY_INPUT_KIND(ScalarIn, Tensor);
/// The body writes to it, and returns it for an output of the same name.
UNCANNY_INPUT_KIND(Updated, Tensor);
/// The same, if the body sets every element and reads none.
UNCANNY_INPUT_KIND(Overwritten, Tensor);
/// A random generator's seed or offset.
UNCANNY_INPUT_KIND(SeedIn, Tensor);
/// Only its element type and its shape are used.
UNCANNY_INPUT_KIND(TypeOf, TensorType);
// Planning reads the values of these four, such as axes or a shape.
UNCANNY_INPUT_KIND(DimsIn, Dims);
UNCANNY_INPUT_KIND(IntsIn, Ints);
UNCANNY_INPUT_KIND(NumberIn, Scalar);
UNCANNY_INPUT_KIND(ArrayIn, Array);
/// Optional, and read as the body chooses.
UNCANNY_INPUT_KIND(AnyIn, Operand);
// Any number of inputs. In the first, one that is left out is a tensor that is not defined.
UNCANNY_INPUT_KIND(InList, Tensors);
UNCANNY_INPUT_KIND(UpdatedList, Tensors);
UNCANNY_INPUT_KIND(AnyList, std::vector<Operand>);

#undef UNCANNY_INPUT_KIND

// Attributes: (Kind, name) if required, or (Kind, name, default).

#define UNCANNY_ATTRIBUTE_KIND(Name, ValueType, DefaultType)                                   \
  struct Name {                                                                                \
    using Value = ValueType;                                                                   \
    using Default = DefaultType;                                                               \
    static Parameter& declare(OpType& type, const char* name);                                 \
    static Parameter& declare(OpType& type, const char* name, Default fallback);               \
    static Value decode(OpCall& call, const char* name);                                       \
    static bool is_given(OpCall& call, const char* name) { return call.attributes.has(name); } \
  }

UNCANNY_ATTRIBUTE_KIND(Flag, bool, bool);
UNCANNY_ATTRIBUTE_KIND(Int, int64_t, int64_t);
/// A float32, as callers store it.
UNCANNY_ATTRIBUTE_KIND(Real, double, double);
UNCANNY_ATTRIBUTE_KIND(Text, std::string_view, const char*);
/// One of several texts, of which the first is the default: (Choice, reduction, "mean sum none").
UNCANNY_ATTRIBUTE_KIND(Choice, std::string_view, const char*);
UNCANNY_ATTRIBUTE_KIND(ElementType, DType, DType);
UNCANNY_ATTRIBUTE_KIND(DimList, Dims, std::initializer_list<int64_t>);
UNCANNY_ATTRIBUTE_KIND(IntList, Ints, std::initializer_list<int64_t>);
UNCANNY_ATTRIBUTE_KIND(RealList, std::vector<float>, std::initializer_list<float>);
UNCANNY_ATTRIBUTE_KIND(TextList, std::vector<std::string>, std::initializer_list<const char*>);
UNCANNY_ATTRIBUTE_KIND(IntLists, std::vector<Ints>, std::initializer_list<Ints>);
/// Its default is a Float32 number.
UNCANNY_ATTRIBUTE_KIND(TensorValue, Tensor, float);

#undef UNCANNY_ATTRIBUTE_KIND

/// An input or an attribute that may be left out, and has no default. The body gets an optional
/// value, or for a tensor one that may not be defined.
template <class Kind>
struct Maybe {
  using Value = std::conditional_t<std::is_same_v<typename Kind::Value, Tensor>, Tensor,
                                   std::optional<typename Kind::Value>>;

  static void declare(OpType& type, const char* name) {
    Kind::declare(type, name).is_optional = true;
  }
  static Value decode(OpCall& call, const char* name) {
    return Kind::is_given(call, name) ? Value(Kind::decode(call, name)) : Value();
  }
};

template <class Kind, Parameter::Effect kEffect>
struct Unread {
  static void declare(OpType& type, const char* name) { mark(Kind::declare(type, name)); }
  template <class Same = Kind>
  static void declare(OpType& type, const char* name, typename Same::Default fallback) {
    mark(Kind::declare(type, name, fallback));
  }
  static void mark(Parameter& parameter) {
    parameter.is_optional = true;
    parameter.effect = kEffect;
  }
};

/// An input or an attribute that rightly changes no result, such as use_locking.
template <class Kind>
using Ignored = Unread<Kind, Parameter::Effect::Ignored>;

/// What Uncanny lacks: an attribute is refused unless it has its default, and an input unless it is
/// left out.
template <class Kind>
using Fixed = Unread<Kind, Parameter::Effect::Fixed>;

// Outputs: (Kind, name), in the order in which the body returns them.

struct Out {
  static void declare(OpType& type, const char* name);
};

/// Any number of outputs.
struct OutList {
  static void declare(OpType& type, const char* name);
};

/// The body is told whether the caller takes it, so that it can save the work.
struct WantedOut : Out {
  using Value = bool;
  static Value decode(OpCall& call, const char* name);
};

/// The body is told the element type that an aclop caller has chosen, as a card picks a product's
/// kernel by it. A graph chooses none.
struct TypedOut : Out {
  using Value = std::optional<DType>;
  static Value decode(OpCall& call, const char* name);
};

/// The body is told the shape that an aclop caller has given it. This is only for a type whose
/// inputs leave open something that the client has decided. A graph gives none.
struct ShapedOut : Out {
  using Value = std::optional<Dims>;
  static Value decode(OpCall& call, const char* name);
};

/// A list of outputs whose length no input or attribute gives. The body is told it.
struct CountedOutList : OutList {
  using Value = int;
  static Value decode(OpCall& call, const char* name);
};

// Chip rules. With neither kind, a type inherits those of the aclnn operator of the same name.

/// (Like, Matmul) inherits aclnnMatmul's rules, with the tensors that the type computes with as
/// that operator's inputs, in order. (Like, Addmm, "mat1 mat2 _ self") gives its name for each of
/// the type's inputs instead.
struct Like {
  static void declare(OpType& type, const char* operator_name, const char* parameters = "");
};

/// (Rules, obey, "Matmul") is for rules that need more than the inputs' types and shapes. The body
/// calls `obey({{"self", a}, {"mat2", b}})`, with that operator's names.
struct Rules {
  struct Value {
    void operator()(std::initializer_list<rules::NamedArgument> arguments) const;

    OpCall* call;
  };

  static void declare(OpType& type, const char* name, const char* operator_name);
  static Value decode(OpCall& call, const char* name);
};

// Traits, as `OpType` describes them: (Cube), (View), (Random), (SideEffects).

struct Cube {
  static void declare(OpType& type) { type.unit = OpType::Unit::Cube; }
};

struct View {
  static void declare(OpType& type) { type.unit = OpType::Unit::View; }
};

struct Random {
  static void declare(OpType& type) { type.is_random = true; }
};

struct SideEffects {
  static void declare(OpType& type) { type.has_side_effects = true; }
};

/// (ExactFrom, bias): precision modes narrow neither that input, declared earlier, nor later ones.
struct ExactFrom {
  static void declare(OpType& type, const char* input_name);
};

}  // namespace uncanny::ops::kinds
