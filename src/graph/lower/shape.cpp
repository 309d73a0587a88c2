// Shapes, views, joins and fills.

#include "ops/shape/shape.h"

#include <algorithm>
#include <cmath>

#include "base/integer_math.h"
#include "graph/lower/families.h"

namespace uncanny::graph {
namespace {

void shape_of(Site& s) {
  const Dims shape = s.shape(0);
  const Dims part =
      shape.slice(s.attributes.integer("start", 0), s.attributes.integer("end", shape.size()));
  s.set(0, Array::of(part.to_ints()));
}

void reshape(Site& s) {
  Dims shape = dims_input(s, 1);
  const Dims old = s.shape(0);
  for (int axis = 0; axis < shape.size() && !s.attributes.flag("allowzero"); ++axis) {
    if (shape[axis] != 0) continue;
    require(axis < old.size(), "the shape {} copies a dimension that {} lacks", shape, old);
    shape[axis] = old[axis];
  }
  s.set(0, s.tensor(0).reshape(shape));
}

void flatten(Site& s) {
  const Tensor x = s.tensor(0);
  const int64_t axis = s.attributes.integer("axis", 1);
  require(axis >= -x.rank() && axis <= x.rank(), "axis must be in [{}, {}], but is {}", -x.rank(),
          x.rank(), axis);
  s.set(0, x.reshape({x.shape.slice(0, axis).product(), x.shape.slice(axis).product()}));
}

void squeeze(Site& s) {
  const Dims axes = wrap_axes(dims_input(s, 1), s.shape(0).size());
  Tensor x = s.tensor(0);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (s.has(1) ? std::ranges::count(axes, axis) > 0 : x.shape[axis] == 1) x = x.squeeze(axis);
  }
  s.set(0, x);
}

void unsqueeze(Site& s) {
  const Dims given = dims_input(s, 1);
  Tensor x = s.tensor(0);
  const int rank = x.rank() + given.size();
  const Dims axes = wrap_axes(given, rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) > 0) x = x.unsqueeze(axis);
  }
  s.set(0, x);
}

void transpose(Site& s) {
  const Tensor x = s.tensor(0);
  Dims order = s.attributes.integers("perm");
  for (int axis = x.rank() - 1; axis >= 0 && !s.attributes.has("perm"); --axis)
    order.push_back(axis);
  s.set(0, x.permute(order));
}

void expand(Site& s) {
  const Dims shape = broadcast_shapes(s.shape(0), dims_input(s, 1));
  s.set(0, s.tensor(0).expand(shape));
}

void split(Site& s) {
  const int64_t axis = axis_of(s, 0);
  const int64_t total = s.shape(0)[axis];
  const int count = s.output_count();
  Ints lengths = s.has(1) ? s.integers(1) : Ints{};
  for (int64_t left = total; !s.has(1) && std::ssize(lengths) < count; left -= lengths.back()) {
    lengths.push_back(std::min(left, ceil_div(total, count)));
  }
  require(std::ssize(lengths) == count, "it has {} outputs, but the lengths are {}", count,
          format_list(lengths));
  if (const auto rest = std::ranges::find(lengths, -1);
      rest != lengths.end() && s.attributes.flag("allows_remainder")) {
    int64_t left = total;
    for (const int64_t length : lengths)
      left -= length == -1 ? 0 : checked_length(length, "a length");
    *rest = left;
  }
  const Tensor x = s.tensor(0);
  int64_t start = 0;
  for (int i = 0; i < count; ++i) {
    s.set(i, x.narrow(axis, start, lengths[i]));
    start += lengths[i];
  }
  require(start == total, "the lengths {} must add up to {}", format_list(lengths), total);
}

