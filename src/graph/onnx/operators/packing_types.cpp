// ONNX's operators on codes of a few bits, which lie in words with the lowest bit first.

#include <bit>

#include "base/integer_math.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/functions.h"
#include "ops/elementwise/logic.h"
#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// Codes are the digits of a number, which is stored in `width` bits.
struct CodeGroups {
  CodeGroups(std::optional<int64_t> bits, std::optional<int64_t> given_radix,
             std::optional<int64_t> group_size) {
    require(bits ? !given_radix && !group_size : given_radix && group_size,
            "it takes either bits, or both radix and group_size");
    require(!bits || (*bits >= 1 && *bits <= 8), "bits must be in [1, 8], but is {}",
            bits.value_or(0));
    radix = bits ? int64_t{1} << *bits : *given_radix;
    require(radix >= 2 && radix <= 256, "radix must be in [2, 256], but is {}", radix);
    int64_t power = 1;
    for (int64_t i = checked_length(group_size.value_or(1), "group_size", 1); i > 0; --i) {
      require(power <= INT64_MAX / radix, "radix to the power of group_size must fit in an int64");
      powers.push_back(power);
      power *= radix;
    }
    width = std::bit_width(static_cast<uint64_t>(power - 1));
  }

  int64_t radix;
  Ints powers;
  int64_t width;
};

/// Cuts the last axis into `count` runs of `length`, having cropped it or padded it with zeros.
Tensor in_runs(const Tensor& x, int64_t count, int64_t length) {
  return pad(x, {0}, {count * length - x.shape[-1]}).split_axis(-1, {count, length});
}

Tensor with_last_axes_joined(const Tensor& x) {
  return x.reshape(join(x.shape.slice(0, -2), {x.shape.slice(-2).product()}));
}

/// The lowest `width` bits of each number along the last axis, one after another.
Tensor bits_of(const Tensor& numbers, int64_t width) {
  const Expr shifted = shift_right(cast(numbers.unsqueeze(-1), DType::Int64), iota(width));
  return with_last_axes_joined(eval(bitwise_and(shifted, 1), DType::UInt8));
}

/// The inverse: `count` numbers, as Int64.
Tensor from_bits(const Tensor& bits, int64_t count, int64_t width) {
  return sum(shift_left(cast(in_runs(bits, count, width), DType::Int64), iota(width)), {-1});
}

int64_t word_bits_of(DType dtype) {
  require(dtype == DType::UInt8 || dtype == DType::UInt32,
          "words must be DT_UINT8 or DT_UINT32, but are {}", dtype);
  return 8 * size_of(dtype);
}

/// A GGUF format with 32 values in a block. A block starts with its scale and ends with its codes.
struct BlockFormat {
  std::string_view name;
  int64_t bytes;
  int code_bits;    ///< Fifth bits lie in the four bytes before the others.
  bool has_offset;  ///< A float16 after the scale. Without it, codes count from their middle.
  Ints levels;      ///< What the codes stand for, if they are not evenly spaced.
};

BlockFormat block_format(std::string_view name) {
  const BlockFormat formats[] = {
      {"gguf:q4_0", 18, 4, false},
      {"gguf:q4_1", 20, 4, true},
      {"gguf:q5_0", 22, 5, false},
      {"gguf:q5_1", 24, 5, true},
      {"gguf:q8_0", 34, 8, false},
      {"gguf:q8_1", 36, 8, false},
      {"gguf:iq4_nl",
       18,
       4,
       false,
       {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}},
      {"gguf:mxfp4", 17, 4, false, {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}},
  };
  std::string names;
  for (const BlockFormat& each : formats) {
    if (each.name == name) return each;
    append_item(names, each.name);
  }
  refuse("the format {:?} is not supported; Uncanny has {}", name, names);
}

