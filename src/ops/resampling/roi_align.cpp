// Pooling regions of images into bins, each the average of bilinear samples.

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "ops/aclnn/entry.h"
#include "ops/resampling/grid_sample.h"
#include "ops/resampling/taps.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kRoiFields = 5;
constexpr int64_t kMostSamples = 64;
constexpr double kFarthestCorner = 1e9;

struct PixelWeight {
  int64_t pixel;
  double weight;
};

/// For each bin along one side of a region, the pixels that its samples see.
using SideTaps = std::vector<std::vector<PixelWeight>>;

SideTaps side_taps(double near, double far, int64_t bins, int64_t size,
                   const RoiSampling& sampling) {
  const double start =
      near * sampling.spatial_scale - (sampling.edges == BoxEdges::Aligned ? 0.5 : 0);
  double length =
      (far - near + (sampling.edges == BoxEdges::Inclusive ? 1 : 0)) * sampling.spatial_scale;
  if (!(std::abs(start) + std::abs(length) < kFarthestCorner)) {
    fault("a region must lie within {} pixels, but runs from {} to {}", kFarthestCorner, near, far);
  }
  if (sampling.edges == BoxEdges::Plain) length = std::max(length, 1.0);
  if (sampling.edges == BoxEdges::Inclusive) length = std::max(length, 0.0);
  const double bin_length = length / bins;
  const double samples = sampling.samples > 0 ? sampling.samples : std::ceil(bin_length);
  const double share = sampling.takes_largest ? 1 : 1 / samples;

  SideTaps taps(bins);
  for (int64_t bin = 0; bin < bins; ++bin) {
    const double bin_start = start + bin * bin_length;
    // Samples are at most a pixel apart unless they are few, so these cannot be in the image yet.
    const double skipped = sampling.samples > 0 ? 0 : std::max(-bin_start - 3, 0.0);
    int64_t inside = 0;
    for (auto i = static_cast<int64_t>(skipped); i < samples; ++i) {
      const double position = bin_start + (i + 0.5) * bin_length / samples;
      if (position > size && bin_length > 0) break;
      if (position < -1 || position > size) continue;
      const double within = std::clamp(position, 0.0, size - 1.0);
      const auto below = static_cast<int64_t>(within);
      taps[bin].push_back({below, (below + 1 - within) * share});
      taps[bin].push_back({std::min(below + 1, size - 1), (within - below) * share});
      ++inside;
    }
    // A sample outside the image is zero, which may be the largest.
    if (sampling.takes_largest && inside < samples) taps[bin].push_back({0, 0});
  }
  return taps;
}

/// Lists the taps of a region's bins, and returns the number of its image.
template <class T>
int64_t list_taps(const T* roi, const Dims& shape, const RoiSampling& sampling, Taps<T>& taps) {
  if (!(roi[0] >= 0 && roi[0] < static_cast<double>(shape[0]))) {
    fault("a region names image {}, but there are {}", roi[0], shape[0]);
  }
  const SideTaps rows = side_taps(roi[2], roi[4], sampling.height, shape[2], sampling);
  const SideTaps columns = side_taps(roi[1], roi[3], sampling.width, shape[3], sampling);
  taps.clear();
  for (const auto& row_taps : rows) {
    for (const auto& column_taps : columns) {
      for (const PixelWeight& row : row_taps) {
        for (const PixelWeight& column : column_taps) {
          taps.add(row.pixel * shape[3] + column.pixel, row.weight * column.weight);
        }
      }
      taps.end_point();
    }
  }
  return static_cast<int64_t>(roi[0]);
}

/// Checks a call, and gives the shape of its bins.
Dims pooled_shape(const Dims& shape, const Tensor& rois, const RoiSampling& sampling) {
  require(shape.size() == 4 && shape[2] > 0 && shape[3] > 0,
          "the images must be [batch, channels, height, width] with some pixels, but are {}",
          shape);
  require_floating(rois);
  require_rank(rois, 2);
  require_shape(rois, {rois.size(0), kRoiFields});
  require(sampling.samples <= kMostSamples, "sampleNum may be at most {}, but is {}", kMostSamples,
          sampling.samples);
  return {rois.size(0), shape[1], sampling.height, sampling.width};
}

}  // namespace

