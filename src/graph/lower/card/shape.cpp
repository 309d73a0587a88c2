// A card's views, joins and indexing.

#include <algorithm>

#include "base/text.h"
#include "graph/lower/card/single_operator.h"
#include "graph/lower/families.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/shape/shape.h"
#include "ops/sorting/sorting.h"

namespace uncanny::graph {
namespace {

void broadcast(Site& s) {
  const Dims own = s.shape(0);
  Dims shape = dims_input(s, 1);
  for (int axis = -std::min(own.size(), shape.size()); axis < 0; ++axis) {
    if (shape[axis] == -1) shape[axis] = own[axis];
  }
  s.set(0, s.tensor(0).expand(shape));
}

void concatenate(Site& s) {
  const int64_t axis = s.number(s.count() - 1).integer();
  Tensors pieces;
  for (int i = 0; i + 1 < s.count(); ++i) {
    pieces.push_back(s.shape(i).empty() ? s.tensor(i).unsqueeze(0) : s.tensor(i));
  }
  s.set(0, cat(pieces, axis));
}

void unpack(Site& s) {
  const int64_t axis = axis_of(s, 0);
  const Tensor x = s.tensor(0);
  require(x.shape[axis] == s.output_count(), "it has {} outputs, but dimension {} of {} differs",
          s.output_count(), axis, x.shape);
  for (int i = 0; i < s.output_count(); ++i) s.set(i, x.select(axis, i));
}

void flatten_range(Site& s) {
  const Tensor x = s.tensor(0);
  const int64_t first = axis_of(s, 1);
  const int64_t end = wrap_axis(s.attributes.integer("end_axis", -1), x.rank()) + 1;
  require(first < end, "axis must not come after end_axis");
  const Dims front = join(x.shape.slice(0, first), {x.shape.slice(first, end).product()});
  s.set(0, x.reshape(join(front, x.shape.slice(end))));
}

void reverse(Site& s) {
  const Dims axes = wrap_axes(dims_input(s, 1), s.shape(0).size());
  Tensor x = s.tensor(0);
  for (const int64_t axis : axes) x = x.rank() == 0 ? x : x.flip(axis);
  s.set(0, x);
}

/// Input 1 has a pair of amounts for each axis.
void pad_by_pairs(Site& s) {
  const Ints pairs = s.integers(1);
  const std::string mode = to_lower(s.attributes.text("mode", "constant"));
  require(
      std::ssize(pairs) == 2 * s.shape(0).size() && s.attributes.flag("paddings_contiguous", true),
      "paddings must have a pair for each dimension of {}", s.shape(0));
  require(mode == "constant" || mode == "reflect" || mode == "edge",
          "mode must be constant, reflect or edge, but is {:?}", mode);
  Dims before;
  Dims after;
  for (size_t i = 0; i < pairs.size(); ++i) {
    (i % 2 == 0 ? before : after).push_back(checked_length(pairs[i], "a pad", -INT32_MAX));
  }
  const Scalar value = s.has(2) ? s.number(2) : 0;
  const Border border = mode == "edge" ? Border::Replicate : Border::Reflect;
  s.set(0, mode == "constant" ? pad(s.tensor(0), before, after, value)
                              : pad_border(s.tensor(0), before, after, border));
}

/// indices_mask says which of the leading axes have an index tensor.
void index_by_tensors(Site& s) {
  Tensors indices;
  int next = 1;
  for (const int64_t given : s.attributes.integers("indices_mask")) {
    indices.push_back(given != 0 ? s.tensor(next++) : Tensor{});
  }
  while (next < s.count()) indices.push_back(s.tensor(next++));
  s.set(0, Selection::advanced(s.tensor(0), indices).read());
}

void add_at_indices(Site& s) {
  const Tensor result = eval(s.expr(0));
  const Expr values = s.has(3) ? s.tensor(2) * only_element(s.tensor(3)) : Expr(s.tensor(2));
  Selection::slices(result, axis_of(s, 0), s.tensor(1)).write(values, Combine::Add);
  s.set(0, result);
}

void update_cache(Site& s) {
  s.attributes.one_of("reduce", {"update"});
  const Tensor result = eval(s.expr(0));
  update_windows(result, s.tensor(1), s.tensor(2), axis_of(s, 0));
  s.set(0, result);
}

void search(Site& s) {
  Tensor sorted = s.tensor(0);
  if (s.has(2)) sorted = gather(sorted, -1, s.tensor(2));
  s.set(0, search_sorted(sorted, s.expr(1), s.attributes.flag("right") ? Side::Right : Side::Left));
}

constexpr Operator kOperators[] = {
    {"AsStrided", "",
     [](Site& s) { lower_as_single_operator(s, "AsStrided", {dims_input(s, 1)}, s.dtype(0)); }},
    {"BroadcastTo", "", broadcast},
    {"ConcatV2", "", concatenate},
    {"FlattenV2", "", flatten_range},
    {"Pack", "", [](Site& s) { s.set(0, stack(s.tensors(), s.attributes.integer("axis", 0))); }},
    {"PadPairs", "", pad_by_pairs},
    {"Repeat", "", [](Site& s) { s.set(0, repeat(s.tensor(0), dims_input(s, 1))); }},
    {"ReverseV2", "", reverse},
    {"Unpack", "", unpack},
    {"ViewCopy", "",
     [](Site& s) { lower_as_single_operator(s, "ViewCopy", {s.shape(0)}, s.dtype(0)); }},

    {"IndexByTensor", "", index_by_tensors},
    {"InplaceIndexAdd", "", add_at_indices},
    {"Scatter", "", update_cache},
    {"SearchSorted", "", search},
};

}  // namespace

Operators card_shape_operators() { return kOperators; }

}  // namespace uncanny::graph
