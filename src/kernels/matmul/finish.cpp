#include "kernels/matmul/finish.h"

#include "base/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/finish.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

/// Rows of floats that an activation replaces.
struct Rows {
  float* data;
  int64_t count;
  int64_t length;
  int64_t stride;
};

template <class Function>
HWY_FLATTEN void map_rows(Rows rows, const Function& function) {
  if (rows.stride == rows.length) rows = {rows.data, 1, rows.count * rows.length, 0};
  for (int64_t row = 0; row < rows.count; ++row) {
    float* values = rows.data + row * rows.stride;
    transform(rows.length, function, values, values);
  }
}

/// For an activation that is more than a bound.
void activate(const Activation& activation, const Rows& rows) {
  const Floats slope = splat(activation.slope);
  switch (activation.kind) {
    using enum Activation::Kind;
    case LeakyRelu:
      return map_rows(rows, [&](Floats x) HWY_ATTR {
        return hn::IfThenElse(hn::Lt(x, splat(0)), hn::Mul(x, slope), x);
      });
    case HardSwish:
      return map_rows(rows, [](Floats x) HWY_ATTR { return hardswish(x); });
    case Sigmoid:
      return map_rows(rows, [](Floats x) HWY_ATTR { return sigmoid(x); });
    case Tanh:
      return map_rows(rows, [](Floats x) HWY_ATTR { return tanh(x); });
    case Silu:
      return map_rows(rows, [](Floats x) HWY_ATTR { return silu(x); });
    case Gelu:
      return map_rows(rows, [](Floats x) HWY_ATTR { return gelu(x); });
    case GeluTanh:
      return map_rows(rows, [](Floats x) HWY_ATTR { return gelu_tanh(x); });
    case None:
    case Relu:
    case Clamp:
      return;
  }
}

/// All of the epilogue but `activate`. The result, and so the addend, is of type T.
template <class T, class Target>
void add_terms(const SumsBlock& block, const Epilogue& given, Target* first, int64_t stride) {
  const Epilogue epilogue = given;
  const Floats floor = splat(epilogue.activation.floor());
  const Floats ceiling = splat(epilogue.activation.ceiling());
  const int64_t columns = block.columns;
  const float* column_bias =
      epilogue.column_bias != nullptr ? epilogue.column_bias + block.first_column_bias : nullptr;
  for (int64_t row = 0; row < block.rows; ++row) {
    const int64_t offset = block.offset + row * block.stride;
    const float* sums = block.sums + row * block.sums_stride;
    const T* addend =
        epilogue.addend != nullptr ? static_cast<const T*>(epilogue.addend) + offset : nullptr;
    Target* target = first + row * stride;
    // Adding minus zero changes nothing, not even the sign of a zero.
    const Floats row_bias =
        splat(epilogue.row_bias != nullptr
                  ? epilogue.row_bias[block.first_row_bias + row * block.row_bias_step]
                  : -0.0F);
    const auto result = [&](int64_t i, const auto& read) HWY_ATTR {
      Floats x = hn::MulAdd(read(sums + i), splat(epilogue.alpha), row_bias);
      if (column_bias != nullptr) x = hn::Add(x, read(column_bias + i));
      if (addend != nullptr) x = hn::MulAdd(read(addend + i), splat(epilogue.beta), x);
      return bounded(x, floor, ceiling);
    };
    // Rows are short and far apart, so the processor does not foresee the next one.
    const int64_t ahead = row + 1 < block.rows ? block.stride : 0;
    int64_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) {
      prefetch_to_write(target + (ahead != 0 ? stride : 0) + i);
      if (addend != nullptr) __builtin_prefetch(addend + ahead + i);
      store(result(i, [](const auto* source) HWY_ATTR { return load(source); }), target + i);
    }
    if (const int64_t tail = columns - i; tail > 0) {
      const auto read = [tail](const auto* source) HWY_ATTR { return load_first(source, tail); };
      store_first(result(i, read), target + i, tail);
    }
  }
}

template <class T>
void finish_halves(const SumsBlock& block, const Destination& destination) {
  T* result = static_cast<T*>(destination.data) + block.offset;
  const Epilogue& epilogue = destination.epilogue;
  if (epilogue.activation.is_bound()) return add_terms<T>(block, epilogue, result, block.stride);
  const Scratch<float> wide(block.rows * block.columns);
  add_terms<T>(block, epilogue, wide.data(), block.columns);
  activate(epilogue.activation, {wide.data(), block.rows, block.columns, block.columns});
  for (int64_t row = 0; row < block.rows; ++row) {
    transform(
        block.columns, [](Floats x) HWY_ATTR { return x; }, result + row * block.stride,
        &wide[row * block.columns]);
  }
}

void target_finish(const SumsBlock& block, const Destination& destination) {
  if (destination.dtype == DType::Float16) return finish_halves<Half>(block, destination);
  if (destination.dtype == DType::BFloat16) return finish_halves<BFloat16>(block, destination);
  const Epilogue& epilogue = destination.epilogue;
  float* result = static_cast<float*>(destination.data) + block.offset;
  const bool has_bounds =
      epilogue.activation.is_bound() && epilogue.activation.kind != Activation::Kind::None;
  if (block.sums != result || epilogue.has_terms() || has_bounds) {
    add_terms<float>(block, epilogue, result, block.stride);
  }
  activate(epilogue.activation, {result, block.rows, block.columns, block.stride});
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_finish);

void finish(const SumsBlock& block, const Destination& destination) {
  HWY_DYNAMIC_DISPATCH(target_finish)(block, destination);
}

void sum_and_finish(const SumsBlock& block, const Destination& destination,
                    FunctionRef<void(const TileEpilogue*)> sum) {
  const Epilogue& whole = destination.epilogue;
  const bool in_result = destination.dtype == DType::Float32 &&
                         block.sums == static_cast<float*>(destination.data) + block.offset;
  if (!in_result || whole.alpha != 1 || whole.beta != 1) {
    sum(nullptr);
    finish(block, destination);
    return;
  }
  const auto from = [](const void* values, int64_t first) {
    return values != nullptr ? static_cast<const float*>(values) + first : nullptr;
  };
  const TileEpilogue epilogue{
      from(whole.row_bias, block.first_row_bias), from(whole.column_bias, block.first_column_bias),
      from(whole.addend, block.offset), whole.activation.floor(), whole.activation.ceiling()};
  sum(whole.is_identity() ? nullptr : &epilogue);
  if (whole.activation.is_bound()) return;
  finish(block, {destination.data, destination.dtype, {.activation = whole.activation}});
}

void multiply_and_finish(BlockProduct product, const SumsBlock& block,
                         const Destination& destination) {
  sum_and_finish(block, destination, [&](const TileEpilogue* epilogue) {
    product.epilogue = epilogue;
    multiply(product);
  });
}

}  // namespace uncanny::kernels
#endif
