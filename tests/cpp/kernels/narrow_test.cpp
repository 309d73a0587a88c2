#include "kernels/narrow/narrow.h"

#include "kernels/float_arrays.h"
#include "kernels/matmul/gemm.h"

namespace uncanny::kernels {
namespace {

/// Bytes over the whole range of their type, where products of pairs overflow 16 bits.
struct Bytes {
  Bytes(int64_t count, Dice& dice)
      : dtype(dice.one_in(2) ? DType::Int8 : DType::UInt8), bits(count) {
    for (uint8_t& each : bits) each = dice.between(0, 255);
  }

  int32_t value_of(int64_t pattern) const {
    return dtype == DType::Int8 ? static_cast<int8_t>(pattern) : static_cast<uint8_t>(pattern);
  }
  int32_t operator[](int64_t i) const { return value_of(bits[i]); }

  DType dtype;
  std::vector<uint8_t> bits;
};

Convolution random_shape(Dice& dice) {
  Convolution shape{.batch = dice.between(1, 2),
                    .groups = dice.one_in(4) ? 2 : 1,
                    .in_channels = dice.between(1, 21),
                    .out_channels = dice.between(1, 80)};
  for (ConvolutionAxis* axis : {&shape.axes[1], &shape.axes[2]}) {
    *axis = {.output = dice.between(1, 9),
             .kernel = dice.between(1, 3),
             .stride = dice.between(1, 2),
             .dilation = dice.between(1, 2),
             .padding = dice.between(0, 2)};
    axis->input =
        std::max<int64_t>(axis->span(axis->output) - axis->padding - dice.between(0, 1), 1);
  }
  const int64_t pixel = shape.groups * shape.in_channels + dice.between(0, 1);
  shape.channels_last = {pixel * shape.input_size(), 1, pixel * shape.axes[2].input, pixel};
  return shape;
}

/// The sum of `term(input_index, channel, tap)` over the window of an output.
template <class Term>
auto sum_window(const Convolution& shape, int64_t pixel, int64_t filter, const Term& term) {
  const auto& [depth, height, width] = shape.axes;
  const ImageStrides strides = shape.input_strides();
  decltype(term(0, 0, 0)) sum = 0;
  for (int64_t tap = 0; tap < shape.taps(); ++tap) {
    const int64_t y = pixel / width.output % height.output * height.stride +
                      tap / width.kernel * height.dilation - height.padding;
    const int64_t x =
        pixel % width.output * width.stride + tap % width.kernel * width.dilation - width.padding;
    if (y < 0 || y >= height.input || x < 0 || x >= width.input) continue;
    const int64_t first = pixel / shape.output_size() * strides.image + y * strides.row +
                          x * strides.column + filter / shape.out_channels * shape.in_channels;
    for (int64_t channel = 0; channel < shape.in_channels; ++channel)
      sum += term(first + channel, channel, tap);
  }
  return sum;
}

void check_integers(Convolution shape, Dice& dice) {
  const int64_t filters = shape.groups * shape.out_channels;
  const int64_t pixels = shape.batch * shape.output_size();
  const Bytes input(shape.batch * shape.input_size() * shape.input_strides().column, dice);
  const Bytes weights(filters * shape.in_channels * shape.taps(), dice);
  shape.dtype = input.dtype;
  NarrowFilters stored{weights.bits.data(), weights.dtype, shape.in_channels * shape.taps(),
                       shape.taps(), 1};
  if (dice.one_in(2)) stored = {stored.data, stored.dtype, 1, filters, filters * shape.in_channels};

  const bool has_zeros = dice.one_in(2);
  std::vector<int32_t> zeros(filters);
  std::vector<int32_t> bias(filters);
  for (int32_t& zero : zeros) zero = has_zeros ? weights.value_of(dice.between(0, 255)) : 0;
  for (int32_t& each : bias) each = static_cast<int32_t>(dice.between(-9999, 9999));
  const ZeroPoints points{input.value_of(dice.between(0, 255)), has_zeros ? zeros.data() : nullptr,
                          weights.dtype};

  std::vector<int32_t> expected;
  std::vector<int8_t> expected_bytes;
  for (int64_t i = 0; i < pixels * filters; ++i) {
    const int64_t filter = i % filters;
    expected.push_back(
        bias[filter] +
        sum_window(shape, i / filters, filter, [&](int64_t at, int64_t channel, int64_t tap) {
          const int64_t place = filter * stored.filter_stride + channel * stored.channel_stride +
                                tap * stored.tap_stride;
          return (input[at] - points.of_input) * (weights[place] - zeros[filter]);
        }));
    const float real = std::max(static_cast<float>(expected.back()) / 64 + 0.25F, -200.0F);
    expected_bytes.push_back(
        static_cast<int8_t>(std::clamp(std::nearbyint(real / 4) - 7, -128.0F, 127.0F)));
  }

  std::vector<Word> packed(packed_narrow_size(shape));
  pack_narrow_filters(shape, stored, packed.data());
  std::vector<int32_t> sums(expected.size());
  convolve_integers(shape, input.bits.data(), packed.data(), points,
                    {sums.data(), DType::Int32, bias.data()});
  CHECK(sums == expected);

  const std::vector<float> scales(filters, 1.0F / 64);
  const std::vector<float> shifts(filters, 0.25F);
  std::vector<int8_t> bytes(expected.size());
  convolve_integers(shape, input.bits.data(), packed.data(), points,
                    {bytes.data(),
                     DType::Int8,
                     bias.data(),
                     scales.data(),
                     shifts.data(),
                     {Activation::Kind::Clamp, -200, 1e9},
                     4,
                     -7});
  CHECK(bytes == expected_bytes);
}

TEST_CASE("convolutions of bytes are exact, for any signedness and zero points") {
  check_on_each_target([](Dice& dice) { check_integers(random_shape(dice), dice); }, 150);
}

TEST_CASE("so are products that take several tasks and blocks") {
  check_on_each_target(
      [](Dice& dice) {
        check_integers(as_convolution(1200, 30, 17, DType::Int8, 30), dice);
        check_integers(as_convolution(7, 1001, 300, DType::Int8, 1004), dice);
      },
      3);
}

TEST_CASE("convolutions that stay in bfloat16 agree with float64") {
  check_on_each_target(
      [](Dice& dice) {
        Convolution shape = random_shape(dice);
        shape.dtype = DType::BFloat16;
        const int64_t filters = shape.groups * shape.out_channels;
        const int64_t pixels = shape.batch * shape.output_size();
        const int64_t depth = shape.in_channels * shape.taps();
        const FloatArray input(shape.dtype, shape.batch * shape.input_strides().image, dice);
        const FloatArray weights(shape.dtype, filters * depth, dice);
        NarrowFilters stored{weights.data(), shape.dtype, depth, shape.taps(), 1};
        if (dice.one_in(2))
          stored = {stored.data, stored.dtype, 1, filters, filters * shape.in_channels};

        const std::vector<double> x = input.values();
        const std::vector<double> w = weights.values();
        std::vector<double> sums;
        for (int64_t i = 0; i < pixels * filters; ++i) {
          sums.push_back(sum_window(
              shape, i / filters, i % filters, [&](int64_t at, int64_t channel, int64_t tap) {
                return x[at] * w[i % filters * stored.filter_stride +
                                 channel * stored.channel_stride + tap * stored.tap_stride];
              }));
        }
        std::vector<Word> packed(packed_narrow_size(shape));
        pack_narrow_filters(shape, stored, packed.data());
        const RandomEpilogue epilogue(dice.dtype(), pixels * filters, pixels, filters, true, dice);
        const FloatArray result = epilogue.result_of([&](const Destination& to) {
          convolve_bfloat16(shape, input.data(), packed.data(), to);
        });
        check_close(result, epilogue.applied_to(sums), depth);
      },
      60);
}

void check_quantized_weight(Dice& dice) {
  const int64_t rows = dice.one_in(2) ? dice.between(1, 8) : dice.between(9, 30);
  const int64_t depth = dice.one_in(8) ? 1100 : dice.between(1, 90);
  const int64_t columns = dice.one_in(8) ? 1100 : dice.between(1, 90);
  QuantizedMatrix right{.has_4_bits = dice.one_in(2),
                        .has_contiguous_rows = dice.one_in(2),
                        .parameter_stride = columns,
                        .group_size = 2 * dice.between(1, 40)};
  const int64_t per_byte = right.has_4_bits ? 2 : 1;
  right.stride = ((right.has_contiguous_rows ? columns : depth) + per_byte - 1) / per_byte;
  const Bytes stored(right.stride * (right.has_contiguous_rows ? depth : columns), dice);
  const int64_t groups = (depth + right.group_size - 1) / right.group_size;
  const FloatArray scales(DType::Float32, groups * columns, dice);
  const FloatArray offsets(DType::Float32, groups * columns, dice);
  right.data = stored.bits.data();
  right.scales = scales.floats();
  right.offsets = dice.one_in(2) ? offsets.floats() : nullptr;

  const FloatArray left(dice.dtype(), rows * depth, dice);
  const std::vector<double> x = left.values();
  std::vector<double> sums(rows * columns);
  for (int64_t i = 0; i < depth * columns; ++i) {
    const int64_t k = i / columns;
    const int64_t column = i % columns;
    const auto [line, along] =
        right.has_contiguous_rows ? std::pair(k, column) : std::pair(column, k);
    const int bits = stored.bits[line * right.stride + along / per_byte];
    const int value = right.has_4_bits ? static_cast<int8_t>(bits << (along % 2 == 0 ? 4 : 0)) >> 4
                                       : static_cast<int8_t>(bits);
    const int64_t place = k / right.group_size * columns + column;
    const double weight =
        (value + (right.offsets ? double{right.offsets[place]} : 0)) * right.scales[place];
    for (int64_t row = 0; row < rows; ++row)
      sums[row * columns + column] += x[row * depth + k] * weight / 128;
  }
  FloatArray result(DType::Float32, rows * columns, dice);
  gemm({.rows = rows,
        .columns = columns,
        .depth = depth,
        .left = {left.data(), left.dtype(), depth},
        .quantized_right = &right},
       {result.data(), DType::Float32, {.alpha = 1.0F / 128}});
  check_close(result, sums, depth);
}

TEST_CASE("products with weights of 8 and 4 bits agree with float64") {
  check_on_each_target(check_quantized_weight, 120);
}

}  // namespace
}  // namespace uncanny::kernels