BoxEdges box_edges_from(int64_t end_mode) {
  require(end_mode >= 0 && end_mode <= 3, "roiEndMode must be 0 to 3, but is {}", end_mode);
  return end_mode == 0 ? BoxEdges::Plain : end_mode == 1 ? BoxEdges::Inclusive : BoxEdges::Aligned;
}

Tensor roi_align(const Tensor& input, const Tensor& regions, const RoiSampling& sampling) {
  require_floating(input);
  const Tensor x = widened(input);
  const Tensor y = empty(pooled_shape(x.shape, regions, sampling), x.dtype);
  const Tensor rois = dense(regions, x.dtype);
  step({x, rois}, {y}, [=](const Frame& frame) {
    visit_floating(x.dtype, [&]<class T>(T) {
      parallel_each(y.shape[0], [&](int64_t roi) {
        Taps<T> taps;
        const int64_t image =
            list_taps(frame.in<T>(rois) + roi * kRoiFields, x.shape, sampling, taps);
        const T* plane = frame.in<T>(x) + image * x.strides[0];
        T* bins = frame.out<T>(y) + roi * y.strides[0];
        if (!sampling.takes_largest) {
          return taps.gather(plane, bins, x.shape[1], x.strides[1], y.strides[1]);
        }
        for (int64_t c = 0; c < x.shape[1]; ++c, plane += x.strides[1], bins += y.strides[1]) {
          taps.gather_largest(plane, bins);
        }
      });
    });
  });
  return dense(y, input.dtype);
}

Tensor roi_align_backward(const Tensor& grad, const Tensor& regions, const Dims& input_shape,
                          const RoiSampling& sampling) {
  require_floating(grad);
  require_shape(grad, pooled_shape(input_shape, regions, sampling));
  const Tensor dy = widened(grad);
  const Tensor rois = dense(regions, dy.dtype);
  const Tensor dx = zeros(input_shape, dy.dtype);
  if (dy.numel() == 0) return dense(dx, grad.dtype);
  step({dy, rois, dx}, {dx}, [=](const Frame& frame) {
    visit_floating(dx.dtype, [&]<class T>(T) {
      // Regions overlap, so threads share out the channels.
      parallel_for(dx.shape[1], 16, [&](int64_t first, int64_t last) {
        Taps<T> taps;
        for (int64_t roi = 0; roi < dy.shape[0]; ++roi) {
          const int64_t image =
              list_taps(frame.in<T>(rois) + roi * kRoiFields, dx.shape, sampling, taps);
          const T* bins = frame.in<T>(dy) + roi * dy.strides[0];
          T* planes = frame.out<T>(dx) + image * dx.strides[0];
          for (int64_t c = first; c < last; ++c) {
            taps.scatter(bins + c * dy.strides[1], planes + c * dx.strides[1]);
          }
        }
      });
    });
  });
  return dense(dx, grad.dtype);
}

ACLNN(ROIAlign, (In, self), (In, rois), (float, spatialScale), (int64_t, pooledHeight),
      (int64_t, pooledWidth), (int64_t, sampleNum), (int64_t, roiEndMode), (Out, out)) {
  store(out, roi_align(
                 self, rois,
                 {pooledHeight, pooledWidth, spatialScale, sampleNum, box_edges_from(roiEndMode)}));
}

ACLNN(ROIAlignBackward, (In, gradOutput), (In, rois), (DimList, inputShape), (int64_t, pooledWidth),
      (int64_t, pooledHeight), (float, spatialScale), (int64_t, sampleNum), (int64_t, roiEndMode),
      (Out, gradInput)) {
  store(gradInput, roi_align_backward(gradOutput, rois, inputShape,
                                      {pooledHeight, pooledWidth, spatialScale, sampleNum,
                                       box_edges_from(roiEndMode)}));
}

}  // namespace uncanny::ops
