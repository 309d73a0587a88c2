// Notices SIGINT on its way to the program's own handler.
#pragma once

#include <cstdint>

namespace uncanny::runtime {

struct CtrlC {
  uint64_t presses = 0;

  /// The latest press was within the last two seconds.
  bool is_recent = false;

  /// It came within five seconds of the one before: the user insists.
  bool is_repeated = false;

  /// The handler has SA_RESTART, which asks for blocking calls to go on.
  bool restarts_calls = false;
};

CtrlC ctrl_c();

/// Puts a counter in front of the program's handler. A program that has none is left alone, since
/// the signal ends it or is ignored. Programs change their handler, so call this often: it is
/// cheap.
void watch_ctrl_c();

}  // namespace uncanny::runtime
