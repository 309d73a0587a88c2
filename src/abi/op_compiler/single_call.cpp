#include "abi/op_compiler/single_call.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include "abi/ascendcl/data_buffer.h"
#include "abi/entry.h"
#include "ops/core/assemble.h"
#include "ops/core/step.h"
#include "ops/formats/blocked.h"
#include "ops/schema/op_call.h"

#include "runtime/chip.h"
#include "runtime/context.h"
#include "runtime/stream.h"

namespace uncanny::abi {
namespace {

using ops::Tensor;

/// Plans keep only views of their arguments' names.
std::string_view lasting_name(bool is_output, int position) {
  static const auto* names = [] {
    auto* table = new std::vector<std::string>;
    for (int i = 0; i < 64; ++i) {
      table->push_back(format("{} {}", i % 2 == 0 ? "input" : "output", i / 2));
    }
    return table;
  }();
  const size_t index = 2 * static_cast<size_t>(position) + (is_output ? 1 : 0);
  if (index < names->size()) return (*names)[index];
  return is_output ? "a later output" : "a later input";
}

/// One of the caller's tensors.
struct Buffer {
  bool is_blocked() const { return !ops::is_plain_format(description->storage_format); }

  /// The storage, which must be plain, in the tensor's own order of axes.
  Tensor plain_view() const {
    const TensorDescription& tensor = *description;
    if (tensor.storage_format == ACL_FORMAT_NDHWC && tensor.format == ACL_FORMAT_NCDHW) {
      return storage.move_axis(-1, 1);
    }
    return storage.numel() == tensor.shape.product() ? storage.reshape(tensor.shape) : storage;
  }

  ops::TensorType type() const {
    return {storage.dtype, is_blocked() ? description->shape : plain_view().shape};
  }

  std::shared_ptr<TensorDescription> description;
  Tensor storage;  ///< Not defined if it was left out.
  const void* data = nullptr;
  bool on_device = false;

  // An input's.
  Tensor plain;
  ops::Array values;
  bool is_written = false;
};

class SingleCall final : public ops::OpCall {
 public:
  SingleCall(const ops::OpType& type, const ops::Attributes& attributes, void* stream)
      : OpCall(type, attributes, ops::rules::Enforcement::of_this_process()), stream_(stream) {}

  std::shared_ptr<SingleOperatorTask> make_task(const Side& inputs, const Side& outputs) {
    plan_->formats = ops::NumberFormats::of(runtime::chip());
    const ops::Plan::Scope scope(*plan_);
    for (int i = 0; i < inputs.count; ++i) inputs_.push_back(declare(inputs, i, false));
    for (int i = 0; i < outputs.count; ++i) outputs_.push_back(declare(outputs, i, true));
    deliver(plan());
    plan_->finish();
    auto task = std::make_shared<SingleOperatorTask>(type.name, plan_, addresses_);
    task->descriptions = descriptions_;
    return task;
  }

  int input_count() const override { return static_cast<int>(inputs_.size()); }
  bool has_input(int position) const override { return is_given(inputs_, position); }

  ops::TensorType input_type(int position) override { return inputs_[position].type(); }

  Tensor tensor(int position) override {
    Buffer& input = inputs_[position];
    if (input.plain.defined()) return input.plain;
    const TensorDescription& described = *input.description;
    return input.plain =
               input.is_blocked()
                   ? ops::from_blocked(input.storage, described.storage_format, described.shape)
                   : input.plain_view();
  }

  Tensor writable(int position) override {
    require(inputs_[position].on_device, "input {} is written to, so it must be on the device",
            position);
    inputs_[position].is_written = true;
    return tensor(position);
  }

  const ops::Array& values(int position) override {
    Buffer& input = inputs_[position];
    require(!input.is_blocked(), "input {} must be in a plain format", position);
    if (input.on_device) runtime::find_stream(stream_)->synchronize();
    return input.values = ops::Array::borrow(input_type(position), input.data);
  }

  std::optional<ops::Scalar> known_number(int position) override {
    if (inputs_[position].on_device || inputs_[position].storage.numel() != 1) return std::nullopt;
    return values(position).item();
  }

  bool is_text(int position) const override {
    return inputs_[position].description->dtype == ACL_STRING;
  }

  int output_count() const override { return static_cast<int>(outputs_.size()); }
  bool wants_output(int position) const override { return is_given(outputs_, position); }

  std::optional<ops::TensorType> output_type(int position) const override {
    return wants_output(position) ? std::optional(outputs_[position].type()) : std::nullopt;
  }

 private:
  static bool is_given(const std::vector<Buffer>& side, int position) {
    return position < std::ssize(side) && side[position].storage.defined();
  }