/// [blocks, 32]: the whole numbers that the scale multiplies.
Expr levels_in(const Tensor& blocks, const BlockFormat& layout) {
  if (layout.code_bits == 8)
    return blocks.narrow(1, layout.bytes - 32, 32).reinterpret(DType::Int8);
  const Expr pairs = cast(blocks.narrow(1, layout.bytes - 16, 16), DType::Int64);
  Expr codes = cat({eval(bitwise_and(pairs, 15)), eval(shift_right(pairs, 4))}, 1);
  if (layout.code_bits == 5)
    codes = codes + bits_of(blocks.narrow(1, layout.bytes - 20, 4), 8) * 16;
  if (!layout.levels.empty()) return index_select(constant(layout.levels), 0, eval(codes));
  return layout.has_offset ? codes : codes - (1 << (layout.code_bits - 1));
}

}  // namespace

OP_TYPE(OnnxPack, (In, x), (Out, y), (Int, axis, -1), (Maybe<Int>, bits), (Maybe<Int>, radix),
        (Maybe<Int>, group_size), (ElementType, output_type, DType::UInt8)) {
  require_dtype(x, {DType::UInt8});
  const CodeGroups groups(bits, radix, group_size);
  const int64_t size = std::ssize(groups.powers);
  const int64_t word_bits = word_bits_of(output_type);
  const Tensor rows = x.move_axis(existing_axis(axis, x.shape), -1);
  const Tensor digits = in_runs(rows, ceil_div(rows.shape[-1], size), size);
  const Tensor stream = bits_of(sum(digits * constant(groups.powers), {-1}), groups.width);
  const Tensor words = from_bits(stream, ceil_div(stream.shape[-1], word_bits), word_bits);
  return cast(words.move_axis(-1, axis), output_type);
}

OP_TYPE(OnnxUnpack, (In, x), (NumberIn, count), (Out, y), (Int, axis, -1), (Maybe<Int>, bits),
        (Maybe<Int>, radix), (Maybe<Int>, group_size)) {
  const CodeGroups groups(bits, radix, group_size);
  const int64_t length = checked_length(count.integer(), "count");
  const int64_t group_count = ceil_div(length, std::ssize(groups.powers));
  const int64_t word_bits = word_bits_of(x.dtype);
  const Tensor rows = x.move_axis(existing_axis(axis, x.shape), -1);
  const int64_t words = ceil_div(group_count * groups.width, word_bits);
  require(rows.shape[-1] == words, "{} codes take {} words, but there are {}", length, words,
          rows.shape[-1]);
  const Tensor numbers = from_bits(bits_of(rows, word_bits), group_count, groups.width);
  const Expr digits =
      ops::remainder(floor_divide(numbers.unsqueeze(-1), constant(groups.powers)), groups.radix);
  return with_last_axes_joined(eval(digits, DType::UInt8))
      .narrow(-1, 0, length)
      .move_axis(-1, axis);
}

OP_TYPE(OnnxDequantizePacked, (In, x), (Out, y), (Text, format), (DimList, shape),
        (ElementType, output_dtype, DType::Float32)) {
  const BlockFormat layout = block_format(format);
  require(!shape.empty() && shape[-1] % 32 == 0,
          "the last length of the shape {} must be a multiple of 32", shape);
  const int64_t count = TensorType{DType::UInt8, shape}.bytes() / 32;
  require_dtype(x, {DType::UInt8});
  require_shape(x, {count * layout.bytes});
  const Tensor blocks = dense(x).reshape({count, layout.bytes});
  const auto half_at = [&](int64_t offset) {
    return cast(eval(blocks.narrow(1, offset, 2)).reinterpret(DType::Float16), DType::Float32);
  };
  // MXFP4's scale is one byte, an exponent, and its levels here are doubled.
  const Expr scale =
      format == "gguf:mxfp4"
          ? cast(exp2(cast(blocks.narrow(1, 0, 1), DType::Float64) - 128), DType::Float32)
          : half_at(0);
  Expr values = cast(levels_in(blocks, layout), DType::Float32) * scale;
  if (layout.has_offset) values = values + half_at(2);
  return eval(values, output_dtype).reshape(shape);
}

}  // namespace uncanny::graph
