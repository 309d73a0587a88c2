#include "base/log.h"

#include <cstdio>
#include <string>

#include "base/error.h"
#include "base/settings.h"

namespace uncanny {
namespace {

LogLevel level_from_settings() {
  try {
    using enum LogLevel;
    return choice_setting<LogLevel>(
               "UNCANNY_LOG",
               {{"off", Off}, {"warning", Warning}, {"info", Info}, {"trace", Trace}})
        .value_or(Warning);
  } catch (const Error& error) {
    // Errors are themselves logged, so this one cannot be raised.
    write_log_line(error.what());
    return LogLevel::Warning;
  }
}

}  // namespace

bool log_enabled(LogLevel level) {
  static const LogLevel threshold = level_from_settings();
  return level <= threshold;
}

void write_log_line(std::string_view text) {
  const std::string line = format("[uncanny] {}\n", text);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace uncanny
