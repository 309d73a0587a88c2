#pragma once

#include <string>
#include <vector>

namespace uncanny {

struct Ended {
  bool succeeded;
  std::string output;  ///< With standard error.
};

/// Runs a program from the PATH, with no shell. Refuses one that cannot be started.
Ended run_subprocess(const std::vector<std::string>& command);

}  // namespace uncanny
