// A package's operator as an aclnn call. op_build generates the functions that lead here.

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/choices.h"
#include "ops/aclnn/call.h"
#include "ops/packages/installed.h"
#include "ops/packages/invocation.h"

namespace uncanny::ops::packages {
namespace {

/// The parameters are the inputs, the attributes, and the outputs that update no input.
class AclnnForm {
 public:
  explicit AclnnForm(const Definition& op)
      : op_(op),
        // The word in front keeps off the chip rules of a built-in operator of the same name.
        name_("custom aclnn" + op.name),
        parameters_(list_parameters(op)),
        entry_(name_.c_str(), __FILE__, parameters_, plan_current, Entry::Listed::No) {}

  const Entry& entry() const { return entry_; }

  /// Of the C types, as op_build writes it.
  std::string signature() const {
    std::string text;
    for (const ParameterInfo& each : parameters_) append_item(text, each.c_type);
    return text;
  }

  /// An entry's function is told only of its call.
  static inline thread_local const AclnnForm* current = nullptr;

 private:
  using enum ParameterKind;

  static ParameterInfo value_parameter(const char* name, std::string_view spelling) {
    return from_name<ParameterInfo>("an attribute's type", spelling,
                                    {{"bool", {name, "bool", Integer}},
                                     {"int", {name, "int64_t", Integer}},
                                     {"float", {name, "double", Real}},
                                     {"string", {name, "char*", Text}},
                                     {"list of bools", {name, "aclBoolArray*", BoolList}},
                                     {"list of ints", {name, "aclIntArray*", IntList}},
                                     {"list of floats", {name, "aclFloatArray*", FloatList}}});
  }

  static DType first_type(const Definition& op, size_t port) {
    return dtype_from_code(op.combinations()[0][port].dtype, op.inputs[port].name);
  }

  static std::vector<ParameterInfo> list_parameters(const Definition& op) {
    std::vector<ParameterInfo> all;
    const auto add = [&](const PortDefinition& port, bool is_written) {
      const ParameterKind one = is_written ? Output : Input;
      const ParameterKind many = is_written ? OutputList : InputList;
      all.push_back({port.name.c_str(), port.is_list ? "aclTensorList*" : "aclTensor*",
                     port.is_list ? many : one});
    };
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const PortDefinition& port = op.inputs[i];
      if (!port.needs_values) {
        add(port, std::ranges::count(op.outputs, port.name, &Parameter::name) > 0);
        continue;
      }
      const DType dtype = first_type(op, i);
      all.push_back(value_parameter(port.name.c_str(), dtype == DType::Bool ? "list of bools"
                                                       : is_floating(dtype) ? "list of floats"
                                                                            : "list of ints"));
    }
    for (const auto& each : op.attributes)
      all.push_back(value_parameter(each.name.c_str(), each.spelling));
    for (const PortDefinition& port : op.outputs) {
      if (port.updated_input < 0) add(port, true);
    }
    return all;
  }

  static Tensors take_tensors(Call& call, const PortDefinition& port) {
    if (!port.is_list) {
      const Tensor tensor =
          port.is_optional ? parameter::MaybeIn::decode(call) : parameter::In::decode(call);
      return tensor.defined() ? Tensors{tensor} : Tensors{};
    }
    Tensors members = parameter::InList::decode(call);
    require(std::ranges::all_of(members, &Tensor::defined), "{} holds a null tensor", port.name);
    return members;
  }

  /// Nothing for a null pointer.
  static std::optional<Attribute> take_value(Call& call, const ParameterInfo& info) {
    const RawArgument argument = call.next();
    const char* name = info.name;
    if (info.kind == Integer) return Attribute::of_integer(name, argument.integer);
    if (info.kind == Real) return Attribute::of_real(name, static_cast<float>(argument.real));
    const void* pointer = argument.pointer;
    if (pointer == nullptr) return std::nullopt;
    if (info.kind == Text) return Attribute::of_text(name, static_cast<const char*>(pointer));
    if (info.kind == FloatList)
      return Attribute::of_reals(name, live<FloatArrayHandle>(pointer, name)->values);
    if (info.kind == IntList)
      return Attribute::of_integers(name, live<IntArrayHandle>(pointer, name)->values);
    const auto flags = live<BoolArrayHandle>(pointer, name);
    return Attribute::of_integers(name, {flags->values.begin(), flags->values.end()});
  }

