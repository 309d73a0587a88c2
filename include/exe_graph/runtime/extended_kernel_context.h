// What the contexts of tiling and of inference share.
#ifndef UNCANNY_EXE_GRAPH_EXTENDED_KERNEL_CONTEXT_H
#define UNCANNY_EXE_GRAPH_EXTENDED_KERNEL_CONTEXT_H

#include <vector>

#include "runtime_attrs.h"
#include "tensor.h"

namespace uncanny_host {

/// A call's inputs, or its outputs.
class Side {
 public:
  Side(const Port* ports, size_t count, bool keeps_places = false)
      : ports_(ports), port_count_(count), keeps_places_(keeps_places) {
    for (size_t port = 0; port < count; ++port) {
      for (size_t i = 0; i < ports[port].count; ++i) tensors_.emplace_back(ports[port].members[i]);
    }
  }

  size_t Count() const { return tensors_.size(); }

  /// By position among the tensors, where one that was left out may keep its place. Null for that,
  /// and past the last.
  gert::Tensor* At(size_t index) {
    for (size_t port = 0; port < port_count_; ++port) {
      const size_t places = keeps_places_ && ports_[port].count == 0 ? 1 : ports_[port].count;
      if (index < places) return Member(port, index);
      index -= places;
    }
    return nullptr;
  }

  /// By position in the definition. Null for one that was left out.
  gert::Tensor* Member(size_t port, size_t member) {
    if (port >= port_count_ || member >= ports_[port].count) return nullptr;
    for (size_t earlier = 0; earlier < port; ++earlier) member += ports_[earlier].count;
    return &tensors_[member];
  }

  /// Hands back what inference has set.
  void Report() {
    for (size_t port = 0; port < port_count_; ++port) {
      for (size_t member = 0; member < ports_[port].count; ++member) {
        const gert::Tensor& tensor = *Member(port, member);
        Operand& operand = ports_[port].members[member];
        operand.dtype = tensor.GetDataType();
        operand.rank = static_cast<int32_t>(tensor.GetOriginShape().GetDimNum());
        for (int32_t axis = 0; axis < operand.rank; ++axis) {
          operand.dims[axis] = tensor.GetOriginShape()[static_cast<size_t>(axis)];
        }
      }
    }
  }

 private:
  const Port* ports_;
  size_t port_count_;
  bool keeps_places_;
  std::vector<gert::Tensor> tensors_;
};

/// A call, in the classes that host functions use.
struct Frame {
  Frame(Call& of, size_t input_count, size_t output_count)
      : call(of),
        inputs(of.inputs, input_count, of.absent_inputs_keep_places),
        outputs(of.outputs, output_count) {}

  Call& call;
  Side inputs;
  Side outputs;
  gert::RuntimeAttrs attributes;
};

}  // namespace uncanny_host

/// The four getters of one property of an input. `property` maps a tensor, or null, to it.
#define UNCANNY_INPUT_GETTERS(Result, Name, property)                                         \
  Result GetInput##Name(size_t index) const { return property(frame_.inputs.At(index)); }     \
  Result GetRequiredInput##Name(size_t port) const { return GetDynamicInput##Name(port, 0); } \
  Result GetOptionalInput##Name(size_t port) const { return GetDynamicInput##Name(port, 0); } \
  Result GetDynamicInput##Name(size_t port, size_t member) const {                            \
    return property(frame_.inputs.Member(port, member));                                      \
  }

namespace gert {

/// GetInputX counts the tensors that were given, and in an aclnn call those left out too.
/// GetRequiredInputX, GetOptionalInputX and GetDynamicInputX count the inputs of the definition.
class ExtendedKernelContext {
 public:
  explicit ExtendedKernelContext(uncanny_host::Frame& frame) : frame_(frame) {}

  const char* GetNodeType() const { return frame_.call.type; }
  const char* GetNodeName() const { return frame_.call.type; }
  size_t GetComputeNodeInputNum() const { return frame_.inputs.Count(); }
  size_t GetComputeNodeOutputNum() const { return frame_.outputs.Count(); }
  const RuntimeAttrs* GetAttrs() const { return &frame_.attributes; }

  UNCANNY_INPUT_GETTERS(const CompileTimeTensorDesc*, Desc, )
  UNCANNY_INPUT_GETTERS(const Tensor*, Tensor, )
  const CompileTimeTensorDesc* GetOutputDesc(size_t index) const {
    return frame_.outputs.At(index);
  }

 protected:
  uncanny_host::Frame& frame_;
};

}  // namespace gert

#endif
