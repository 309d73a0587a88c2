#include "ops/elementwise/special.h"

#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

#include "ops/core/primitive.h"

namespace uncanny::ops {
namespace {

namespace eigen = Eigen::numext;

template <class Function>
Expr in_double(const char* name, Function function, std::initializer_list<Expr> operands) {
  return apply(primitive<double>(name, function), Yields::Floating, operands);
}

}  // namespace

Expr log_gamma(const Expr& x) {
  return in_double("lgamma", [](double v) { return eigen::lgamma(v); }, {x});
}

Expr digamma(const Expr& x) {
  return in_double("digamma", [](double v) { return eigen::digamma(v); }, {x});
}

Expr polygamma(const Expr& order, const Expr& x) {
  const auto function = [](double n, double v) { return eigen::polygamma(n, v); };
  return in_double("polygamma", function, {order, x});
}

Expr zeta(const Expr& x, const Expr& q) {
  return in_double("zeta", [](double s, double v) { return eigen::zeta(s, v); }, {x, q});
}

Expr lower_gamma(const Expr& a, const Expr& x) {
  return in_double("igamma", [](double s, double v) { return eigen::igamma(s, v); }, {a, x});
}

Expr upper_gamma(const Expr& a, const Expr& x) {
  return in_double("igammac", [](double s, double v) { return eigen::igammac(s, v); }, {a, x});
}

Expr incomplete_beta(const Expr& a, const Expr& b, const Expr& x) {
  const auto function = [](double p, double q, double v) { return eigen::betainc(p, q, v); };
  return in_double("betainc", function, {a, b, x});
}

Expr lower_gamma_slope(const Expr& a, const Expr& x) {
  const auto function = [](double s, double v) { return eigen::igamma_der_a(s, v); };
  return in_double("the gradient of igamma", function, {a, x});
}

Expr scaled_bessel_i0(const Expr& x) {
  return in_double("i0e", [](double v) { return eigen::bessel_i0e(v); }, {x});
}

Expr scaled_bessel_i1(const Expr& x) {
  return in_double("i1e", [](double v) { return eigen::bessel_i1e(v); }, {x});
}

Expr hypotenuse(const Expr& a, const Expr& b) {
  return in_double("hypot", [](double u, double v) { return std::hypot(u, v); }, {a, b});
}

Expr next_after(const Expr& from, const Expr& to) {
  const DType dtype = result_type({from, to});
  require(dtype == DType::Float32 || dtype == DType::Float64, "nextafter not implemented for {}",
          dtype);
  const auto next = [](auto a, auto b) { return std::nextafter(a, b); };
  return apply(primitive<float, double>("nextafter", next), Yields::Same, {from, to});
}

}  // namespace uncanny::ops
