// aclopCompileAndExecute: descriptions and buffers become a plan of one GE type.

#include <map>

#include "abi/ascendcl/data_buffer.h"
#include "abi/ascendcl/tensor_description.h"
#include "abi/entry.h"
#include "acl/acl_op_compiler.h"
#include "base/text.h"
#include "ops/aclop/operation.h"
#include "ops/core/plan_task.h"
#include "ops/formats/blocked.h"
#include "ops/rules/rulebook.h"
#include "runtime/context.h"
#include "runtime/stream.h"

namespace uncanny::abi {
namespace {

using ops::Tensor;

/// The inputs or the outputs, as they came.
struct Side {
  int count;
  const aclTensorDesc* const* descriptions;
  const aclDataBuffer* const* buffers;
};

/// Plans keep only views of their arguments' names.
std::string_view lasting_name(bool is_output, int position) {
  static const auto* names = [] {
    auto* table = new std::vector<std::string>;
    for (int i = 0; i < 64; ++i)
      table->push_back(format("{} {}", i % 2 == 0 ? "input" : "output", i / 2));
    return table;
  }();
  const size_t index = 2 * static_cast<size_t>(position) + (is_output ? 1 : 0);
  if (index < names->size()) return (*names)[index];
  return is_output ? "a later output" : "a later input";
}

class SingleOperatorTask final : public ops::PlanTask {
 public:
  using PlanTask::PlanTask;

  /// By argument. To be read once the task has run.
  const std::map<int, Dims>& reported_shapes() const { return reported_shapes_; }

 private:
  void report_shape(int argument, const Dims& shape) const override {
    reported_shapes_[argument] = shape;
  }

  mutable std::map<int, Dims> reported_shapes_;
};

class SingleOperator final : public ops::Operation {
 public:
  SingleOperator(const ops::Attributes& attributes, void* stream)
      : Operation(attributes), stream_(stream) {}

  std::shared_ptr<SingleOperatorTask> plan(const ops::GeType& type, const Side& inputs,
                                           const Side& outputs) {
    type_name_ = type.name;
    const ops::Plan::Scope scope(*plan_);
    for (int i = 0; i < inputs.count; ++i) add_input(operand(inputs, i, false));
    for (int i = 0; i < outputs.count; ++i) add_output(operand(outputs, i, true));
    type.plan(*this);
    for (const BlockedOutput& output : blocked_outputs_) {
      ops::store_blocked(output.storage, output.format, output.plain);
    }
    plan_->finish();
    return std::make_shared<SingleOperatorTask>(type.name, plan_, addresses_);
  }

  TensorDescription& description_of(int argument) const { return *descriptions_[argument]; }

  bool is_in_place(size_t input, size_t output) const override {
    return input < given_inputs_.size() && output < output_data_.size() &&
           given_inputs_[input].data == output_data_[output] && blocked_outputs_.empty();
  }

  bool is_text(size_t position) const override {
    const auto& description = given_inputs_.at(position).description;
    return description && description->dtype == ACL_STRING;
  }

 private:
  struct Operand {
    std::shared_ptr<TensorDescription> description;
    Tensor storage;  ///< Undefined if it was left out.
    const void* data = nullptr;
    bool on_device = false;
  };

  struct BlockedOutput {
    Tensor storage;
    int format;
    Tensor plain;
  };

