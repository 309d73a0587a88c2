#include "checks/races.h"

#include <algorithm>
#include <iterator>

#include "checks/overlap.h"
#include "runtime/machine.h"

namespace uncanny::checks {
namespace {

/// Bounds the time and memory that a program which never synchronises can cost.
constexpr size_t kMostPendingPerStream = 16384;

bool conflict(const Access& a, const Access& b) {
  return a.extent.overlaps(b.extent) && (a.writes() || b.writes()) &&
         share_bytes(a.region, b.region);
}

/// The latest of `pending` after position `reached` that conflicts with an access, or null.
const Access* find_conflict(const std::deque<Access>& pending, uint64_t reached,
                            const Access& access) {
  for (auto other = pending.rbegin(); other != pending.rend(); ++other) {
    if (other->point.position <= reached) break;
    if (conflict(*other, access)) return &*other;
  }
  return nullptr;
}

void report_race(const Access& earlier, const Access& later, Findings& findings) {
  if (later.point.stream == runtime::kHost) {
    findings.report("blocking-race", "a blocking call races with queued work", {&earlier, &later},
                    "A blocking copy or fill waits for no stream: synchronise first.");
  } else {
    findings.report("race", "two streams race", {&earlier, &later},
                    "Make the second stream wait for the first. If these are different tensors, "
                    "the allocator has reused the memory: see Tensor.record_stream.");
  }
}

}  // namespace

void Races::submitted(std::span<const Access> accesses, const Ordering& ordering,
                      Findings& findings) {
  for (const Access& access : accesses) {
    const int stream = access.point.stream;
    for (const auto& [other, pending] : pending_) {
      if (other == stream) continue;
      const Access* earlier =
          find_conflict(pending, ordering.reached_before(other, stream), access);
      if (earlier) report_race(*earlier, access, findings);
    }
    if (stream == runtime::kHost) continue;
    std::deque<Access>& own = pending_[stream];
    if (own.size() == kMostPendingPerStream) own.pop_front();
    own.push_back(access);
  }
}

void Races::freed(runtime::Extent extent, Findings& findings) {
  const auto uses_it = [&](const Access& access) { return access.extent.overlaps(extent); };
  for (auto& [stream, pending] : pending_) {
    const auto user = std::ranges::find_if(pending, uses_it);
    if (user == pending.end()) continue;
    findings.report("early-free", "memory is freed while queued work uses it", {&*user},
                    "Synchronise with that stream before the free.");
    std::erase_if(pending, uses_it);
  }
}

std::optional<runtime::Point> Races::last_writer(runtime::Extent extent, int stream,
                                                 uint64_t position) const {
  const auto entry = pending_.find(stream);
  if (entry == pending_.end()) return std::nullopt;
  const auto writer =
      std::find_if(entry->second.rbegin(), entry->second.rend(), [&](const Access& access) {
        return access.point.position <= position && access.writes() &&
               access.extent.overlaps(extent);
      });
  return writer == entry->second.rend() ? std::nullopt : std::optional(writer->point);
}

void Races::settle(const Ordering& ordering) {
  for (auto entry = pending_.begin(); entry != pending_.end();) {
    std::deque<Access>& pending = entry->second;
    const uint64_t seen = ordering.reached_before(entry->first, runtime::kHost);
    while (!pending.empty() && pending.front().point.position <= seen) pending.pop_front();
    entry = pending.empty() ? pending_.erase(entry) : std::next(entry);
  }
}

}  // namespace uncanny::checks
