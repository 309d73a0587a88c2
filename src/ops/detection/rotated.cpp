#include "ops/detection/rotated.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/parallel.h"
#include "ops/core/assemble.h"
#include "ops/core/step.h"
#include "ops/detection/boxes.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

using Point = std::array<double, 2>;

/// A cut adds a corner at most, but for rounding. This has room even if each doubled them.
struct Polygon {
  std::array<Point, 64> corners;
  int count = 0;

  /// The part in which `side` times the coordinate along `axis` is at most `limit`.
  Polygon cut(int axis, double side, double limit) const {
    Polygon part;
    for (int i = 0; i < count; ++i) {
      const Point& from = corners[i];
      const Point& to = corners[(i + 1) % count];
      const double room_from = limit - side * from[axis];
      const double room_to = limit - side * to[axis];
      if (room_from >= 0) part.corners[part.count++] = from;
      if ((room_from >= 0) == (room_to >= 0)) continue;
      const double way = room_from / (room_from - room_to);
      part.corners[part.count++] = {std::lerp(from[0], to[0], way), std::lerp(from[1], to[1], way)};
    }
    return part;
  }

  double area() const {
    double twice = 0;
    for (int i = 0; i < count; ++i) {
      const Point& next = corners[(i + 1) % count];
      twice += corners[i][0] * next[1] - corners[i][1] * next[0];
    }
    return std::abs(twice) / 2;
  }
};

class Rectangle {
 public:
  explicit Rectangle(const float* row)
      : centre_{row[0], row[1]},
        reach_{std::abs(row[2]) / 2.0, std::abs(row[3]) / 2.0},
        radius_(std::hypot(reach_[0], reach_[1])),
        area_(static_cast<double>(row[2]) * row[3]),
        cos_(std::cos(row[4] * std::numbers::pi / 180)),
        sin_(std::sin(row[4] * std::numbers::pi / 180)) {}

  /// Cuts the other with this one's sides, in axes along which those are upright.
  double shared_area(const Rectangle& other) const {
    const double dx = other.centre_[0] - centre_[0];
    const double dy = other.centre_[1] - centre_[1];
    const double farthest = radius_ + other.radius_;
    if (area_ <= 0 || other.area_ <= 0 || dx * dx + dy * dy > farthest * farthest) return 0;
    Polygon shape;
    for (const auto& [u, v] : {Point{-1, -1}, Point{1, -1}, Point{1, 1}, Point{-1, 1}}) {
      const double x = dx + u * other.reach_[0] * other.cos_ - v * other.reach_[1] * other.sin_;
      const double y = dy + u * other.reach_[0] * other.sin_ + v * other.reach_[1] * other.cos_;
      shape.corners[shape.count++] = {x * cos_ + y * sin_, y * cos_ - x * sin_};
    }
    for (const int axis : {0, 1}) {
      shape = shape.cut(axis, 1, reach_[axis]).cut(axis, -1, reach_[axis]);
    }
    return shape.area();
  }

  bool overlaps(const Rectangle& other, double threshold) const {
    const double shared = shared_area(other);
    return shared > 0 && shared > (area_ + other.area_ - shared) * threshold;
  }

 private:
  Point centre_;
  Point reach_;
  double radius_;
  double area_;
  double cos_;
  double sin_;
};

std::vector<Rectangle> rectangles(const float* rows, int64_t count) {
  std::vector<Rectangle> all;
  all.reserve(count);
  for (int64_t i = 0; i < count; ++i) all.emplace_back(rows + 5 * i);
  return all;
}

}  // namespace

Tensor centred_rows(const Tensor& corner_rows, int direction) {
  const Boxes boxes = Boxes::from_corners(corner_rows);
  const Tensor angle = eval(corner_rows.narrow(-1, 4, 1) * direction, boxes.low.dtype);
  return cat({eval(boxes.centre()), eval(boxes.size()), angle}, -1);
}

Tensor rotated_shared_area(const Tensor& a, const Tensor& b) {
  for (const Tensor& rows : {a, b}) {
    require_rank(rows, 3);
    require_shape(rows, {a.size(0), rows.size(1), 5});
  }
  const int64_t batch = a.size(0);
  const int64_t n = a.size(1);
  const int64_t k = b.size(1);
  const Tensor firsts = dense(a, DType::Float32);
  const Tensor seconds = dense(b, DType::Float32);
  const Tensor result = empty({batch, n, k}, DType::Float32);
  step({firsts, seconds}, {result}, [=](const Frame& frame) {
    const std::vector<Rectangle> others = rectangles(frame.in<float>(seconds), batch * k);
    auto* areas = frame.out<float>(result);
    parallel_for(batch * n, grain_for(16 * k), [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        const Rectangle box(frame.in<float>(firsts) + 5 * row);
        for (int64_t i = 0; i < k; ++i) {
          areas[row * k + i] = static_cast<float>(box.shared_area(others[row / n * k + i]));
        }
      }
    });
  });
  return result;
}

KeptBoxes suppress_rotated(const Tensor& boxes, const Tensor& scores, const Tensor& labels,
                           const Suppression& options) {
  require_rank(scores, 1);
  const int64_t count = scores.size(0);
  require_shape(boxes, {count, 5});
  require_shape(labels, {count});
  const int64_t most = std::clamp<int64_t>(options.most_per_class, 0, count);
  const Tensor rows = dense(boxes, DType::Float32);
  const Tensor weights = dense(scores, DType::Float32);
  const Tensor classes =
      labels.defined() ? dense(labels, DType::Int64) : zeros({count}, DType::Int64);
  const Tensor order = dense(argsort(weights, 0, Extreme::Largest));
  const KeptBoxes result{empty({most}, DType::Int64), empty({}, DType::Int64)};
  step({rows, weights, classes, order}, {result.indices, result.counts}, [=](const Frame& frame) {
    const std::vector<Rectangle> all = rectangles(frame.in<float>(rows), count);
    const auto* label = frame.in<int64_t>(classes);
    auto* kept = frame.out<int64_t>(result.indices);
    int64_t length = 0;
    for (int64_t rank = 0; rank < count && length < most; ++rank) {
      const int64_t i = frame.in<int64_t>(order)[rank];
      const auto suppresses = [&](int64_t k) {
        return label[k] == label[i] && all[k].overlaps(all[i], options.overlap_threshold);
      };
      if (frame.in<float>(weights)[i] > options.score_threshold &&
          std::none_of(kept, kept + length, suppresses)) {
        kept[length++] = i;
      }
    }
    std::fill(kept + length, kept + most, 0);
    *frame.out<int64_t>(result.counts) = length;
  });
  return result;
}

}  // namespace uncanny::ops
