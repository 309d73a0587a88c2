// The library's side of a running kernel: checked access to global memory, products and printing.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/scratch.h"
#include "runtime/task.h"
#include "triton/run/host_build.h"
#include "triton/translate/translate.h"

namespace uncanny::triton {

using Grid = std::array<int32_t, 3>;

/// Global bytes that a program has written.
struct ProgramWrite {
  runtime::Extent extent;
  int64_t program;
  int site;
};

/// "(3, 0, 0)". Programs are numbered with z varying fastest.
std::string describe_program(int64_t number, const Grid& grid);

/// Runs programs of one launch, one after another, on the calling thread.
class ProgramRunner : device::Program {
 public:
  /// Writes are added to `writes`, if that is given.
  ProgramRunner(const Translation& kernel, const Grid& grid, const int64_t* words,
                std::vector<ProgramWrite>* writes);

  void run(ProgramCode code, int64_t number);

 private:
  static ProgramRunner& of(device::Program& program) {
    return static_cast<ProgramRunner&>(program);
  }

  [[noreturn]] void fault(int site, std::string_view message) const;
  bool is_global_memory(runtime::Extent extent);
  void copy(const device::Transfer& request);
  void print_values(int site, DType dtype, const void* values, int64_t length, bool in_hex) const;

  const Translation& kernel_;
  Grid grid_;
  int64_t number_ = 0;
  ScratchBlock memory_;
  std::vector<runtime::Extent> known_;  ///< Allocations that have been looked up.
  std::vector<ProgramWrite>* writes_;
};

}  // namespace uncanny::triton
