// Arithmetic on the 8-bit planes of pictures. It runs on the calling thread alone: a card's media
// engines work beside its cores, and likewise these leave the pool to the model.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace uncanny::kernels {

/// One component of a picture, which may be interleaved with others.
struct BytePlane {
  uint8_t* first = nullptr;
  int64_t width = 0;
  int64_t height = 0;
  int64_t row_stride = 0;
  int64_t step = 1;  ///< The bytes from one sample of a row to the next.

  uint8_t& at(int64_t y, int64_t x) const { return first[y * row_stride + x * step]; }

  /// From a row's first sample to its last.
  int64_t row_bytes() const { return (width - 1) * step + 1; }
};

/// As OpenCV's INTER_LINEAR and INTER_NEAREST.
enum class PixelFilter : uint8_t { Linear, Nearest };

/// How many samples of the source one sample of the target spans.
struct SampleSpan {
  double x = 1;
  double y = 1;
};

/// Fills `target`. Past its edges, the source repeats its last samples.
void resize_plane(const BytePlane& source, const BytePlane& target, SampleSpan span,
                  PixelFilter filter);

/// Copies two or three dense planes at once into targets whose samples alternate, as in NV12 or
/// BGR. Returns false, and writes nothing, if the planes are laid out in any other way.
bool try_interleaving(std::span<const BytePlane> sources, std::span<const BytePlane> targets);

/// For each result, the weights of the three inputs and then a constant.
using ColourMap = std::array<std::array<float, 4>, 3>;

/// Maps three dense planes of `count` samples in place, rounding and saturating.
void map_colours(const std::array<uint8_t*, 3>& planes, int64_t count, const ColourMap& map);

}  // namespace uncanny::kernels
