// Where the program launched its work: the tasks that touch memory. A task runs long after its
// line, on another thread, so the line is looked up at its submission.
#pragma once

#include <cstdint>
#include <string_view>

namespace uncanny::runtime {

/// Until this is called, no launch is counted and none has a line. Call it after adding the
/// observers that ask for lines.
void start_noting_launches();

uint64_t launch_count();

/// The line of the task that this thread runs, or else of the latest launch. It may be empty, and
/// lasts as long as the process. Takes no lock.
std::string_view line_of_launch();

}  // namespace uncanny::runtime
