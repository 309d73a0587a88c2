#include "runtime/dry_run.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/settings.h"
#include "runtime/address_space.h"
#include "runtime/extent_set.h"
#include "runtime/locked.h"
#include "runtime/machine.h"
#include "runtime/notice.h"

namespace uncanny::runtime {
namespace {

constexpr uint64_t kMostComputedBytes = uint64_t{1} << 20;

/// The device memory that skipped tasks should have written.
struct Meaningless {
  ExtentSet bytes;
};

uint64_t bytes_of(const Region& region) { return region.shape.product() * region.element_size; }

bool is_dense(const Region& region) { return extent_of(region).size() == bytes_of(region); }

bool is_on_device(const Region& region) {
  const auto block = find_run(region.first, 1);
  return block && block->device != kHost;
}

bool has_no_values(const Region& region) {
  if (!is_on_device(region)) return false;
  return is_left_empty(bytes_of(region)) ||
         (region.access != Region::Access::Write &&
          Locked<Meaningless>()->bytes.any_within(extent_of(region)));
}

/// Zeros are the values least likely to send a program astray, as a loss of NaN would.
void give_to_host(const Region& region) {
  if (is_dense(region) && !is_left_empty(bytes_of(region))) {
    std::memset(extent_of(region).bytes().data(), 0, bytes_of(region));
  }
  announce({Notice::Kind::Meaningless, "meaningless", "copy to host",
            "the program reads a value that this dry run has not computed"});
}

}  // namespace

bool is_dry_run() {
  static const bool is_dry = flag_setting("UNCANNY_DRY").value_or(false);
  return is_dry;
}

bool is_left_empty(uint64_t bytes) { return is_dry_run() && bytes > kMostComputedBytes; }

void run_unless_dry(const Task& task) {
  if (!is_dry_run()) return task.run();
  const std::vector<Region> regions = task.regions();
  const bool is_meaningless = std::ranges::any_of(regions, has_no_values);
  // Any other task has effects that the program or other ranks count on.
  if (!is_meaningless || !task.is_pure()) task.run();
  for (const Region& region : regions) {
    if (region.access == Region::Access::Read) continue;
    if (!is_on_device(region)) {
      if (is_meaningless) give_to_host(region);
    } else if (is_meaningless) {
      Locked<Meaningless>()->bytes.add(extent_of(region));
    } else if (is_dense(region)) {
      Locked<Meaningless>()->bytes.remove(extent_of(region));
    }
  }
}

}  // namespace uncanny::runtime
