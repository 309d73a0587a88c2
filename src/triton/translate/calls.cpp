// Calls to the card's own library: mathematical functions, scans, sorting, printing and assertions.

#include <algorithm>

#include "triton/translate/emitter.h"

namespace uncanny::triton {
namespace {

/// Those of one argument that the C library has under the same name.
constexpr std::string_view kUnaryFunctions[] = {"atan", "log1p", "round", "tan", "tanh"};

struct Function {
  std::string_view name;
  size_t operands;
  std::string_view pattern;
};

constexpr Function kFunctions[] = {
    {"ilogb", 1, "__builtin_logb({})"},
    {"isinf", 1, "__builtin_isinf({}) != 0"},
    {"isnan", 1, "is_nan({})"},
    {"ldexp", 2, "__builtin_ldexp({}, {})"},
    {"pow", 2, "__builtin_pow({}, {})"},
    {"powi", 2, "integer_power({}, {})"},
    {"recip", 1, "1 / {}"},
    {"relu", 1, "maximum({}, 0.0F)"},
};

/// `name` may end in f or Dh, for its type.
bool call_mathematical(Emitter& e, std::string_view name) {
  const auto matches = [&](std::string_view stem) {
    const std::string_view rest = name.substr(std::min(stem.size(), name.size()));
    return name.starts_with(stem) && (rest.empty() || rest == "f" || rest == "Dh");
  };
  const Values operands = e.operands();
  if (const auto* stem = std::ranges::find_if(kUnaryFunctions, matches);
      stem != std::end(kUnaryFunctions)) {
    e.define_result(mathematical(e, *stem, {e.operand(0)}));
    return true;
  }
  const Function* function = std::ranges::find_if(kFunctions, matches, &Function::name);
  if (function == std::end(kFunctions) || operands.size() != function->operands) return false;
  e.define_result(
      elementwise(e, e.result_type().element, std::string(function->pattern), operands));
  return true;
}

size_t axis_in(Emitter& e, size_t operand) {
  const auto rank = std::ssize(e.operand(0).sizes);
  const int64_t axis = e.operand(operand).constant.value_or(rank);
  e.operation().require(axis >= -rank && axis < rank, "needs a constant axis of its tile");
  return axis < 0 ? axis + rank : axis;
}

/// Calls `body(first, stride, length)` for each line of a dense tile along an axis.
void for_each_line(Emitter& e, const Value& tile, size_t axis,
                   FunctionRef<void(const Code&, const Code&, const Code&)> body) {
  Codes sizes = tile.sizes;
  sizes[axis] = "1L";
  e.for_each_index(sizes, [&](const Codes& index) {
    body(e.named("auto", "&" + tile.at(index)), tile.layout.value().strides[axis],
         tile.sizes[axis]);
  });
}

void scan(Emitter& e, char sign) {
  const size_t axis = axis_in(e, 1);
  const Value tile = e.changeable(e.operation().operand(0));
  const Code backward = e.scalar_operand(2);
  for_each_line(e, tile, axis, [&](const Code& first, const Code& stride, const Code& length) {
    e.line("const i64 step = {0} ? -{1} : {1}; auto* at = {2} + ({0} ? ({3} - 1) * {1} : 0);",
           backward, stride, first, length);
    e.line("for (i64 k = 1; k < {}; ++k, at += step) at[step] {}= *at;", length, sign);
  });
  e.define_result(elementwise(e, tile.element, "{}", {tile}));
}

void sort(Emitter& e) {
  const size_t axis = axis_in(e, 1);
  const Value tile = e.changeable(e.operation().operand(0));
  for_each_line(e, tile, axis, [&](const Code& first, const Code& stride, const Code& length) {
    e.line("sort({}, {}, {}, {});", first, length, stride, e.scalar_operand(2));
  });
  e.define_result(tile);
}

void flip(Emitter& e) {
  const size_t axis = axis_in(e, 1);
  const Value source = e.operand(0);
  e.define_result(rearranged(source, source.bounds, [=](Codes index) {
    index[axis] = format("{} - ({})", source.bounds[axis] - 1, index[axis]);
    return source.at(index);
  }));
}

void gather(Emitter& e) {
  const size_t axis = axis_in(e, 2);
  const Value source = e.in_memory(e.operand(0));
  const Value& indices = e.operand(1);
  e.operation().require(indices.rank() == source.rank());
  const Value result = e.new_tile(source.element, indices.bounds);
  e.for_each_index(indices.sizes, [&](const Codes& index) {
    Codes inner = index;
    inner[axis] = indices.at(index);
    for (size_t i = 0; i < inner.size(); ++i)
      inner[i] = format("within({}, {})", inner[i], source.bounds[i]);
    e.line("{} = {};", result.at(index), source.at(inner));
  });
  e.define_result(result);
}

void print(Emitter& e, const Operation& declaration) {
  e.translation.runs_in_turn = true;
  const int site = e.site(declaration.text("prefix"));
  if (e.operation().operands.empty())
    e.line("program.print(program, {}, 0, nullptr, 0, false);", site);
  for (const Value& operand : e.operands()) {
    const Value tile =
        e.copy_of(elementwise(e, operand.element, rounded(operand.element, "{}"), {operand}));
    e.line("program.print(program, {}, {}, {}, {}, {});", site,
           static_cast<int>(tile_dtype(tile.element)), tile.layout.value().base,
           element_count(tile.bounds, e.operation()), declaration.attribute("hex") == "true");
  }
}

void check_assertion(Emitter& e, const Operation& declaration) {
  const int site = e.site("an assertion failed: " + declaration.text("msg"));
  const Value& holds = e.operand(0);
  e.for_each_index(holds.sizes, [&](const Codes& index) {
    e.line("if (!{}) program.fail(program, {});", holds.at(index), site);
  });
}

void call(Emitter& e) {
  const Operation& operation = e.operation();
  const std::string_view symbol = operation.attribute("callee");
  operation.require(symbol.starts_with('@'));
  const std::string_view callee = symbol.substr(1);
  const auto declaration = std::ranges::find_if(e.module.functions, [&](const Operation& function) {
    return function.text("sym_name") == callee;
  });
  operation.require(declaration != e.module.functions.end(),
                    "calls a function that is not declared");

  constexpr std::string_view kMathematical = "__hmf_";
  if (callee.starts_with(kMathematical) &&
      call_mathematical(e, callee.substr(kMathematical.size())))
    return;
  // A number follows the name if a kernel calls the function more than once.
  const std::string_view name = callee.substr(0, callee.find_last_not_of("_0123456789") + 1);
  if (name == "triton_cumsum") return scan(e, '+');
  if (name == "triton_cumprod") return scan(e, '*');
  if (name == "triton_sort") return sort(e);
  if (name == "triton_flip") return flip(e);
  if (name == "triton_gather") return gather(e);
  if (name == "triton_print") return print(e, *declaration);
  if (name == "triton_assert") return check_assertion(e, *declaration);
  operation.refuse(format("calls {}, which Uncanny lacks", callee));
}

constexpr Translator kTranslators[] = {{"func.call", call}};

}  // namespace

Translators call_translators() { return kTranslators; }

}  // namespace uncanny::triton
