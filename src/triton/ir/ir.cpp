#include "triton/ir/ir.h"

#include <charconv>

#include "base/text.h"

namespace uncanny::triton {

ValueId Operation::operand(size_t i) const {
  require(i < operands.size(), "has too few operands");
  return operands[i];
}

ValueId Operation::result(size_t i) const {
  require(i < results.size(), "has too few results");
  return results[i];
}

const Block& Operation::region(size_t i) const {
  require(i < regions.size() && !regions[i].operations.empty(), "lacks its body");
  return regions[i];
}

std::string_view Operation::attribute(std::string_view key) const {
  const auto found = attributes.find(key);
  if (found == attributes.end()) refuse(format("lacks the attribute {}", key));
  return found->second;
}

int64_t Operation::integer(std::string_view key) const {
  const auto value = parse_integer(split(attribute(key), ':')[0]);
  if (!value) refuse(format("has no integer for {}", key));
  return *value;
}

Shape Operation::integers(std::string_view key) const {
  // array<i64: 1, 2>, or array<i64> with none.
  const std::string_view list = attribute(key);
  const size_t colon = list.find(':');
  Shape values;
  if (colon == std::string_view::npos) return values;
  for (const std::string_view item : split(list.substr(colon + 1, list.size() - colon - 2), ',')) {
    const auto value = parse_integer(item);
    if (!value) refuse(format("has no list of integers for {}", key));
    values.push_back(*value);
  }
  return values;
}

std::string Operation::text(std::string_view key) const { return unquoted(attribute(key)); }

void Operation::refuse(std::string_view why) const {
  uncanny::refuse("{}{}{} {}", place, place.empty() ? "" : ": ", name, why);
}

const Operation& Module::kernel() const {
  const Operation* found = nullptr;
  for (const Operation& function : functions) {
    if (function.regions.empty() || function.regions[0].operations.empty()) continue;
    function.require(found == nullptr, "is a second function with a body, which Uncanny lacks");
    found = &function;
  }
  require(found != nullptr, "the module has no kernel");
  return *found;
}

std::string unquoted(std::string_view literal) {
  std::string text;
  for (size_t i = 1; i + 1 < literal.size(); ++i) {
    const char* next = literal.data() + i + 1;
    uint8_t byte = 0;
    if (literal[i] != '\\') {
      text += literal[i];
    } else if (i + 3 < literal.size() &&
               std::from_chars(next, next + 2, byte, 16).ptr == next + 2) {
      text += static_cast<char>(byte);
      i += 2;
    } else {
      text += literal[++i];
    }
  }
  return text;
}

int64_t element_count(const Shape& shape, const Operation& user) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    user.require(size >= 0, "needs a tile whose size is not known, which Uncanny lacks");
    if (size > kMostTileElements || count * size > kMostTileElements) {
      user.refuse(format("has a tile of more than {} elements", kMostTileElements));
    }
    count *= size;
  }
  return count;
}

}  // namespace uncanny::triton
