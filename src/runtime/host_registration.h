// Host memory that a program has registered for the devices to use.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/task.h"

namespace uncanny::runtime {

/// Registers the caller's own memory, which then counts as pinned, or part of a pinned allocation.
/// A `mapped` range also has an address on the devices: the same one.
void register_host(void* first, uint64_t bytes, bool mapped);

/// For the caller's own memory, which it may free next, this waits for all queued work.
void unregister_host(void* first, std::string_view argument);

bool is_mapped_host(const void* address);

/// Ends the registrations in pinned memory that is being freed.
void forget_registrations(Extent extent);

}  // namespace uncanny::runtime
