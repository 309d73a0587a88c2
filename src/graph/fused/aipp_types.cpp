// AIPP: from a picture's bytes to a model's input. graph/build/aipp.cpp sets the attributes.

#include <algorithm>
#include <bit>

#include "acl/acl_mdl.h"
#include "graph/fused/dynamic_aipp.h"
#include "ops/core/late_plan.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// The channels of a picture, each [batch, height, width], in the order that AIPP's swaps leave.
Tensors picture_channels(const Tensor& bytes, bool is_planar, bool swaps, bool skips_first) {
  require_rank(bytes, 4);
  if (is_planar) {
    const Dims luma{bytes.shape[0], bytes.shape[1] / 3 * 2, bytes.shape[2]};
    const Tensor pairs =
        bytes.narrow(1, luma[1], luma[1] / 2).reshape({luma[0], luma[1] / 2, 1, luma[2] / 2, 2});
    const auto chroma = [&](int64_t which) {
      return pairs.narrow(4, which, 1).expand(pairs.shape.with(2, 2)).reshape(luma);
    };
    return {bytes.narrow(1, 0, luma[1]).reshape(luma), chroma(swaps ? 1 : 0),
            chroma(swaps ? 0 : 1)};
  }
  if (bytes.shape[3] == 1) return {bytes.squeeze(3)};
  const int64_t first = skips_first ? 1 : 0;
  return {bytes.select(3, first + (swaps ? 2 : 0)), bytes.select(3, first + 1),
          bytes.select(3, first + (swaps ? 0 : 2))};
}

void require_count(const Ints& values, std::string_view name, size_t count) {
  require(values.size() == count, "{} must have {} values, but is {}", name, count,
          format_list(values));
}

/// As the attributes of Aipp.
struct Preprocessing {
  std::string_view input_format;
  bool rbuv_swap_switch, ax_swap_switch;
  Ints crop, matrix, input_bias, output_bias;
  std::vector<float> mean, scale;
  Ints pads;
  double padding_value = 0;
};

/// Gives [batch, channels, height, width].
Tensor preprocess(const Tensor& images, const Preprocessing& settings) {
  const auto& [input_format, rbuv_swap_switch, ax_swap_switch, crop, matrix, input_bias,
               output_bias, mean, scale, pads, padding_value] = settings;
  require_count(crop, "crop", 4);
  require_count(pads, "pads", 4);
  const bool converts = !matrix.empty();
  if (converts) {
    require_count(matrix, "matrix", 9);
    require_count(input_bias, "input_bias", 3);
    require_count(output_bias, "output_bias", 3);
  }
  Tensors channels =
      picture_channels(images, input_format == "YUV420SP_U8", rbuv_swap_switch, ax_swap_switch);
  for (Tensor& channel : channels) {
    channel = channel.narrow(1, crop[0], crop[2]).narrow(2, crop[1], crop[3]);
  }
  require(scale.size() == mean.size() && mean.size() <= channels.size() &&
              (!converts || channels.size() == 3),
          "a picture of {} channels cannot give {}", channels.size(), mean.size());

  Tensors planes;
  for (size_t row = 0; row < mean.size(); ++row) {
    Expr level = cast(channels[row], DType::Float32);
    if (converts) {
      Expr total = 0;
      for (size_t k = 0; k < 3; ++k) {
        total = total + (cast(channels[k], DType::Float32) - input_bias[k]) * matrix[3 * row + k];
      }
      level = clamp(floor(total / 256) + output_bias[row], 0, 255);
    }
    planes.push_back(eval((level - mean[row]) * scale[row]));
  }
  return pad(stack(planes, 1), {pads[0], pads[1]}, {pads[2], pads[3]}, padding_value);
}

Preprocessing preprocessing_of(const AippSource& source, const AippPicture& picture,
                               const Dims& shape) {
  const auto list = [](const auto& values) { return Ints(values.begin(), values.end()); };
  Preprocessing settings{source.format == ACL_YUV420SP_U8 ? "YUV420SP_U8" : "",
                         source.swaps_channels != 0,
                         source.skips_first_channel != 0,
                         picture.checked_crop(source, shape.slice(2)).to_ints(),
                         source.converts_colours != 0 ? list(source.matrix) : Ints(),
                         list(source.input_bias),
                         list(source.output_bias)};
  for (int64_t i = 0; i < shape[1]; ++i) {
    settings.mean.push_back(picture.mean[i] + picture.least[i]);
    settings.scale.push_back(picture.scale[i]);
  }
  settings.pads = list(picture.pads);
  return settings;
}

template <class Structure>
Structure structure_at(const Ints& words, int64_t position) {
  std::array<int64_t, sizeof(Structure) / sizeof(int64_t)> part{};
  std::copy_n(words.begin() + position, part.size(), part.begin());
  return std::bit_cast<Structure>(part);
}

}  // namespace

/// Crops, converts colours, normalises and pads, in the card's order. `crop` is the top, the left,
/// the height and the width; `pads` are at the top, the left, the bottom and the right.
OP_TYPE(Aipp, (In, images), (Out, features),
        (Choice, input_format, "RGB888_U8 XRGB8888_U8 YUV420SP_U8 YUV400_U8"),
        (Flag, rbuv_swap_switch, false), (Flag, ax_swap_switch, false), (IntList, crop),
        (IntList, matrix, {}), (IntList, input_bias, {}), (IntList, output_bias, {}),
        (RealList, mean), (RealList, scale), (IntList, pads, {0, 0, 0, 0}),
        (Real, padding_value, 0), (Flag, channels_last, false),
        (ElementType, dst_type, DType::Float32)) {
  const Tensor image =
      preprocess(images, {input_format, rbuv_swap_switch, ax_swap_switch, crop, matrix, input_bias,
                          output_bias, mean, scale, pads, padding_value});
  return cast(channels_last ? image.move_axis(1, 3) : image, dst_type);
}

/// The same, with settings that each run reads: see dynamic_aipp.h. `shape` is the result's batch,
/// channels, height and width.
OP_TYPE(DynamicAipp, (In, images), (In, settings), (Out, features), (DimList, shape),
        (Flag, channels_last, false), (ElementType, dst_type, DType::Float32)) {
  require(shape.size() == 4 && (shape[1] == 1 || shape[1] == 3),
          "shape must be that of pictures with 1 or 3 channels, but is {}", shape);
  const Tensor image = empty(shape, DType::Float32);
  require_shape(settings, {aipp_words(shape[0])});
  plan_late(settings, {images.flatten()}, image,
            [](const Ints& words, const Tensors& reads, const Tensor& out) {
              const auto source = structure_at<AippSource>(words, 0);
              const Dims one = source.shape();
              for (int64_t i = 0; i < out.shape[0]; ++i) {
                const Tensor bytes =
                    reads[0].narrow(0, i * one.product(), one.product()).reshape(one);
                const auto picture = structure_at<AippPicture>(words, aipp_words(i));
                store(out.narrow(0, i, 1),
                      preprocess(bytes, preprocessing_of(source, picture, out.shape)));
              }
            });
  return cast(channels_last ? image.move_axis(1, 3) : image, dst_type);
}

}  // namespace uncanny::graph