  static Array array_from(const Attribute& list, DType dtype) {
    const Array given =
        list.kind == Attribute::Kind::Reals ? Array::of(list.reals) : Array::of(list.integers);
    Array array = Array::allocate({dtype, given.shape});
    for (int64_t i = 0; i < given.numel(); ++i) {
      std::memcpy(array.data.get() + i * size_of(dtype), Array::of(given.at(i), dtype).data.get(),
                  size_of(dtype));
    }
    return array;
  }

  static void plan_current(Call& call) {
    const Definition& op = current->op_;
    auto info = current->parameters_.begin();
    const auto value_of = [&](const Parameter& declared) {
      std::optional<Attribute> value = take_value(call, *info++);
      if (!value && !declared.is_optional)
        fail(ACLNN_ERR_PARAM_NULLPTR, "{} is required, but is null", declared.name);
      return value;
    };
    Invocation invocation{
        .op = op, .inputs = Ports(op.inputs.size()), .absent_inputs_keep_places = true};
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      if (!op.inputs[i].needs_values) {
        invocation.inputs[i] = take_tensors(call, op.inputs[i]);
        ++info;
      } else if (const auto list = value_of(op.inputs[i])) {
        const Array& array = invocation.values[i] = array_from(*list, first_type(op, i));
        invocation.inputs[i] = {constant(array.data.get(), array.shape, array.dtype)};
      }
    }
    for (const AttributeParameter& declared : op.attributes) {
      if (const auto value = value_of(declared)) invocation.attributes.set(*value);
    }
    Ports outputs;
    for (const PortDefinition& port : op.outputs) {
      outputs.push_back(port.updated_input >= 0 ? invocation.inputs[port.updated_input]
                                                : take_tensors(call, port));
    }
    invocation.run(outputs);
  }

  const Definition& op_;
  std::string name_;
  std::vector<ParameterInfo> parameters_;
  Entry entry_;
};

const Definition& require_installed(const char* type) {
  if (const Installed* installed = find(type)) return installed->definition;
  const std::string reasons = explain_absence();
  fail(kNoKernel, "no installed package has the operator {:?}{}", type,
       reasons.empty() ? "; run its custom_opp_*.run, and source the set_env.bash that it names"
                       : reasons);
}

const AclnnForm& form_of(const char* type) {
  static std::mutex mutex;
  static auto* forms = new std::map<const Definition*, AclnnForm>;
  const Definition& op = require_installed(type);
  const std::scoped_lock lock(mutex);
  return forms->try_emplace(&op, op).first->second;
}

}  // namespace

UNCANNY_EXPORT int uncanny_package_plan(const char* type, const char* signature,
                                        const uncanny_host::Argument* arguments,
                                        uint64_t* workspace_size, void* executor) {
  std::vector<RawArgument> raw;
  const int status = guarded(type, kAclnnCodes, [&] {
    const AclnnForm& form = form_of(type);
    require(form.signature() == signature,
            "libcust_opapi.so passes ({}), but the operator in {:?} takes ({}); they come from "
            "different builds",
            signature, require_installed(type).folder, form.signature());
    raw.resize(form.entry().parameters.size());
    std::memcpy(raw.data(), static_cast<const void*>(arguments), raw.size() * sizeof(RawArgument));
    AclnnForm::current = &form;
  });
  if (status != 0) return status;
  return plan_call(AclnnForm::current->entry(), raw.data(), workspace_size,
                   static_cast<void**>(executor));
}

UNCANNY_EXPORT int uncanny_package_launch(const char* type, void* executor, void* stream) {
  const Entry* entry = nullptr;
  const int status = guarded(type, kAclnnCodes, [&] { entry = &form_of(type).entry(); });
  return status != 0 ? status : launch_call(*entry, executor, stream);
}

/// For opc and for Python: an installed operator's definition as JSON, and its package's folder.
UNCANNY_EXPORT int uncanny_package_find(const char* type, const char** json, const char** folder) {
  return guarded(type, kAclnnCodes, [&] {
    const Definition& op = require_installed(type);
    *json = op.json.c_str();
    *folder = op.folder.c_str();
  });
}

}  // namespace uncanny::ops::packages
