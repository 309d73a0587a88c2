#pragma once

#include <string>

#include "ops/aclnn/entry.h"
#include "ops/aclnn/handles.h"
#include "ops/rules/rulebook.h"

namespace uncanny::ops {

/// The arguments of one call, which are decoded in order. Tensors become arguments of the
/// executor's plan. This is where the chip's rules are applied.
class Call {
 public:
  Call(const Entry& entry, const RawArgument* arguments, Executor& executor)
      : entry_(entry),
        arguments_(arguments),
        executor_(executor),
        rules_(rules::Rulebook::of(entry)) {
    rules_.check_limits(arguments);
  }

  /// Moves on to the next argument.
  RawArgument next() { return arguments_[position_++]; }

  /// The name of the argument last taken.
  const char* name() const { return entry_.parameters[position_ - 1].name; }

  StoredTensor declare(const void* tensor_handle);

  /// The plain view of a tensor in any format.
  Tensor declare_plain(const void* tensor_handle);

  /// An ACL_INT4 matrix as Int32 words, with eight values in each along its contiguous axis.
  Tensor declare_int4(const void* tensor_handle);

  /// As `declare_plain`, for a matrix or a stack of them. One of four or five axes shows the tiles
  /// of FRACTAL_NZ themselves, whatever format it names.
  Tensor declare_tiled(const void* tensor_handle);

  /// The plan then serves this call alone, since it depends on more than the arguments.
  void launch_with(Launcher launcher) { executor_.launcher = std::move(launcher); }

  /// Ends the plan by storing the outputs that are packed, or in blocked formats.
  void finish() const;

 private:
  struct BlockedOutput {
    StoredTensor stored;
    Tensor plain;
  };

  bool is_output() const;
  StoredTensor declare(const std::shared_ptr<TensorHandle>& handle);

  /// A tensor of a 4-bit floating type, with a byte for each element.
  Tensor declare_float4(const std::shared_ptr<TensorHandle>& handle, DType dtype);

  /// Adds an argument to the plan. `offset` counts elements of `dtype`.
  Tensor add_argument(const std::shared_ptr<TensorHandle>& handle, DType dtype, const Dims& shape,
                      const Dims& strides, int64_t offset);

  const Entry& entry_;
  const RawArgument* arguments_;
  Executor& executor_;
  const rules::Rulebook& rules_;
  size_t position_ = 0;
  std::vector<BlockedOutput> blocked_outputs_;
};

/// The call as the trace shows it. Bad handles are shown, not refused.
std::string describe_call(const Entry& entry, const RawArgument* arguments);

}  // namespace uncanny::ops
