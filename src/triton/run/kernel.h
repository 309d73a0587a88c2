// A loaded kernel, and its launches.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/task.h"
#include "triton/binary.h"
#include "triton/run/host_build.h"
#include "triton/translate/translate.h"

namespace uncanny::triton {

/// The tensors that this thread's next launch may be given. An unmasked access faults if it leaves
/// the one that its pointer came from.
void bound_next_launch(std::vector<runtime::Extent> tensors);

class Kernel : public std::enable_shared_from_this<Kernel> {
 public:
  static std::shared_ptr<Kernel> load(std::string_view binary);

  /// In static storage, as a task's name must be.
  std::string_view name() const { return name_; }
  const Translation& translation() const { return translation_; }

  /// Queues the grid that `arguments` end with. The first launch builds the kernel.
  void launch(int64_t blocks, std::span<const std::byte> arguments, void* stream);

 private:
  explicit Kernel(std::string_view binary);

  ProgramCode code();
  std::optional<std::string> source_of_next_variant() const;

  Binary binary_;
  Translation translation_;
  std::string_view name_;
  std::mutex building_;
  ProgramCode code_ = nullptr;
};

}  // namespace uncanny::triton
