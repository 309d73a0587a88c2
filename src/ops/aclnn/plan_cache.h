// Keeps the plans of recent calls. A plan holds no addresses, so it serves every call that has the
// same operator, types, shapes, strides and settings.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ops/aclnn/entry.h"
#include "ops/aclnn/handles.h"

namespace uncanny::ops {

/// One call's way into the cache. It allocates only the executor's own lists.
class PlanLookup {
 public:
  /// Starts the executor's bindings with the call's tensors.
  PlanLookup(const RawArgument* arguments, Executor& executor);

  /// Completes the executor if there is a plan for the call. Otherwise it leaves it empty.
  bool find();

  /// Keeps the plan that the executor has been given since, if the call has come before. So a call
  /// with a number that never repeats, such as a random offset, displaces nothing.
  void offer() const;

 private:
  static constexpr size_t kMostWords = 384;

  void add(int64_t word);
  void add_argument(ParameterKind kind, RawArgument argument);
  void add_value(const TensorHandle& tensor);
  void add_value(const ScalarHandle& scalar);
  void add_value(const TensorListHandle& list);
  void add_value(const ScalarListHandle& list);
  template <class Array>
  void add_value(const Array& array);
  template <class Values>
  void add_list(const Values& values);
  template <class Object>
  void add_handle(const void* handle);

  Executor& executor_;
  bool is_cacheable_ = true;  ///< False with a dead handle, or too long a signature.
  size_t tensor_count_ = 0;
  uint64_t hash_ = 0;
  size_t length_ = 0;
  int64_t signature_[kMostWords];
};

}  // namespace uncanny::ops
