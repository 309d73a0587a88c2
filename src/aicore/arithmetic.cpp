#include "aicore/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "aicore/lanes.h"
#include "ascendc/uncanny/small_floats.h"
#include "base/choices.h"
#include "kernels/elementwise/convert.h"
#include "ops/core/scalar.h"

namespace uncanny::aicore {
namespace {

/// As RoundMode.
enum class Rounding : uint8_t { None, NearestEven, Floor, Ceiling, NearestAway, Truncate, Odd };

kernels::BlockKernel vectorised(Operation operation) {
  const kernels::FloatKernels& loops = kernels::float_kernels();
  switch (operation) {
    case Operation::Add:
      return loops.add;
    case Operation::Sub:
      return loops.subtract;
    case Operation::Mul:
      return loops.multiply;
    case Operation::Div:
      return loops.divide;
    case Operation::Max:
      return loops.maximum;
    case Operation::Min:
      return loops.minimum;
    case Operation::Abs:
      return loops.abs;
    case Operation::Relu:
      return loops.relu;
    case Operation::Exp:
      return loops.exp;
    case Operation::Ln:
      return loops.log;
    case Operation::Sqrt:
      return loops.sqrt;
    case Operation::Tanh:
      return loops.tanh;
    case Operation::Erf:
      return loops.erf;
    case Operation::Sigmoid:
      return loops.sigmoid;
    case Operation::Silu:
      return loops.silu;
    case Operation::Gelu:
      return loops.gelu_tanh;
    case Operation::Floor:
      return loops.floor;
    case Operation::Ceil:
      return loops.ceil;
    case Operation::Round:
      return loops.round;
    case Operation::Trunc:
      return loops.trunc;
    default:
      return nullptr;
  }
}

float apply(Operation operation, float a, float b, float old) {
  switch (operation) {
    case Operation::Power:
      return std::pow(a, b);
    case Operation::Fmod:
      return std::fmod(a, b);
    case Operation::AddRelu:
      return std::max(a + b, 0.0F);
    case Operation::SubRelu:
      return std::max(a - b, 0.0F);
    case Operation::LeakyRelu:
      return a < 0 ? a * b : a;
    case Operation::MulAddDst:
      return a * b + old;
    case Operation::HalfMulAddDst:
      return static_cast<float>(static_cast<_Float16>(a * b)) + old;
    case Operation::FusedMulAdd:
      return a * old + b;
    case Operation::FusedMulAddRelu:
      return std::max(a * old + b, 0.0F);
    case Operation::Swish:
      return a / (1 + std::exp(-b * a));
    case Operation::Asinh:
      return std::asinh(a);
    case Operation::Acosh:
      return std::acosh(a);
    case Operation::Atanh:
      return std::atanh(a);
    case Operation::Erfc:
      return std::erfc(a);
    case Operation::Lgamma: {
      int sign = 0;
      return lgammaf_r(a, &sign);
    }
    case Operation::Log2:
      return std::log2(a);
    case Operation::Log10:
      return std::log10(a);
    case Operation::Rsqrt:
      return 1 / std::sqrt(a);
    case Operation::Reciprocal:
      return 1 / a;
    case Operation::Sin:
      return std::sin(a);
    case Operation::Cos:
      return std::cos(a);
    case Operation::Tan:
      return std::tan(a);
    case Operation::Asin:
      return std::asin(a);
    case Operation::Acos:
      return std::acos(a);
    case Operation::Atan:
      return std::atan(a);
    case Operation::Sinh:
      return std::sinh(a);
    case Operation::Cosh:
      return std::cosh(a);
    case Operation::Sign:
      return static_cast<float>((a > 0) - (a < 0));
    case Operation::Frac:
      return a - std::trunc(a);
    default:
      refuse("it takes no floating type");
  }
}

int64_t apply(Operation operation, int64_t a, int64_t b) {
  const auto left = static_cast<uint64_t>(a);
  const auto right = static_cast<uint64_t>(b);
  switch (operation) {
    case Operation::Add:
      return static_cast<int64_t>(left + right);
    case Operation::Sub:
      return static_cast<int64_t>(left - right);
    case Operation::Mul:
      return static_cast<int64_t>(left * right);
    case Operation::Max:
      return std::max(a, b);
    case Operation::Min:
      return std::min(a, b);
    case Operation::And:
      return a & b;
    case Operation::Or:
      return a | b;
    case Operation::Xor:
      return a ^ b;
    case Operation::Not:
      return ~a;
    case Operation::ShiftLeft:
      return right > 63 ? 0 : static_cast<int64_t>(left << right);
    case Operation::ShiftRight:
      return a >> std::min<uint64_t>(right, 63);
    case Operation::Abs:
      return static_cast<int64_t>(a < 0 ? -left : left);
    case Operation::Relu:
      return std::max<int64_t>(a, 0);
    case Operation::AddRelu:
      return std::max<int64_t>(static_cast<int64_t>(left + right), 0);
    case Operation::SubRelu:
      return std::max<int64_t>(static_cast<int64_t>(left - right), 0);
    default:
      refuse("it takes no integer type\n  mend: Cast to float first");
  }
}

double round_whole(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::Floor:
      return std::floor(value);
    case Rounding::Ceiling:
      return std::ceil(value);
    case Rounding::NearestAway:
      return std::round(value);
    case Rounding::Truncate:
      return std::trunc(value);
    case Rounding::Odd:
      return std::trunc(value) == value ? value : 2 * std::floor(value / 2) + 1;
    default:
      return std::nearbyint(value);
  }
}

/// What rounding needs to know of a floating type.
struct Precision {
  int fraction_bits;
  int least_exponent;
  double largest;
};

Precision precision_of(Element element) {
  if (is_small_float(element)) {
    const SmallFormat small = format_of(element);
    return {small.fraction_bits, small.least_exponent(), small.decode(small.largest_code)};
  }
  if (element == Element::Float16) return {10, -14, 0x1.ffcp15};
  return element == Element::BFloat16 ? Precision{7, -126, 0x1.fep127}
                                      : Precision{23, -126, 0x1.fffffep127};
}

/// Rounds to a multiple of the floating type's spacing at this magnitude.
double round_to_type(double value, const Precision& precision, Rounding rounding) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int exponent =
      std::max(std::ilogb(value), precision.least_exponent) - precision.fraction_bits;
  return std::ldexp(round_whole(std::ldexp(value, -exponent), rounding), exponent);
}

