// Declares an operator type once, for aclop, graphs and .om files alike:
//
//   OP_TYPE(Tril, (In, x), (Out, y), (Int, diagonal, 0)) { return tril(x, diagonal); }
//
// ops/schema/kinds.h has the kinds of parameter. A caller's input or attribute that is not declared
// is refused by name, and the compiler refuses a declared one that the body does not use, so
// nothing is dropped in silence. The body runs when a call is planned. It returns outputs of the
// right element types and shapes, which it works out itself.
//
// This header also brings the core that nearly every type uses.
#pragma once

#include "base/choices.h"
#include "base/for_each.h"
#include "ops/core/assemble.h"
#include "ops/core/math.h"
#include "ops/core/reduce.h"
#include "ops/core/step.h"
#include "ops/schema/conventions.h"
#include "ops/schema/kinds.h"

// The kinds that give the body nothing. Their names expand to an extra argument, which makes
// OP_TYPE_SECOND choose OP_TYPE_NOTHING.
#define OP_TYPE_UNSEEN_Out ~, OP_TYPE_NOTHING,
#define OP_TYPE_UNSEEN_OutList ~, OP_TYPE_NOTHING,
#define OP_TYPE_UNSEEN_Ignored ~, OP_TYPE_NOTHING,
#define OP_TYPE_UNSEEN_Fixed ~, OP_TYPE_NOTHING,
#define OP_TYPE_UNSEEN_Like ~, OP_TYPE_NOTHING,
#define OP_TYPE_UNSEEN_Cube ~, OP_TYPE_NOTHING,
#define OP_TYPE_UNSEEN_View ~, OP_TYPE_NOTHING,
#define OP_TYPE_UNSEEN_Random ~, OP_TYPE_NOTHING,
#define OP_TYPE_UNSEEN_SideEffects ~, OP_TYPE_NOTHING,
#define OP_TYPE_UNSEEN_ExactFrom ~, OP_TYPE_NOTHING,
#define OP_TYPE_NOTHING(...)
#define OP_TYPE_SECOND(...) OP_TYPE_SECOND_(__VA_ARGS__)
#define OP_TYPE_SECOND_(first, second, ...) second

// Each takes one `(Kind, name, ...)` tuple.
#define OP_TYPE_PARAMETER(tuple) OP_TYPE_PARAMETER_ tuple
#define OP_TYPE_PARAMETER_(Kind, ...) \
  OP_TYPE_SECOND(OP_TYPE_UNSEEN_##Kind, OP_TYPE_PARAMETER_FOR, ~)(Kind, __VA_ARGS__)
#define OP_TYPE_PARAMETER_FOR(Kind, name, ...) , const Kind::Value& name
#define OP_TYPE_DECODE(tuple) OP_TYPE_DECODE_ tuple
#define OP_TYPE_DECODE_(Kind, ...) \
  OP_TYPE_SECOND(OP_TYPE_UNSEEN_##Kind, OP_TYPE_DECODE_FOR, ~)(Kind, __VA_ARGS__)
#define OP_TYPE_DECODE_FOR(Kind, name, ...) const auto name = Kind::decode(op_call, #name);
#define OP_TYPE_ARGUMENT(tuple) OP_TYPE_ARGUMENT_ tuple
#define OP_TYPE_ARGUMENT_(Kind, ...) \
  OP_TYPE_SECOND(OP_TYPE_UNSEEN_##Kind, OP_TYPE_ARGUMENT_FOR, ~)(Kind, __VA_ARGS__)
#define OP_TYPE_ARGUMENT_FOR(Kind, name, ...) , name
#define OP_TYPE_DECLARE(tuple) OP_TYPE_DECLARE_ tuple
#define OP_TYPE_DECLARE_(Kind, ...) \
  Kind::declare(op_type __VA_OPT__(, OP_TYPE_QUOTED(__VA_ARGS__)));
#define OP_TYPE_QUOTED(name, ...) #name __VA_OPT__(, __VA_ARGS__)

/// Use where the names of `uncanny::ops` are visible, outside any unnamed namespace.
#define OP_TYPE(Name, ...)                                                             \
  namespace type_##Name {                                                              \
    using namespace ::uncanny::ops::kinds;                                             \
    struct Definition {                                                                \
      static Results body(std::nullptr_t UNCANNY_MAP(OP_TYPE_PARAMETER, __VA_ARGS__)); \
      static Results plan([[maybe_unused]] OpCall& op_call) {                          \
        UNCANNY_MAP(OP_TYPE_DECODE, __VA_ARGS__)                                       \
        return body(nullptr UNCANNY_MAP(OP_TYPE_ARGUMENT, __VA_ARGS__));               \
      }                                                                                \
      static void declare(OpType& op_type) {                                           \
        UNCANNY_MAP(OP_TYPE_DECLARE, __VA_ARGS__)                                      \
        op_type.body = plan;                                                           \
      }                                                                                \
    };                                                                                 \
    const BuiltInType kType(#Name, __FILE__, Definition::declare);                     \
  }                                                                                    \
  Results type_##Name::Definition::body(std::nullptr_t UNCANNY_MAP(OP_TYPE_PARAMETER, __VA_ARGS__))

/// Another name for a type that is declared earlier in the file, with the same parameters.
#define OP_TYPE_ALIAS(Name, Original)                                       \
  const BuiltInType kTypeAlias##Name(#Name, __FILE__, [](OpType& op_type) { \
    type_##Original::Definition::declare(op_type);                          \
    op_type.original = #Original;                                           \
  });

#pragma GCC diagnostic error "-Wunused-parameter"
