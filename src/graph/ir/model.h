// A graph together with what its users see: all that an .om file holds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/ir/graph.h"

namespace uncanny::graph {

/// Where float32 gives way to a 16-bit type. Values known when planning, such as shapes and
/// scales, are always computed as written.
struct Precision {
  enum class Scope : uint8_t {
    Nowhere,
    Cube,  ///< Convolutions and matrix products: the work of a card's cube unit.
    Everywhere,
  };

  Scope scope = Scope::Nowhere;
  DType narrow = DType::Float16;

  /// How many of a node's inputs, from the first, are narrowed.
  int narrowed_inputs(const Node& node) const;
};

/// An input or an output of a model.
struct Port {
  std::string name;
  DType dtype = DType::Float32;
  std::optional<Dims> shape;  ///< Nothing if even the rank is unknown.
  std::string layout = "ND";

  /// Bounds on each length, as long as the shape. `most` has kDynamic where there is none.
  Dims least;
  Dims most;

  /// [N, H, W, C] of the picture that AIPP takes here. Empty without AIPP.
  Dims picture;

  bool is_static() const { return shape && Type{dtype, *shape}.is_static(); }

  /// The bytes of the largest tensor that can pass, or zero if there is no bound.
  int64_t most_bytes() const;

  /// Sets the shape, with no bounds on its dynamic lengths.
  void set_shape(const Dims& new_shape);
};

/// The shapes that a model was converted for, of which each run picks one.
struct Gears {
  enum class Kind : uint8_t { None, Batch, ImageSize, Dimensions };

  static constexpr size_t kMost = 100;

  Kind kind = Kind::None;

  /// A batch size; a height and a width; or one length for each dynamic axis of all the inputs.
  std::vector<Ints> choices;

  /// The flag of atc that makes gears of this kind.
  static std::string_view flag_of(Kind kind);
};

struct Model {
  std::string name;
  std::string chip;
  Precision precision;
  Gears gears;
  std::vector<Port> inputs;  ///< One for each of the graph's.
  std::vector<Port> outputs;
  Graph graph;

  /// The types of the inputs in one gear. Refuses a gear that does not fit them.
  std::vector<Type> input_types(const Ints& gear) const;

  /// Those of each gear, or of the one static case. Empty if the shapes are truly dynamic.
  std::vector<std::vector<Type>> fixed_cases() const;
};

}  // namespace uncanny::graph
