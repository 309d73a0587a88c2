// Tuning by measurement.
#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "graph/build/convert.h"
#include "graph/tune/bank.h"

namespace uncanny::graph {

/// The values of aoe's --job_type.
enum class TuningJob : uint8_t {
  Subgraphs = 1,  ///< Which fusion passes to apply.
  Operators = 2,  ///< Which algorithm each convolution takes, and the sizes of blocks and tasks.
};

struct Tuned {
  Conversion conversion;  ///< The untuned one, unless tuning made the whole model faster.
  double seconds_before = 0;
  double seconds_after = 0;
};

/// Times the choices of a job on this machine, starting from what the bank has, and notes the
/// winners in it.
Tuned tune(TuningJob job, const Options& options, Bank& bank, Diagnostics& diagnostics,
           FunctionRef<void(std::string_view)> progress);

}  // namespace uncanny::graph
