// aclopCompileAndExecute: a call of one operator type.

#include <map>

#include "abi/ascendcl/tensor_description.h"
#include "abi/entry.h"
#include "abi/op_compiler/single_call.h"
#include "acl/acl_op_compiler.h"
#include "base/text.h"

#include "runtime/context.h"
#include "runtime/stream.h"

namespace uncanny::abi {
namespace {

void check_side(const Side& side, std::string_view role) {
  require(side.count >= 0, "the number of {} cannot be {}", role, side.count);
  if (side.count == 0) return;
  require_pointer(side.descriptions, role);
  require_pointer(side.buffers, role);
}

std::string describe(const Side& side) {
  std::string text;
  for (int i = 0; i < side.count; ++i) {
    const auto tensor = find_handle<TensorDescription>(side.descriptions[i], "a description");
    const auto dtype = find_dtype(tensor->dtype);
    append_item(
        text, dtype ? uncanny::format("{}={}{}", tensor->name, *dtype, tensor->shape)
                    : uncanny::format("{}=type {}", tensor->name, static_cast<int>(tensor->dtype)));
    text += tensor->on_host || tensor->constant ? " on host" : "";
  }
  return text;
}

std::string describe(const ops::Attributes& attributes) {
  std::string text;
  for (const ops::Attribute& each : attributes.all())
    text += uncanny::format(" {}={}", each.name, each);
  return text;
}

void execute(const char* type_name, const Side& inputs, const Side& outputs, const aclopAttr* attr,
             void* stream, bool waits) {
  require_pointer(type_name, "opType");
  check_side(inputs, "inputs");
  check_side(outputs, "outputs");
  const auto attributes = attr == nullptr ? std::make_shared<ops::Attributes>()
                                          : find_handle<ops::Attributes>(attr, "attr");
  if (log_enabled(LogLevel::Trace)) {
    write_log_line(uncanny::format("{}({}) -> ({}){}", type_name, describe(inputs),
                                   describe(outputs), describe(*attributes)));
  }
  const ops::OpType* type = ops::OpType::find(type_name);
  if (type == nullptr) {
    fail(ACL_ERROR_OP_NOT_FOUND,
         "Uncanny lacks the operator type {:?}; `uncanny ops` lists what it has", type_name);
  }

  std::shared_ptr<SingleOperatorTask> task;
  try {
    task = plan_single_call(*type, *attributes, inputs, outputs, stream);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", type->name, error.what());
  }
  if (!waits) return runtime::submit(stream, task);
  runtime::run_and_synchronize(stream, task);
  task->update_descriptions();
}

}  // namespace

ACL_ENTRY(aclopCompileAndExecute, (const char*, opType), (int, numInputs),
          (const aclTensorDesc* const*, inputDesc), (const aclDataBuffer* const*, inputs),
          (int, numOutputs), (const aclTensorDesc* const*, outputDesc),
          (aclDataBuffer* const*, outputs), (const aclopAttr*, attr), (aclopEngineType, engineType),
          (aclopCompileType, compileFlag), (const char*, opPath), (aclrtStream, stream)) {
  execute(opType, {numInputs, inputDesc, inputs}, {numOutputs, outputDesc, outputs}, attr, stream,
          false);
}

ACL_ENTRY(aclopCompileAndExecuteV2, (const char*, opType), (int, numInputs),
          (aclTensorDesc**, inputDesc), (aclDataBuffer**, inputs), (int, numOutputs),
          (aclTensorDesc**, outputDesc), (aclDataBuffer**, outputs), (aclopAttr*, attr),
          (aclopEngineType, engineType), (aclopCompileType, compileFlag), (const char*, opPath),
          (aclrtStream, stream)) {
  execute(opType, {numInputs, inputDesc, inputs}, {numOutputs, outputDesc, outputs}, attr, stream,
          true);
}

}  // namespace uncanny::abi