void slice(Site& s) {
  const Dims starts = dims_input(s, 1);
  const Dims ends = dims_input(s, 2);
  const Dims axes = s.has(3) ? dims_input(s, 3) : axis_range(0, starts.size());
  const Dims steps = s.has(4) ? dims_input(s, 4) : Dims::filled(starts.size(), 1);
  require(s.has(1) && ends.size() == starts.size() && axes.size() == starts.size() &&
              steps.size() == starts.size(),
          "starts {}, ends {}, axes {} and steps {} must be equally long", starts, ends, axes,
          steps);
  Tensor x = s.tensor(0);
  require_rank(x, starts.size(), Dims::kCapacity);
  const Dims wrapped = wrap_axes(axes, x.rank());
  for (int i = 0; i < starts.size(); ++i) {
    // Backwards from before the first entry, Python takes nothing, but ONNX takes that entry.
    const int64_t least = s.attributes.flag("python_bounds") ? INT64_MIN : -x.shape[wrapped[i]];
    x = python_slice(x, wrapped[i], std::max(starts[i], least), ends[i], steps[i]);
  }
  s.set(0, x);
}

void tile(Site& s) {
  const Dims counts = dims_input(s, 1);
  require(counts.size() == s.shape(0).size(), "the repeats {} must match the shape {}", counts,
          s.shape(0));
  s.set(0, repeat(s.tensor(0), counts));
}

void padding(Site& s) {
  const auto border =
      s.attributes.choice<std::optional<Border>>("mode", {{"constant", std::nullopt},
                                                          {"reflect", Border::Reflect},
                                                          {"edge", Border::Replicate},
                                                          {"wrap", Border::Wrap}});
  const int rank = s.shape(0).size();
  const Ints amounts = s.integers(1);
  const Dims axes = s.has(3) ? wrap_axes(dims_input(s, 3), rank) : axis_range(0, rank);
  const Scalar value = s.has(2) && s.shape(2).product() > 0 ? s.number(2) : 0;
  require(std::ssize(amounts) == 2 * axes.size() && axes.size() <= rank,
          "pads must have two values for each of {} axes, but is {}", axes.size(),
          format_list(amounts));
  Dims before = Dims::filled(rank, 0);
  Dims after = before;
  for (int i = 0; i < axes.size(); ++i) {
    before[axes[i]] = checked_length(amounts[i], "a pad", -INT32_MAX);
    after[axes[i]] = checked_length(amounts[axes.size() + i], "a pad", -INT32_MAX);
  }
  const Tensor x = s.tensor(0);
  if (!border) return s.set(0, pad(x, before, after, value));
  // Unlike PyTorch, ONNX crops before it pads.
  Dims crop_before = before;
  Dims crop_after = after;
  for (int64_t& amount : crop_before) amount = std::min<int64_t>(amount, 0);
  for (int64_t& amount : crop_after) amount = std::min<int64_t>(amount, 0);
  const bool crops = crop_before != Dims::filled(rank, 0) || crop_after != crop_before;
  for (int64_t& amount : before) amount = std::max<int64_t>(amount, 0);
  for (int64_t& amount : after) amount = std::max<int64_t>(amount, 0);
  s.set(0, pad_border(crops ? pad(x, crop_before, crop_after) : x, before, after, *border));
}

void centre_crop_pad(Site& s) {
  const Dims sizes = dims_input(s, 1);
  const Tensor x = s.tensor(0);
  const Dims axes = s.attributes.has("axes") ? wrap_axes(s.attributes.integers("axes"), x.rank())
                                             : axis_range(0, x.rank());
  require(sizes.size() == axes.size() && axes.size() <= x.rank(),
          "the shape {} must match the axes {}", sizes, axes);
  Dims before = Dims::filled(x.rank(), 0);
  Dims after = before;
  for (int i = 0; i < axes.size(); ++i) {
    const int64_t growth = checked_length(sizes[i], "a size") - x.shape[axes[i]];
    before[axes[i]] = growth / 2;
    after[axes[i]] = growth - growth / 2;
  }
  s.set(0, pad(x, before, after));
}

struct Blocks {
  explicit Blocks(Site& s)
      : x(s.tensor(0)),
        side(checked_length(s.attributes.integer("blocksize"), "blocksize", 1)),
        depth_last(s.attributes.one_of("mode", {"DCR", "CRD"}) == "DCR") {
    require_rank(x, 4);
  }

  Tensor x;
  int64_t side;
  bool depth_last;
};

