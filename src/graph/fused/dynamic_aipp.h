// The settings of dynamic AIPP, as they lie in the model's extra input: the first structure once,
// and then the second for each picture. Every member takes 64 bits, and that input is Int64.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/dims.h"

namespace uncanny::graph {

inline constexpr std::string_view kDynamicAippType = "DynamicAipp";

struct AippSource {
  int64_t format = 0;  ///< An aclAippInputFormat.
  int64_t height = 0;
  int64_t width = 0;
  int64_t swaps_channels = 0;
  int64_t skips_first_channel = 0;
  int64_t converts_colours = 0;
  std::array<int64_t, 9> matrix{};
  std::array<int64_t, 3> input_bias{};
  std::array<int64_t, 3> output_bias{};

  /// That of one picture's bytes: [1, rows, columns, channels]. Refuses a bad format or size.
  Dims shape() const;
};

struct AippPicture {
  std::array<int64_t, 4> crop{};  ///< The top, the left, the height and the width, or zeros.
  std::array<int64_t, 4> pads{};  ///< At the top, the left, the bottom and the right.
  std::array<double, 4> mean{};
  std::array<double, 4> least{};
  std::array<double, 4> scale{1, 1, 1, 1};

  /// The crop, or the whole source. Refuses settings that do not make the model's height and width.
  Dims checked_crop(const AippSource& source, const Dims& wanted) const;
};

constexpr int64_t aipp_words(int64_t pictures) {
  return (sizeof(AippSource) + pictures * sizeof(AippPicture)) / sizeof(int64_t);
}

}  // namespace uncanny::graph
