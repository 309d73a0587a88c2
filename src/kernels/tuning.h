// The sizes by which products and convolutions are cut into blocks and tasks.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace uncanny::kernels {

/// The depth that a product sums in registers at a time. It decides the order of the sums, so it
/// must not follow the caches. A panel this deep is 24 KiB with AVX2, which fits any first-level
/// cache.
inline constexpr int64_t kDepthBlock = 384;

/// None of these changes a result.
struct Tuning {
  /// What a core's first-level cache holds.
  int64_t first_level_floats;

  /// A block that stays in a core's second-level cache while others stream by: half of that cache.
  int64_t block_floats;

  /// The rows of an image that a depthwise convolution has at hand. Each is read several times, so
  /// they should not be far beyond the first-level cache.
  int64_t ring_floats;

  /// Fewer multiply-adds than this are done before another thread could join in.
  double least_threaded_work = 4e5;

  /// The most rows or columns of a product's task, so that its sums stay within a few MiB.
  int64_t longest_side = 1056;

  /// The rows that pass a resident block at a time. Eight tiles repay one call of the kernel.
  int64_t streamed_rows = 48;

  /// With this many rows for each use of the weights, waiting for them once costs little.
  /// With fewer, they are taken a panel at a time, and the next is fetched meanwhile.
  int64_t rows_to_hide_weights = 192;

  /// The fewest rows of a product that are worth a task: they repay reading its weights again.
  int64_t least_task_rows = 24;

  /// The most filters of a planar convolution's task, which bounds its sums.
  int64_t most_task_filters = 528;

  /// The fewest pixels of a plane that are worth a task. In shorter runs, a core's prefetcher
  /// spends much of its time on lines that another core is writing.
  int64_t least_plane_run = 192;

  /// The same where the threads could share the filters instead.
  int64_t least_plane_run_before_filters = 768;
};

/// The sizes for this machine, with the calling thread's adjustments.
Tuning tuning();

/// A set of departures from those sizes, which aoe has found to be faster for some model.
class Adjustments {
 public:
  /// Makes a set the calling thread's. `run_tasks` passes it on to the pool.
  class Scope;

  static Adjustments current();

  /// Each adjustment's name, such as "larger_blocks".
  static std::vector<std::string_view> names();

  /// From names between commas. Unknown ones are passed over.
  static Adjustments named(std::string_view list);

  void apply_to(Tuning& sizes) const;

 private:
  uint32_t bits_ = 0;
};

class Adjustments::Scope {
 public:
  explicit Scope(Adjustments adjustments);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 private:
  Adjustments outer_;
};

}  // namespace uncanny::kernels
