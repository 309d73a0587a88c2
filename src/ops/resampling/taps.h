// Sampling at positions that come from data. The taps are worked out once, for all channels.
#pragma once

#include <cstdint>
#include <vector>

namespace uncanny::ops {

/// For each of a list of points, the elements of a plane that it is a weighted sum of.
template <class T>
class Taps {
 public:
  void clear() {
    taps_.clear();
    ends_.clear();
  }

  /// Adds to the current point.
  void add(int64_t offset, T weight) { taps_.push_back({offset, weight}); }

  void end_point() { ends_.push_back(std::ssize(taps_)); }

  /// For `count` planes. Each has its values `values_stride` after the last one's.
  void gather(const T* planes, T* values, int64_t count = 1, int64_t plane_stride = 0,
              int64_t values_stride = 0) const {
    // Several planes share the reading of each tap, and their sums do not wait for each other.
    constexpr int kAtOnce = 4;
    for (int64_t done = 0; done < count;) {
      const bool has_many = count - done >= kAtOnce;
      (this->*(has_many ? &Taps::gather_planes<kAtOnce> : &Taps::gather_planes<1>))(
          planes + done * plane_stride, values + done * values_stride, plane_stride, values_stride);
      done += has_many ? kAtOnce : 1;
    }
  }

  /// The largest term of each point in place of their sum, or zero if it has none.
  void gather_largest(const T* plane, T* values) const {
    int64_t i = 0;
    for (const int64_t end : ends_) {
      T largest = 0;
      for (const int64_t first = i; i < end; ++i) {
        const T term = taps_[i].weight * plane[taps_[i].offset];
        if (i == first || term > largest) largest = term;
      }
      *values++ = largest;
    }
  }

  /// The transpose of `gather`, added to the plane.
  void scatter(const T* values, T* plane) const {
    int64_t i = 0;
    for (const int64_t end : ends_) {
      for (const T value = *values++; i < end; ++i)
        plane[taps_[i].offset] += taps_[i].weight * value;
    }
  }

 private:
  struct Tap {
    int64_t offset;
    T weight;
  };

  template <int kPlanes>
  void gather_planes(const T* planes, T* values, int64_t plane_stride,
                     int64_t values_stride) const {
    int64_t i = 0;
    for (const int64_t end : ends_) {
      T sums[kPlanes] = {};
      for (; i < end; ++i) {
        const T* pixel = planes + taps_[i].offset;
#pragma GCC unroll 4
        for (int k = 0; k < kPlanes; ++k) sums[k] += taps_[i].weight * pixel[k * plane_stride];
      }
#pragma GCC unroll 4
      for (int k = 0; k < kPlanes; ++k) values[k * values_stride] = sums[k];
      ++values;
    }
  }

  std::vector<Tap> taps_;
  std::vector<int64_t> ends_;
};

}  // namespace uncanny::ops
