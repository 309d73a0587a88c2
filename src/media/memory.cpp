#include "media/memory.h"

#include <set>

#include "base/error.h"
#include "media/rules.h"
#include "runtime/address_space.h"
#include "runtime/chip.h"
#include "runtime/context.h"
#include "runtime/locked.h"
#include "runtime/memory.h"

namespace uncanny::media {
namespace {

struct Allocations {
  std::set<const void*> starts;
};

using LockedAllocations = runtime::Locked<Allocations>;

}  // namespace

void* allocate(uint64_t bytes) {
  constexpr uint64_t kUnit = 32;
  // The runtime refuses the sizes at either extreme, and should name them as they were given.
  const bool is_extreme = bytes == 0 || bytes > INT64_MAX;
  void* first = runtime::allocate(runtime::current_device(),
                                  is_extreme ? bytes : (bytes + 2 * kUnit - 1) / kUnit * kUnit);
  LockedAllocations()->starts.insert(first);
  return first;
}

void release(void* first, std::string_view argument) {
  LockedAllocations()->starts.erase(first);
  runtime::free_device(first, argument);
}

void check_memory(const void* first, int64_t bytes, std::string_view argument) {
  require(first != nullptr && bytes > 0, "{} must have memory, but is {} bytes at {}", argument,
          bytes, first);
  runtime::check_device_range(first, bytes, argument);
  const auto block = runtime::find_run(first, bytes);
  require(block && block->device != runtime::kHost,
          "{} must be in device memory, but is in the host's", argument);
  if (!chip_rules().needs_own_memory || LockedAllocations()->starts.contains(block->first)) return;
  refuse("on an {}, {} must be in memory from acldvppMalloc or hi_mpi_dvpp_malloc, but is in {}",
         runtime::chip().name, argument, describe(*block));
}

}  // namespace uncanny::media
