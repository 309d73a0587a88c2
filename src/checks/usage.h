// The use that a process makes of its cards, written beside the journal for `uncanny report`.
#pragma once

#include "runtime/task.h"

namespace uncanny::checks {

void start_recording_usage();

/// A client's allocator has handed out this part of an allocation, or taken it back. An allocation
/// that is never cut up counts as one tensor.
void note_tensor(runtime::Extent extent);
void note_tensor_freed(const void* first);

}  // namespace uncanny::checks
