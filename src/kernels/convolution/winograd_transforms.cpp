#include "kernels/convolution/winograd_transforms.h"

#include <numbers>

#include "kernels/matmul/micro_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/winograd_transforms.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/storage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

// F(2, 3) interpolates at 0, 1, -1 and infinity. F(4, 3) does at 0, a, -a, b, -b and infinity, with
// a = 1 / sqrt 2 and b = sqrt 2, which lose less precision than the customary 1 and 2.
constexpr float kB = std::numbers::sqrt2_v<float>;
constexpr float kA = kB / 2;

/// x * factor + y.
HWY_INLINE Floats scaled_plus(Floats x, float factor, Floats y) {
  return hn::MulAdd(x, splat(factor), y);
}

HWY_INLINE void input_line(const Floats (&d)[4], Floats (&out)[4]) {
  out[0] = hn::Sub(d[0], d[2]);
  out[1] = hn::Add(d[2], d[1]);
  out[2] = hn::Sub(d[2], d[1]);
  out[3] = hn::Sub(d[3], d[1]);
}

HWY_INLINE void input_line(const Floats (&d)[6], Floats (&out)[6]) {
  const Floats even_a = scaled_plus(d[2], -2, d[4]);
  const Floats odd_a = scaled_plus(d[1], -2, d[3]);
  const Floats even_b = scaled_plus(d[2], -0.5F, d[4]);
  const Floats odd_b = scaled_plus(d[1], -0.5F, d[3]);
  out[0] = scaled_plus(d[2], -2.5F, hn::Add(d[0], d[4]));
  out[1] = hn::MulAdd(odd_a, splat(kA), even_a);
  out[2] = hn::NegMulAdd(odd_a, splat(kA), even_a);
  out[3] = hn::MulAdd(odd_b, splat(kB), even_b);
  out[4] = hn::NegMulAdd(odd_b, splat(kB), even_b);
  out[5] = scaled_plus(d[3], -2.5F, hn::Add(d[1], d[5]));
}

HWY_INLINE void weight_line(const Floats (&g)[3], Floats (&out)[4]) {
  const Floats even = hn::Mul(hn::Add(g[0], g[2]), splat(0.5F));
  out[0] = g[0];
  out[1] = scaled_plus(g[1], 0.5F, even);
  out[2] = scaled_plus(g[1], -0.5F, even);
  out[3] = g[2];
}

HWY_INLINE void weight_line(const Floats (&g)[3], Floats (&out)[6]) {
  const Floats even_a = hn::Mul(scaled_plus(g[2], 0.5F, g[0]), splat(-2.0F / 3));
  const Floats even_b = hn::Mul(scaled_plus(g[2], 2, g[0]), splat(1.0F / 6));
  out[0] = g[0];
  out[1] = scaled_plus(g[1], -kB / 3, even_a);
  out[2] = scaled_plus(g[1], kB / 3, even_a);
  out[3] = scaled_plus(g[1], kB / 6, even_b);
  out[4] = scaled_plus(g[1], -kB / 6, even_b);
  out[5] = g[2];
}

HWY_INLINE void output_line(const Floats (&m)[4], Floats (&out)[2]) {
  out[0] = hn::Add(m[0], hn::Add(m[1], m[2]));
  out[1] = hn::Add(m[3], hn::Sub(m[1], m[2]));
}

HWY_INLINE void output_line(const Floats (&m)[6], Floats (&out)[4]) {
  const Floats even_a = hn::Add(m[1], m[2]);
  const Floats even_b = hn::Add(m[3], m[4]);
  const Floats odd_a = hn::Mul(hn::Sub(m[1], m[2]), splat(kA));
  const Floats odd_b = hn::Mul(hn::Sub(m[3], m[4]), splat(kB));
  out[0] = hn::Add(m[0], hn::Add(even_a, even_b));
  out[1] = hn::Add(odd_a, odd_b);
  out[2] = scaled_plus(even_a, 0.5F, hn::Add(even_b, even_b));
  out[3] = scaled_plus(odd_a, 0.5F, scaled_plus(odd_b, 2, m[5]));
}

/// A square of vectors in memory.
template <class Float>
struct Square {
  Float* data;
  int64_t row_stride;
  int64_t column_stride;
};

