#include "checks/start.h"

#include "base/log.h"
#include "base/settings.h"
#include "checks/checker.h"
#include "checks/profile.h"
#include "checks/trace.h"
#include "checks/usage.h"
#include "runtime/dry_run.h"
#include "runtime/launches.h"
#include "runtime/notice.h"
#include "runtime/observer.h"
#include "runtime/waivers.h"

namespace uncanny::checks {

void start_observers() {
  [[maybe_unused]] static const bool started = [] {
    // What can throw comes first, so that a second attempt adds no observer twice.
    const bool check = runtime::checking_is_on();
    const bool is_dry = runtime::is_dry_run();
    const bool is_reported = !runtime::journal_folder().empty();
    runtime::load_waivers();
    if (const auto path = text_setting("UNCANNY_PROFILE")) profile_until_exit(*path);
    if (check) start_checker();
    if (log_enabled(LogLevel::Trace)) start_trace();
    if (is_reported) start_recording_usage();
    if (check || is_dry || is_reported) runtime::start_noting_launches();
    if (is_dry)
      log(LogLevel::Warning,
          "this is a dry run: large tensors are not computed, so values are meaningless");
    return true;
  }();
}

}  // namespace uncanny::checks
