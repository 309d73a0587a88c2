#pragma once

#include <string>

#include "triton/device/services.h"

namespace uncanny::triton {

using ProgramCode = void (*)(device::Program&);

/// Builds a translated kernel with the host's compiler, unless the user's cache has it, and loads
/// it for good. Any number of threads and processes may ask at once.
ProgramCode build_and_load(const std::string& source);

}  // namespace uncanny::triton