void depth_to_space(Site& s) {
  const auto [x, side, depth_last] = Blocks(s);
  const int64_t depth = x.shape[1] / (side * side);
  const Tensor parts = depth_last
                           ? x.split_axis(1, {side, side, depth}).permute({0, 3, 4, 1, 5, 2})
                           : x.split_axis(1, {depth, side, side}).permute({0, 1, 4, 2, 5, 3});
  s.set(0, parts.reshape({x.shape[0], depth, x.shape[2] * side, x.shape[3] * side}));
}

void space_to_depth(Site& s) {
  const auto [x, side, depth_last] = Blocks(s);
  const int64_t height = x.shape[2] / side;
  const int64_t width = x.shape[3] / side;
  const Tensor parts = x.reshape({x.shape[0], x.shape[1], height, side, width, side})
                           .permute(depth_last ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4});
  s.set(0, parts.reshape({x.shape[0], parts.shape.slice(1, 4).product(), height, width}));
}

void fill(Site& s) {
  const Dims shape = dims_input(s, 0);
  const Array value =
      s.attributes.has("value") ? s.attributes.tensor("value") : Array::of(0, DType::Float32);
  require(value.numel() == 1, "the attribute value must have one element, but is {}", value.type());
  s.set(0, s.literal(value).reshape({}).expand(shape));
}

double count_steps(const Scalar& start, const Scalar& end, const Scalar& step) {
  if (std::max({start.category(), end.category(), step.category()}) > Category::Integer) {
    return std::ceil((end.real() - start.real()) / step.real());
  }
  // Large integers are not exact as doubles.
  const __int128 distance = __int128{end.integer()} - start.integer();
  const int64_t gap = step.integer();
  const __int128 count = (distance + gap - (gap > 0 ? 1 : -1)) / gap;
  return static_cast<double>(count);
}

void range(Site& s) {
  const Scalar start = s.number(0);
  const Scalar step = s.number(2);
  require(!step.is(0), "delta must not be zero");
  const double count = count_steps(start, s.number(1), step);
  require(count < 0x1p40, "a range cannot have {} elements", count);
  s.set(0, arange(start, step, static_cast<int64_t>(std::max(count, 0.0)), s.dtype(0)));
}

void eye_like(Site& s) {
  const Dims shape = s.shape(0);
  require(shape.size() == 2, "its input must be a matrix, but has shape {}", shape);
  const Expr distance = positions(shape[1], 1, 2) - iota(shape[0]).unsqueeze(1);
  s.set(0, cast(distance == s.attributes.integer("k", 0), destination_type(s, s.dtype(0))));
}

void triangle(Site& s) {
  const int64_t diagonal = s.has(1) ? s.number(1).integer() : 0;
  s.set(0, (s.attributes.flag("upper", true) ? triu : tril)(s.tensor(0), diagonal));
}

constexpr Operator kOperators[] = {
    {"CenterCropPad", "CenterCropPad", centre_crop_pad},
    {"ConcatD", "Concat",
     [](Site& s) { s.set(0, cat(s.tensors(), s.attributes.integer("axis"))); }},
    {"DepthToSpace", "DepthToSpace", depth_to_space},
    {"Expand", "Expand", expand},
    {"EyeLike", "EyeLike", eye_like},
    {"Fill", "ConstantOfShape", fill},
    {"Flatten", "Flatten", flatten},
    {"PadV3", "Pad", padding},
    {"Range", "Range", range},
    {"Reshape", "Reshape", reshape},
    {"Shape", "Shape", shape_of},
    {"Size", "Size", [](Site& s) { s.set(0, Array::of(s.shape(0).product(), DType::Int64)); }},
    {"SpaceToDepth", "SpaceToDepth", space_to_depth},
    {"SplitV", "Split", split},
    {"Squeeze", "Squeeze", squeeze},
    {"StridedSliceV2", "Slice", slice},
    {"Tile", "Tile", tile},
    {"Transpose", "Transpose", transpose},
    {"Trilu", "Trilu", triangle},
    {"Unsqueeze", "Unsqueeze", unsqueeze},
};

}  // namespace

Operators shape_operators() { return kOperators; }

}  // namespace uncanny::graph
