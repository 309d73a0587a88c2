#include "ops/core/tensor.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "ops/core/expr.h"

namespace uncanny::ops {
namespace {

/// As `wrap_axis`, where the axis must really exist.
int64_t existing_axis(const Tensor& tensor, int64_t axis) {
  require(tensor.rank() > 0, "{} must have a dimension {}, but has none", name_of(tensor), axis);
  return wrap_axis(axis, tensor.rank());
}

Dims resolve_unknown(const Tensor& tensor, Dims shape) {
  const Dims asked = shape;
  if (int64_t* unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    *unknown = 1;
    *unknown = shape.product() == 0 ? 0 : tensor.numel() / shape.product();
  }
  require(std::ranges::all_of(shape, [](int64_t length) { return length >= 0; }) &&
              shape.product() == tensor.numel(),
          "{} has shape {}, which cannot be viewed as {}", name_of(tensor), tensor.shape, asked);
  return shape;
}

/// Strides that show the same elements in a new shape, if there are any. Working outward, each new
/// axis takes its length out of a run of old axes that steps evenly.
std::optional<Dims> strides_for(const Tensor& tensor, const Dims& shape) {
  Dims strides = shape;
  int old_axis = tensor.rank();
  int64_t run_left = 1;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    while (run_left % shape[axis] != 0) {
      --old_axis;
      if (tensor.shape[old_axis] == 1) continue;
      if (run_left == 1) stride = tensor.strides[old_axis];
      if (tensor.strides[old_axis] != stride * run_left) return std::nullopt;
      run_left *= tensor.shape[old_axis];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    run_left /= shape[axis];
  }
  return strides;
}

}  // namespace

int64_t Tensor::size(int64_t axis) const {
  axis = wrap_axis(axis, rank());
  return rank() == 0 ? 1 : shape[axis];
}

bool Tensor::is_contiguous() const {
  if (numel() == 0) return true;
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

Tensor Tensor::reshape(const Dims& new_shape) const {
  const Dims resolved = resolve_unknown(*this, new_shape);
  const auto new_strides =
      is_contiguous() ? contiguous_strides(resolved) : strides_for(*this, resolved);
  if (!new_strides) return dense(*this).reshape(resolved);
  return {slot, dtype, offset, resolved, *new_strides};
}

Tensor Tensor::around(int64_t axis) const {
  axis = wrap_axis(axis, rank());
  return reshape({shape.slice(0, axis).product(), size(axis), shape.slice(axis + 1).product()});
}

Tensor Tensor::permute(const Dims& order) const {
  require(order.size() == rank(), "{} has {} dimensions, but the permutation is {}", name_of(*this),
          rank(), order);
  Tensor view = *this;
  const Dims axes = wrap_axes(order, rank());
  for (int axis = 0; axis < rank(); ++axis) {
    view.shape[axis] = shape[axes[axis]];
    view.strides[axis] = strides[axes[axis]];
  }
  return view;
}

Tensor Tensor::transpose(int64_t a, int64_t b) const {
  a = wrap_axis(a, rank());
  b = wrap_axis(b, rank());
  Tensor view = *this;
  std::swap(view.shape[a], view.shape[b]);
  std::swap(view.strides[a], view.strides[b]);
  return view;
}

Tensor Tensor::move_axis(int64_t from, int64_t to) const {
  from = wrap_axis(from, rank());
  to = wrap_axis(to, rank());
  if (from == to) return *this;
  Dims order = axis_range(0, rank());
  order.erase(from);
  order.insert(to, from);
  return permute(order);
}

Tensor Tensor::narrow(int64_t axis, int64_t start, int64_t length, int64_t step) const {
  axis = existing_axis(*this, axis);
  const int64_t size = shape[axis];
  const bool fits = length == 0 ||
                    (start < size && length - 1 <= (size - 1 - start) / std::max<int64_t>(step, 1));
  require(start >= 0 && length >= 0 && step >= 1 && fits,
          "dimension {} of {} has {} entries, so it has no {} entries {} apart from {} on", axis,
          name_of(*this), size, length, step, start);
  Tensor view = *this;
  view.shape[axis] = length;
  if (length > 0) view.offset += start * strides[axis] * size_of(dtype);
  if (length > 1) view.strides[axis] *= step;
  return view;
}

Tensor Tensor::select(int64_t axis, int64_t index) const {
  return narrow(axis, index < 0 ? index + size(axis) : index, 1).squeeze(axis);
}

Tensor Tensor::flip(int64_t axis) const {
  if (size(axis) <= 1) return *this;
  Tensor view = *this;
  view.offset += (shape[axis] - 1) * strides[axis] * size_of(dtype);
  view.strides[axis] = -strides[axis];
  return view;
}

Tensor Tensor::unsqueeze(int64_t axis) const {
  axis = wrap_axis(axis, rank() + 1);
  Tensor view = *this;
  view.shape.insert(axis, 1);
  view.strides.insert(axis, axis < rank() ? shape[axis] * strides[axis] : 1);
  return view;
}

Tensor Tensor::squeeze(int64_t axis) const {
  require(size(axis) == 1, "dimension {} of {} must have length 1, but its shape is {}", axis,
          name_of(*this), shape);
  if (rank() == 0) return *this;
  Tensor view = *this;
  view.shape.erase(axis);
  view.strides.erase(axis);
  return view;
}

Tensor Tensor::split_axis(int64_t axis, const Dims& lengths) const {
  axis = existing_axis(*this, axis);
  return reshape(join(join(shape.slice(0, axis), lengths), shape.slice(axis + 1)));
}

Tensor Tensor::expand(const Dims& new_shape) const {
  Tensor view{slot, dtype, offset, new_shape, Dims::filled(new_shape.size(), 0)};
  bool fits = new_shape.size() >= rank();
  for (int axis = -1; fits && axis >= -rank(); --axis) {
    if (shape[axis] == new_shape[axis]) view.strides[axis] = strides[axis];
    fits = shape[axis] == new_shape[axis] || shape[axis] == 1;
  }
  if (!fits || std::ranges::any_of(new_shape, [](int64_t length) { return length < 0; })) {
    refuse("{} has shape {}, which cannot be broadcast to {}", name_of(*this), shape, new_shape);
  }
  return view;
}

Tensor Tensor::unfold(int64_t axis, int64_t window, int64_t step) const {
  axis = existing_axis(*this, axis);
  require(window >= 0 && window <= shape[axis] && step >= 1,
          "dimension {} of {} has {} entries, so it has no windows of {} with step {}", axis,
          name_of(*this), shape[axis], window, step);
  Tensor view = *this;
  view.shape[axis] = (shape[axis] - window) / step + 1;
  if (view.shape[axis] > 1) view.strides[axis] *= step;
  view.shape.push_back(window);
  view.strides.push_back(strides[axis]);
  return view;
}

Tensor Tensor::diagonal(int64_t shift) const {
  require_rank(*this, 2, Dims::kCapacity);
  shift = std::clamp(shift, -shape[-2], shape[-1]);
  const int64_t row = std::max<int64_t>(-shift, 0);
  const int64_t column = std::max<int64_t>(shift, 0);
  const int64_t length = std::min(shape[-2] - row, shape[-1] - column);
  Tensor view = narrow(-2, row, length).narrow(-1, column, length);
  view.strides[-2] += view.strides[-1];
  view.shape.erase(-1);
  view.strides.erase(-1);
  return view;
}

Tensor Tensor::reinterpret(DType new_dtype) const {
  Tensor view = *this;
  view.dtype = new_dtype;
  const int64_t from = size_of(dtype);
  const int64_t to = size_of(new_dtype);
  if (from == to) return view;
  bool fits = rank() > 0 && (strides[-1] == 1 || shape[-1] <= 1) && shape[-1] * from % to == 0 &&
              offset % to == 0;
  for (int axis = 0; fits && axis < rank() - 1; ++axis) {
    fits = shape[axis] <= 1 || strides[axis] * from % to == 0;
    view.strides[axis] = strides[axis] * from / to;
  }
  require(fits, "{} is {}, which cannot be viewed as {}", name_of(*this), *this, new_dtype);
  view.shape[-1] = shape[-1] * from / to;
  view.strides[-1] = 1;
  return view;
}

Tensor Tensor::parts() const {
  require_dtype(*this, {DType::Complex32, DType::Complex64, DType::Complex128});
  return unsqueeze(-1).reinterpret(real_of(dtype));
}

bool same_view(const Tensor& a, const Tensor& b) {
  return a.slot == b.slot && a.offset == b.offset && a.dtype == b.dtype && a.shape == b.shape &&
         a.strides == b.strides;
}

Extent extent_of(const Tensor& tensor) {
  if (tensor.numel() == 0) return {};
  Extent extent{0, 1};
  bool overflow = false;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(tensor.shape[axis] - 1, tensor.strides[axis], &reach);
    int64_t& end = reach < 0 ? extent.low : extent.high;
    overflow |= __builtin_add_overflow(end, reach, &end);
  }
  constexpr int64_t kMostElements = int64_t{1} << 56;
  require(!overflow && extent.low > -kMostElements && extent.high < kMostElements,
          "a tensor may span at most 2^56 elements, but this one is {}", tensor);
  return {extent.low * size_of(tensor.dtype), extent.high * size_of(tensor.dtype)};
}

int64_t wrap_axis(int64_t axis, int64_t rank) {
  rank = std::max<int64_t>(rank, 1);
  require(axis >= -rank && axis < rank, "dim must be in [{}, {}], but is {}", -rank, rank - 1,
          axis);
  return axis < 0 ? axis + rank : axis;
}

Dims wrap_axes(const Dims& axes, int64_t rank) {
  Dims wrapped;
  for (const int64_t given : axes) {
    const int64_t axis = wrap_axis(given, rank);
    require(std::ranges::count(wrapped, axis) == 0, "dim {} appears twice in {}", axis, axes);
    wrapped.push_back(axis);
  }
  return wrapped;
}

Dims axis_range(int64_t first, int64_t last) {
  Dims axes;
  for (int64_t axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  Dims shape = a.size() >= b.size() ? a : b;
  for (int axis = -1; axis >= -std::min(a.size(), b.size()); --axis) {
    require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1,
            "the shapes {} and {} cannot be broadcast together", a, b);
    shape[axis] = a[axis] == 1 ? b[axis] : a[axis];
  }
  return shape;
}

void require_rank(const Tensor& tensor, int least, int most) {
  if (!tensor.defined() || (tensor.rank() >= least && tensor.rank() <= most)) return;
  refuse("{} must have {} dimensions, but has shape {}", name_of(tensor),
         least == most ? format("{}", least) : format("{} to {}", least, most), tensor.shape);
}

void require_shape(const Tensor& tensor, const Dims& shape) {
  if (!tensor.defined() || tensor.shape == shape) return;
  refuse("{} must have shape {}, but has {}", name_of(tensor), shape, tensor.shape);
}

void require_dtype(const Tensor& tensor, std::initializer_list<DType> allowed) {
  if (!tensor.defined() || std::ranges::count(allowed, tensor.dtype) > 0) return;
  std::string names;
  for (const DType dtype : allowed) append_item(names, format_as(dtype));
  refuse("Tensor {} not implemented for {}, should be in dtype support list [{}]", name_of(tensor),
         tensor.dtype, names);
}

void require_floating(const Tensor& tensor) {
  require_dtype(tensor, {DType::Float32, DType::Float16, DType::BFloat16, DType::Float64});
}

void require_integer(const Tensor& tensor) {
  require_dtype(tensor, {DType::Int64, DType::Int32, DType::Int16, DType::Int8, DType::UInt8,
                         DType::UInt16, DType::UInt32, DType::UInt64});
}

std::string format_as(const Tensor& tensor) {
  if (tensor.is_contiguous()) return format("{}{}", tensor.dtype, tensor.shape);
  return format("{}{} with strides {}", tensor.dtype, tensor.shape, tensor.strides);
}

}  // namespace uncanny::ops