bool has_dtype(Element element) { return element != Element::Int4 && !is_small_float(element); }

void load(Element from, const void* source, double* values, int64_t count) {
  if (has_dtype(from))
    return kernels::Converter(dtype_of(from), DType::Float64)(source, values, count);
  const auto* bytes = static_cast<const uint8_t*>(source);
  const bool is_paired = bits_of(from) == 4;
  for (int64_t i = 0; i < count; ++i) {
    const int code = is_paired ? bytes[i / 2] >> (i % 2 * 4) & 15 : bytes[i];
    values[i] = from == Element::Int4 ? (code < 8 ? code : code - 16)
                                      : double{format_of(from).decode(code)};
  }
}

void store(const double* values, Element to, void* target, int64_t count) {
  if (has_dtype(to)) return kernels::Converter(DType::Float64, dtype_of(to))(values, target, count);
  const auto code = [&](int64_t i) -> int {
    if (i >= count) return 0;
    return to == Element::Int4 ? static_cast<int>(values[i]) & 15 : format_of(to).encode(values[i]);
  };
  auto* bytes = static_cast<uint8_t*>(target);
  const bool is_paired = bits_of(to) == 4;
  for (int64_t i = 0; i < count; i += is_paired ? 2 : 1)
    *bytes++ = is_paired ? code(i) | code(i + 1) << 4 : code(i);
}

}  // namespace

void compute(Operation operation, const float* a, const float* b, float* out, int64_t count) {
  if (const kernels::BlockKernel loop = vectorised(operation))
    return loop(a, b, nullptr, out, count);
  for (int64_t i = 0; i < count; ++i)
    out[i] = apply(operation, a[i], b[i], reads_destination(operation) ? out[i] : 0);
}

void compute(Operation operation, const int64_t* a, const int64_t* b, int64_t* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) out[i] = apply(operation, a[i], b[i]);
}

bool holds_floats(Element element) {
  return has_dtype(element) ? is_floating(dtype_of(element)) : is_small_float(element);
}

void convert(Element from, const void* source, Element to, void* target, int64_t count, int mode,
             float scale, bool saturates) {
  const auto rounding = from_code<Rounding>("its rounding mode", mode,
                                            {{0, "CAST_NONE", Rounding::None},
                                             {1, "CAST_RINT", Rounding::NearestEven},
                                             {2, "CAST_FLOOR", Rounding::Floor},
                                             {3, "CAST_CEIL", Rounding::Ceiling},
                                             {4, "CAST_ROUND", Rounding::NearestAway},
                                             {5, "CAST_TRUNC", Rounding::Truncate},
                                             {6, "CAST_ODD", Rounding::Odd}});
  const auto is_wide_float = [](Element element) {
    return has_dtype(element) && holds_floats(element);
  };
  double values[kLongestRun];
  if (is_wide_float(from) && is_wide_float(to) && from != to && !saturates &&
      rounding <= Rounding::NearestEven) {
    // Through a copy, since the two may overlap.
    std::memcpy(values, source, count * bits_of(from) / 8);
    return kernels::Converter(dtype_of(from), dtype_of(to))(values, target, count);
  }
  load(from, source, values, count);
  if (from == Element::Int32 && to == Element::Float16) {
    for (int64_t i = 0; i < count; ++i) values[i] *= scale;
  }
  if (holds_floats(to)) {
    const Precision precision = precision_of(to);
    for (int64_t i = 0; i < count; ++i) {
      if (saturates) values[i] = std::clamp(values[i], -precision.largest, precision.largest);
      values[i] = from == to ? round_whole(values[i], rounding)
                             : round_to_type(values[i], precision, rounding);
    }
  } else {
    const double low = to == Element::Int4 ? -8 : ops::lowest_of(dtype_of(to)).real();
    const double high = to == Element::Int4
                            ? 7
                            : std::min(ops::highest_of(dtype_of(to)).real(), 0x1.fffffffffffffp62);
    for (int64_t i = 0; i < count; ++i)
      values[i] =
          std::isnan(values[i]) ? 0 : std::clamp(round_whole(values[i], rounding), low, high);
  }
  store(values, to, target, count);
}

}  // namespace uncanny::aicore
