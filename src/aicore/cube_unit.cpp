// The cube: products of matrices, and moves between their layouts.

#include <bit>
#include <cstring>

#include "aicore/core.h"
#include "ascendc/uncanny/small_floats.h"
#include "kernels/elementwise/convert.h"
#include "ops/core/math.h"
#include "ops/core/plan.h"
#include "ops/matmul/matmul.h"

namespace uncanny::aicore {
namespace {

/// A row-major copy of a matrix, in the type in which it is computed.
class Dense {
 public:
  Dense(DType stored, int64_t rows, int64_t columns)
      : dtype_(ops::compute_type(stored)), shape_{rows, columns} {
    constexpr int64_t kMostElements = int64_t{1} << 30;
    require(rows >= 0 && columns >= 0 && shape_.product() <= kMostElements,
            "a matrix may have up to 2^30 elements, but this one is {}", shape_);
    bytes_.resize(shape_.product() * size_of(dtype_));
  }

  void* data() { return bytes_.data(); }

  ops::Tensor declare(ops::Plan& plan) const {
    return plan.add_argument("a matrix", dtype_, shape_, contiguous_strides(shape_));
  }

  void load(Core& core, const Matrix& matrix) {
    if (is_small_float(matrix.operand.element)) return load_float8(core, matrix);
    const DType stored = dtype_of(matrix.operand.element);
    const kernels::Converter widen(stored, dtype_);
    for_each_run(matrix, [&](int64_t offset, int64_t stride, std::byte* dense, int64_t count) {
      widen(core.read(matrix.operand, offset * size_of(stored),
                      ((count - 1) * stride + 1) * size_of(stored)),
            stride, dense, 1, count);
    });
  }

  /// Targets' rows are dense within a tile.
  void store(Core& core, const Matrix& matrix, Atomic atomic) {
    const DType stored = dtype_of(matrix.operand.element);
    const kernels::Converter narrow(dtype_, stored);
    std::vector<std::byte> row(shape_[1] * size_of(stored));
    for_each_run(matrix, [&](int64_t offset, int64_t /*stride*/, std::byte* dense, int64_t count) {
      std::byte* target =
          core.write(matrix.operand, offset * size_of(stored), count * size_of(stored));
      narrow(dense, atomic == Atomic::None ? target : row.data(), count);
      if (atomic != Atomic::None) combine_atomically(atomic, stored, row.data(), target, count);
    });
  }

 private:
  void load_float8(Core& core, const Matrix& matrix) {
    const SmallFormat small = format_of(matrix.operand.element);
    for_each_run(matrix, [&](int64_t offset, int64_t stride, std::byte* dense, int64_t count) {
      const std::byte* codes = core.read(matrix.operand, offset, (count - 1) * stride + 1);
      for (int64_t i = 0; i < count; ++i)
        reinterpret_cast<float*>(dense)[i] = small.decode(std::to_integer<int>(codes[i * stride]));
    });
  }

  template <class Body>
  void for_each_run(const Matrix& matrix, const Body& body) {
    const auto place = [&](int axis, int64_t index) {
      return index / matrix.tile[axis] * matrix.outer[axis] +
             index % matrix.tile[axis] * matrix.inner[axis];
    };
    for (int64_t row = 0; row < shape_[0]; ++row) {
      for (int64_t column = 0; column < shape_[1]; column += matrix.tile[1]) {
        body(place(0, row) + place(1, column), matrix.inner[1],
             &bytes_[(row * shape_[1] + column) * size_of(dtype_)],
             std::min(matrix.tile[1], shape_[1] - column));
      }
    }
  }

  DType dtype_;
  Dims shape_;
  std::vector<std::byte> bytes_;
};

void scale_columns(Core& core, const CubeCall& call, float* matrix) {
  std::vector<uint64_t> words(call.n, call.scale);
  if (call.column_scales.data != nullptr) {
    const int64_t bytes = call.n * int64_t{sizeof(uint64_t)};
    std::memcpy(words.data(), core.read(call.column_scales, 0, bytes), bytes);
  }
  constexpr uint32_t kTopNineteenBits = 0xffffe000;  // A card reads no more of a scale.
  for (int64_t i = 0; i < call.m * call.n; ++i)
    matrix[i] *= std::bit_cast<float>(static_cast<uint32_t>(words[i % call.n] & kTopNineteenBits));
}

void run_cube(Core& core, CubeCall call) {
  const bool only_moves = call.b.tile[0] == 0;
  if (only_moves && is_small_float(call.a.operand.element) &&
      call.a.operand.element == call.c.operand.element)
    call.a.operand.element = call.c.operand.element = Element::Int8;
  ops::Plan plan;
  const ops::Plan::Scope scope(plan);
  std::deque<Dense> matrices;
  std::vector<void*> addresses;
  const auto declare = [&](DType stored, int64_t rows, int64_t columns) {
    addresses.push_back(matrices.emplace_back(stored, rows, columns).data());
    return matrices.back().declare(plan);
  };
  const auto load = [&](const Matrix& matrix, int64_t rows, int64_t columns) {
    const Element element = matrix.operand.element;
    const ops::Tensor tensor =
        declare(is_small_float(element) ? DType::Float32 : dtype_of(element), rows, columns);
    matrices.back().load(core, matrix);
    return tensor;
  };

  const ops::Tensor a = load(call.a, call.m, call.k);
  ops::Expr result = only_moves ? a : ops::matmul(a, load(call.b, call.k, call.n));
  if (call.bias.data != nullptr)
    result = result + load({call.bias, {1, call.n + 1}, {0, 0}, {0, 1}}, 1, call.n);
  if (call.relu) result = relu(result);
  const bool is_scaled = call.scale != kUnscaled || call.column_scales.data != nullptr;
  ops::assign(declare(is_scaled ? DType::Float32 : a.dtype, call.m, call.n), result);
  plan.finish();
  plan.run(addresses, [](int /*argument*/, const Dims& /*shape*/) {});
  if (is_scaled) scale_columns(core, call, static_cast<float*>(matrices.back().data()));

  const Atomic setting = core.atomic;
  const bool obeys_setting = call.c.operand.memory == Memory::Global && only_moves;
  core.atomic = call.accumulates ? Atomic::Add : (obeys_setting ? setting : Atomic::None);
  matrices.back().store(core, call.c, core.atomic);
  core.atomic = setting;
}

}  // namespace
}  // namespace uncanny::aicore

namespace AscendC::machine {

using namespace uncanny::aicore;

void uncanny_aicore_cube(const CubeCall& call, Site site) {
  Core& core = Core::current();
  core.execute(call.name, call.pipe, site, [&] { run_cube(core, call); });
}

}  // namespace AscendC::machine
