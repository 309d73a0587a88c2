#include "ops/indexing/indexing.h"

#include "base/function_ref.h"
#include "graph/lower/families.h"
#include "ops/detection/suppression.h"
#include "ops/elementwise/arithmetic.h"

namespace uncanny::graph {
namespace {

void gather_slices(Site& s) {
  const int64_t axis = axis_of(s, 0);
  const std::optional<Scalar> index = s.shape(1).empty() ? s.known_number(1) : std::nullopt;
  const Tensor x = s.tensor(0);
  s.set(0, index ? x.select(axis, index->integer()) : index_select(x, axis, s.tensor(1)));
}

void gather_elements(Site& s) { s.set(0, gather(s.tensor(0), axis_of(s, 0), s.tensor(1))); }

void gather_coordinates(Site& s) {
  const int64_t batch_axes = s.attributes.integer("batch_dims", 0);
  s.set(0, Selection::coordinates(s.tensor(0), s.tensor(1), batch_axes).read());
}

/// A copy of the first input, updated with the third where `choose` says.
void scatter(Site& s, FunctionRef<Selection(const Tensor& table)> choose) {
  const auto combine = s.attributes.choice<Combine>("reduction", {{"none", Combine::Replace},
                                                                  {"add", Combine::Add},
                                                                  {"mul", Combine::Multiply},
                                                                  {"max", Combine::Maximum},
                                                                  {"min", Combine::Minimum}});
  const Tensor result = eval(s.expr(0));
  const Selection selection = choose(result);
  require_shape(s.tensor(2), selection.shape());
  selection.write(s.tensor(2), combine);
  s.set(0, result);
}

void scatter_elements(Site& s) {
  scatter(s, [&](const Tensor& x) { return Selection::elements(x, axis_of(s, 0), s.tensor(1)); });
}

void scatter_coordinates(Site& s) {
  scatter(s, [&](const Tensor& x) { return Selection::coordinates(x, s.tensor(1)); });
}

void update_cache(Site& s) {
  const int64_t axis = axis_of(s, -2);
  const Tensor update = s.tensor(1);
  const Tensor cache = eval(s.expr(0));
  require_rank(update, cache.rank());
  Expr index = positions(update.shape[axis], axis, cache.rank());
  if (s.has(2)) index = index + along(s.tensor(2), 0, cache.rank());
  if (s.attributes.one_of("mode", {"linear", "circular"}) == "circular") {
    index = ops::remainder(index, cache.shape[axis]);
  }
  scatter_into(cache, axis, eval(index).expand(update.shape), update);
  s.set(0, cache);
}

void encode_one_hot(Site& s) {
  const int64_t depth = checked_length(s.number(1).integer(), "depth");
  const Tensor values = s.tensor(2);
  require_shape(values, {2});
  const Expr given = cast(s.expr(0), DType::Int64);
  s.set(0, one_hot(eval(where(given < 0, given + depth, given)), depth, values.select(0, 1),
                   values.select(0, 0), s.attributes.integer("axis", -1)));
}

void compress(Site& s) {
  const Array& condition = s.values(1);
  Ints kept;
  for (int64_t i = 0; i < condition.numel(); ++i) {
    if (!condition.at(i).is(0)) kept.push_back(i);
  }
  const bool flat = !s.attributes.has("axis");
  const Tensor x = flat ? s.tensor(0).flatten() : s.tensor(0);
  s.set(0, index_select(x, flat ? 0 : axis_of(s, 0), constant(kept)));
}

void suppress_non_maxima(Site& s) {
  Suppression options{.centred_boxes = s.attributes.flag("center_point_box")};
  if (s.has(2)) options.most_per_class = s.number(2).integer();
  if (s.has(3)) options.overlap_threshold = static_cast<float>(s.number(3).real());
  if (s.has(4)) options.score_threshold = static_cast<float>(s.number(4).real());
  s.set(0, non_max_suppression(s.tensor(0), s.tensor(1), options));
}

constexpr Operator kOperators[] = {
    {"Compress", "Compress", compress},
    {"GatherElements", "GatherElements", gather_elements},
    {"GatherNd", "GatherND", gather_coordinates},
    {"GatherV2", "Gather", gather_slices},
    {"NonMaxSuppressionV6", "NonMaxSuppression", suppress_non_maxima},
    {"NonZero", "NonZero", [](Site& s) { s.set(0, nonzero(s.tensor(0), Coordinates::PerAxis)); }},
    {"OneHot", "OneHot", encode_one_hot},
    {"ScatterElements", "ScatterElements", scatter_elements},
    {"ScatterNdUpdate", "ScatterND", scatter_coordinates},
    {"TensorScatter", "TensorScatter", update_cache},
};

}  // namespace

Operators indexing_operators() { return kOperators; }

}  // namespace uncanny::graph