  Operand operand(const Side& side, int position, bool is_output) {
    const std::string_view name = lasting_name(is_output, position);
    const auto tensor = find_handle<TensorDescription>(side.descriptions[position], name);
    if (tensor->dtype == ACL_DT_UNDEFINED) return {};
    const bool text = tensor->dtype == ACL_STRING && !is_output;
    if (!text) ops::rules::check_ge_tensor(type_name_, name, tensor->dtype);
    const DType dtype = text ? DType::UInt8 : dtype_from_code(tensor->dtype, name);
    const DataBuffer buffer = tensor->constant && !is_output
                                  ? DataBuffer{tensor->constant->data(), tensor->constant->size()}
                                  : *find_handle<DataBuffer>(side.buffers[position], name);
    const Dims shape = text ? Dims{static_cast<int64_t>(buffer.size)}
                            : tensor->storage_shape.value_or(tensor->shape);
    require(
        shape.product() >= 0 && std::cmp_less_equal(shape.product(), buffer.size / size_of(dtype)),
        "{} is {}{}, but its buffer holds {} bytes", name, dtype, shape, buffer.size);
    if (shape.product() > 0) require_pointer(buffer.data, name);
    if (!is_output && (tensor->on_host || tensor->constant)) {
      return {tensor, ops::constant(buffer.data, shape, dtype), buffer.data, false};
    }
    const Tensor storage = plan_->add_argument(name, dtype, shape, contiguous_strides(shape));
    ops::check_address(plan_->arguments().back(), buffer.data);
    addresses_.push_back(buffer.data);
    descriptions_.push_back(tensor);
    return {tensor, storage, buffer.data, true};
  }

  /// A plain view in the tensor's own axis order.
  static Tensor plain_view(const Operand& operand) {
    const TensorDescription& tensor = *operand.description;
    const bool channels_last =
        tensor.storage_format == ACL_FORMAT_NDHWC && tensor.format == ACL_FORMAT_NCDHW;
    if (channels_last) return operand.storage.move_axis(-1, 1);
    return operand.storage.numel() == tensor.shape.product() ? operand.storage.reshape(tensor.shape)
                                                             : operand.storage;
  }

  void add_input(const Operand& input) {
    given_inputs_.push_back(input);
    if (!input.storage.defined()) {
      inputs_.emplace_back();
    } else if (const int format = input.description->storage_format; ops::is_plain_format(format)) {
      inputs_.push_back(plain_view(input));
    } else {
      inputs_.push_back(ops::from_blocked(input.storage, format, input.description->shape));
    }
  }

  void add_output(const Operand& output) {
    output_data_.push_back(output.data);
    if (!output.storage.defined()) {
      outputs_.emplace_back();
    } else if (const int format = output.description->storage_format;
               ops::is_plain_format(format)) {
      outputs_.push_back(plain_view(output));
    } else {
      outputs_.push_back(ops::empty(output.description->shape, output.storage.dtype));
      blocked_outputs_.push_back({output.storage, format, outputs_.back()});
    }
  }

  const void* host_data(size_t position) const override {
    if (given_inputs_[position].on_device) runtime::find_stream(stream_)->synchronize();
    return given_inputs_[position].data;
  }

  void* stream_;
  std::string_view type_name_;
  std::shared_ptr<ops::Plan> plan_ = std::make_shared<ops::Plan>();
  std::vector<void*> addresses_;
  std::vector<std::shared_ptr<TensorDescription>> descriptions_;  ///< By argument.
  std::vector<Operand> given_inputs_;
  std::vector<const void*> output_data_;
  std::vector<BlockedOutput> blocked_outputs_;
};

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

template <class Value>
std::string show(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
    return uncanny::format("{}", value);
  } else {
    std::string text;
    for (const auto& entry : value) append_item(text, show(entry));
    return "[" + text + "]";
  }
}

std::string describe(const ops::Attributes& attributes) {
  std::string text;
  for (const auto& [name, value] : attributes) {
    text += " " + name + "=" + std::visit([](const auto& held) { return show(held); }, value);
  }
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
  const ops::GeType* type = ops::GeType::find(type_name);
  if (type == nullptr) {
    fail(ACL_ERROR_OP_NOT_FOUND,
         "Uncanny lacks the operator type {:?}; `uncanny ops` lists what it has", type_name);
  }

  SingleOperator call(*attributes, stream);
  std::shared_ptr<SingleOperatorTask> task;
  try {
    task = call.plan(*type, inputs, outputs);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", type->name, error.what());
  }
  if (!waits) return runtime::submit(stream, task);
  runtime::run_and_synchronize(stream, task);
  for (const auto& [argument, shape] : task->reported_shapes())
    call.description_of(argument).shape = shape;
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
