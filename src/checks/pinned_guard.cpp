#include "checks/pinned_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "checks/overlap.h"
#include "runtime/machine.h"

namespace uncanny::checks {
namespace {

using runtime::Extent;

/// Each change of a buffer's protection costs a system call for each of these.
constexpr size_t kMostPendingPerBuffer = 16;

Extent pages_of(Extent extent) {
  const uintptr_t mask = getpagesize() - 1;
  return {extent.begin & ~mask, (extent.end + mask) & ~mask};
}

void set_protection(Extent pages, int protection) {
  mprotect(pages.bytes().data(), pages.size(), protection);
}

}  // namespace

void PinnedGuard::Buffer::protect() const {
  set_protection(pages, PROT_READ | PROT_WRITE);
  if (running > 0) return;
  for (const bool writes : {false, true}) {
    for (const Access& access : pending) {
      if (access.writes() != writes) continue;
      set_protection(pages_of(access.extent), writes ? PROT_NONE : PROT_READ);
    }
  }
}

void PinnedGuard::allocated(Extent extent) {
  const Extent pages = pages_of(extent);
  by_end_[pages.end] = {pages};
}

void PinnedGuard::freed(Extent extent) {
  if (by_end_.erase(pages_of(extent).end) != 0) {
    set_protection(pages_of(extent), PROT_READ | PROT_WRITE);
  }
}

bool PinnedGuard::submitted(const Access& access) {
  Buffer* buffer = find(access.extent.begin);
  if (buffer == nullptr || access.point.stream == runtime::kHost) return false;
  if (buffer->pending.size() == kMostPendingPerBuffer) {
    buffer->pending.erase(buffer->pending.begin());
  }
  buffer->pending.push_back(access);
  buffer->protect();
  return true;
}

void PinnedGuard::running(std::span<const runtime::Region> regions, int change) {
  for (const runtime::Region& region : regions) {
    if (Buffer* buffer = find(extent_of(region).begin)) {
      buffer->running += change;
      if (!buffer->pending.empty()) buffer->protect();
    }
  }
}

void PinnedGuard::settle(const Ordering& ordering) {
  const auto is_over = [&](const Access& access) { return ordering.host_has_seen(access.point); };
  for (auto& [end, buffer] : by_end_) {
    if (std::erase_if(buffer.pending, is_over) != 0) buffer.protect();
  }
}

bool PinnedGuard::trapped(uintptr_t address, Findings& findings) {
  Buffer* buffer = find(address);
  if (buffer == nullptr) return false;
  const auto on_page = [&](const Access& access) {
    return pages_of(access.extent).overlaps({address, address + 1});
  };
  // If a task writes the page, any touch traps. If not, this was a write.
  const bool task_writes = std::ranges::any_of(
      buffer->pending, [&](const Access& access) { return access.writes() && on_page(access); });
  const auto is_cause = [&](const Access& access) {
    return access.writes() == task_writes && on_page(access);
  };
  const runtime::Region touched =
      byte_region(reinterpret_cast<void*>(address), 1, runtime::Region::Access::Read, "");
  const auto victim = std::ranges::find_if(buffer->pending, [&](const Access& access) {
    return is_cause(access) && share_bytes(access.region, touched);
  });
  if (victim != buffer->pending.end()) {
    findings.report("pinned-race",
                    task_writes ? "the host touches pinned memory that a queued task writes"
                                : "the host overwrites pinned memory that a queued task reads",
                    {&*victim}, "Synchronise with that stream, or with an event after the task.");
  }
  std::erase_if(buffer->pending, is_cause);
  buffer->protect();
  return true;
}

void PinnedGuard::clear() {
  for (auto& [end, buffer] : by_end_) {
    buffer = {buffer.pages};
    buffer.protect();
  }
}

PinnedGuard::Buffer* PinnedGuard::find(uintptr_t address) {
  const auto entry = by_end_.upper_bound(address);
  return entry != by_end_.end() && entry->second.pages.begin <= address ? &entry->second : nullptr;
}

}  // namespace uncanny::checks
