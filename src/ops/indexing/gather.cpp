// Operators that read by index, and indexing by a list of tensors.

#include <algorithm>

#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"

namespace uncanny::ops {
namespace {

bool is_blank(const Tensor& index) { return index.defined() && index.shape == Dims{0}; }

/// Clients mark an axis that is kept whole with a tensor of shape [0] in the table's type. For an
/// integer table that also describes an empty index. It is one if it ends the list, where no mark
/// is needed, and can be broadcast with the others.
bool selects_nothing(const Tensor& table, const Tensors& indices) {
  const auto is_empty_index = [](const Tensor& index) {
    return is_blank(index) && (index.dtype == DType::Int64 || index.dtype == DType::Int32);
  };
  const auto is_unlike_a_mark = [&](const Tensor& index) {
    return is_empty_index(index) && index.dtype != table.dtype;
  };
  const auto is_long = [](const Tensor& index) { return index.size(-1) > 1; };
  if (std::ranges::any_of(indices, is_long)) return false;
  return std::ranges::any_of(indices, is_unlike_a_mark) ||
         (!indices.empty() && is_empty_index(indices.back()));
}

Tensors without_marks(Tensors indices) {
  std::ranges::replace_if(indices, is_blank, Tensor{});
  for (const Tensor& index : indices) require_dtype(index, {DType::Int64, DType::Int32});
  return indices;
}

bool is_mask(const Tensor& index) {
  return index.defined() && index.dtype == DType::Bool && !is_blank(index);
}

/// Each mask becomes an index for each of its axes. The stream faults unless it has `count` trues.
Tensors without_masks(const Tensor& table, const Tensors& indices, int64_t count) {
  Tensors result;
  for (const Tensor& index : indices) {
    if (!is_mask(index)) {
      result.push_back(index);
      continue;
    }
    const int64_t axis = std::ssize(result);
    require(index.rank() > 0 && axis + index.rank() <= table.rank() &&
                index.shape == table.shape.slice(axis, axis + index.rank()) &&
                count <= index.numel(),
            "a mask of shape {} cannot choose {} elements from dimension {} on of the shape {}",
            index.shape, count, axis, table.shape);
    const Bounded found = nonzero(index, Coordinates::PerAxis);
    const Tensor places = empty({index.rank(), count}, DType::Int64);
    step({found.values, found.shape}, {places}, [=](const Frame& frame) {
      const int64_t trues = frame.in<int64_t>(found.shape)[1];
      if (trues != count) fault("a mask must have {} true elements, but has {}", count, trues);
      std::copy_n(frame.in<int64_t>(found.values), places.numel(), frame.out<int64_t>(places));
    });
    for (int row = 0; row < index.rank(); ++row) result.push_back(places.select(0, row));
  }
  return result;
}

/// What a list of indices leaves of a table, but for the number of elements that its masks choose.
struct Coverage {
  Dims numbers;          ///< The shape to which the integer indices broadcast.
  int64_t kept = 1;      ///< The elements along the axes that no index names.
  int64_t trailing = 0;  ///< The number of axes after the last index.

