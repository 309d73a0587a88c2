#include "kernels/convolution/convolution.h"

#include <cstring>
#include <string>

#include "base/dims.h"
#include "kernels/convolution/winograd.h"
#include "kernels/each_target.h"
#include "kernels/float_arrays.h"
#include "kernels/tuning.h"

namespace uncanny::kernels {
namespace {

ConvolutionAxis axis_of(int64_t input, int64_t kernel, int64_t stride, int64_t padding,
                        int64_t dilation = 1) {
  const int64_t output = (input + 2 * padding - dilation * (kernel - 1) - 1) / stride + 1;
  return {input, std::max<int64_t>(output, 1), kernel, stride, dilation, padding};
}

Convolution square(int64_t batch, int64_t groups, int64_t ins, int64_t outs,
                   const ConvolutionAxis& axis) {
  return {DType::Float32, batch, groups, ins, outs, {ConvolutionAxis{}, axis, axis}};
}

std::string describe(const Convolution& shape) {
  std::string text = format("{}, batch {}, {} x {} -> {}", shape.dtype, shape.batch, shape.groups,
                            shape.in_channels, shape.out_channels);
  for (const ConvolutionAxis& a : shape.axes) {
    text += format(" {}", Dims{a.input, a.output, a.kernel, a.stride, a.dilation, a.padding});
  }
  return text;
}

/// Calls `visit(input, weight, output)` with the offsets of each multiply-add.
template <class Visit>
void for_each_term(const Convolution& shape, const Visit& visit) {
  const auto& [z, y, x] = shape.axes;
  const int64_t inputs = shape.input_size();
  const int64_t outputs = shape.output_size();
  const int64_t taps = shape.taps();
  for (int64_t output = 0; output < outputs; ++output) {
    const Dims at = unravel(output, {z.output, y.output, x.output});
    for (int64_t tap = 0; tap < taps; ++tap) {
      const Dims window = unravel(tap, {z.kernel, y.kernel, x.kernel});
      int64_t input = 0;
      bool inside = true;
      for (int i = 0; i < 3; ++i) {
        const ConvolutionAxis& a = shape.axes[i];
        const int64_t position = at[i] * a.stride + window[i] * a.dilation - a.padding;
        inside = inside && position >= 0 && position < a.input;
        input = input * a.input + position;
      }
      for (int64_t plane = 0; inside && plane < shape.batch * shape.groups; ++plane) {
        for (int64_t out = 0; out < shape.out_channels; ++out) {
          const int64_t filter = plane % shape.groups * shape.out_channels + out;
          for (int64_t in = 0; in < shape.in_channels; ++in) {
            visit((plane * shape.in_channels + in) * inputs + input,
                  (filter * shape.in_channels + in) * taps + tap,
                  (plane * shape.out_channels + out) * outputs + output);
          }
        }
      }
    }
  }
}

/// Clears most pixels in every channel, so that many windows hold nothing and their tiles do.
void punch_holes(const Convolution& shape, FloatArray& input, Dice& dice) {
  const int64_t size = shape.input_size();
  for (int64_t pixel = 0; pixel < shape.batch * size; ++pixel) {
    if (dice.one_in(12)) continue;
    for (int64_t channel = 0; channel < shape.in_channels; ++channel) {
      const int64_t offset = (pixel / size * shape.in_channels + channel) * size + pixel % size;
      std::memset(element_at(input.data(), input.dtype(), offset), 0, size_of(input.dtype()));
    }
  }
}

void check_convolution(Convolution shape, Dice& dice, bool with_holes = false) {
  const DType dtype = shape.dtype = dice.dtype();
  INFO(describe(shape));
  const int64_t ins = shape.groups * shape.in_channels;
  const int64_t outs = shape.groups * shape.out_channels;
  FloatArray input(dtype, shape.batch * ins * shape.input_size(), dice);
  if (with_holes) punch_holes(shape, input, dice);
  const FloatArray weights(dtype, outs * shape.in_channels * shape.taps(), dice);
  const FloatArray gradient(dtype, shape.batch * outs * shape.output_size(), dice);
  const std::vector<double> x = input.values();
  const std::vector<double> w = weights.values();
  const std::vector<double> dy = gradient.values();
  std::vector<double> y(dy.size());
  std::vector<double> dx(x.size());
  std::vector<double> dw(w.size());
  for_each_term(shape, [&](int64_t i, int64_t k, int64_t o) {
    y[o] += x[i] * w[k];
    dx[i] += dy[o] * w[k];
    dw[k] += dy[o] * x[i];
  });
  const RandomEpilogue forward(dtype, std::ssize(y), outs, shape.output_size(), false, dice);
  const RandomEpilogue backward(dtype, std::ssize(x), ins, shape.input_size(), false, dice);
  y = forward.applied_to(y);
  dx = backward.applied_to(dx);

  for_each_target([&] {
    const auto run = [&](const Destination& to) {
      convolve(shape, input.data(), weights.data(), to);
    };
    check_close(forward.result_of(run), y, shape.in_channels * shape.taps());

    const auto run_transposed = [&](const Destination& to) {
      convolve_transposed(shape, gradient.data(), weights.data(), to);
    };
    check_close(backward.result_of(run_transposed), dx, shape.out_channels * shape.taps());

    FloatArray result(dtype, std::ssize(dw), dice);
    convolution_weight_gradient(shape, input.data(), gradient.data(), result.data());
    check_close(result, dw, shape.batch * shape.output_size());
  });
}

/// The input has channels innermost, with gaps between its pixels, or else is planar.
void check_channels_last(Convolution shape, Dice& dice) {
  const DType dtype = shape.dtype = dice.dtype();
  const int64_t ins = shape.groups * shape.in_channels;
  const int64_t outs = shape.groups * shape.out_channels;
  const int64_t size = shape.input_size();
  const int64_t width = shape.axes[2].input;
  const int64_t pixel = ins + (dice.one_in(3) ? 3 : 0);
  const ImageStrides strides =
      dice.one_in(4) ? shape.input_strides() : ImageStrides{size * pixel, 1, width * pixel, pixel};
  shape.channels_last = strides;
  INFO(describe(shape), ", pixels ", strides.column, " apart");
  const FloatArray input(dtype, shape.batch * strides.image, dice);
  const FloatArray weights(dtype, outs * shape.in_channels * shape.taps(), dice);
  const std::vector<double> x = input.values();
  const std::vector<double> w = weights.values();
  const int64_t outputs = shape.output_size();
  std::vector<double> y(shape.batch * outputs * outs);
  for_each_term(shape, [&](int64_t i, int64_t k, int64_t o) {
    const int64_t place = i / size / ins * strides.image + i / size % ins * strides.channel +
                          i % size * strides.column;
    y[(o / outputs / outs * outputs + o % outputs) * outs + o / outputs % outs] += x[place] * w[k];
  });
  RandomEpilogue epilogue(dtype, std::ssize(y), 1, outs, true, dice);
  epilogue.drop_row_bias();
  y = epilogue.applied_to(y);
  for_each_target([&] {
    const auto run = [&](const Destination& to) {
      convolve(shape, input.data(), weights.data(), to);
    };
    check_close(epilogue.result_of(run), y, shape.in_channels * shape.taps());
  });
}

TEST_CASE("random convolutions with channels last agree with float64") {
  Dice dice(7);
  int checked = 0;
  for (int i = 0; i < 400; ++i) {
    Convolution shape{DType::Float32, dice.between(1, 3), dice.between(1, 3), dice.between(1, 20),
                      dice.between(4, 40)};
    if (i % 2 == 0) shape = {DType::Float32, dice.between(1, 3), dice.between(8, 70), 1, 1};
    const int64_t rank = dice.between(1, 2);
    for (int64_t a = 3 - rank; a < 3; ++a) {
      const Dims given{dice.between(1, rank == 1 ? 150 : 16), dice.between(1, 5),
                       dice.between(1, 2), dice.between(0, 3), dice.between(1, 2)};
      shape.axes[a] = axis_of(given[0], given[1], given[2], given[3], given[4]);
    }
    if (!suits_channels_last(shape)) continue;
    check_channels_last(shape, dice);
    ++checked;
  }
  CHECK(checked > 250);
}

TEST_CASE("convolutions with channels last that span several tasks agree with float64") {
  Dice dice(8);
  Convolution wide = square(1, 1, 4, 16, axis_of(3, 3, 1, 1));
  wide.axes[2] = axis_of(1300, 3, 1, 1);
  for (const Convolution& shape : {
           square(1, 1, 3, 32, axis_of(90, 7, 2, 3)),
           square(2, 1, 128, 72, axis_of(9, 3, 2, 1)),
           square(3, 1, 5, 1100, axis_of(4, 2, 1, 0)),
           square(2, 24, 8, 8, axis_of(14, 3, 1, 1)),
           square(2, 1, 3, 48, axis_of(64, 32, 32, 0)),
           square(1, 40, 1, 1, axis_of(120, 3, 1, 1)),
           square(1, 384, 1, 1, axis_of(14, 7, 1, 3)),
           square(3, 100, 1, 1, axis_of(29, 5, 2, 2)),
           square(2, 1, 33, 47, axis_of(13, 3, 1, 0)),
           square(1, 1, 32, 32, axis_of(27, 3, 1, 1)),
           wide,
       }) {
    REQUIRE(suits_channels_last(shape));
    check_channels_last(shape, dice);
  }
}

TEST_CASE("no adjustment of the sizes changes a bit of a result") {
  Dice dice(9);
  for (Convolution shape :
       {square(1, 1, 200, 600, axis_of(28, 1, 1, 0)), square(1, 96, 1, 1, axis_of(70, 3, 1, 1)),
        square(2, 1, 40, 150, axis_of(30, 3, 2, 1)), square(1, 1, 48, 48, axis_of(36, 3, 1, 1))}) {
    const int64_t ins = shape.groups * shape.in_channels;
    const int64_t outs = shape.groups * shape.out_channels;
    const FloatArray input(shape.dtype, shape.batch * ins * shape.input_size(), dice);
    const FloatArray weights(shape.dtype, outs * shape.in_channels * shape.taps(), dice);
    const auto result_with = [&](std::string_view adjustment) {
      const Adjustments::Scope scope(Adjustments::named(adjustment));
      std::vector<float> result(shape.batch * outs * shape.output_size());
      convolve(shape, input.data(), weights.data(), {.data = result.data()});
      return result;
    };
    for (const bool is_planar : {true, false}) {
      const int64_t row = shape.axes[2].input * ins;
      if (!is_planar) shape.channels_last = ImageStrides{shape.input_size() * ins, 1, row, ins};
      const std::vector<float> usual = result_with("");
      for (const std::string_view name : Adjustments::names()) {
        INFO(describe(shape), is_planar ? ", planar, " : ", channels last, ", name);
        CHECK((result_with(name) == usual));
      }
    }
  }
}

TEST_CASE("random convolutions and their gradients agree with float64") {
  Dice dice(3);
  for (int i = 0; i < 300; ++i) {
    Convolution shape{DType::Float32, dice.between(1, 3), dice.between(1, 3), dice.between(1, 6),
                      dice.between(1, 14)};
    const int64_t rank = dice.between(1, 3);
    for (int64_t a = 3 - rank; a < 3; ++a) {
      const int64_t input = dice.between(1, rank == 1 ? 150 : 40 / rank);
      ConvolutionAxis& axis = shape.axes[a] = axis_of(input, 1, 1, 0);
      if (dice.one_in(5)) continue;
      const Dims rest{dice.between(1, 4), dice.between(1, 3), dice.between(-1, 3),
                      dice.between(1, 3)};
      axis = axis_of(input, rest[0], rest[1], rest[2], rest[3]);
      axis.output += dice.one_in(4) ? 1 : 0;
    }
    check_convolution(shape, dice);
  }
}

TEST_CASE("convolutions that span several tiles and blocks agree with float64") {
  Dice dice(4);
  for (const Convolution& shape : {
           square(1, 3, 1, 1, axis_of(150, 5, 1, 2)),
           square(2, 70, 1, 1, axis_of(14, 3, 2, 1)),
           square(3, 40, 1, 2, axis_of(7, 7, 1, 3)),
           square(1, 1, 3, 3, axis_of(160, 3, 1, 1)),
           square(1, 1, 3, 13, axis_of(90, 7, 2, 3)),
           square(5, 1, 300, 14, axis_of(7, 1, 1, 0)),
           square(1, 1, 270, 7, axis_of(20, 1, 1, 0)),
           square(3, 1, 5, 540, axis_of(6, 1, 2, 0)),
           square(1, 1, 80, 13, axis_of(32, 3, 2, 1)),
           square(2, 1, 3, 8, axis_of(64, 32, 32, 0)),
           square(0, 1, 3, 8, axis_of(5, 3, 1, 0)),
           square(1, 1, 0, 8, axis_of(5, 3, 1, 0)),
       }) {
    check_convolution(shape, dice);
  }
  Convolution wide = square(1, 1, 2, 12, axis_of(7, 3, 1, 1));
  wide.axes[2] = axis_of(900, 3, 1, 1);
  check_convolution(wide, dice);
}

TEST_CASE("stencils of each height agree with float64") {
  Dice dice(6);
  for (int i = 0; i < 60; ++i) {
    Convolution shape{DType::Float32, dice.between(1, 3), dice.between(1, 3), dice.between(1, 2),
                      dice.between(1, 3)};
    if (i % 4 == 0) shape.axes[0] = axis_of(3, 2, 1, 1);
    shape.axes[1] = axis_of(dice.between(1, 20), 3 + i % 3 * 2, 1, 3);
    shape.axes[2] = axis_of(dice.between(1, 40), 3, 1 + i % 2, 1);
    check_convolution(shape, dice);
  }
}

TEST_CASE("both Winograd tiles agree with float64") {
  Dice dice(5);
  Convolution wide = square(1, 1, 32, 32, axis_of(4, 3, 1, 1));
  wide.axes[2] = axis_of(150, 3, 1, 2);
  for (const auto& [shape, side] : {
           std::pair{square(1, 1, 67, 94, axis_of(7, 3, 1, 1)), 2},
           std::pair{square(5, 1, 33, 47, axis_of(13, 3, 1, 0)), 4},
           std::pair{square(1, 1, 32, 32, axis_of(27, 3, 1, 1)), 4},
           std::pair{square(2, 1, 130, 135, axis_of(8, 3, 1, 1)), 4},
           std::pair{square(37, 1, 32, 32, axis_of(16, 3, 1, 1)), 4},
           std::pair{wide, 4},
       }) {
    CHECK(winograd_side(shape) == side);
    for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16}) {
      Convolution typed = shape;
      typed.dtype = dtype;
      const FloatArray weights(dtype, shape.out_channels * shape.in_channels * 9, dice);
      std::vector<float> prepared(prepared_weights_size(typed));
      prepare_weights(typed, weights.data(), prepared.data());
      CHECK(weights_suit_winograd(typed, prepared.data()));
    }
    check_convolution(shape, dice);
    if (shape.batch < 10) check_convolution(shape, dice, true);
  }
}

}  // namespace
}  // namespace uncanny::kernels
