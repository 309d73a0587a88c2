#include "kernels/tuning.h"

#include <unistd.h>

#include <algorithm>

namespace uncanny::kernels {
namespace {

/// Where the system does not tell, as on most Arm hosts, the lower bound is a safe guess.
int64_t cache_floats(int name, int64_t least_bytes, int64_t most_bytes) {
  return std::clamp<int64_t>(sysconf(name), least_bytes, most_bytes) / int64_t{sizeof(float)};
}

}  // namespace

const Tuning& tuning() {
  static const Tuning sizes{
      .block_floats = cache_floats(_SC_LEVEL2_CACHE_SIZE, 512 << 10, 2 << 20) / 2,
      .ring_floats = 2 * cache_floats(_SC_LEVEL1_DCACHE_SIZE, 32 << 10, 128 << 10)};
  return sizes;
}

}  // namespace uncanny::kernels
