#include "ops/resampling/grid_sample.h"

#include <algorithm>
#include <cmath>

#include "base/choices.h"
#include "base/integer_math.h"
#include "base/parallel.h"
#include "ops/aclnn/entry.h"
#include "ops/resampling/cubic.h"
#include "ops/resampling/taps.h"
#include "ops/resampling/weight_table.h"

namespace uncanny::ops {
namespace {

/// A position in pixels, and its derivative by the grid's value.
template <class T>
struct Position {
  T value;
  T slope;
};

template <class T>
Position<T> reflected(const Position<T>& position, int64_t size, bool align_corners) {
  const T low = align_corners ? 0 : -0.5;
  const T span = align_corners ? size - 1 : size;
  if (span == 0) return {0, 0};
  const T distance = std::abs(position.value - low);
  const T slope = position.value < low ? -position.slope : position.slope;
  const T within = std::fmod(distance, 2 * span);
  if (within < span) return {low + within, slope};
  return {low + (2 * span - within), -slope};
}

/// Brings a position into the image, unless the padding is zeros.
template <class T>
Position<T> padded(Position<T> position, int64_t size, const GridSampling& sampling) {
  if (sampling.padding == GridPadding::Zeros) return position;
  if (sampling.padding == GridPadding::Reflection) {
    position = reflected(position, size, sampling.align_corners);
  }
  if (!(position.value > 0)) return {0, 0};
  return position.value < size - 1 ? position : Position<T>{static_cast<T>(size - 1), 0};
}

/// The pixels that a point sees along one axis. By default, the one of an axis that is not there.
template <class T>
struct AxisTaps {
  int count = 1;
  int64_t indices[4] = {0};
  T weights[4] = {1};
  T slopes[4] = {0};  ///< Of the weights, by the grid's value.
};

template <class T>
AxisTaps<T> axis_taps(T coordinate, int64_t size, const GridSampling& sampling) {
  const T half_span = static_cast<T>(sampling.align_corners ? size - 1 : size) / 2;
  Position<T> position{(coordinate + 1) * half_span - (sampling.align_corners ? 0 : T(0.5)),
                       half_span};
  if (sampling.in_pixels) position = {coordinate, 1};
  AxisTaps<T> taps{.count = 0};
  const auto add = [&](T pixel, T weight, T slope) {
    if (!(pixel >= 0 && pixel < size)) return;
    taps.indices[taps.count] = std::min(static_cast<int64_t>(pixel), size - 1);
    taps.weights[taps.count] = weight;
    taps.slopes[taps.count++] = slope * position.slope;
  };
  // The cubic filter pads each of its pixels, and the others the position.
  if (sampling.interpolation != Interpolation::Cubic) position = padded(position, size, sampling);
  const T below = std::floor(position.value);
  const T fraction = position.value - below;
  if (sampling.interpolation == Interpolation::Nearest) {
    add(std::nearbyint(position.value), 1, 0);
  } else if (sampling.interpolation == Interpolation::Linear) {
    add(below, 1 - fraction, -1);
    add(below + 1, fraction, 1);
  } else {
    constexpr T kCoefficient = -0.75;
    for (int k = -1; k <= 2; ++k) {
      const T distance = std::abs(fraction - k);
      add(padded<T>({below + k, 0}, size, sampling).value, cubic_weight(distance, kCoefficient),
          (k <= 0 ? 1 : -1) * cubic_slope(distance, kCoefficient));
    }
  }
  return taps;
}

/// The checked sizes of a call. Points are handled in blocks, whose taps stay in the cache.
struct GridLayout {
  static constexpr int64_t kBlock = 256;
  static constexpr int kValues = -1;

  GridLayout(const Tensor& x, const Tensor& grid, const GridSampling& sampling)
      : sampling(sampling), rank(x.rank() - 2) {
    require_floating(x);
    require_floating(grid);
    require_rank(x, 3, 5);
    require_rank(grid, x.rank());
    require_shape(grid, grid.shape.with(0, x.size(0)).with(-1, rank));
    sizes = join(Dims::filled(3 - rank, 1), x.shape.slice(2));
    require(sizes.product() > 0, "{} must have pixels to sample, but has shape {}", name_of(x),
            x.shape);
    output_shape = join(x.shape.slice(0, 2), grid.shape.slice(1, -1));
    channels = x.size(1);
    pixels = sizes.product();
    points = output_shape.slice(2).product();
    blocks = ceil_div(points, kBlock);
    compute = compute_type(promote(x.dtype, grid.dtype));
  }

  int64_t points_in(int64_t block) const { return std::min(kBlock, points - block * kBlock); }

