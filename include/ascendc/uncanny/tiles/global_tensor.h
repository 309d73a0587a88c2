// PTO's view of global memory: an address, with five extents and five strides.
#pragma once

#include "../language.h"

#define AICORE __aicore__
#define PTO_INLINE inline

namespace pto {

/// Stands for a size that a constructor is given.
constexpr int DYNAMIC = -1;

/// Rows are dense in ND, and columns in DN.
enum class Layout : uint8_t { ND, DN };

namespace lowering {

constexpr int kRank = 5;

/// Puts the given numbers in place of the DYNAMIC ones, in order. Five numbers replace all.
template <int kDynamic, class... Given>
void settle(int64_t (&numbers)[kRank], Given... given) {
  static_assert(sizeof...(given) == kDynamic || sizeof...(given) == kRank,
                "a Shape or a Stride takes one number for each DYNAMIC");
  const int64_t values[] = {static_cast<int64_t>(given)...};
  for (int axis = 0, next = 0; axis < kRank; ++axis) {
    if (numbers[axis] == DYNAMIC || sizeof...(given) == kRank) numbers[axis] = values[next++];
  }
}

template <int... kNumbers>
constexpr int kDynamicAmong = ((kNumbers == DYNAMIC) + ...);

}  // namespace lowering

template <int k0 = DYNAMIC, int k1 = DYNAMIC, int k2 = DYNAMIC, int kRows = DYNAMIC,
          int kColumns = DYNAMIC>
struct Shape {
  int64_t shape[lowering::kRank] = {k0, k1, k2, kRows, kColumns};

  Shape() = default;
  template <class... Given>
  Shape(int64_t first, Given... rest) {
    lowering::settle<lowering::kDynamicAmong<k0, k1, k2, kRows, kColumns>>(shape, first, rest...);
  }
};

/// In elements.
template <int k0 = DYNAMIC, int k1 = DYNAMIC, int k2 = DYNAMIC, int kRow = DYNAMIC,
          int kColumn = DYNAMIC>
struct Stride {
  int64_t stride[lowering::kRank] = {k0, k1, k2, kRow, kColumn};

  Stride() = default;
  template <class... Given>
  Stride(int64_t first, Given... rest) {
    lowering::settle<lowering::kDynamicAmong<k0, k1, k2, kRow, kColumn>>(stride, first, rest...);
  }
};

template <class T, int kRows, int kColumns, Layout kLayout = Layout::ND>
using TileShape2D = Shape<1, 1, 1, kRows, kColumns>;

/// The strides of a dense matrix.
template <class T, int kRows, int kColumns, Layout kLayout = Layout::ND>
struct BaseShape2D
    : Stride<kRows * kColumns, kRows * kColumns, kRows * kColumns,
             kLayout == Layout::ND ? kColumns : 1, kLayout == Layout::ND ? 1 : kRows> {
  static_assert(kRows > 0 && kColumns > 0, "Uncanny's BaseShape2D lacks DYNAMIC: use Stride");
};

template <class T, class ShapeType, class StrideType, Layout kLayout = Layout::ND>
class GlobalTensor {
 public:
  using DType = T;
  static constexpr Layout layout = kLayout;

  GlobalTensor(T* first = nullptr, const ShapeType& shape = {}, const StrideType& strides = {})
      : first_(first), shape_(shape), strides_(strides) {}

  T* data() const { return first_; }
  int64_t GetShape(int axis) const { return shape_.shape[axis]; }
  int64_t GetStride(int axis) const { return strides_.stride[axis]; }

  void point_at(T* first) { first_ = first; }

 private:
  T* first_;
  ShapeType shape_;
  StrideType strides_;
};

template <class T, class ShapeType, class StrideType, Layout kLayout>
void TASSIGN(GlobalTensor<T, ShapeType, StrideType, kLayout>& tensor,
             AscendC::machine::Exactly<T*> first) {
  tensor.point_at(first);
}

}  // namespace pto
