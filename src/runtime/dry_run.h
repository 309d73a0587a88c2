// UNCANNY_DRY: a run that finds out what a program needs, without computing its large tensors.
// Their pages are never touched, and so take none of the host's memory.
#pragma once

#include <cstdint>

#include "runtime/task.h"

namespace uncanny::runtime {

bool is_dry_run();

/// Whether this is a dry run, and a tensor of so many bytes has no values in it.
bool is_left_empty(uint64_t bytes);

/// Runs a task. A dry run skips one that has a large tensor, or that reads what a skipped one
/// should have written.
void run_unless_dry(const Task& task);

}  // namespace uncanny::runtime
