// The library's side of a running kernel: checked access to global memory, products and printing.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/scratch.h"
#include "runtime/task.h"
#include "triton/run/host_build.h"
#include "triton/run/rows.h"
#include "triton/translate/translate.h"

namespace uncanny::triton {

using Grid = std::array<int32_t, 3>;

/// Global bytes that a program has written.
struct ProgramWrite {
  runtime::Extent extent;
  int64_t program;
  int site;
};

/// What a launch checks besides the bounds of allocations.
struct Scrutiny {
  std::span<const runtime::Extent> tensors;  ///< By parameter. An empty one is not known.
  std::vector<ProgramWrite>* writes = nullptr;
};

/// "(3, 0, 0)". Programs are numbered with z varying fastest.
std::string describe_program(int64_t number, const Grid& grid);

/// Runs programs of one launch, one after another, on the calling thread.
class ProgramRunner : device::Program {
 public:
  ProgramRunner(const Translation& kernel, const Grid& grid, const int64_t* words,
                Scrutiny scrutiny);
  ~ProgramRunner();
  ProgramRunner(const ProgramRunner&) = delete;
  ProgramRunner& operator=(const ProgramRunner&) = delete;

  void run(ProgramCode code, int64_t number);

 private:
  static ProgramRunner& of(device::Program& program) {
    return static_cast<ProgramRunner&>(program);
  }

  [[noreturn]] void fault(int site, std::string_view message) const;
  bool is_global_memory(runtime::Extent extent);
  bool is_all_inside(const device::Transfer& request, const Rows& rows);
  void copy_lanes_inside(const device::Transfer& request, const Rows& rows, void* tile);
  void* load_tile(const device::Transfer& request, bool may_lend);
  void* prepare(const device::Transfer& request, std::span<device::Loan> loans);

  /// Whether the grid stores so much in this way that it should go past the caches.
  bool is_streamed(const Rows& rows) const;
  void store_tile(const device::Transfer& request, const void* elements);
  void print_values(int site, DType dtype, const void* values, int64_t length, bool in_hex) const;

  const Translation& kernel_;
  Grid grid_;
  int64_t number_ = 0;
  ScratchBlock memory_;
  std::vector<runtime::Extent> known_;  ///< Allocations that have been looked up.
  Scrutiny scrutiny_;
  bool has_streamed_ = false;
};

}  // namespace uncanny::triton
