// sigmoid(convolution + bias) with a 3 x 3 filter, in PTO tiles. Each block makes one row of the
// output: its cube core sums nine products, and its two vector cores each finish half of the row.
#include <pto/pto-inst.hpp>

using namespace pto;

constexpr int kChannels = 64;  // In and out.
constexpr int kFilter = 3;
constexpr int kMostPixels = 128;  // In a row of the output.
constexpr int kSumsReady = 0;     // A flag between cores.

// A matrix in global memory, with a column for each channel.
template <class T>
using Rows = GlobalTensor<T, Shape<1, 1, 1, DYNAMIC, kChannels>, Stride<1, 1, 1, kChannels, 1>>;

// Makes one pipe wait for what another has been given so far.
template <pipe_t kEarlier, pipe_t kLater>
AICORE void order() {
  set_flag(kEarlier, kLater, EVENT_ID0);
  wait_flag(kEarlier, kLater, EVENT_ID0);
}

#if defined(__DAV_CUBE__)
template <int kRows>
using InL1 = Tile<TileType::Mat, half, kRows, kChannels, BLayout::ColMajor, DYNAMIC, kChannels,
                  SLayout::RowMajor>;

AICORE void convolve_row(__gm__ half* x, __gm__ half* weight, __gm__ float* sums, int width) {
  const int pixels = width - kFilter + 1;
  InL1<kMostPixels> inputs(pixels);
  InL1<kChannels> weights(kChannels);
  TileLeft<half, kMostPixels, kChannels, DYNAMIC> left(pixels);
  TileRight<half, kChannels, kChannels> right;
  TileAcc<float, kMostPixels, kChannels, DYNAMIC> total(pixels);
  TASSIGN(inputs, 0);
  TASSIGN(weights, kMostPixels * kChannels * sizeof(half));
  TASSIGN(left, 0);  // These three each have a buffer of their own.
  TASSIGN(right, 0);
  TASSIGN(total, 0);

  for (int tap = 0; tap < kFilter * kFilter; ++tap) {
    const int first_pixel = tap / kFilter * width + tap % kFilter;
    order<PIPE_MTE1, PIPE_MTE2>();
    TLOAD(inputs, Rows<half>(x + first_pixel * kChannels, {pixels}));
    TLOAD(weights, Rows<half>(weight + tap * kChannels * kChannels, {kChannels}));
    order<PIPE_MTE2, PIPE_MTE1>();
    order<PIPE_M, PIPE_MTE1>();
    TMOV(left, inputs);
    TMOV(right, weights);
    order<PIPE_MTE1, PIPE_M>();
    if (tap == 0) {
      TMATMUL(total, left, right);
    } else {
      TMATMUL_ACC(total, total, left, right);
    }
  }
  order<PIPE_M, PIPE_FIX>();
  TSTORE(Rows<float>(sums, {pixels}), total);
}
#else
template <class T>
using InVector = Tile<TileType::Vec, T, kMostPixels / 2, kChannels, BLayout::RowMajor, DYNAMIC>;

AICORE void activate(__gm__ float* sums, __gm__ float* bias, __gm__ half* y, int pixels) {
  constexpr int kBytes = kMostPixels / 2 * kChannels * sizeof(float);
  InVector<float> values(pixels), biases(pixels), bias_row(1);
  InVector<half> results(pixels);
  TASSIGN(values, 0);
  TASSIGN(biases, kBytes);
  TASSIGN(bias_row, 2 * kBytes);
  TASSIGN(results, 3 * kBytes);

  TLOAD(values, Rows<float>(sums, {pixels}));
  TLOAD(bias_row, Rows<float>(bias, {1}));
  order<PIPE_MTE2, PIPE_V>();
  TCOLEXPAND(biases, bias_row);
  pipe_barrier(PIPE_V);
  TADD(values, values, biases);
  pipe_barrier(PIPE_V);
  TMULS(values, values, -1);
  pipe_barrier(PIPE_V);
  TEXP(values, values);
  pipe_barrier(PIPE_V);
  TADDS(values, values, 1);
  pipe_barrier(PIPE_V);
  TRECIP(biases, values);
  pipe_barrier(PIPE_V);
  TCVT(results, biases, RoundMode::CAST_RINT);
  order<PIPE_V, PIPE_MTE3>();
  TSTORE(Rows<half>(y, {pixels}), results);
}
#endif

// x is height x width x channels, and the weight is 3 x 3 x channels in x channels out. `sums` is
// room of the output's shape, through which the cube core hands its work over.
extern "C" __global__ AICORE void conv_sigmoid(__gm__ half* x, __gm__ half* weight,
                                               __gm__ float* bias, __gm__ float* sums,
                                               __gm__ half* y, int width) {
  const int pixels = width - kFilter + 1;
  const int64_t row = get_block_idx();
#if defined(__DAV_CUBE__)
  convolve_row(x + row * width * kChannels, weight, sums + row * pixels * kChannels, width);
  constexpr int kToOwnVectorCores = 2;
  ffts_cross_core_sync(PIPE_FIX, 1 | kToOwnVectorCores << 4 | kSumsReady << 8);
#else
  const int first = get_subblockid() * pixels / 2;
  const int end = (get_subblockid() + 1) * pixels / 2;
  const int64_t offset = (row * pixels + first) * kChannels;
  wait_flag_dev(kSumsReady);
  if (end > first) activate(sums + offset, bias, y + offset, end - first);
#endif
}
