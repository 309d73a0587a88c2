// The types for special functions and for windows.

#include <cmath>
#include <numbers>

#include "ops/elementwise/special.h"
#include "ops/elementwise/type_forms.h"

namespace uncanny::ops {
namespace {

using std::numbers::pi;

/// x - j / 2 for each j below p, along a new last axis.
Expr half_steps_down(const Tensor& x, int64_t p) {
  return retype(x.unsqueeze(-1), DType::Float64) - iota(checked_length(p, "p", 1)) * 0.5;
}

/// `shape` takes the position in the window, from 0 to 1.
template <class Shape>
Expr window(const Scalar& size, bool is_periodic, DType dtype, const Shape& shape) {
  require(is_floating(dtype), "dtype must be a floating type, but is {}", dtype);
  const int64_t length = checked_length(size.integer(), "the window's length");
  if (length == 1) return full({1}, 1, dtype);
  const int64_t period = is_periodic ? length : length - 1;
  return cast(shape(retype(iota(length), DType::Float64) / period), dtype);
}

}  // namespace

UNARY_TYPE(CustLgamma, log_gamma)
UNARY_TYPE(Digamma, digamma)

OP_TYPE(CustPolygamma, (Lazy, a), (Lazy, x), (Out, y)) { return polygamma(a, x); }

OP_TYPE(CustMvlgamma, (In, x), (Out, y), (Int, p)) {
  const Tensor total = sum(log_gamma(half_steps_down(x, p)), {-1});
  const auto order = static_cast<double>(p);
  return cast(total + order * (order - 1) / 4 * std::log(pi), floating_type(x.dtype));
}

OP_TYPE(CustMvlgammaGrad, (Lazy, y_grad), (In, x), (Out, x_grad), (Int, p)) {
  return cast(sum(digamma(half_steps_down(x, p)), {-1}) * y_grad, y_grad.dtype());
}

OP_TYPE(CustIgamma, (Lazy, a), (Lazy, x), (Out, z)) { return lower_gamma(a, x); }
OP_TYPE(Igammac, (Lazy, a), (Lazy, x), (Out, z)) { return upper_gamma(a, x); }
OP_TYPE(IgammaGradA, (Lazy, a), (Lazy, x), (Out, z)) { return lower_gamma_slope(a, x); }
OP_TYPE(Betainc, (Lazy, a), (Lazy, b), (Lazy, x), (Out, z)) { return incomplete_beta(a, b, x); }
OP_TYPE(Zeta, (Lazy, x), (Lazy, q), (Out, z)) { return zeta(x, q); }

UNARY_TYPE(BesselI0e, scaled_bessel_i0)
UNARY_TYPE(BesselI1e, scaled_bessel_i1)

OP_TYPE(CustBesselI0, (Lazy, x), (Out, y)) { return scaled_bessel_i0(x) * exp(abs(x)); }

BINARY_TYPE(CustHypot, hypotenuse)

OP_TYPE(NextAfter, (Lazy, x1), (Lazy, x2), (Out, output)) { return next_after(x1, x2); }

OP_TYPE(CustBartlettWindow, (NumberIn, window_length), (Out, y), (Flag, periodic, true),
        (ElementType, dtype, DType::Float32)) {
  return window(window_length, periodic, dtype, [](const Expr& at) { return 1 - abs(2 * at - 1); });
}

OP_TYPE(CustBlackmanWindow, (NumberIn, window_length), (Out, y), (Flag, periodic, true),
        (ElementType, dtype, DType::Float32)) {
  return window(window_length, periodic, dtype, [](const Expr& at) {
    return 0.42 - 0.5 * cos(2 * pi * at) + 0.08 * cos(4 * pi * at);
  });
}

OP_TYPE(CustHammingWindow, (NumberIn, length), (Out, y), (Flag, periodic, true),
        (Real, alpha, 0.54), (Real, beta, 0.46), (ElementType, dtype, DType::Float32)) {
  return window(length, periodic, dtype,
                [&](const Expr& at) { return alpha - beta * cos(2 * pi * at); });
}

}  // namespace uncanny::ops
