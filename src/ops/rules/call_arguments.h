#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ops/aclnn/entry.h"
#include "ops/aclnn/handles.h"
#include "ops/rules/rule.h"

namespace uncanny::ops::rules {

/// The arguments of an aclnn call as they came, before the operator has checked them.
class CallArguments final : public Arguments {
 public:
  CallArguments(const Entry& entry, const RawArgument* arguments)
      : entry_(entry), arguments_(arguments) {}

  bool has(std::string_view name) override;
  std::vector<int64_t> shape(std::string_view name) override;
  int64_t size(std::string_view name, int64_t axis) override;
  Types type(std::string_view name) override;
  bool is_contiguous(std::string_view name) override;
  bool is_fractal_nz(std::string_view name) override;
  int64_t tensor_count(std::string_view name) override;
  int64_t integer(std::string_view name) override;
  std::vector<int64_t> integers(std::string_view name) override;
  std::string_view text(std::string_view name) override;

  bool is_void() const override { return void_; }
  std::string describe_seen() const override;

 private:
  std::optional<size_t> find(std::string_view name) const;

  /// Notes that the rule asked. The operator must have the parameter.
  size_t see(std::string_view name);

  /// Each is empty or null for an argument that is absent or of another kind.
  std::vector<const void*> tensors_at(size_t position) const;
  std::shared_ptr<TensorHandle> tensor_at(size_t position) const;
  std::vector<int64_t> integers_at(size_t position) const;

  std::string describe(size_t position) const;

  const Entry& entry_;
  const RawArgument* arguments_;
  uint64_t seen_ = 0;  ///< One bit for each parameter.
  bool void_ = false;
};

}  // namespace uncanny::ops::rules