/// Applies `kLine` down the columns of a square and then along its rows. Only the first `rows` and
/// `columns` of the result are stored.
template <int kIn, int kOut, void (*kLine)(const Floats (&)[kIn], Floats (&)[kOut])>
HWY_INLINE void transform_square(const Square<const float>& from, const Square<float>& to,
                                 int64_t rows = kOut, int64_t columns = kOut) {
  Floats halfway[kOut][kIn];
  for (int x = 0; x < kIn; ++x) {
    Floats in[kIn];
    Floats out[kOut];
    HWY_UNROLL(6)
    for (int y = 0; y < kIn; ++y) {
      in[y] = load(from.data + y * from.row_stride + x * from.column_stride);
    }
    kLine(in, out);
    HWY_UNROLL(6)
    for (int y = 0; y < kOut; ++y) halfway[y][x] = out[y];
  }
  for (int y = 0; y < kOut && y < rows; ++y) {
    Floats out[kOut];
    kLine(halfway[y], out);
    HWY_UNROLL(6)
    for (int x = 0; x < kOut; ++x) {
      if (x < columns) store(out[x], to.data + y * to.row_stride + x * to.column_stride);
    }
  }
}

template <int kSide>
void inputs_of_side(const WinogradPatch& patch, const float* pixels, int64_t pitch, float* points) {
  constexpr int kPoints = kSide + 2;
  const int64_t stride = patch.point_stride;
  for (int64_t y = 0; y < patch.rows; y += kSide) {
    for (int64_t x = 0; x < patch.columns; x += kSide, points += patch.tile_stride) {
      for (int64_t lane = 0; lane < kMostLanes; lane += kLanes) {
        transform_square<kPoints, kPoints, input_line>(
            {pixels + y * pitch + x * kMostLanes + lane, pitch, kMostLanes},
            {points + lane, kPoints * stride, stride});
      }
    }
  }
}

template <int kSide>
void outputs_of_side(const WinogradPatch& patch, const float* points, float* pixels) {
  constexpr int kPoints = kSide + 2;
  const int64_t stride = patch.point_stride;
  const int64_t pitch = patch.columns * kMostLanes;
  for (int64_t y = 0; y < patch.rows; y += kSide) {
    for (int64_t x = 0; x < patch.columns; x += kSide, points += patch.tile_stride) {
      for (int64_t lane = 0; lane < kMostLanes; lane += kLanes) {
        transform_square<kPoints, kSide, output_line>(
            {points + lane, kPoints * stride, stride},
            {pixels + y * pitch + x * kMostLanes + lane, pitch, kMostLanes}, patch.rows - y,
            patch.columns - x);
      }
    }
  }
}

template <int kSide>
void weights_of_side(const float* taps, int64_t channels, int64_t width, float* points,
                     int64_t stride) {
  constexpr int kPoints = kSide + 2;
  for (int64_t channel = 0; channel < channels; ++channel, taps += 9 * width, points += width) {
    for (int64_t lane = 0; lane < width; lane += kLanes) {
      transform_square<3, kPoints, weight_line>({taps + lane, 3 * width, width},
                                                {points + lane, kPoints * stride, stride});
    }
  }
}

void target_transform_inputs(const WinogradPatch& patch, const float* pixels, int64_t pitch,
                             float* points) {
  (patch.side == 2 ? inputs_of_side<2> : inputs_of_side<4>)(patch, pixels, pitch, points);
}

void target_transform_outputs(const WinogradPatch& patch, const float* points, float* pixels) {
  (patch.side == 2 ? outputs_of_side<2> : outputs_of_side<4>)(patch, points, pixels);
}

void target_transform_weights(int64_t side, const float* taps, int64_t channels, int64_t width,
                              float* points, int64_t point_stride) {
  (side == 2 ? weights_of_side<2> : weights_of_side<4>)(taps, channels, width, points,
                                                        point_stride);
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_transform_inputs);
HWY_EXPORT(target_transform_outputs);
HWY_EXPORT(target_transform_weights);

void transform_inputs(const WinogradPatch& patch, const float* pixels, int64_t pitch,
                      float* points) {
  HWY_DYNAMIC_DISPATCH(target_transform_inputs)(patch, pixels, pitch, points);
}

void transform_outputs(const WinogradPatch& patch, const float* points, float* pixels) {
  HWY_DYNAMIC_DISPATCH(target_transform_outputs)(patch, points, pixels);
}

void transform_weights(int64_t side, const float* taps, int64_t channels, int64_t width,
                       float* points, int64_t point_stride) {
  HWY_DYNAMIC_DISPATCH(target_transform_weights)(side, taps, channels, width, points, point_stride);
}

}  // namespace uncanny::kernels
#endif
