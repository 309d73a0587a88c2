#include "graph/lower/families.h"

#include <unordered_map>

namespace uncanny::graph {
namespace {

constexpr Operator kControlFlow[] = {
    {"If", "If", nullptr, Operator::Unit::Control},
    {"Loop", "Loop", nullptr, Operator::Unit::Control},
    {"Scan", "Scan", nullptr, Operator::Unit::Control},
};

using Index = std::unordered_map<std::string_view, const Operator*>;

Index index_by(std::string_view Operator::* name) {
  Index index;
  for (const Operators family :
       {Operators(kControlFlow), attention_operators(), elementwise_operators(), image_operators(),
        indexing_operators(), product_operators(), quantisation_operators(), reduction_operators(),
        sequence_operators(), shape_operators(), window_operators(), card_aipp_operators(),
        card_attention_operators(), card_elementwise_operators(), card_gradient_operators(),
        card_image_operators(), card_random_operators(), card_reduction_operators(),
        card_shape_operators()}) {
    for (const Operator& op : family) {
      if (!(op.*name).empty()) index[op.*name] = &op;
    }
  }
  return index;
}

const Operator* look_up(const Index& index, std::string_view name) {
  const auto found = index.find(name);
  return found == index.end() ? nullptr : found->second;
}

}  // namespace

// The indices are never destroyed: a stream may still be planning while the process exits.

const Operator* find_operator(std::string_view type) {
  static const auto* index = new Index(index_by(&Operator::type));
  return look_up(*index, type);
}

const Operator* find_onnx_operator(std::string_view onnx_type) {
  static const auto* index = new Index(index_by(&Operator::onnx_type));
  return look_up(*index, onnx_type);
}

int narrowed_inputs(const Precision& precision, const Operator& op) {
  using enum Precision::Scope;
  const bool narrows = op.unit == Operator::Unit::Cube
                           ? precision.scope != Nowhere
                           : op.unit == Operator::Unit::Vector && precision.scope == Everywhere;
  return narrows ? op.first_exact : 0;
}

void lower_unary(Site& site, Unary function) { site.set(0, function(site.expr(0))); }

void lower_binary(Site& site, Binary function) {
  const Expr a = site.expr(0);
  site.set(0, function(a, site.expr(1)));
}

GridPadding grid_padding_of(const Attributes& attributes) {
  return attributes.choice<GridPadding>("padding_mode", {{"zeros", GridPadding::Zeros},
                                                         {"border", GridPadding::Border},
                                                         {"reflection", GridPadding::Reflection}});
}

DType destination_type(const Site& site, std::optional<DType> fallback) {
  if (fallback && !site.attributes.has("dst_type")) return *fallback;
  return dtype_from_code(site.attributes.integer("dst_type"), "dst_type");
}

int64_t axis_of(const Site& site, int64_t fallback) {
  require(!site.shape(0).empty(), "its input must have at least one dimension");
  return wrap_axis(site.attributes.integer("axis", fallback), site.shape(0).size());
}

int64_t only_axis(const Site& site, std::string_view name) {
  const Ints& axes = site.attributes.integers(name);
  require(axes.size() <= 1, "{} must have one entry, but is {}", name, format_list(axes));
  return axes.empty() ? -1 : axes[0];
}

Dims dims_input(Site& site, int index) {
  if (!site.has(index)) return {};
  require(site.shape(index).product() <= Dims::kCapacity,
          "its input {} may list at most {} dimensions, but has shape {}", index, Dims::kCapacity,
          site.shape(index));
  return site.integers(index);
}

int64_t checked_length(int64_t value, std::string_view name, int64_t least) {
  constexpr int64_t kMost = int64_t{1} << 28;
  require(value >= least && value <= kMost, "{} must be in [{}, {}], but is {}", name, least, kMost,
          value);
  return value;
}

Tensor positions(int64_t length, int64_t axis, int rank) { return along(iota(length), axis, rank); }

Tensor along(const Tensor& values, int64_t axis, int rank) {
  if (values.numel() == 1) return values.reshape({});
  require(rank > 0, "{} must have one element, but has shape {}", name_of(values), values.shape);
  return values.reshape(Dims::filled(rank, 1).with(wrap_axis(axis, rank), values.numel()));
}

}  // namespace uncanny::graph
