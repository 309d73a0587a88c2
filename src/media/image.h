// A picture as operations see it: planes of samples, whatever their layout in memory.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/scratch.h"
#include "kernels/images/byte_planes.h"

namespace uncanny::media {

using kernels::BytePlane;
using kernels::PixelFilter;
using Bytes = std::span<const uint8_t>;

struct Size {
  int64_t width = 0;
  int64_t height = 0;

  friend bool operator==(const Size&, const Size&) = default;
};

/// Rounded up to even lengths.
Size even(Size size);

struct Area {
  int64_t left = 0;
  int64_t top = 0;
  Size size;
};

enum class ColourModel : uint8_t { Yuv, Rgb };

/// What the planes are: Y alone, Y U V, R G B, or R G B and alpha.
struct Components {
  ColourModel model = ColourModel::Yuv;
  int count = 3;

  /// The pixels that share a sample of U and of V.
  Size chroma_block{1, 1};

  Size block_of(int plane) const { return plane == 1 || plane == 2 ? chroma_block : Size{1, 1}; }
  Size plane_size(int plane, Size picture) const;

  friend bool operator==(const Components&, const Components&) = default;
};

inline constexpr Components kGrey{ColourModel::Yuv, 1};
inline constexpr Components kYuv420{ColourModel::Yuv, 3, {2, 2}};

/// It does not own its samples.
struct Image {
  Components components;
  Size size;
  std::array<BytePlane, 4> planes{};

  /// An area must start on a whole block of chroma.
  Image part(const Area& area) const;
};

/// An image in working memory, with dense planes.
class ScratchImage : public Image {
 public:
  ScratchImage(const Components& kind, Size lengths);

 private:
  Scratch<uint8_t> samples_;
};

}  // namespace uncanny::media
