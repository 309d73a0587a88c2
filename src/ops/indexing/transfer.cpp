// Moving the elements of a selection.

#include <algorithm>
#include <complex>
#include <cstdlib>
#include <cstring>

#include "base/parallel.h"
#include "kernels/elementwise/axes.h"
#include "kernels/elementwise/float_kernels.h"
#include "ops/core/step.h"
#include "ops/indexing/selection.h"

namespace uncanny::ops {
namespace {

/// A distance, in elements, in each of the three arrays that a transfer steps through together.
struct Cursor {
  int64_t table, offsets, values;
};

struct Walk {
  Dims shape, table, offsets, values;

  Walk merged() const {
    Walk walk = *this;
    kernels::merge_axes(walk.shape, {&walk.table, &walk.offsets, &walk.values});
    return walk;
  }

  Cursor strides(int axis) const { return {table[axis], offsets[axis], values[axis]}; }

  /// Calls `body(start, length)` for the stretches of the last axis that make up [begin, end).
  void for_each_run(int64_t begin, int64_t end, Cursor origin,
                    FunctionRef<void(Cursor, int64_t)> body) const {
    Dims position = unravel(begin, shape);
    while (begin < end) {
      const int64_t length = std::min(end - begin, shape[-1] - position[-1]);
      Cursor at{origin.table + dot(position, table), origin.offsets + dot(position, offsets),
                origin.values + dot(position, values)};
      body(at, length);
      begin += length;
      // The whole rows that follow are each one step further.
      if (length == shape[-1] && shape.size() > 1) {
        const Cursor step = strides(-2);
        const int64_t rows = std::min((end - begin) / length, shape[-2] - position[-2] - 1);
        for (int64_t row = 0; row < rows; ++row) {
          at = {at.table + step.table, at.offsets + step.offsets, at.values + step.values};
          body(at, length);
        }
        begin += rows * length;
        position[-2] += rows;
      }
      position[-1] = shape[-1] - 1;
      advance(position, shape);
    }
  }
};

template <class T>
void read_run(const T* table, const int64_t* offsets, Cursor stride, T* out, int64_t length) {
  if (stride.offsets == 0 && stride.table == 1) {
    std::memcpy(out, table + *offsets, length * sizeof(T));
    return;
  }
  for (int64_t i = 0; i < length; ++i) {
    out[i] = table[i * stride.table + offsets[i * stride.offsets]];
  }
}

template <class T>
void check_and_read_run(const T* table, const int64_t* indices, Bounds bounds, Cursor stride,
                        T* out, int64_t length) {
  for (int64_t i = 0; i < length; ++i) {
    out[i] = table[i * stride.table + bounds.offset_of(indices[i * stride.offsets])];
  }
}

using WriteRun = void (*)(void* table, const int64_t* offsets, const void* values, Cursor start,
                          Cursor stride, int64_t length);

template <class T, Combine kCombine>
T combined(const T& old, const T& value) {
  if constexpr (kCombine == Combine::Replace) {
    return value;
  } else if constexpr (kCombine == Combine::Add) {
    return old + value;
  } else if constexpr (kCombine == Combine::Multiply) {
    return old * value;
  } else {
    const bool wins = kCombine == Combine::Maximum ? value > old : value < old;
    return wins || std::isnan(value) ? value : old;
  }
}

template <class T, Combine kCombine>
void write_run(void* table, const int64_t* offsets, const void* values, Cursor start, Cursor stride,
               int64_t length) {
  T* target = static_cast<T*>(table) + start.table;
  const T* source = static_cast<const T*>(values) + start.values;
  offsets += start.offsets;
  if (stride.offsets == 0 && stride.table == 1 && stride.values == 1) {
    target += *offsets;
    if constexpr (std::is_same_v<T, float> && kCombine == Combine::Add) {
      if (length >= 8) return kernels::float_kernels().add(target, source, nullptr, target, length);
    }
    for (int64_t i = 0; i < length; ++i) target[i] = combined<T, kCombine>(target[i], source[i]);
    return;
  }
  for (int64_t i = 0; i < length; ++i) {
    T& element = target[i * stride.table + offsets[i * stride.offsets]];
    element = combined<T, kCombine>(element, source[i * stride.values]);
  }
}

/// `dtype` is a compute type, unless values only replace.
WriteRun find_write_run(DType dtype, Combine combine) {
  WriteRun run = nullptr;
  const auto arithmetic = [&]<class T>(T) {
    run = combine == Combine::Add ? write_run<T, Combine::Add> : write_run<T, Combine::Multiply>;
  };
  if (combine == Combine::Replace) {
    visit_bits(dtype, [&]<class T>(T) { run = write_run<T, Combine::Replace>; });
  } else if (combine == Combine::Maximum || combine == Combine::Minimum) {
    require(!is_complex(dtype), "complex numbers have no maximum or minimum");
    visit_real(dtype, [&]<class T>(T) {
      run = combine == Combine::Maximum ? write_run<T, Combine::Maximum>
                                        : write_run<T, Combine::Minimum>;
    });
  } else if (is_complex(dtype)) {
    arithmetic(std::complex<double>{});
  } else if (dtype == DType::Int64) {
    arithmetic(uint64_t{});  // Overflow wraps.
  } else {
    visit_floating(dtype, arithmetic);
  }
  return run;
}

/// The axis along which threads may share a write, or -1. Positions that differ on an axis that no
/// index runs along never meet, so each element still receives its values in order.
int axis_to_share(const Walk& walk) {
  constexpr int64_t kLongEnough = 32;
  int best = -1;
  for (int axis = 0; axis < walk.shape.size(); ++axis) {
    if (walk.table[axis] == 0) continue;
    if (walk.shape[axis] >= kLongEnough) return axis;
    if (best < 0 || walk.shape[axis] > walk.shape[best]) best = axis;
  }
  return best;
}

}  // namespace

Tensor Selection::read() const {
  const Tensor result = empty(shape_, table_.dtype);
  if (result.numel() == 0) return result;
  const Tensor offsets = unchecked_ ? unchecked_->index : offsets_;
  const std::optional<Bounds> bounds =
      unchecked_ ? std::optional(unchecked_->bounds) : std::nullopt;
  const Walk walk = Walk{shape_, strides_, offsets.strides, result.strides}.merged();
  step({table_, offsets}, {result},
       [walk, result, table = table_, offsets, bounds](const Frame& frame) {
         visit_bits(result.dtype, [&]<class T>(T) {
           const T* source = frame.in<T>(table);
           const auto* places = frame.in<int64_t>(offsets);
           T* out = frame.out<T>(result);
           const Cursor stride = walk.strides(-1);
           parallel_for(result.numel(), grain_for(1), [&](int64_t begin, int64_t end) {
             walk.for_each_run(begin, end, {}, [&](Cursor at, int64_t length) {
               if (bounds) {
                 check_and_read_run(source + at.table, places + at.offsets, *bounds, stride,
                                    out + at.values, length);
               } else {
                 read_run(source + at.table, places + at.offsets, stride, out + at.values, length);
               }
             });
           });
         });
       });
  return result;
}

void Selection::add_write_step(const Tensor& values, Combine combine) const {
  const WriteRun run = find_write_run(table_.dtype, combine);
  const Walk walk =
      Walk{shape_, strides_, offsets_.strides, values.expand(shape_).strides}.merged();
  step({table_, offsets_, values}, {table_},
       [walk, run, values, table = table_, offsets = offsets_](const Frame& frame) {
         void* target = frame.out(table);
         const auto* places = frame.in<int64_t>(offsets);
         const void* source = frame.in(values);
         const Cursor stride = walk.strides(-1);
         const auto write_part = [&](const Walk& part, Cursor origin) {
           part.for_each_run(0, part.shape.product(), origin, [&](Cursor at, int64_t length) {
             run(target, places, source, at, stride, length);
           });
         };
         const int axis = axis_to_share(walk);
         if (axis < 0) return write_part(walk, {});
         // Threads that cut rows short would fight over cache lines.
         constexpr int64_t kShortestStretch = 256;
         const int64_t grain = std::max(grain_for(walk.shape.with(axis, 1).product()),
                                        kShortestStretch / std::abs(walk.table[axis]));
         parallel_for(walk.shape[axis], grain, [&](int64_t begin, int64_t end) {
           Walk part = walk;
           part.shape[axis] = end - begin;
           const Cursor along = walk.strides(axis);
           write_part(part, {begin * along.table, begin * along.offsets, begin * along.values});
         });
       });
}

}  // namespace uncanny::ops