  Coverage(const Tensor& table, const Tensors& indices) {
    int64_t axis = 0;
    for (const Tensor& index : indices) {
      if (!index.defined() || is_blank(index)) {
        kept *= table.size(axis);
      } else if (!is_mask(index)) {
        numbers = broadcast_shapes(numbers, index.shape);
      }
      axis += is_mask(index) ? index.rank() : 1;
    }
    trailing = std::max<int64_t>(table.rank() - axis, 0);
    for (; axis < table.rank(); ++axis) kept *= table.shape[axis];
  }
};

/// A mask's elements run along the last axis of the indices, so the output tells their number.
Tensors masks_for_reading(const Tensor& table, const Tensors& indices, const Tensor& out) {
  if (std::ranges::none_of(indices, is_mask)) return indices;
  const Coverage coverage(table, indices);
  const Dims& numbers = coverage.numbers;
  const int64_t others = coverage.kept * (numbers.empty() ? 1 : numbers.slice(0, -1).product());
  return without_masks(table, indices, out.numel() / std::max<int64_t>(others, 1));
}

/// The number of elements that the masks choose follows from the values or from the other indices.
Tensors masks_for_writing(const Tensor& table, const Tensors& indices, const Tensor& values) {
  if (std::ranges::none_of(indices, is_mask)) return indices;
  const Coverage coverage(table, indices);
  const bool numbers_tell = !coverage.numbers.empty() && coverage.numbers[-1] != 1;
  const int64_t by_values =
      values.rank() > coverage.trailing ? values.size(-coverage.trailing - 1) : 1;
  return without_masks(table, indices, numbers_tell ? coverage.numbers[-1] : by_values);
}

/// Writes the same values wherever the list's only index, a mask, is true. False for other lists.
bool fill_under_mask(const Tensor& table, const Tensors& indices, const Tensor& values,
                     bool accumulate) {
  const auto is_index = [](const Tensor& index) { return index.defined() && !is_blank(index); };
  if (std::ranges::count_if(indices, is_index) != 1 || !is_mask(indices.back())) return false;
  const Tensor& mask = indices.back();
  const int64_t trailing = Coverage(table, indices).trailing;
  const Dims own = values.shape.slice(std::max<int64_t>(values.rank() - trailing, 0));
  if (own.product() != values.numel()) return false;
  const int64_t axis = std::ssize(indices) - 1;
  require_rank(table, static_cast<int>(axis + mask.rank()), Dims::kCapacity);
  require_shape(mask, table.shape.slice(axis, axis + mask.rank()));
  const Expr written = accumulate ? table + values.reshape(own) : Expr(values.reshape(own));
  assign(table, where(mask.reshape(join(mask.shape, Dims::filled(trailing, 1))), written, table));
  return true;
}

}  // namespace

Tensor checked_integers(const Expr& values, int64_t least, int64_t most, const char* what) {
  const Tensor result = eval(values, DType::Int64);
  step({result}, {result}, [=](const Frame& frame) {
    for (const int64_t value : std::span(frame.in<int64_t>(result), result.numel())) {
      if (value < least || value > most) {
        fault("{} must be in [{}, {}], but one is {}", what, least, most, value);
      }
    }
  });
  return result;
}

Expr one_hot(const Tensor& index, int64_t depth, const Expr& on, const Expr& off, int64_t axis) {
  require_integer(index);
  require(depth >= 0, "the number of classes must not be negative, but is {}", depth);
  const Tensor column = index.unsqueeze(axis);
  const Dims along_axis = Dims::filled(column.rank(), 1).with(axis, depth);
  return where(column == iota(depth).reshape(along_axis), on, off);
}

void put_into(const Tensor& target, const Tensors& indices, Tensor values, bool accumulate) {
  const Selection selection = Selection::advanced(target, indices);
  while (values.rank() > selection.shape().size() && values.shape[0] == 1) {
    values = values.squeeze(0);
  }
  selection.write(values, accumulate ? Combine::Add : Combine::Replace);
}

ACLNN(Index, (In, self), (InList, indices), (Out, out)) {
  if (out.numel() == 0) return;
  store(out,
        Selection::advanced(self, without_marks(masks_for_reading(self, indices, out))).read());
}

ACLNN(IndexPutImpl, (InOut, selfRef), (InList, indices), (In, values), (bool, accumulate),
      (bool, unsafe)) {
  if (selects_nothing(selfRef, indices)) return;
  if (fill_under_mask(selfRef, indices, values, accumulate)) return;
  put_into(selfRef, without_marks(masks_for_writing(selfRef, indices, values)), values, accumulate);
}

ACLNN(IndexSelect, (In, self), (int64_t, dim), (In, index), (Out, out)) {
  require_rank(index, 0, 1);
  store(out, Selection::slices(self, dim, index, Negatives::Fault).read());
}

ACLNN(Gather, (In, self), (int64_t, dim), (In, index), (Out, out)) {
  store(out, Selection::elements(self, dim, index, Negatives::Fault).read());
}

ACLNN(GatherV2, (In, self), (int64_t, dim), (In, index), (Out, out)) {
  store(out, index_select(self, dim, index));
}

// `mode` chooses between a card's kernels, which give the same values.
ACLNN(GatherV3, (In, self), (int64_t, dim), (In, index), (int64_t, batchDims), (int64_t, mode),
      (Out, out)) {
  store(out, Selection::slices(self, dim, index, Negatives::Wrap, batchDims).read());
}

ACLNN(GatherNd, (In, self), (In, indices), (bool, negativeIndexSupport), (Out, out)) {
  store(out, Selection::coordinates(self, indices).read());
}

ACLNN(Take, (In, self), (In, index), (Out, out)) {
  store(out, index_select(self.flatten(), 0, index));
}

ACLNN(OneHot, (In, self), (int64_t, numClasses), (In, onValue), (In, offValue), (int64_t, axis),
      (Out, out)) {
  store(out, one_hot(self, numClasses, onValue.reshape({}), offValue.reshape({}), axis));
}

}  // namespace uncanny::ops
