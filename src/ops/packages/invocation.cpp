#include "ops/packages/invocation.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "ops/core/expr.h"
#include "ops/core/step.h"
#include "ops/formats/blocked.h"
#include "runtime/chip.h"

namespace uncanny::ops::packages {
namespace {

using Job = uncanny_host::Call::Job;
using uncanny_host::Operand;

/// The room for tiling data that no structure declares.
constexpr size_t kUndeclaredTilingBytes = 8 << 10;

const std::string& port_name(const Definition& op, size_t port) {
  return (port < op.inputs.size() ? op.inputs[port] : op.outputs[port - op.inputs.size()]).name;
}

std::string describe(const Definition::Combination& combination) {
  std::string text;
  for (const auto& [code, layout] : combination) {
    const std::optional<DType> dtype = find_dtype(code);
    append_item(text, dtype ? format("{}", *dtype) : format("type {}", code));
    if (!is_plain_format(layout)) text += " in a blocked format, which Uncanny does not pass";
  }
  return "(" + text + ")";
}

/// The arguments of the host functions, which inference writes to.
class HostCall {
 public:
  HostCall(const Invocation& call, size_t combination)
      : op_(call.op),
        storage_(call.op.combinations()[combination]),
        keeps_places_(call.absent_inputs_keep_places) {
    for (const Tensors& members : call.inputs) add_port(members);
    for (const auto& [port, array] : call.values) operands_[port][0].values = array.data.get();
    for (const AttributeParameter& declared : op_.attributes) {
      Attribute& value = attributes_.emplace_back(declared.value);
      if (const Attribute* given = call.attributes.find(declared.name)) convert(*given, value);
      views_.push_back(host_view(value));
    }
  }

  void add_port(const Tensors& members) {
    const auto [dtype, layout] = storage_[operands_.size()];
    std::vector<Operand>& operands = operands_.emplace_back();
    for (const Tensor& member : members) {
      std::ranges::copy(member.shape, operands.emplace_back(dtype, layout, member.rank()).dims);
    }
  }

  const std::vector<Operand>& output(size_t port) const {
    return operands_[op_.inputs.size() + port];
  }

  void perform(Job job, std::string_view function) {
    std::vector<uncanny_host::Port> ports;
    for (std::vector<Operand>& members : operands_)
      ports.push_back({members.data(), members.size()});
    uncanny_host::Call call{
        op_.name.c_str(), job,    ports.data(), ports.data() + op_.inputs.size(),
        views_.data(),    tiling, {},           keeps_places_};
    op_.call(&call);
    tiling = call.tiling;
    if (tiling.size > tiling.capacity) {
      fail(kHostFailure, "the tiling function gives {} bytes of tiling data, but {} {}",
           tiling.size,
           op_.tiling_bytes ? "the structure in REGISTER_TILING_DATA_CLASS holds"
                            : "with no REGISTER_TILING_DATA_CLASS there is room for",
           tiling.capacity);
    }
    const std::string failure = failure_of(call.outcome);
    if (failure.empty()) return;
    fail(kHostFailure, "the {} function of {} refuses the inputs {}: it {}", function, op_.name,
         describe_inputs(), failure);
  }

  uncanny_host::Tiling tiling{};

 private:
  /// Clients give a whole number as an integer.
  static void convert(const Attribute& given, Attribute& value) {
    using enum Attribute::Kind;
    if (value.kind == Text) value.texts = {given.as_text()};
    if (value.kind == Real) value.reals = {given.as_real()};
    if (value.kind == Reals) value.reals = given.as_reals();
    if (value.kind == Integer || value.kind == Integers) value.integers = given.as_integers();
  }

  std::string describe_inputs() const {
    std::string text;
    for (size_t port = 0; port < op_.inputs.size(); ++port) {
      for (const Operand& each : operands_[port]) {
        append_item(text, format("{}={}{}", op_.inputs[port].name, *find_dtype(each.dtype),
                                 format_list(Ints(each.dims, each.dims + each.rank))));
      }
    }
    for (const Attribute& each : attributes_) append_item(text, format("{}={}", each.name, each));
    return text;
  }

