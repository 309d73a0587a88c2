#include "checks/downloads.h"

#include "base/format.h"
#include "checks/callers.h"
#include "runtime/machine.h"

namespace uncanny::checks {

void Downloads::started(const TaintedRead& read, Findings& findings) {
  const auto& [access, range] = read;
  const uint64_t offset =
      range.first_difference().value_or(range.extent.begin) - access->extent.begin;
  Download download{*access};
  if (range.computed) {
    download.origin = range.computed->origin;
    download.place = format("The first byte that depends on it is {} bytes in. ", offset);
  } else if (range.extent.size() != access->extent.size()) {
    download.place = format("The first such part is {} bytes long, and starts {} bytes in. ",
                            range.extent.size(), offset);
  }
  if (access->point.stream == runtime::kHost) {
    download.report(findings);
  } else {
    unseen_.push_back(std::move(download));
  }
}

void Downloads::settle(const Ordering& ordering, Findings& findings) {
  std::erase_if(unseen_, [&](const Download& download) {
    if (!ordering.host_has_seen(download.read.point)) return false;
    download.report(findings);
    return true;
  });
}

void Downloads::Download::report(Findings& findings) const {
  if (may_be_fetching_outputs()) return;
  const std::string mend = place + "On a card such memory holds leftover bytes: fill it first.";
  if (origin) {
    findings.report("unwritten-memory",
                    "the host gets a result computed from device memory that was never written",
                    {&*origin, &read}, mend);
  } else {
    findings.report("unwritten-memory", "the host gets device memory that was never written",
                    {&read}, mend);
  }
}

}  // namespace uncanny::checks
