#include "ops/core/array.h"

#include <cstring>
#include <new>

#include "base/error.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 40;
constexpr std::align_val_t kAlignment{64};

Array copy_of(const TensorType& type, const void* memory) {
  return Array::borrow(type, memory).clone();
}

}  // namespace

int64_t TensorType::bytes() const {
  int64_t total = size_of(dtype);
  bool is_empty = false;
  for (const int64_t length : shape) {
    require(length >= 0, "a tensor cannot have the shape {}", shape);
    is_empty = is_empty || length == 0;
    if (length == 0) continue;
    require(length <= kMostBytes / total, "a tensor may hold at most 1 TiB, but this one is {}",
            *this);
    total *= length;
  }
  return is_empty ? 0 : total;
}

bool TensorType::is_static() const {
  for (const int64_t length : shape) {
    if (length < 0) return false;
  }
  return true;
}

std::string format_as(const TensorType& type) { return format("{}{}", type.dtype, type.shape); }

Array Array::allocate(const TensorType& type) {
  auto* memory = static_cast<std::byte*>(operator new(type.bytes(), kAlignment));
  return {type, {memory, [](std::byte* first) { operator delete(first, kAlignment); }}};
}

Array Array::borrow(const TensorType& type, const void* memory) {
  alignas(64) static std::byte nothing;
  auto* first = memory ? static_cast<std::byte*>(const_cast<void*>(memory)) : &nothing;
  return {type, {std::shared_ptr<void>(), first}};
}

Array Array::of(const Ints& values) {
  return copy_of({DType::Int64, {std::ssize(values)}}, values.data());
}

Array Array::of(const std::vector<float>& values) {
  return copy_of({DType::Float32, {std::ssize(values)}}, values.data());
}

Array Array::of(const Scalar& value, DType dtype) {
  Array array = allocate({dtype, {}});
  value.store(array.data.get(), dtype);
  return array;
}

Scalar Array::at(int64_t index) const {
  require(index >= 0 && index < numel(), "an operand must have at least {} elements, but is {}",
          index + 1, type());
  return Scalar::load(data.get() + index * size_of(dtype), dtype);
}

Scalar Array::item() const {
  require(numel() == 1, "an operand must have one element, but is {}", type());
  return at(0);
}

Ints Array::integers() const {
  Ints values(numel());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = at(i).integer();
  return values;
}

Array Array::clone() const {
  Array copy = allocate(*this);
  std::memcpy(copy.data.get(), data.get(), bytes());
  return copy;
}

bool Array::same_contents(const Array& other) const {
  return type() == other.type() && std::memcmp(data.get(), other.data.get(), bytes()) == 0;
}

}  // namespace uncanny::ops
