#include "ops/formats/nibbles.h"

#include "base/parallel.h"
#include "ops/core/expr.h"
#include "ops/core/step.h"

namespace uncanny::ops {

Tensor pack_nibbles(const Tensor& values, int64_t axis) {
  const Tensor rows = dense(values.transpose(axis, -1));
  const Tensor bytes = empty(rows.shape.with(-1, rows.shape[-1] / 2), DType::UInt8);
  step({rows}, {bytes}, [=](const Frame& frame) {
    const auto* in = frame.in<uint8_t>(rows);
    auto* out = frame.out<uint8_t>(bytes);
    parallel_for(bytes.numel(), grain_for(1), [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) out[i] = (in[2 * i] & 15) | (in[2 * i + 1] << 4);
    });
  });
  return bytes.transpose(axis, -1);
}

Tensor unpack_nibbles(const Tensor& packed, DType dtype, int64_t axis) {
  const Tensor bytes = dense(packed.transpose(axis, -1)).reinterpret(DType::Int8);
  const Tensor values = empty(bytes.shape.with(-1, 2 * bytes.shape[-1]), dtype);
  step({bytes}, {values}, [=](const Frame& frame) {
    const auto* in = frame.in<int8_t>(bytes);
    auto* out = frame.out<int8_t>(values);
    parallel_for(bytes.numel(), grain_for(1), [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        out[2 * i] = static_cast<int8_t>(in[i] << 4) >> 4;
        out[2 * i + 1] = in[i] >> 4;
      }
    });
  });
  return values.transpose(axis, -1);
}

}  // namespace uncanny::ops
