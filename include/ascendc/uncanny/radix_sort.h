// The Ascend 950's Sort, which takes plain values of any type and gives their old places too.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "tensors.h"

namespace AscendC {

enum class SortType : uint8_t { RADIX_SORT };

struct SortConfig {
  SortType type = SortType::RADIX_SORT;
  bool isDescend = false;
};

/// Equal values keep their order. A NaN counts as the largest.
template <class T, bool kReusesSource, const SortConfig& kConfig>
void Sort(const LocalTensor<T>& dst, const LocalTensor<uint32_t>& places, const LocalTensor<T>& src,
          uint32_t count, Site site = Site()) {
  const T* given = machine::elements("Sort", src, count, false, site);
  T* sorted = machine::elements("Sort", dst, count, true, site);
  uint32_t* order = machine::elements("Sort", places, count, true, site);
  const std::vector<T> values(given, given + count);
  std::iota(order, order + count, 0);
  std::stable_sort(order, order + count, [&](uint32_t first, uint32_t second) {
    const T low = values[kConfig.isDescend ? second : first];
    const T high = values[kConfig.isDescend ? first : second];
    return low < high || (low == low && high != high);
  });
  for (uint32_t i = 0; i < count; ++i) sorted[i] = values[order[i]];
}

}  // namespace AscendC