  Buffer declare(const Side& side, int position, bool is_output) {
    const std::string_view name = lasting_name(is_output, position);
    const auto tensor = find_handle<TensorDescription>(side.descriptions[position], name);
    if (tensor->dtype == ACL_DT_UNDEFINED) return {};
    const bool text = tensor->dtype == ACL_STRING && !is_output;
    const DType dtype = text ? DType::UInt8 : dtype_from_code(tensor->dtype, name);
    const DataBuffer buffer = tensor->constant && !is_output
                                  ? DataBuffer{tensor->constant->data(), tensor->constant->size()}
                                  : *find_handle<DataBuffer>(side.buffers[position], name);
    Dims shape = text ? Dims{static_cast<int64_t>(buffer.size)}
                      : tensor->storage_shape.value_or(tensor->shape);
    if (is_output && is_contiguous_view(*tensor, position)) shape = tensor->shape;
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

  /// torch_npu lets some types write straight to a contiguous view. It gives the view's address and
  /// shape, but the whole storage's size, which may so reach past the allocation. An output that is
  /// an input's new value does not count: ViewCopy means the whole storage, and a batch norm's
  /// running statistics may have strides that the call leaves out.
  bool is_contiguous_view(const TensorDescription& output, int position) const {
    if (!output.storage_shape || !ops::is_plain_format(output.storage_format)) return false;
    if (output.shape.product() >= output.storage_shape->product()) return false;
    return position >= std::ssize(type.outputs) ||
           std::ranges::count(type.inputs, type.outputs[position].name, &ops::Parameter::name) == 0;
  }

  /// Whether a result is an input that the body has updated, in the output's own memory.
  bool is_in_place(const ops::Expr& value, const Buffer& output) const {
    return value.node().kind == ops::Node::Kind::Load &&
           std::ranges::any_of(inputs_, [&](const Buffer& input) {
             return input.is_written && input.data == output.data &&
                    input.plain.slot == value.node().tensor.slot;
           });
  }

  void deliver(ops::Results results) {
    for (int i = 0; i < output_count(); ++i) {
      auto& result = results.each[i].value;
      if (const auto* known = std::get_if<ops::Array>(&result)) result = ops::Expr(literal(*known));
      auto* value = std::get_if<ops::Expr>(&result);
      if (!wants_output(i) || (value != nullptr && is_in_place(*value, outputs_[i]))) {
        result = {};
      } else if (value != nullptr) {
        // As on a card, the caller chooses an output's type.
        *value = cast(*value, outputs_[i].storage.dtype);
        // One output may be the memory of an input that another still has to read.
        if (output_count() > 1 && !is_temporary(*value)) *value = eval(*value);
      }
    }
    for (const Buffer& input : inputs_) {
      if (!input.is_written || !input.is_blocked()) continue;
      ops::store_blocked(input.storage, input.description->storage_format, input.plain);
    }
    for (int i = 0; i < output_count(); ++i) {
      const auto& result = results.each[i].value;
      if (const auto* value = std::get_if<ops::Expr>(&result)) store_in(outputs_[i], *value);
      if (const auto* bounded = std::get_if<ops::Bounded>(&result)) store_in(outputs_[i], *bounded);
    }
  }

  bool is_temporary(const ops::Expr& value) const {
    return value.node().kind == ops::Node::Kind::Load &&
           std::ranges::none_of(inputs_, [&](const Buffer& input) {
             return input.storage.slot == value.node().tensor.slot;
           });
  }

  static void store_in(const Buffer& output, const ops::Expr& value) {
    if (!output.is_blocked()) return store(output.plain_view(), value);
    const Tensor plain = ops::empty(output.description->shape, output.storage.dtype);
    store(plain, value);
    ops::store_blocked(output.storage, output.description->storage_format, plain);
  }

  /// A blocked output is laid out by the shape that it was given. torch_npu converts it to a plain
  /// one, and only then cuts that down to the shape that is reported.
  static void store_in(const Buffer& output, const ops::Bounded& value) {
    const Dims& shape = output.description->shape;
    if (!output.is_blocked() || shape.size() < 2) return store(output.plain_view(), value);
    ops::step({value.shape}, {}, [=, storage = output.storage](const ops::Frame& frame) {
      const Dims actual(std::span(frame.in<int64_t>(value.shape), value.shape.numel()));
      if (actual.product() > shape.product()) {
        ops::fault("the result has shape {}, but its output holds {} elements", actual,
                   shape.product());
      }
      frame.report_shape(storage, actual);
    });
    const Tensor room = value.values.flatten();
    const Tensor values = pad(room, {0}, {shape.product() - room.numel()}).reshape(shape);
    store_in(output, cast(values, output.storage.dtype));
  }

  void* stream_;
  std::shared_ptr<ops::Plan> plan_ = std::make_shared<ops::Plan>();
  std::vector<void*> addresses_;  ///< By argument of the plan, like the next.
  std::vector<std::shared_ptr<TensorDescription>> descriptions_;
  std::vector<Buffer> inputs_;
  std::vector<Buffer> outputs_;
};

/// op-plugin sets a few texts to their defaults with a bare string, which C++ takes for `true`.
ops::Attributes without_lost_texts(const ops::OpType& type, ops::Attributes attributes) {
  using Kind = ops::Attribute::Kind;
  for (const ops::AttributeParameter& declared : type.attributes) {
    const ops::Attribute* given = attributes.find(declared.name);
    if (given != nullptr && declared.value.kind == Kind::Text && given->kind == Kind::Integer &&
        given->as_integer() == 1) {
      attributes.erase(declared.name);
    }
  }
  return attributes;
}

std::vector<std::string> names_of(const Side& inputs) {
  std::vector<std::string> names;
  for (int i = 0; i < inputs.count; ++i) {
    names.push_back(
        find_handle<TensorDescription>(inputs.descriptions[i], lasting_name(false, i))->name);
  }
  return names;
}

}  // namespace

void SingleOperatorTask::report_shape(int argument, const Dims& shape) const {
  reported_shapes_[argument] = shape;
}

void SingleOperatorTask::update_descriptions() const {
  for (const auto& [argument, shape] : reported_shapes_) descriptions[argument]->shape = shape;
}

std::shared_ptr<SingleOperatorTask> plan_single_call(const ops::OpType& type,
                                                     const ops::Attributes& attributes,
                                                     const Side& inputs, const Side& outputs,
                                                     void* stream) {
  ops::Attributes settings = without_lost_texts(type, attributes);
  note_list_lengths(type, names_of(inputs), settings);
  return SingleCall(type, settings, stream).make_task(inputs, outputs);
}

}  // namespace uncanny::abi
