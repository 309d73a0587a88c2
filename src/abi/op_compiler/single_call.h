// An aclop call: descriptions and buffers become the plan of one node.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "abi/ascendcl/tensor_description.h"
#include "ops/core/plan_task.h"
#include "ops/schema/op_type.h"

namespace uncanny::abi {

/// The inputs or the outputs, as they came.
struct Side {
  int count;
  const aclTensorDesc* const* descriptions;
  const aclDataBuffer* const* buffers;
};

class SingleOperatorTask final : public ops::PlanTask {
 public:
  using PlanTask::PlanTask;

  /// Once the task has run, gives the descriptions the shapes that depended on values.
  void update_descriptions() const;

  std::vector<std::shared_ptr<TensorDescription>> descriptions;  ///< By argument of the plan.

 private:
  void report_shape(int argument, const Dims& shape) const override;

  mutable std::map<int, Dims> reported_shapes_;
};

/// It waits for `stream` if the plan depends on values that are on the device.
std::shared_ptr<SingleOperatorTask> plan_single_call(const ops::OpType& type,
                                                     const ops::Attributes& attributes,
                                                     const Side& inputs, const Side& outputs,
                                                     void* stream);

}  // namespace uncanny::abi
