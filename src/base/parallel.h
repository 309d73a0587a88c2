// The one thread pool, which serves all streams.
#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace uncanny {

/// UNCANNY_THREADS, or the cores that this process may use. The caller counts as one.
int thread_count();

/// Calls `body(begin, end)` on disjoint ranges that cover [0, count). Up to `grain` items are not
/// worth sharing. The cuts depend on the number of threads, so results must not depend on them.
///
/// The caller takes part, and works alone if the job is small, nested, or the pool is busy with
/// another stream. The first exception is rethrown here. `body` must never wait for other work.
void parallel_for(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body);

/// Calls `body(i)` for each i in [0, count), handing out one at a time: for large, uneven items.
void parallel_each(int64_t count, FunctionRef<void(int64_t)> body);

/// The grain at which items of `cost` simple element operations each are worth another thread.
constexpr int64_t grain_for(int64_t cost) {
  constexpr int64_t kWorthAThread = 16384;
  return cost >= kWorthAThread ? 1 : kWorthAThread / (cost > 0 ? cost : 1);
}

}  // namespace uncanny
