// Range, whose length hangs on the last bit of its bounds.

#include <charconv>

#include "base/text.h"
#include "graph/air/translators/families.h"

namespace uncanny::graph::air {
namespace {

constexpr size_t kStart = 0, kEnd = 1, kStep = 2;

/// The Python number that torchair made an input from, as it notes beside the rounded constant.
std::string_view written_form(const Translation& t, size_t input) {
  return t.known(input) ? t.producer(input).attributes.text("_readable_value") : "";
}

/// torchair rounds the bounds to the result's type, but PyTorch counts with them as they were
/// written: 0.7 goes into 3.5 five times, and its nearest float32 a little more often.
ValueId unrounded(Translation& t, size_t input) {
  if (!t.known(input)) {
    const Node* cast = t.node_of(t.in(input));
    const bool is_rounded_length = cast && cast->type == "Cast" && !written_form(t, kStep).empty();
    return is_rounded_length ? cast->input(0) : t.in(input);
  }
  const std::string_view text = written_form(t, input);
  if (is_integer(t.known(input)->dtype)) {
    if (const auto whole = parse_integer(text)) return t.constant(Array::of(*whole, DType::Int64));
    if (input != kEnd) return t.in(input);
  }
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_number = error == std::errc() && end == text.data() + text.size();
  return is_number ? t.constant(Array::of(number, DType::Float64)) : t.in(input);
}

void range(Translation& t) {
  // Where PyTorch was given no step, torchair passes an int32 one, and casts the result itself.
  const bool is_cast_later = written_form(t, kStep) == "1" && t.known(kStep)->dtype == DType::Int32;
  const ValueId values =
      t.add("Range", {unrounded(t, kStart), unrounded(t, kEnd), unrounded(t, kStep)});
  t.set(0, is_cast_later ? values : t.add("CastLike", {values, t.in(kStart)}));
}

constexpr TranslatorEntry kTranslators[] = {{"Range", range}};

}  // namespace

Translators range_translators() { return kTranslators; }

}  // namespace uncanny::graph::air
