#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "triton/ir/ir.h"

namespace uncanny::triton {
namespace {

constexpr std::pair<std::string_view, DType> kElementTypes[] = {
    {"i1", DType::Bool},     {"i8", DType::Int8},       {"i16", DType::Int16},
    {"i32", DType::Int32},   {"i64", DType::Int64},     {"index", DType::Int64},
    {"f16", DType::Float16}, {"bf16", DType::BFloat16}, {"f32", DType::Float32},
    {"f64", DType::Float64},
};

/// A type that kernels cannot compute with is of the kind Other, and is refused where it is used.
Type read_type(std::string_view text) {
  Type type{.text = std::string(text)};
  Type::Kind kind = Type::Kind::Scalar;
  if (text.starts_with("tensor<") || text.starts_with("memref<")) {
    kind = text[0] == 't' ? Type::Kind::Tensor : Type::Kind::Memory;
    text.remove_prefix(text.find('<') + 1);
    text = text.substr(0, text.find_first_of(",>"));
    while (!text.empty() && (text[0] == '?' || std::isdigit(text[0] & 0xff) != 0)) {
      const size_t end = text.find('x');
      const auto size = text[0] == '?' ? kDynamic : parse_integer(text.substr(0, end));
      if (!size || end == std::string_view::npos || type.shape.size() == kMostAxes) return type;
      type.shape.push_back(*size);
      text.remove_prefix(end + 1);
    }
  }
  for (const auto& [name, dtype] : kElementTypes) {
    if (name != text) continue;
    type.kind = kind;
    type.element = dtype;
  }
  return type;
}

/// The first FILE:LINE in a location that is not in Triton's own library.
std::string users_place(std::string_view location) {
  for (size_t end = 0; (end = location.find("\":", end + 1)) != std::string_view::npos;) {
    const size_t start = location.rfind('"', end - 1);
    if (start == std::string_view::npos) break;
    const std::string file = unquoted(location.substr(start, end + 1 - start));
    const auto has = [&](std::string_view part) { return file.find(part) != std::string::npos; };
    if (file.ends_with(".mlir") || has("/triton/language/") || has("/triton_patch/")) continue;
    const std::string_view numbers = location.substr(end + 2);
    return format("{}:{}", file, numbers.substr(0, numbers.find(':')));
  }
  return "";
}

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  Module read() {
    scopes_.emplace_back();
    Operation top = read_operation();
    skip_space();
    expect(at_ == text_.size(), "the end");
    top.require(top.name == "builtin.module" && top.regions.size() == 1, "is not a module");
    module_.functions = std::move(top.regions[0].operations);
    return std::move(module_);
  }

 private:
  /// The values that a name stands for, as in `%5:2`.
  struct Definition {
    ValueId first;
    int64_t count;
  };

  void expect(bool condition, std::string_view what) const {
    if (condition) return;
    const std::string_view before = text_.substr(0, at_);
    refuse("line {} of the kernel's IR: expected {}, but found {:?}",
           std::ranges::count(before, '\n') + 1, what, text_.substr(at_, 24));
  }

  void skip_space() {
    while (at_ < text_.size() && std::isspace(text_[at_] & 0xff) != 0) ++at_;
  }

  bool sees(std::string_view token) {
    skip_space();
    return text_.substr(at_).starts_with(token);
  }

  bool takes(std::string_view token) {
    if (!sees(token)) return false;
    at_ += token.size();
    return true;
  }

  void take(std::string_view token) { expect(takes(token), token); }

  std::string_view read_word() {
    skip_space();
    const size_t start = at_;
    while (at_ < text_.size() && (std::isalnum(text_[at_] & 0xff) != 0 ||
                                  std::string_view("_.$").find(text_[at_]) != text_.npos)) {
      ++at_;
    }
    expect(at_ > start, "a name");
    return text_.substr(start, at_ - start);
  }

  std::string_view read_string() {
    expect(sees("\""), "a string");
    const size_t start = at_++;
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
    at_ = std::min(at_, text_.size());
    expect(at_ < text_.size(), "the end of a string");
    return text_.substr(start, ++at_ - start);
  }

