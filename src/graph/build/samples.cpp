#include "graph/build/samples.h"

#include <algorithm>

#include "graph/run/bound_plan.h"
#include "ops/random/random.h"

namespace uncanny::graph {
namespace {

std::vector<Type> types_near(const std::vector<Port>& inputs, int64_t batch, int64_t length,
                             bool upper) {
  std::vector<Type> types;
  for (const Port& port : inputs) {
    Type type{port.dtype, port.shape.value()};
    for (int axis = 0; axis < type.shape.size(); ++axis) {
      if (type.shape[axis] != kDynamic) continue;
      const int64_t least = port.least[axis];
      const int64_t most = port.most[axis];
      const int64_t wanted = std::max(axis == 0 ? batch : length, least + (upper ? least : 0));
      type.shape[axis] = most == kDynamic ? wanted : (upper ? most : std::max<int64_t>(least, 1));
    }
    types.push_back(type);
  }
  return types;
}

}  // namespace

Arrays sample_inputs(std::span<const Type> types, uint64_t seed) {
  Arrays inputs;
  for (const Type& type : types) {
    const ops::RandomState state(seed, inputs.size());
    inputs.push_back(compute({}, [&](const ops::Tensors& /*none*/) {
      return is_floating(type.dtype) ? random_uniform(type.shape, type.dtype, 0, 1, state)
                                     : random_integers(type.shape, type.dtype, 0, 1, state);
    }));
  }
  return inputs;
}

std::vector<std::vector<std::vector<Type>>> probe_types(const std::vector<Port>& inputs) {
  struct Probe {
    int64_t batches[2];
    int64_t lengths[2];
  };
  constexpr Probe kProbes[] = {
      {{1, 3}, {32, 256}}, {{1, 3}, {256, 512}}, {{1, 3}, {4, 16}}, {{8, 16}, {8, 16}}};
  std::vector<std::vector<std::vector<Type>>> pairs;
  for (const Probe& probe : kProbes) {
    pairs.push_back({types_near(inputs, probe.batches[0], probe.lengths[0], false),
                     types_near(inputs, probe.batches[1], probe.lengths[1], true)});
  }
  return pairs;
}

std::vector<std::vector<Type>> extreme_types(const std::vector<Port>& inputs) {
  const auto is_bounded = [](const Port& port) { return Type{port.dtype, port.most}.is_static(); };
  if (std::ranges::all_of(inputs, is_bounded)) return {};
  constexpr int64_t kLong = 1031;
  return {types_near(inputs, 1, 1, false), types_near(inputs, kLong, kLong, true)};
}

}  // namespace uncanny::graph
