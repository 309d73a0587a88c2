#include "checks/findings.h"

#include "base/log.h"
#include "checks/describe.h"
#include "runtime/launches.h"
#include "runtime/python_line.h"
#include "runtime/waivers.h"

namespace uncanny::checks {

using runtime::Notice;

void Findings::report(std::string_view name, std::string_view headline,
                      std::initializer_list<const Access*> parties, std::string_view mend) {
  std::string kind(headline);
  std::string text(headline);
  std::string subject;
  for (const Access* party : parties) {
    kind += format("|{}|{}", party->task, party->region.name);
    text +=
        format("\n    {} ({}) {}", party->task, describe(party->point), describe(party->region));
    subject = party->task;
  }
  add({Notice::Kind::Finding, name, subject, format("{}\n    {}", text, mend)}, std::move(kind));
}

void Findings::report_text(std::string_view name, std::string_view headline, std::string_view key,
                           std::string_view details) {
  add({Notice::Kind::Finding, name, "", format("{}\n    {}", headline, details)},
      format("{}|{}", headline, key));
}

void Findings::add(const Notice& finding, std::string kind) {
  constexpr size_t kMostPrinted = 100;
  const bool is_waived = runtime::is_waived(finding.name, finding.subject);
  if (!is_waived) ++count_;
  std::set<std::string>& seen = is_waived ? waived_ : printed_;
  if (seen.size() == kMostPrinted || !seen.insert(std::move(kind)).second) return;
  write_to_journal(finding, runtime::line_of_launch());
  if (is_waived) return;
  write_log_line(format("check: {} [{}]", finding.message,
                        runtime::waiver_for(finding.name, finding.subject)));
  runtime::print_python_line_soon();
}

}  // namespace uncanny::checks
