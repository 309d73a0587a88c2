// The Ascend 950's instructions on vector registers.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "aicore/arithmetic.h"
#include "aicore/core.h"
#include "ascendc/uncanny/registers/machine.h"
#include "kernels/elementwise/convert.h"
#include "ops/core/scalar.h"

namespace uncanny::aicore {
namespace {

using Bytes = std::array<std::byte, kRegisterBytes>;

int lane_bytes_of(Element element) { return std::max<int>(bits_of(element) / 8, 1); }

/// A register's lanes in the type T in which they are computed.
template <class T>
struct Widened {
  static constexpr DType kType = std::is_same_v<T, float> ? DType::Float32 : DType::Int64;

  Widened(Element element, const void* source, bool is_scalar = false)
      : count(kRegisterBytes / lane_bytes_of(element)) {
    kernels::Converter(dtype_of(element), kType)(source, lanes, is_scalar ? 1 : count);
    if (is_scalar) std::fill_n(lanes + 1, count - 1, lanes[0]);
  }

  Bytes narrowed(Element element) const {
    alignas(int64_t) Bytes bytes;
    kernels::Converter(kType, dtype_of(element))(lanes, bytes.data(), count);
    return bytes;
  }

  int count;
  T lanes[kRegisterBytes];
};

/// Calls `body` with a value of the type in which the element is computed.
template <class Body>
void in_compute_type(const RegisterCall& call, const Body& body) {
  constexpr std::array kSignless = {Operation::Add, Operation::Sub,      Operation::Mul,
                                    Operation::And, Operation::Or,       Operation::Xor,
                                    Operation::Not, Operation::ShiftLeft};
  require(call.element != Element::Float64, "a register cannot hold double");
  require(call.element != Element::UInt64 || std::ranges::count(kSignless, call.operation) > 0,
          "Uncanny lacks it for uint64_t\n  mend: use int64_t");
  is_floating(dtype_of(call.element)) ? body(float{}) : body(int64_t{});
}

/// Writes `bytes` of each lane that is on, from `offset` within the lane.
void write_lanes(const RegisterCall& call, const Bytes& packed, int lane_bytes, int offset,
                 int bytes) {
  auto* target = static_cast<std::byte*>(call.target);
  const Predicate all = Predicate::leading(kRegisterBytes, lane_bytes);
  const auto covers = [](uint64_t given, uint64_t wanted) { return (given & wanted) == wanted; };
  if (bytes == lane_bytes && std::ranges::equal(call.mask->words, all.words, covers)) {
    std::ranges::copy(packed, target);
    return;
  }
  if (!call.merges) std::fill_n(target, kRegisterBytes, std::byte{});
  for (int lane = 0; lane < kRegisterBytes / lane_bytes; ++lane) {
    if (call.mask->has(lane * lane_bytes))
      std::copy_n(&packed[lane * bytes], bytes, target + lane * lane_bytes + offset);
  }
}

Bytes copied(const RegisterCall& call) {
  const int period = call.second_is_scalar ? lane_bytes_of(call.element) : kRegisterBytes;
  Bytes bytes;
  std::memcpy(bytes.data(), call.second, period);
  for (int done = period; done < kRegisterBytes; done *= 2)
    std::copy_n(bytes.begin(), done, &bytes[done]);
  return bytes;
}

/// Adds to `compute` what only registers can do with integers.
void compute_integers(Operation operation, const int64_t* a, const int64_t* b, int64_t* out,
                      int count) {
  if (operation == Operation::MulAddDst) {
    int64_t products[kRegisterBytes];
    compute(Operation::Mul, a, b, products, count);
    return compute(Operation::Add, products, out, out, count);
  }
  if (operation != Operation::Div) return compute(operation, a, b, out, count);
  for (int i = 0; i < count; ++i) {
    const auto negated = static_cast<int64_t>(-static_cast<uint64_t>(a[i]));
    out[i] = b[i] == 0 ? -1 : (b[i] == -1 ? negated : a[i] / b[i]);
  }
}

void run_lanewise(RegisterCall call) {
  const int size = lane_bytes_of(call.element);
  if (call.operation == Operation::Copy) return write_lanes(call, copied(call), size, 0, size);
  constexpr std::array kBitwise = {Operation::And, Operation::Or, Operation::Xor, Operation::Not};
  if (std::ranges::count(kBitwise, call.operation) > 0) call.element = Element::Int64;
  in_compute_type(call, [&]<class T>(T /*type*/) {
    const Widened<T> a(call.element, call.first);
    const Widened<T> b(call.element, call.second, call.second_is_scalar);
    Widened<T> out(call.element, call.target);
    if constexpr (std::is_integral_v<T>) {
      compute_integers(call.operation, a.lanes, b.lanes, out.lanes, out.count);
    } else {
      compute(call.operation, a.lanes, b.lanes, out.lanes, out.count);
    }
    write_lanes(call, out.narrowed(call.element), size, 0, size);
  });
}

void run_comparison(const RegisterCall& call, int mode) {
  const int size = lane_bytes_of(call.element);
  in_compute_type(call, [&]<class T>(T /*type*/) {
    const Widened<T> a(call.element, call.first);
    const Widened<T> b(call.element, call.second, call.second_is_scalar);
    Predicate result;
    for (int i = 0; i < a.count; ++i)
      result.set(i * size, call.mask->has(i * size) && compares(mode, a.lanes[i], b.lanes[i]));
    *static_cast<Predicate*>(call.target) = result;
  });
}

/// What a reduction of no lanes gives.
template <class T>
T identity_of(Operation operation, DType dtype) {
  if (operation == Operation::Add) return 0;
  if constexpr (std::is_integral_v<T>) {
    return (operation == Operation::Max ? ops::lowest_of(dtype) : ops::highest_of(dtype)).integer();
  } else {
    return operation == Operation::Max ? -INFINITY : INFINITY;
  }
}

void run_reduction(const RegisterCall& call, Fold over) {
  const int size = lane_bytes_of(call.element);
  const int group_bytes =
      over == Fold::Pair ? 2 * size : (over == Fold::Block ? kBlockBytes : kRegisterBytes);
  const int group = group_bytes / size;
  in_compute_type(call, [&]<class T>(T /*type*/) {
    const Widened<T> source(call.element, call.first);
    Widened<T> results = source;
    std::fill_n(results.lanes, results.count, T{});
    for (int first = 0; first < source.count; first += group) {
      T values[kRegisterBytes];
      int count = 0;
      for (int lane = first; lane < first + group; ++lane) {
        if (call.mask->has(lane * size)) values[count++] = source.lanes[lane];
      }
      results.lanes[first / group] = count == 0
                                         ? identity_of<T>(call.operation, dtype_of(call.element))
                                         : fold(call.operation, values, count);
    }
    Bytes bytes = results.narrowed(call.element);
    if (group_bytes == kRegisterBytes && call.operation != Operation::Add) {
      for (int64_t lane = group - 1; lane >= 0; --lane) {
        const T value = source.lanes[lane];
        if (call.mask->has(lane * size) && (value == results.lanes[0] || std::isnan(value)))
          std::memcpy(&bytes[size], &lane, size);
      }
    }
    std::memcpy(call.target, bytes.data(), kRegisterBytes);
  });
}

void run_cast(const RegisterCall& call, const Conversion& how) {
  // Elements of four bits are converted in pairs.
  const int together = std::min(bits_of(call.element), bits_of(how.to)) < 8 ? 2 : 1;
  const int from_bytes = bits_of(call.element) * together / 8;
  const int to_bytes = bits_of(how.to) * together / 8;
  const int wide = std::max(from_bytes, to_bytes);
  const int narrow = std::min(from_bytes, to_bytes);
  const int offset = wide == narrow ? 0 : how.part * narrow;
  require(offset >= 0 && offset < wide,
          "its RegLayout must pick one of the {} narrow lanes in each wide one", wide / narrow);
  const int lanes = kRegisterBytes / wide;
  alignas(int64_t) Bytes source;
  alignas(int64_t) Bytes result;
  const auto* first = static_cast<const std::byte*>(call.first) + (from_bytes < wide ? offset : 0);
  for (int lane = 0; lane < lanes; ++lane)
    std::copy_n(first + lane * wide, from_bytes, &source[lane * from_bytes]);
  if (!how.saturates && !holds_floats(call.element) && !holds_floats(how.to)) {
    kernels::Converter(dtype_of(call.element), dtype_of(how.to))(source.data(), result.data(),
                                                                 lanes);
  } else {
    convert(call.element, source.data(), how.to, result.data(), lanes * together, how.mode, 1,
            how.saturates && to_bytes < from_bytes);
  }
  write_lanes(call, result, wide, to_bytes < wide ? offset : 0, to_bytes);
}

/// These touch no memory, so the checker need not know their pipe.
void execute(const RegisterCall& call, Site site, FunctionRef<void()> instruction) {
  Core& core = Core::current();
  core.execute(call.name, Pipe::Scalar, site, [&] {
    core.require_vector_core_of_950();
    instruction();
  });
}

}  // namespace
}  // namespace uncanny::aicore

namespace AscendC::machine {

using namespace uncanny::aicore;

void uncanny_aicore_register_compute(const RegisterCall& call, Site site) {
  execute(call, site, [&] { run_lanewise(call); });
}

void uncanny_aicore_register_cast(const RegisterCall& call, const Conversion& how, Site site) {
  execute(call, site, [&] { run_cast(call, how); });
}

void uncanny_aicore_register_compare(const RegisterCall& call, int mode, Site site) {
  execute(call, site, [&] { run_comparison(call, mode); });
}

void uncanny_aicore_register_reduce(const RegisterCall& call, Fold fold, Site site) {
  execute(call, site, [&] { run_reduction(call, fold); });
}

}  // namespace AscendC::machine
