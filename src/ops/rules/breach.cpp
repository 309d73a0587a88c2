#include "ops/rules/breach.h"

#include <atomic>
#include <cstdlib>
#include <map>
#include <string>

#include "base/barrier.h"
#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "ops/rules/advice.h"
#include "runtime/locked.h"
#include "runtime/python_line.h"
#include "runtime/waivers.h"

namespace uncanny::ops::rules {
namespace {

std::atomic<Mode>& current_mode() {
  static std::atomic<Mode> chosen =
      choice_setting<Mode>("UNCANNY_RULES",
                           {{"refuse", Mode::Refuse}, {"warn", Mode::Warn}, {"off", Mode::Off}})
          .value_or(Mode::Refuse);
  return chosen;
}

constexpr std::string_view kWayRound = "; UNCANNY_RULES=warn runs on";

thread_local bool is_lifted = false;

struct Breaches {
  struct Kind {
    std::string first;
    uint64_t count = 0;
  };

  /// The parent lists its own.
  void after_fork() { kinds.clear(); }

  std::map<std::string, Kind> kinds;
};

void list_breaches() {
  const runtime::Locked<Breaches> breaches;
  if (breaches->kinds.empty()) return;
  std::string text =
      uncanny::format("rules: an {} would have refused these calls", runtime::chip().name);
  for (const auto& [key, kind] : breaches->kinds) {
    text += uncanny::format("\n    {} x {}", kind.count, kind.first);
  }
  write_log_line(text);
}

/// Whether this is the first of its kind.
bool note(const Breach& breach, const std::string& text) {
  [[maybe_unused]] static const int registered = std::atexit(list_breaches);
  const runtime::Locked<Breaches> breaches;
  Breaches::Kind& kind =
      breaches->kinds[uncanny::format("{} {}", breach.operator_name, breach.kind)];
  if (kind.count == 0) kind.first = text;
  return ++kind.count == 1;
}

}  // namespace

Mode mode() { return is_lifted ? Mode::Off : current_mode().load(std::memory_order_relaxed); }

void rethrow_with_true_advice(const Error& error, FunctionRef<void()> attempt) {
  std::string message = error.what();
  if (const size_t advice = message.find(kWayRound); advice != std::string::npos) {
    is_lifted = true;
    try {
      attempt();
    } catch (const std::exception&) {
      message.erase(advice, kWayRound.size());
    }
    is_lifted = false;
  }
  fail(error.code(), "{}", message);
}

std::string origin_of(const Breach& breach) {
  return uncanny::format("chip rule from {}, {}", breach.source.publication, breach.source.item);
}

bool Breach::is_binding() const {
  return strength == Strength::Refuses && !runtime::is_waived(rule_name, operator_name);
}

runtime::Notice notice_of(const Breach& breach) {
  using Kind = runtime::Notice::Kind;
  return {breach.strength == Strength::Refuses ? Kind::Refusal : Kind::Doubt, breach.rule_name,
          std::string(breach.operator_name),
          uncanny::format("{} ({})", breach.message, origin_of(breach))};
}

void handle(const Breach& breach) {
  if (!breach.is_binding()) return announce(notice_of(breach));
  const std::string origin = origin_of(breach);
  if (mode() == Mode::Refuse) {
    fail(breach.code, "{} ({}{}) [{}]", breach.message, origin, kWayRound,
         runtime::waiver_for(breach.rule_name, breach.operator_name));
  }
  record(notice_of(breach));
  const std::string text =
      uncanny::format("{}: {} ({})", breach.operator_name, breach.message, origin);
  const bool first = note(breach, text);
  log(first ? LogLevel::Warning : LogLevel::Info, "rules: {}", text);
  if (first && log_enabled(LogLevel::Warning)) runtime::print_python_line_soon();
}

/// For test runners: 0 refuses, 1 warns and 2 is off. Returns the mode before, or -1 on an error.
UNCANNY_EXPORT int uncanny_set_rules(int wanted) {
  int before = -1;
  guarded("uncanny_set_rules", {kBadArgument, kBadArgument, kBadArgument}, [&] {
    constexpr uncanny::Coded<Mode> kModes[] = {
        {0, "refuse", Mode::Refuse}, {1, "warn", Mode::Warn}, {2, "off", Mode::Off}};
    const Mode mode = uncanny::from_code<Mode>("the mode", wanted, kModes);
    before = static_cast<int>(uncanny::code_of<Mode>(current_mode().exchange(mode), kModes));
  });
  return before;
}

}  // namespace uncanny::ops::rules