  /// The taps of the values, or of their derivatives by one component of the grid.
  template <class T>
  void list_taps(const T* grid, int64_t image, int64_t block, int component, Taps<T>& taps) const {
    taps.clear();
    const T* point = grid + (image * points + block * kBlock) * rank;
    AxisTaps<T> axes[3];
    const auto factor = [&](int axis, int k) {
      return axis == component ? axes[axis].slopes[k] : axes[axis].weights[k];
    };
    for (int64_t left = points_in(block); left > 0; --left, point += rank) {
      for (int i = 0; i < rank; ++i) axes[i] = axis_taps(point[i], sizes[2 - i], sampling);
      for (int d = 0; d < axes[2].count; ++d) {
        for (int h = 0; h < axes[1].count; ++h) {
          const int64_t row = (axes[2].indices[d] * sizes[1] + axes[1].indices[h]) * sizes[2];
          for (int w = 0; w < axes[0].count; ++w) {
            taps.add(row + axes[0].indices[w], factor(2, d) * factor(1, h) * factor(0, w));
          }
        }
      }
      taps.end_point();
    }
  }

  /// Calls `body(image, block, taps)` for all blocks, with room for taps.
  template <class T, class Body>
  void for_each_block(const Body& body) const {
    const int64_t grain = grain_for(4 * (channels + 8) * std::min(points, kBlock));
    parallel_for(output_shape[0] * blocks, grain, [&](int64_t first, int64_t last) {
      Taps<T> taps;
      for (int64_t i = first; i < last; ++i) body(i / blocks, i % blocks, taps);
    });
  }

