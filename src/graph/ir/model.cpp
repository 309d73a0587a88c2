#include "graph/ir/model.h"

#include "base/error.h"

namespace uncanny::graph {

int Precision::narrowed_inputs(const Node& node) const {
  using Unit = ops::OpType::Unit;
  if (scope == Scope::Nowhere || node.precision == NodePrecision::Kept) return 0;
  const ops::OpType& type = node.declaration();
  const bool is_chosen = scope == Scope::Everywhere || node.precision == NodePrecision::Narrow;
  const bool narrows = type.unit == Unit::Cube || (type.unit != Unit::Control && is_chosen);
  return narrows ? type.first_exact : 0;
}

int64_t Port::most_bytes() const {
  const Type largest{dtype, most};
  return shape && largest.is_static() ? largest.bytes() : 0;
}

void Port::set_shape(const Dims& new_shape) {
  shape = least = most = new_shape;
  for (int64_t& length : least) length = length == kDynamic ? 0 : length;
}

std::string_view Gears::flag_of(Kind kind) {
  if (kind == Kind::Batch) return "--dynamic_batch_size";
  return kind == Kind::ImageSize ? "--dynamic_image_size" : "--dynamic_dims";
}

std::vector<Type> Model::input_types(const Ints& gear) const {
  std::vector<Type> types;
  size_t next = 0;
  for (const Port& port : inputs) {
    if (gears.kind != Gears::Kind::Dimensions) next = 0;
    Type type{port.dtype, port.shape.value()};
    for (int64_t& length : type.shape) {
      if (length != kDynamic) continue;
      require(next < gear.size(), "the gear {} has too few values for the input {:?} of shape {}",
              format_list(gear), port.name, *port.shape);
      length = gear[next++];
    }
    types.push_back(type);
  }
  require(gears.kind != Gears::Kind::Dimensions || next == gear.size(),
          "the gear {} must have one value for each -1 in the input shapes, which is {}",
          format_list(gear), next);
  return types;
}

std::vector<std::vector<Type>> Model::fixed_cases() const {
  std::vector<std::vector<Type>> cases;
  for (const Ints& gear : gears.choices) cases.push_back(input_types(gear));
  if (gears.kind != Gears::Kind::None) return cases;
  for (const Port& port : inputs) {
    if (!port.is_static()) return {};
  }
  return {input_types({})};
}

}  // namespace uncanny::graph