  /// Up to one of `ends`, or a closing bracket, outside all brackets and strings.
  std::string_view read_balanced(std::string_view ends) {
    skip_space();
    const size_t start = at_;
    for (int64_t depth = 0; at_ < text_.size();) {
      const char c = text_[at_];
      if (c == '"') {
        read_string();
        continue;
      }
      const bool is_arrow = c == '>' && at_ > 0 && text_[at_ - 1] == '-';
      const bool closes = !is_arrow && std::string_view(")]}>").find(c) != text_.npos;
      if (depth == 0 && (closes || ends.find(c) != ends.npos)) break;
      depth += closes ? -1 : std::string_view("([{<").find(c) != text_.npos ? 1 : 0;
      ++at_;
    }
    return trim(text_.substr(start, at_ - start));
  }

  /// Calls `read_item` for each item between commas, and takes `end`.
  template <class ReadItem>
  void read_list(std::string_view end, const ReadItem& read_item) {
    if (takes(end)) return;
    do read_item();
    while (takes(","));
    take(end);
  }

  Type read_one_type() { return read_type(read_balanced(", \n")); }

  std::string read_location() {
    if (!takes("loc(")) return "";
    const std::string_view location = read_balanced("");
    take(")");
    return users_place(location);
  }

  void read_attributes(Operation& operation) {
    read_list("}", [&] {
      const std::string key = sees("\"") ? unquoted(read_string()) : std::string(read_word());
      operation.attributes[key] = takes("=") ? read_balanced(",") : "";
    });
  }

  ValueId add_value(Type type) {
    module_.values.push_back({std::move(type)});
    return static_cast<ValueId>(module_.values.size() - 1);
  }

  ValueId read_operand() {
    take("%");
    const std::string_view name = read_word();
    const int64_t position = takes("#") ? parse_integer(read_word()).value_or(-1) : 0;
    for (auto scope = scopes_.rbegin();; ++scope) {
      expect(scope != scopes_.rend(), "a value that has been defined");
      const auto found = scope->find(name);
      if (found == scope->end()) continue;
      expect(position >= 0 && position < found->second.count, "a result that exists");
      const auto value = static_cast<ValueId>(found->second.first + position);
      ++module_.values[value].uses;
      module_.values[value].is_used_in_inner_block |= scope != scopes_.rbegin();
      return value;
    }
  }

  Block read_region() {
    take("{");
    require(std::ssize(scopes_) < kMostNesting, "the kernel nests more than {} deep", kMostNesting);
    scopes_.emplace_back();
    Block block;
    if (takes("^")) {
      read_word();
      if (takes("(")) {
        read_list(")", [&] {
          take("%");
          const std::string_view name = read_word();
          take(":");
          block.arguments.push_back(add_value(read_one_type()));
          scopes_.back()[name] = {block.arguments.back(), 1};
          read_location();
        });
      }
      take(":");
    }
    while (!takes("}")) block.operations.push_back(read_operation());
    scopes_.pop_back();
    return block;
  }

  Operation read_operation() {
    std::string_view name;
    if (takes("%")) {
      name = read_word();
      if (takes(":")) read_word();
      take("=");
    }
    Operation operation{.name = unquoted(read_string())};
    take("(");
    read_list(")", [&] { operation.operands.push_back(read_operand()); });
    operation.require(!sees("["), "jumps between blocks, which Uncanny lacks");
    if (takes("<{")) {
      read_attributes(operation);
      take(">");
    }
    if (takes("(")) read_list(")", [&] { operation.regions.push_back(read_region()); });
    if (takes("{")) read_attributes(operation);
    take(":");
    take("(");
    read_balanced("");
    take(")");
    take("->");
    const auto read_result = [&] { operation.results.push_back(add_value(read_one_type())); };
    takes("(") ? read_list(")", read_result) : read_result();
    if (!operation.results.empty()) {
      scopes_.back()[name] = {operation.results[0], std::ssize(operation.results)};
    }
    operation.place = read_location();
    return operation;
  }

  std::string_view text_;
  size_t at_ = 0;
  Module module_;
  std::vector<std::unordered_map<std::string_view, Definition>> scopes_;
};

}  // namespace

Module read_module(std::string_view text) {
  require(std::ssize(text) <= kMostIrBytes, "the kernel's IR has more than {} bytes", kMostIrBytes);
  return Reader(text).read();
}

}  // namespace uncanny::triton