  GridSampling sampling;
  int rank;
  Dims sizes;  ///< Depth, height and width.
  Dims output_shape;
  int64_t channels = 0;
  int64_t pixels = 0;
  int64_t points = 0;
  int64_t blocks = 0;
  DType compute{};
};

template <class T>
void sample(const GridLayout& layout, const T* x, const T* grid, T* y) {
  layout.for_each_block<T>([&](int64_t image, int64_t block, Taps<T>& taps) {
    layout.list_taps(grid, image, block, GridLayout::kValues, taps);
    const int64_t plane = image * layout.channels;
    taps.gather(x + plane * layout.pixels, y + plane * layout.points + block * GridLayout::kBlock,
                layout.channels, layout.pixels, layout.points);
  });
}

/// Threads take whole planes, so that sums have one order.
template <class T>
void spread_gradient(const GridLayout& layout, const T* dy, const T* grid, T* dx) {
  constexpr int64_t kChannelsAtOnce = 16;
  const int64_t groups = ceil_div(layout.channels, kChannelsAtOnce);
  parallel_each(layout.output_shape[0] * groups, [&](int64_t i) {
    const int64_t image = i / groups;
    const int64_t first = image * layout.channels + i % groups * kChannelsAtOnce;
    const int64_t last = std::min(first + kChannelsAtOnce, (image + 1) * layout.channels);
    std::fill(dx + first * layout.pixels, dx + last * layout.pixels, 0);
    Taps<T> taps;
    for (int64_t block = 0; block < layout.blocks; ++block) {
      layout.list_taps(grid, image, block, GridLayout::kValues, taps);
      for (int64_t plane = first; plane < last; ++plane) {
        taps.scatter(dy + plane * layout.points + block * GridLayout::kBlock,
                     dx + plane * layout.pixels);
      }
    }
  });
}

template <class T>
void differentiate_grid(const GridLayout& layout, const T* dy, const T* x, const T* grid,
                        T* dgrid) {
  layout.for_each_block<T>([&](int64_t image, int64_t block, Taps<T>& taps) {
    const int64_t start = block * GridLayout::kBlock;
    const int64_t count = layout.points_in(block);
    T* sums = dgrid + (image * layout.points + start) * layout.rank;
    std::fill_n(sums, count * layout.rank, 0);
    T slopes[GridLayout::kBlock];
    for (int component = 0; component < layout.rank; ++component) {
      layout.list_taps(grid, image, block, component, taps);
      for (int64_t plane = image * layout.channels; plane < (image + 1) * layout.channels;
           ++plane) {
        taps.gather(x + plane * layout.pixels, slopes);
        const T* gradients = dy + plane * layout.points + start;
        for (int64_t i = 0; i < count; ++i)
          sums[i * layout.rank + component] += slopes[i] * gradients[i];
      }
    }
  });
}

Tensor dense_gradient(const Tensor& grad, const GridLayout& layout) {
  require_floating(grad);
  require_shape(grad, layout.output_shape);
  return dense(grad, layout.compute);
}

GridSampling sampling_from_codes(int64_t interpolation, int64_t padding, bool align_corners) {
  using enum Interpolation;
  using enum GridPadding;
  return {from_code<Interpolation>(
              "interpolationMode", interpolation,
              {{0, "linear", Linear}, {1, "nearest", Nearest}, {2, "cubic", Cubic}}),
          from_code<GridPadding>(
              "paddingMode", padding,
              {{0, "zeros", Zeros}, {1, "border", Border}, {2, "reflection", Reflection}}),
          align_corners};
}

}  // namespace

Tensor grid_sample(const Tensor& input, const Tensor& positions, const GridSampling& sampling) {
  const GridLayout layout(input, positions, sampling);
  const Tensor x = dense(input, layout.compute);
  const Tensor grid = dense(positions, layout.compute);
  const Tensor y = empty(layout.output_shape, layout.compute);
  step({x, grid}, {y}, [=](const Frame& frame) {
    visit_floating(y.dtype, [&]<class T>(T) {
      sample(layout, frame.in<T>(x), frame.in<T>(grid), frame.out<T>(y));
    });
  });
  return dense(y, input.dtype);
}

Tensor grid_sample_input_gradient(const Tensor& grad, const Tensor& input, const Tensor& positions,
                                  const GridSampling& sampling) {
  const GridLayout layout(input, positions, sampling);
  const Tensor dy = dense_gradient(grad, layout);
  const Tensor grid = dense(positions, layout.compute);
  const Tensor dx = empty(input.shape, layout.compute);
  step({dy, grid}, {dx}, [=](const Frame& frame) {
    visit_floating(dx.dtype, [&]<class T>(T) {
      spread_gradient(layout, frame.in<T>(dy), frame.in<T>(grid), frame.out<T>(dx));
    });
  });
  return dense(dx, input.dtype);
}

Tensor grid_sample_grid_gradient(const Tensor& grad, const Tensor& input, const Tensor& positions,
                                 const GridSampling& sampling) {
  const GridLayout layout(input, positions, sampling);
  const Tensor dy = dense_gradient(grad, layout);
  // Slopes of zero would make NaN of a pixel that is not finite.
  if (sampling.interpolation == Interpolation::Nearest)
    return full(positions.shape, 0, positions.dtype);
  const Tensor x = dense(input, layout.compute);
  const Tensor grid = dense(positions, layout.compute);
  const Tensor dgrid = empty(grid.shape, layout.compute);
  step({dy, x, grid}, {dgrid}, [=](const Frame& frame) {
    visit_floating(x.dtype, [&]<class T>(T) {
      differentiate_grid(layout, frame.in<T>(dy), frame.in<T>(x), frame.in<T>(grid),
                         frame.out<T>(dgrid));
    });
  });
  return dense(dgrid, positions.dtype);
}

Tensor affine_grid(const Tensor& theta, const Dims& shape, bool align_corners) {
  require(shape.size() == 4 || shape.size() == 5, "size must have 4 or 5 values, but is {}", shape);
  const int rank = shape.size() - 2;
  require_floating(theta);
  require_shape(theta, {shape[0], rank, rank + 1});
  const Tensor maps =
      theta.reshape(join(Dims::filled(rank + 1, 1).with(0, shape[0]), {rank, rank + 1}));
  Expr grid = maps.select(-1, rank);
  for (int i = 0; i < rank; ++i) {
    const int64_t size = shape[-1 - i];
    const Tensor pixels = along_axis(iota(size), i + 1);
    const Expr centred = cast(2 * pixels + (1 - size), compute_type(theta.dtype));
    grid = grid + maps.select(-1, i) * (centred / (align_corners && size > 1 ? size - 1 : size));
  }
  return eval(grid, theta.dtype);
}

#define GRID_SAMPLER(Name, rank)                                                                   \
  ACLNN(Name, (In, input), (In, grid), (int64_t, interpolationMode), (int64_t, paddingMode),       \
        (bool, alignCorners), (Out, out)) {                                                        \
    require_rank(input, 2 + (rank));                                                               \
    store(out, grid_sample(input, grid,                                                            \
                           sampling_from_codes(interpolationMode, paddingMode, alignCorners)));    \
  }                                                                                                \
  ACLNN(Name##Backward, (In, gradOutput), (In, input), (In, grid), (int64_t, interpolationMode),   \
        (int64_t, paddingMode), (bool, alignCorners), (BoolList, outputMask),                      \
        (MaybeOut, inputGrad), (MaybeOut, gridGrad)) {                                             \
    require_rank(input, 2 + (rank));                                                               \
    require(outputMask.size() == 2, "outputMask must have 2 entries, but has {}",                  \
            outputMask.size());                                                                    \
    const auto how = sampling_from_codes(interpolationMode, paddingMode, alignCorners);            \
    if (outputMask[0]) store(inputGrad, grid_sample_input_gradient(gradOutput, input, grid, how)); \
    if (outputMask[1]) store(gridGrad, grid_sample_grid_gradient(gradOutput, input, grid, how));   \
  }

GRID_SAMPLER(GridSampler2D, 2)
GRID_SAMPLER(GridSampler3D, 3)

ACLNN(AffineGrid, (In, theta), (DimList, size), (bool, alignCorners), (Out, out)) {
  store(out, affine_grid(theta, size, alignCorners));
}

}  // namespace uncanny::ops
