#include "graph/io/wire.h"

#include <bit>
#include <cstring>

#include "base/error.h"

namespace uncanny::graph::wire {
namespace {

static_assert(std::endian::native == std::endian::little);

[[noreturn]] void malformed(std::string_view why) {
  refuse("the data is truncated or corrupt: {}", why);
}

uint64_t take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest.front());
    rest.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  malformed("a number does not end");
}

std::string_view take_bytes(std::string_view& rest, uint64_t count) {
  if (count > rest.size()) {
    malformed(format("a field of {} bytes starts {} before the end", count, rest.size()));
  }
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

Encoding encoding_of(uint64_t tag) {
  using enum Encoding;
  for (const Encoding encoding : {Varint, Bytes, Fixed32, Fixed64}) {
    if (static_cast<uint64_t>(encoding) == (tag & 7)) return encoding;
  }
  malformed("a field has an unknown encoding");
}

void expect(const Field& field, Encoding encoding) {
  if (field.encoding != encoding) malformed(format("field {} has the wrong type", field.number));
}

}  // namespace

int64_t Field::integer() const {
  expect(*this, Encoding::Varint);
  return static_cast<int64_t>(varint);
}

float Field::real() const {
  expect(*this, Encoding::Fixed32);
  float value = 0;
  std::memcpy(&value, payload.data(), sizeof value);
  return value;
}

std::string_view Field::bytes() const {
  expect(*this, Encoding::Bytes);
  return payload;
}

std::string_view Field::fixed(size_t width) const {
  if (encoding != Encoding::Bytes)
    expect(*this, width == 4 ? Encoding::Fixed32 : Encoding::Fixed64);
  if (payload.size() % width != 0) malformed("a list ends within a number");
  return payload;
}

void Field::append_to(Ints& values) const {
  if (encoding != Encoding::Bytes) return values.push_back(integer());
  for (std::string_view rest = payload; !rest.empty();) {
    values.push_back(static_cast<int64_t>(take_varint(rest)));
  }
}

void Field::append_to(std::vector<float>& values) const {
  const std::string_view numbers = fixed(sizeof(float));
  if (numbers.empty()) return;
  const size_t before = values.size();
  values.resize(before + numbers.size() / sizeof(float));
  std::memcpy(&values[before], numbers.data(), numbers.size());
}

Fields& Fields::operator++() {
  field_ = {};
  if (rest_.empty()) return *this;
  const std::string_view start = rest_;
  const uint64_t tag = take_varint(rest_);
  field_.number = tag >> 3;
  field_.encoding = encoding_of(tag);
  if (field_.number == 0) malformed("a field has the number 0");
  switch (field_.encoding) {
    case Encoding::Varint:
      field_.varint = take_varint(rest_);
      break;
    case Encoding::Fixed64:
      field_.payload = take_bytes(rest_, 8);
      break;
    case Encoding::Fixed32:
      field_.payload = take_bytes(rest_, 4);
      break;
    case Encoding::Bytes:
      field_.payload = take_bytes(rest_, take_varint(rest_));
      break;
  }
  field_.whole = start.substr(0, start.size() - rest_.size());
  return *this;
}

std::string_view find_bytes(std::string_view message, uint64_t number) {
  std::string_view found;
  for (const Field& field : Fields(message)) {
    if (field.number == number) found = field.bytes();
  }
  return found;
}

void Writer::put_varint(uint64_t value) {
  for (; value >= 0x80; value >>= 7) data_ += static_cast<char>(value | 0x80);
  data_ += static_cast<char>(value);
}

void Writer::put_tag(uint64_t number, Encoding encoding) {
  put_varint(number << 3 | static_cast<uint64_t>(encoding));
}

Writer& Writer::integer(uint64_t number, int64_t value) {
  put_tag(number, Encoding::Varint);
  put_varint(static_cast<uint64_t>(value));
  return *this;
}

Writer& Writer::real(uint64_t number, float value) {
  put_tag(number, Encoding::Fixed32);
  data_.append(reinterpret_cast<const char*>(&value), sizeof value);
  return *this;
}

Writer& Writer::bytes(uint64_t number, std::string_view value) {
  put_tag(number, Encoding::Bytes);
  put_varint(value.size());
  data_ += value;
  return *this;
}

Writer& Writer::copy(const Field& field) {
  data_ += field.whole;
  return *this;
}

}  // namespace uncanny::graph::wire
