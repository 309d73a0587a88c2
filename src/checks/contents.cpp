#include "checks/contents.h"

#include "checks/overlap.h"

namespace uncanny::checks {

using runtime::Extent;

void Contents::forget(Extent extent) {
  untouched_.remove(extent);
  tainted_.remove(extent);
}

void Contents::submitted(std::span<const Access> accesses) {
  // An output may be an input too.
  for (const bool reads : {true, false}) {
    for (const Access& access : accesses) {
      if (access.reads() == reads && untouched_.any_within(access.extent)) touch(access, reads);
    }
  }
}

void Contents::submitted_early(std::span<const Access> accesses) {
  for (const Access& access : accesses) {
    if (access.writes() && untouched_.any_within(access.extent)) touch(access, false);
  }
}

void Contents::touch(const Access& access, bool reads) {
  const auto runs = runs_of(access.region);
  if (!runs) {
    if (access.writes()) untouched_.remove(access.extent);
    return;
  }
  for (const Extent run : *runs) {
    if (reads) {
      for (const Extent part : untouched_.parts_within(run)) {
        first_reads_[access.point.stream].push_back({access.point.position, part});
      }
    }
    untouched_.remove(run);
  }
}

std::vector<TaintedRead> Contents::started(const runtime::Point& point,
                                           std::span<const Access> accesses) {
  if (const auto entry = first_reads_.find(point.stream); entry != first_reads_.end()) {
    std::deque<FirstRead>& due = entry->second;
    for (; !due.empty() && due.front().position <= point.position; due.pop_front()) {
      tainted_.add({due.front().extent});
    }
    if (due.empty()) first_reads_.erase(entry);
  }

  std::vector<TaintedRead> reads;
  for (const Access& access : accesses) {
    if (!access.reads() || !tainted_.any_within(access.extent)) continue;
    for (const Extent run : runs_of(access.region).value_or(std::vector<Extent>{})) {
      for (TaintedRange& range : tainted_.within(run)) reads.push_back({&access, std::move(range)});
    }
  }
  for (const Access& access : accesses) {
    if (!access.writes() || !tainted_.any_within(access.extent)) continue;
    for (const Extent run : runs_of(access.region).value_or(std::vector{access.extent})) {
      tainted_.remove(run);
    }
  }
  return reads;
}

}  // namespace uncanny::checks
