// The named settings of an operator, whether they came from aclopSetAttr, a graph or a file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/core/array.h"

namespace uncanny::graph {
struct Graph;
}

namespace uncanny::ops {

/// Flags and element types are integers. The getters refuse a value of another kind.
struct Attribute {
  enum class Kind : uint8_t {
    Integer,
    Real,
    Text,
    Integers,
    Reals,
    Texts,
    IntegerLists,
    Tensor,
    Subgraph,
  };

  static Attribute of_integer(std::string_view name, int64_t value);
  static Attribute of_real(std::string_view name, float value);
  static Attribute of_text(std::string_view name, std::string_view value);
  static Attribute of_integers(std::string_view name, Ints values);
  static Attribute of_reals(std::string_view name, std::vector<float> values);
  static Attribute of_texts(std::string_view name, std::vector<std::string> values);
  static Attribute of_lists(std::string_view name, std::vector<Ints> values);
  static Attribute of_tensor(std::string_view name, Array value);

  /// Clients set a whole number, or a list of one, with the call for an integer. An empty list is
  /// of every kind of list.
  bool can_be(Kind wanted) const;
  void require_kind(Kind wanted) const;

  int64_t as_integer() const;
  float as_real() const;
  const std::string& as_text() const;
  const Ints& as_integers() const;
  std::vector<float> as_reals() const;
  const std::vector<std::string>& as_texts() const;
  const std::vector<Ints>& as_lists() const;
  const Array& as_tensor() const;

  bool has_value_of(const Attribute& other) const;
  /// Whether it is a note that changes no result, and so needs no declaration.
  bool is_hint() const { return name.starts_with('_'); }

  std::string name;
  Kind kind = Kind::Integer;
  Ints integers;  ///< Here and in the next two, a single value is a list of one.
  std::vector<float> reals;
  std::vector<std::string> texts;
  std::vector<Ints> lists;
  std::shared_ptr<const Array> tensor;
  std::shared_ptr<graph::Graph> subgraph;
};

/// The value alone, as messages show it.
std::string format_as(const Attribute& attribute);

/// What a caller gave. The defaults belong to the type: see `OpType::attribute`.
class Attributes {
 public:
  bool has(std::string_view name) const { return find(name) != nullptr; }
  const Attribute* find(std::string_view name) const;
  /// Refuses a missing one, as do the getters with no fallback.
  const Attribute& at(std::string_view name) const;

  int64_t integer(std::string_view name) const { return at(name).as_integer(); }
  int64_t integer(std::string_view name, int64_t fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback = {}) const;
  /// Empty if missing.
  const Ints& integers(std::string_view name) const;
  const Array& tensor(std::string_view name) const { return at(name).as_tensor(); }
  graph::Graph& subgraph(std::string_view name) const;

  void set(Attribute attribute);
  void set_integer(std::string_view name, int64_t value);
  void set_real(std::string_view name, float value);
  void set_text(std::string_view name, std::string_view value);
  void set_integers(std::string_view name, Ints values);
  void set_reals(std::string_view name, std::vector<float> values);
  /// These two do nothing if the attribute is missing.
  void rename(std::string_view name, std::string_view new_name);
  void erase(std::string_view name);

  const std::vector<Attribute>& all() const { return all_; }

 private:
  std::vector<Attribute> all_;
};

}  // namespace uncanny::ops

template <>
struct fmt::formatter<uncanny::ops::Attribute> : uncanny::TextFormatter {};
