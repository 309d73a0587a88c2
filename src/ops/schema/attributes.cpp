#include "ops/schema/attributes.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace uncanny::ops {
namespace {

using Kind = Attribute::Kind;

std::string_view describe(Kind kind) {
  switch (kind) {
    case Kind::Integer:
      return "an integer";
    case Kind::Real:
      return "a number";
    case Kind::Text:
      return "text";
    case Kind::Integers:
      return "a list of integers";
    case Kind::Reals:
      return "a list of numbers";
    case Kind::Texts:
      return "a list of texts";
    case Kind::IntegerLists:
      return "a list of lists of integers";
    case Kind::Tensor:
      return "a tensor";
    case Kind::Subgraph:
      return "a graph";
  }
  internal_error("an attribute is of no kind");
}

bool is_list(Kind kind) {
  return kind == Kind::Integers || kind == Kind::Reals || kind == Kind::Texts ||
         kind == Kind::IntegerLists;
}

}  // namespace

Attribute Attribute::of_integer(std::string_view name, int64_t value) {
  return {.name = std::string(name), .kind = Kind::Integer, .integers = {value}};
}

Attribute Attribute::of_real(std::string_view name, float value) {
  return {.name = std::string(name), .kind = Kind::Real, .reals = {value}};
}

Attribute Attribute::of_text(std::string_view name, std::string_view value) {
  return {.name = std::string(name), .kind = Kind::Text, .texts = {std::string(value)}};
}

Attribute Attribute::of_integers(std::string_view name, Ints values) {
  return {.name = std::string(name), .kind = Kind::Integers, .integers = std::move(values)};
}

Attribute Attribute::of_reals(std::string_view name, std::vector<float> values) {
  return {.name = std::string(name), .kind = Kind::Reals, .reals = std::move(values)};
}

Attribute Attribute::of_texts(std::string_view name, std::vector<std::string> values) {
  return {.name = std::string(name), .kind = Kind::Texts, .texts = std::move(values)};
}

Attribute Attribute::of_lists(std::string_view name, std::vector<Ints> values) {
  return {.name = std::string(name), .kind = Kind::IntegerLists, .lists = std::move(values)};
}

Attribute Attribute::of_tensor(std::string_view name, Array value) {
  return {.name = std::string(name),
          .kind = Kind::Tensor,
          .tensor = std::make_shared<Array>(std::move(value))};
}

bool Attribute::can_be(Kind wanted) const {
  if (kind == wanted) return true;
  if (kind == Kind::Integer) return wanted == Kind::Real || wanted == Kind::Integers;
  if (kind == Kind::Integers && wanted == Kind::Reals) return true;
  return is_list(kind) && is_list(wanted) && integers.empty() && reals.empty() && texts.empty() &&
         lists.empty();
}

void Attribute::require_kind(Kind wanted) const {
  require(can_be(wanted), "the attribute {} must be {}, but is {}", name, describe(wanted),
          describe(kind));
}

int64_t Attribute::as_integer() const {
  require_kind(Kind::Integer);
  return integers.at(0);
}

float Attribute::as_real() const {
  require_kind(Kind::Real);
  return kind == Kind::Real ? reals.at(0) : static_cast<float>(integers.at(0));
}

const std::string& Attribute::as_text() const {
  require_kind(Kind::Text);
  return texts.at(0);
}

const Ints& Attribute::as_integers() const {
  require_kind(Kind::Integers);
  return integers;
}

std::vector<float> Attribute::as_reals() const {
  require_kind(Kind::Reals);
  return kind == Kind::Reals ? reals : std::vector<float>(integers.begin(), integers.end());
}

const std::vector<std::string>& Attribute::as_texts() const {
  require_kind(Kind::Texts);
  return texts;
}

const std::vector<Ints>& Attribute::as_lists() const {
  require_kind(Kind::IntegerLists);
  return lists;
}

const Array& Attribute::as_tensor() const {
  require_kind(Kind::Tensor);
  return *tensor;
}

bool Attribute::has_value_of(const Attribute& other) const {
  if (!can_be(other.kind)) return false;
  if (other.kind == Kind::Real) return as_real() == other.as_real();
  if (other.kind == Kind::Reals) return as_reals() == other.reals;
  if (other.kind == Kind::Tensor) return tensor->same_contents(*other.tensor);
  return integers == other.integers && texts == other.texts && lists == other.lists &&
         subgraph == other.subgraph;
}

std::string format_as(const Attribute& attribute) {
  if (attribute.kind == Kind::Tensor) return format_as(attribute.tensor->type());
  if (attribute.kind == Kind::Subgraph) return "a graph";
  std::string items;
  for (const int64_t value : attribute.integers) append_item(items, format("{}", value));
  for (const float value : attribute.reals) append_item(items, format("{}", value));
  for (const std::string& value : attribute.texts) append_item(items, format("{:?}", value));
  for (const Ints& value : attribute.lists) append_item(items, format_list(value));
  return is_list(attribute.kind) ? "[" + items + "]" : items;
}

const Attribute* Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(all_, name, &Attribute::name);
  return found == all_.end() ? nullptr : &*found;
}

const Attribute& Attributes::at(std::string_view name) const {
  const Attribute* found = find(name);
  require(found != nullptr, "the attribute {} is missing", name);
  return *found;
}

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

std::string_view Attributes::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? at(name).as_text() : fallback;
}

const Ints& Attributes::integers(std::string_view name) const {
  static const Ints none;
  return has(name) ? at(name).as_integers() : none;
}

graph::Graph& Attributes::subgraph(std::string_view name) const {
  at(name).require_kind(Kind::Subgraph);
  return *at(name).subgraph;
}

void Attributes::set(Attribute attribute) {
  constexpr size_t kMostAttributes = 1024;
  erase(attribute.name);
  require(all_.size() < kMostAttributes, "a node may have at most {} attributes", kMostAttributes);
  all_.push_back(std::move(attribute));
}

void Attributes::set_integer(std::string_view name, int64_t value) {
  set(Attribute::of_integer(name, value));
}

void Attributes::set_real(std::string_view name, float value) {
  set(Attribute::of_real(name, value));
}

void Attributes::set_text(std::string_view name, std::string_view value) {
  set(Attribute::of_text(name, value));
}

void Attributes::set_integers(std::string_view name, Ints values) {
  set(Attribute::of_integers(name, std::move(values)));
}

void Attributes::set_reals(std::string_view name, std::vector<float> values) {
  set(Attribute::of_reals(name, std::move(values)));
}

void Attributes::rename(std::string_view name, std::string_view new_name) {
  const Attribute* found = find(name);
  if (found == nullptr) return;
  Attribute renamed = *found;
  renamed.name = new_name;
  erase(name);
  set(std::move(renamed));
}

void Attributes::erase(std::string_view name) {
  if (const Attribute* found = find(name)) all_.erase(all_.begin() + (found - all_.data()));
}

}  // namespace uncanny::ops
