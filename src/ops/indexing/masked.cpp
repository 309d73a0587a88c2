// Operators that pack the elements that a mask chooses, or unpack them.

#include <algorithm>
#include <numeric>

#include "base/integer_math.h"
#include "base/parallel.h"
#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"

namespace uncanny::ops {
namespace {

/// One byte per element, zero for false.
Tensor dense_mask(const Tensor& mask, const Dims& shape) {
  require_dtype(mask, {DType::Bool, DType::UInt8});
  return dense(mask.expand(shape));
}

/// Counts a mask in chunks, so that threads know where each chunk's elements go.
class Packing {
 public:
  Packing(const Frame& frame, const Tensor& mask)
      : mask_(frame.in<uint8_t>(mask)),
        length_(mask.numel()),
        starts_(ceil_div(length_, kChunk) + 1) {
    parallel_each(chunks(), [&](int64_t chunk) {
      starts_[chunk + 1] = std::count_if(mask_ + chunk * kChunk, mask_ + end_of(chunk),
                                         [](uint8_t flag) { return flag != 0; });
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  int64_t total() const { return starts_.back(); }

  /// Calls `body(position in the mask, position among the chosen)` for each chosen element.
  /// Each chunk has its own copy of `body`, which sees the positions in rising order.
  template <class Body>
  void for_each(const Body& prototype) const {
    parallel_each(chunks(), [&](int64_t chunk) {
      Body body = prototype;
      constexpr int64_t kBatch = 512;
      int64_t chosen[kBatch];
      int64_t packed = starts_[chunk];
      for (int64_t i = chunk * kChunk; i < end_of(chunk) && packed < starts_[chunk + 1];) {
        // No branch depends on the mask, which is often as good as random.
        int64_t count = 0;
        for (const int64_t end = std::min(i + kBatch, end_of(chunk)); i < end; ++i) {
          chosen[count] = i;
          count += mask_[i] != 0 ? 1 : 0;
        }
        // The bound holds even if another stream has changed the mask since it was counted.
        count = std::min(count, starts_[chunk + 1] - packed);
        for (int64_t k = 0; k < count; ++k) body(chosen[k], packed++);
      }
    });
  }

 private:
  static constexpr int64_t kChunk = 1 << 16;

  int64_t chunks() const { return std::ssize(starts_) - 1; }
  int64_t end_of(int64_t chunk) const { return std::min(length_, (chunk + 1) * kChunk); }

  const uint8_t* mask_;
  int64_t length_;
  Ints starts_;
};

}  // namespace

Bounded masked_select(const Tensor& input, const Tensor& mask) {
  const Dims shape = broadcast_shapes(input.shape, mask.shape);
  const Tensor source = dense(input.expand(shape));
  const Tensor flags = dense_mask(mask, shape);
  const Bounded result{empty({source.numel()}, source.dtype), empty({1}, DType::Int64)};
  step({source, flags}, {result.values, result.shape}, [=](const Frame& frame) {
    const Packing packing(frame, flags);
    *frame.out<int64_t>(result.shape) = packing.total();
    visit_bits(source.dtype, [&]<class T>(T) {
      packing.for_each([in = frame.in<T>(source), out = frame.out<T>(result.values)](
                           int64_t position, int64_t packed) { out[packed] = in[position]; });
    });
  });
  return result;
}

Bounded nonzero(const Tensor& input, Coordinates layout) {
  const Tensor flags = input.dtype == DType::Bool ? dense(input) : eval(truth(input));
  const int rank = input.rank();
  const bool per_axis = layout == Coordinates::PerAxis;
  const Bounded result{empty({input.numel() * rank}, DType::Int64), empty({2}, DType::Int64)};
  step({flags}, {result.values, result.shape}, [=](const Frame& frame) {
    const Packing packing(frame, flags);
    auto* shape = frame.out<int64_t>(result.shape);
    shape[per_axis ? 0 : 1] = rank;
    shape[per_axis ? 1 : 0] = packing.total();
    if (rank == 0) return;
    auto* out = frame.out<int64_t>(result.values);
    const int64_t element_stride = per_axis ? 1 : rank;
    const int64_t axis_stride = per_axis ? packing.total() : 1;
    packing.for_each([=, at = Dims(), row_end = int64_t{0}, lengths = flags.shape](
                         int64_t position, int64_t packed) mutable {
      // Divide once for each row, not for each element.
      if (position >= row_end) {
        at = unravel(position, lengths);
        row_end = position - at[-1] + lengths[-1];
      }
      at[-1] = position - row_end + lengths[-1];
      for (int axis = 0; axis < rank; ++axis) {
        out[packed * element_stride + axis * axis_stride] = at[axis];
      }
    });
  });
  return result;
}

void masked_scatter_into(const Tensor& target, const Tensor& mask, const Tensor& source) {
  const Tensor table = dense(target);
  const Tensor flags = dense_mask(mask, target.shape);
  const Tensor values = dense(source, target.dtype);
  step({table, flags, values}, {table}, [=](const Frame& frame) {
    const Packing packing(frame, flags);
    if (packing.total() > values.numel()) {
      fault("mask chooses {} elements, but source has only {}", packing.total(), values.numel());
    }
    visit_bits(table.dtype, [&]<class T>(T) {
      packing.for_each([in = frame.in<T>(values), out = frame.out<T>(table)](
                           int64_t position, int64_t packed) { out[position] = in[packed]; });
    });
  });
  if (table.slot != target.slot) assign(target, table);
}

ACLNN(MaskedSelect, (In, self), (In, mask), (Out, out)) { store(out, masked_select(self, mask)); }

ACLNN(Nonzero, (In, self), (Out, out)) { store(out, nonzero(self, Coordinates::PerElement)); }

ACLNN(NonzeroV2, (In, self), (Out, out)) { store(out, nonzero(self, Coordinates::PerAxis)); }

ACLNN(InplaceMaskedScatter, (InOut, selfRef), (In, mask), (In, source)) {
  masked_scatter_into(selfRef, mask, source);
}

}  // namespace uncanny::ops
