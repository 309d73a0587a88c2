#include "ops/aclnn/plan_cache.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string_view>
#include <utility>

#include "ops/rules/breach.h"
#include "runtime/locked.h"

namespace uncanny::ops {
namespace {

/// A plan with larger tables takes little time to make, beside the work that it does.
constexpr int64_t kMostConstantBytes = 16 << 10;

struct Kept {
  uint64_t hash = 0;
  Ints signature;
  std::shared_ptr<Plan> plan;
  Ints offsets;  ///< Of the bindings.
};

/// A signature's hash chooses a set of a few places.
struct Cache {
  struct Set {
    std::array<uint64_t, 4> seen{};  ///< The hashes of its latest calls that had no plan.
    std::array<Kept, 4> kept;
  };

  Set& set_of(uint64_t hash) { return sets[hash % sets.size()]; }

  std::array<Set, 512> sets;
};

/// Returns what has to leave.
template <class T, size_t kSize>
T push_front(std::array<T, kSize>& items, T item) {
  std::ranges::rotate(items, items.end() - 1);
  return std::exchange(items.front(), std::move(item));
}

}  // namespace

void PlanLookup::add(int64_t word) {
  is_cacheable_ = is_cacheable_ && length_ < kMostWords;
  if (is_cacheable_) signature_[length_++] = word;
}

template <class Values>
void PlanLookup::add_list(const Values& values) {
  add(std::ssize(values));
  for (auto value = values.begin(); is_cacheable_ && value != values.end(); ++value) {
    if constexpr (std::is_same_v<typename Values::value_type, float>) {
      add(std::bit_cast<int32_t>(*value));
    } else {
      add(*value);
    }
  }
}

template <class Object>
void PlanLookup::add_handle(const void* handle) {
  add(handle != nullptr);
  if (handle == nullptr || !is_cacheable_) return;
  auto object = HandleTable<Object>::instance().find(handle);
  is_cacheable_ = object != nullptr;
  if (!is_cacheable_) return;
  add_value(*object);
  if constexpr (std::is_same_v<Object, TensorHandle>) {
    executor_.bindings.push_back({std::move(object)});
  }
}

void PlanLookup::add_value(const TensorHandle& tensor) {
  for (const int64_t word : {int64_t{tensor.dtype}, int64_t{tensor.format}, tensor.offset})
    add(word);
  add_list(tensor.shape);
  add_list(tensor.strides);
  add_list(tensor.storage_shape);
}

void PlanLookup::add_value(const ScalarHandle& scalar) {
  const Scalar& value = scalar.value;
  add(static_cast<int64_t>(value.category()));
  add(value.category() < Category::Floating ? value.integer()
                                            : std::bit_cast<int64_t>(value.real()));
  add(std::bit_cast<int64_t>(value.imag()));
}

void PlanLookup::add_value(const TensorListHandle& list) {
  add(std::ssize(list.values));
  for (const void* member : list.values) add_handle<TensorHandle>(member);
}

void PlanLookup::add_value(const ScalarListHandle& list) {
  add(std::ssize(list.values));
  for (const void* member : list.values) add_handle<ScalarHandle>(member);
}

template <class Array>
void PlanLookup::add_value(const Array& array) {
  add_list(array.values);
}

void PlanLookup::add_argument(ParameterKind kind, RawArgument argument) {
  switch (kind) {
    using enum ParameterKind;
    case Input:
    case Output:
      return add_handle<TensorHandle>(argument.pointer);
    case InputList:
    case OutputList:
      return add_handle<TensorListHandle>(argument.pointer);
    case Number:
      return add_handle<ScalarHandle>(argument.pointer);
    case NumberList:
      return add_handle<ScalarListHandle>(argument.pointer);
    case IntList:
      return add_handle<IntArrayHandle>(argument.pointer);
    case BoolList:
      return add_handle<BoolArrayHandle>(argument.pointer);
    case FloatList:
      return add_handle<FloatArrayHandle>(argument.pointer);
    case Text:
      return add_list(
          std::string_view(argument.pointer ? static_cast<const char*>(argument.pointer) : ""));
    case Type:
    case Integer:
      return add(argument.integer);
    case Real:
      return add(std::bit_cast<int64_t>(argument.real));
  }
}

PlanLookup::PlanLookup(const RawArgument* arguments, Executor& executor) : executor_(executor) {
  // Warnings count every call that breaks a rule, and only planning finds those.
  is_cacheable_ = rules::mode() != rules::Mode::Warn;
  add(static_cast<int64_t>(rules::mode()));
  add(NumberFormats::of(runtime::chip()).saturates);
  add(reinterpret_cast<intptr_t>(executor.entry));
  executor.bindings.reserve(executor.entry->parameters.size());
  for (const ParameterInfo& parameter : executor.entry->parameters) {
    add_argument(parameter.kind, *arguments++);
  }
  tensor_count_ = executor.bindings.size();
  hash_ = std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(signature_), length_ * sizeof(int64_t)});
}

bool PlanLookup::find() {
  if (is_cacheable_) {
    const runtime::Locked<Cache> cache;
    for (const Kept& kept : cache->set_of(hash_).kept) {
      if (kept.hash != hash_ ||
          !std::ranges::equal(kept.signature, std::span(signature_, length_))) {
        continue;
      }
      executor_.plan = kept.plan;
      for (size_t i = 0; i < tensor_count_; ++i) executor_.bindings[i].offset = kept.offsets[i];
      break;
    }
  }
  if (!executor_.plan) {
    executor_.bindings.clear();
    return false;
  }
  executor_.addresses.resize(tensor_count_);
  for (size_t i = 0; i < tensor_count_; ++i) executor_.bind(i, executor_.bindings[i].tensor->data);
  return true;
}

void PlanLookup::offer() const {
  // An operator that changes a handle, as retiling does, binds it twice and must be planned anew.
  const bool binds_each_once = executor_.bindings.size() == tensor_count_;
  if (!is_cacheable_ || !binds_each_once || executor_.plan->constant_bytes() > kMostConstantBytes) {
    return;
  }
  Kept displaced;  // Outlives the lock.
  const runtime::Locked<Cache> cache;
  Cache::Set& set = cache->set_of(hash_);
  if (std::ranges::count(set.seen, hash_) == 0) {
    push_front(set.seen, hash_);
    return;
  }
  Kept kept{hash_, Ints(signature_, signature_ + length_), executor_.plan};
  for (const Binding& binding : executor_.bindings) kept.offsets.push_back(binding.offset);
  displaced = push_front(set.kept, std::move(kept));
}

}  // namespace uncanny::ops
