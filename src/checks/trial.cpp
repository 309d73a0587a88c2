#include "checks/trial.h"

#include <atomic>
#include <cstring>
#include <exception>

#include "checks/overlap.h"
#include "runtime/write_tracking.h"

namespace uncanny::checks {
namespace {

using runtime::Extent;

/// A trial costs the bytes that it must put back. Those above `kCheap` share one allowance, so that
/// a loop over a large and partly written buffer soon runs at full speed.
constexpr int64_t kCheap = int64_t{1} << 20;
constexpr int64_t kDearest = int64_t{1} << 29;
std::atomic<int64_t> allowance = int64_t{1} << 31;

int64_t size_of(std::span<const Extent> extents) {
  int64_t size = 0;
  for (const Extent extent : extents) size += static_cast<int64_t>(extent.size());
  return size;
}

bool pay(int64_t cost) {
  return cost <= kCheap || (cost <= kDearest && allowance.fetch_sub(cost) > 0);
}

std::vector<std::byte> copy_of(std::span<const Extent> extents) {
  std::vector<std::byte> copy;
  copy.reserve(size_of(extents));
  for (const Extent extent : extents) {
    const std::span<const std::byte> bytes = extent.bytes();
    copy.insert(copy.end(), bytes.begin(), bytes.end());
  }
  return copy;
}

/// Lets its owner change some extents, and puts back what they held.
class Borrowed {
 public:
  explicit Borrowed(std::span<const Extent> extents) : extents_(extents), held_(copy_of(extents)) {
    drop_caches();
  }
  ~Borrowed() {
    const std::byte* from = held_.data();
    for (const Extent extent : extents_) {
      std::memcpy(extent.bytes().data(), from, extent.size());
      from += extent.size();
    }
    drop_caches();
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;

 private:
  void drop_caches() const {
    for (const Extent extent : extents_) runtime::note_write(extent);
  }

  std::span<const Extent> extents_;
  std::vector<std::byte> held_;
};

/// A leftover that is used as an index makes the task fault, and then its results differ too.
void run_despite_faults(const runtime::Task& task) {
  try {
    task.run();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace

std::optional<Trial> Trial::run(const runtime::Task& task, std::span<const Access> accesses,
                                std::span<const TaintedRead> reads) {
  Trial trial;
  for (const Access& access : accesses) {
    if (!access.writes()) continue;
    // Only the very bytes may be put back: another stream may be writing those in the gaps.
    const auto runs = runs_of(access.region);
    if (!runs) return std::nullopt;
    trial.results_.insert(trial.results_.end(), runs->begin(), runs->end());
  }
  std::vector<Extent> changed = trial.results_;
  for (const TaintedRead& read : reads) changed.push_back(read.range.extent);
  if (!pay(size_of(changed))) return std::nullopt;

  const auto& [reader, range] = reads.front();
  OtherResults other{.origin = range.computed ? range.computed->origin : *reader};
  for (const Leftover leftover : kLeftovers) {
    const Borrowed borrowed(changed);
    for (const TaintedRead& read : reads) read.range.suppose(leftover);
    run_despite_faults(task);
    other.bytes[static_cast<size_t>(leftover)] = copy_of(trial.results_);
  }
  trial.other_ = std::make_shared<const OtherResults>(std::move(other));
  return trial;
}

std::vector<TaintedRange> Trial::tainted_results() const {
  std::vector<TaintedRange> tainted;
  uint64_t offset = 0;
  for (const Extent extent : results_) {
    const TaintedRange result{extent, other_, offset};
    if (result.first_difference()) tainted.push_back(result);
    offset += extent.size();
  }
  return tainted;
}

}  // namespace uncanny::checks
