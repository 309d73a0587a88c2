#include "runtime/task.h"

namespace uncanny::runtime {

Extent extent_of(const Region& region) {
  const auto first = reinterpret_cast<uintptr_t>(region.first);
  Extent extent{first, first + region.element_size};
  for (int axis = 0; axis < region.shape.size(); ++axis) {
    if (region.shape[axis] == 0) return {};
    const int64_t reach = (region.shape[axis] - 1) * region.strides[axis] * region.element_size;
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

void Task::for_each_write(FunctionRef<void(Extent)> visit) const {
  for (const Region& region : regions()) {
    if (region.access != Region::Access::Read) visit(extent_of(region));
  }
}

Region byte_region(const void* first, uint64_t bytes, Region::Access access,
                   std::string_view name) {
  return {first, 1, {static_cast<int64_t>(bytes)}, {1}, access, name};
}

}  // namespace uncanny::runtime
