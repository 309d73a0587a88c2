#include "kernels/tuning.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/text.h"

namespace uncanny::kernels {
namespace {

/// Where the system does not tell, as on most Arm hosts, the lower bound is a safe guess.
int64_t cache_floats(int name, int64_t least_bytes, int64_t most_bytes) {
  return std::clamp<int64_t>(sysconf(name), least_bytes, most_bytes) / int64_t{sizeof(float)};
}

struct Adjustment {
  std::string_view name;
  void (*apply)(Tuning&);
};

constexpr Adjustment kAdjustments[] = {
    {"smaller_blocks", [](Tuning& sizes) { sizes.block_floats /= 2; }},
    {"larger_blocks", [](Tuning& sizes) { sizes.block_floats *= 2; }},
    {"smaller_rings", [](Tuning& sizes) { sizes.ring_floats /= 2; }},
    {"larger_rings", [](Tuning& sizes) { sizes.ring_floats *= 2; }},
    {"earlier_threads", [](Tuning& sizes) { sizes.least_threaded_work /= 4; }},
    {"later_threads", [](Tuning& sizes) { sizes.least_threaded_work *= 4; }},
    {"shorter_tasks",
     [](Tuning& sizes) {
       sizes.longest_side /= 4;
       sizes.most_task_filters /= 4;
     }},
    {"fewer_streamed_rows", [](Tuning& sizes) { sizes.streamed_rows /= 2; }},
    {"more_streamed_rows", [](Tuning& sizes) { sizes.streamed_rows *= 2; }},
    {"earlier_resident_weights", [](Tuning& sizes) { sizes.rows_to_hide_weights /= 4; }},
    {"later_resident_weights", [](Tuning& sizes) { sizes.rows_to_hide_weights *= 4; }},
    {"shorter_plane_runs",
     [](Tuning& sizes) {
       sizes.least_plane_run /= 2;
       sizes.least_plane_run_before_filters /= 2;
     }},
};

thread_local Adjustments thread_adjustments;

}  // namespace

Tuning tuning() {
  static const Tuning usual = [] {
    const int64_t first_level = cache_floats(_SC_LEVEL1_DCACHE_SIZE, 32 << 10, 128 << 10);
    return Tuning{.first_level_floats = first_level,
                  .block_floats = cache_floats(_SC_LEVEL2_CACHE_SIZE, 512 << 10, 2 << 20) / 2,
                  .ring_floats = 2 * first_level};
  }();
  Tuning sizes = usual;
  thread_adjustments.apply_to(sizes);
  return sizes;
}

Adjustments Adjustments::current() { return thread_adjustments; }

std::vector<std::string_view> Adjustments::names() {
  std::vector<std::string_view> all;
  for (const Adjustment& adjustment : kAdjustments) all.push_back(adjustment.name);
  return all;
}

Adjustments Adjustments::named(std::string_view list) {
  Adjustments set;
  for (const std::string_view name : split(list, ',')) {
    const auto* found = std::ranges::find(kAdjustments, name, &Adjustment::name);
    if (found != std::end(kAdjustments)) set.bits_ |= 1U << (found - kAdjustments);
  }
  return set;
}

void Adjustments::apply_to(Tuning& sizes) const {
  for (uint32_t rest = bits_; rest != 0; rest &= rest - 1) {
    kAdjustments[std::countr_zero(rest)].apply(sizes);
  }
}

Adjustments::Scope::Scope(Adjustments adjustments)
    : outer_(std::exchange(thread_adjustments, adjustments)) {}

Adjustments::Scope::~Scope() { thread_adjustments = outer_; }

}  // namespace uncanny::kernels