  const Definition& op_;
  const Definition::Combination& storage_;
  bool keeps_places_;
  std::vector<std::vector<Operand>> operands_;
  std::deque<Attribute> attributes_;
  std::vector<uncanny_host::Attribute> views_;
};

Launch tile(const Definition& op, HostCall& host) {
  require(op.tiles, "its definition has no tiling function: call AICore().SetTiling");
  const size_t capacity = op.tiling_bytes.value_or(kUndeclaredTilingBytes);
  // The slack takes what a tiling function writes without looking at the capacity.
  std::vector<std::byte> data(capacity + kUndeclaredTilingBytes);
  host.tiling = {data.data(), capacity};
  host.perform(Job::Tile, "tiling");
  const uncanny_host::Tiling& tiling = host.tiling;
  if (tiling.blocks < 1 || tiling.blocks > runtime::kMostBlocks) {
    fail(kHostFailure, "the tiling function must call SetBlockDim with 1 to {}, but left it at {}",
         runtime::kMostBlocks, tiling.blocks);
  }
  if (tiling.workspace_bytes > runtime::chip().memory) {
    fail(kHostFailure, "the tiling function asks for a workspace of {} bytes, but the card has {}",
         tiling.workspace_bytes, runtime::chip().memory);
  }
  // As on a card, the kernel gets no more than SetDataSize has said.
  data.resize(tiling.size);
  data.resize(capacity);
  if (tiling.size == 0 && op.tiling_bytes > 0) {
    fail(kHostFailure,
         "the tiling function gives no tiling data: call SetDataSize after saving it");
  }
  return {std::move(data), tiling.key, tiling.blocks, tiling.workspace_bytes};
}

}  // namespace

std::optional<size_t> find_combination(const Definition& op, const PortTypes& types) {
  const auto& combinations = op.combinations();
  for (size_t i = 0; i < combinations.size(); ++i) {
    bool fits = true;
    for (size_t port = 0; port < types.size(); ++port) {
      const auto [dtype, layout] = combinations[i][port];
      fits =
          fits && (!types[port] || (find_dtype(dtype) == types[port] && is_plain_format(layout)));
    }
    if (fits) return i;
  }
  return std::nullopt;
}

size_t choose_combination(const Definition& op, const PortTypes& types) {
  if (const auto found = find_combination(op, types)) return *found;
  std::string given, names, listed;
  for (size_t port = 0; port < op.inputs.size() + op.outputs.size(); ++port) {
    append_item(names, port_name(op, port));
    if (port < types.size() && types[port])
      append_item(given, format("{}={}", port_name(op, port), *types[port]));
  }
  for (const auto& combination : op.combinations()) append_item(listed, describe(combination));
  refuse("the definition of {} does not list the types {}; for ({}) it lists {}", op.name, given,
         names, listed);
}

PortTypes types_of(const Ports& ports) {
  PortTypes types;
  for (const Tensors& members : ports) {
    types.push_back(members.empty() ? std::nullopt : std::optional(members[0].dtype));
    for (const Tensor& member : members) require_dtype(member, {members[0].dtype});
  }
  return types;
}

std::vector<std::vector<TensorType>> Invocation::infer(const std::vector<int>& counts) const {
  HostCall host(*this, choose_combination(op, types_of(inputs)));
  for (const int count : counts) host.add_port(Tensors(count));
  if (op.infers_types) host.perform(Job::InferTypes, "InferDataType");
  if (op.infers_shapes) host.perform(Job::InferShapes, "InferShape");
  std::vector<std::vector<TensorType>> outputs(counts.size());
  for (size_t port = 0; port < counts.size(); ++port) {
    const PortDefinition& output = op.outputs[port];
    const int leader = op.infers_shapes ? -1 : std::max(output.shape_leader, output.updated_input);
    for (const Operand& each : host.output(port)) {
      require(op.infers_shapes || (leader >= 0 && !inputs[leader].empty()),
              "in a graph, the shape of {} needs SetInferShape in the definition", output.name);
      const TensorType type{
          dtype_from_code(each.dtype, output.name),
          leader >= 0 ? inputs[leader][0].shape : Dims(Ints(each.dims, each.dims + each.rank))};
      require(type.is_static(), "InferShape must give every length of {}, but gives {}",
              output.name, type.shape);
      outputs[port].push_back(type);
    }
  }
  return outputs;
}

void Invocation::run(const Ports& outputs) const {
  PortTypes types = types_of(inputs);
  std::ranges::copy(types_of(outputs), std::back_inserter(types));
  const size_t combination = choose_combination(op, types);
  HostCall host(*this, combination);
  for (const Tensors& members : outputs) host.add_port(members);
  Launch launch = tile(op, host);

  Ports sources = inputs;
  Ports targets = outputs;
  const auto pack = [](const PortDefinition& port, Tensors& members) {
    for (Tensor& member : members) member = port.takes_any_strides ? member : dense(member);
  };
  for (size_t port = 0; port < sources.size(); ++port) pack(op.inputs[port], sources[port]);
  for (size_t port = 0; port < targets.size(); ++port) {
    const PortDefinition& output = op.outputs[port];
    // A kernel may add to what its output holds, so a packed one starts with those values too.
    if (output.updated_input < 0) pack(output, targets[port]);
    if (output.updated_input >= 0) targets[port] = sources[output.updated_input];
    for (const Tensor& target : targets[port]) {
      if (output.initial_value) assign(target, *output.initial_value);
    }
  }
  add_kernel_step(op, combination, std::move(launch), sources, targets);
  for (size_t port = 0; port < targets.size(); ++port) {
    for (size_t i = 0; i < targets[port].size(); ++i) {
      if (!same_view(targets[port][i], outputs[port][i]))
        assign(outputs[port][i], targets[port][i]);
    }
  }
}

}  // namespace uncanny::ops::packages
