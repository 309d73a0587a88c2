// The types that copy a tensor, convert its elements, or fill one with a number.

#include <algorithm>

#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// One element of memory, whatever the shape.
Tensor filled(const TensorType& type, const Scalar& value) {
  return full({}, value, type.dtype).expand(type.shape);
}

Dims checked_shape(const Dims& shape) {
  for (const int64_t length : shape)
    require(length >= 0, "the shape {} has a negative length", shape);
  return shape;
}

}  // namespace

OP_TYPE(Identity, (Lazy, x), (Out, y), (View)) { return x; }
OP_TYPE_ALIAS(TensorMove, Identity)

/// Between orders of the same four axes, such as NCHW and NHWC, it transposes. Any other format is
/// a way of storing a tensor, which only an aclop caller's descriptions can ask for.
OP_TYPE(TransData, (In, src), (TypedOut, dst), (Text, src_format, "ND"), (Text, dst_format, "ND"),
        (Fixed<Int>, src_subformat, 0), (Fixed<Int>, dst_subformat, 0), (Fixed<Int>, groups, 1)) {
  const auto is_order = [](std::string_view format) {
    return std::ranges::is_permutation(format, std::string_view("NCHW"));
  };
  if (!is_order(src_format) || !is_order(dst_format)) {
    require(dst || src_format == dst_format, "a graph cannot convert from {} to {}", src_format,
            dst_format);
    return src;
  }
  require_rank(src, 4);
  Dims order;
  for (const char axis : dst_format) order.push_back(static_cast<int64_t>(src_format.find(axis)));
  return src.permute(order);
}

OP_TYPE(Cast, (Lazy, x), (TypedOut, y), (Maybe<ElementType>, dst_type), (ExactFrom, x)) {
  require(dst_type || y, "the attribute dst_type is required, but was not given");
  return cast(x, dst_type ? *dst_type : *y);
}

OP_TYPE(CastLike, (Lazy, x), (TypeOf, like), (Out, y), (Like, Cast), (ExactFrom, x)) {
  return cast(x, like.dtype);
}

OP_TYPE(Fill, (DimsIn, dims), (ScalarIn, value), (Out, y)) {
  return value.expand(checked_shape(dims));
}

/// Its elements are zero whether or not `init` asks for that.
OP_TYPE(Empty, (DimsIn, shape), (Out, y), (ElementType, dtype, DType::Int32),
        (Ignored<Flag>, init, false)) {
  return filled({dtype, checked_shape(shape)}, 0);
}

OP_TYPE(Fills, (TypeOf, x), (Out, y), (Real, value)) { return filled(x, value); }

OP_TYPE(ZerosLike, (TypeOf, x), (Out, y), (Like, InplaceZero, "selfRef")) { return filled(x, 0); }

OP_TYPE(OnesLike, (TypeOf, x), (Out, y)) { return filled(x, 1); }

/// The gap between 1 and the next number of the type.
OP_TYPE(CustEps, (TypeOf, x), (Out, y)) {
  require(is_floating(x.dtype), "x must be of a floating type, but is {}", x.dtype);
  if (is_half(x.dtype)) return filled(x, x.dtype == DType::Float16 ? 0x1p-10 : 0x1p-7);
  return filled(x, x.dtype == DType::Float32 ? 0x1p-23 : 0x1p-52);
}

}  // namespace uncanny::ops
