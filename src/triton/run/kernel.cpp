#include "triton/run/kernel.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <utility>

#include "base/integer_math.h"
#include "base/parallel.h"
#include "ops/core/step.h"
#include "ops/rules/kernel_arguments.h"
#include "runtime/address_space.h"
#include "runtime/locked.h"
#include "runtime/notice.h"
#include "runtime/observer.h"
#include "runtime/signal_area.h"
#include "runtime/waivers.h"
#include "triton/chip_rules.h"
#include "triton/run/program.h"

namespace uncanny::triton {
namespace {

using runtime::kMostBlocks;

/// torch_npu adds 32 bytes to a tensor's size, and rounds up to 512. Kernels rely on that padding.
runtime::Extent with_padding(runtime::Extent storage) {
  if (storage.empty()) return storage;
  return {storage.begin, storage.begin + round_up(static_cast<int64_t>(storage.size()) + 32, 512)};
}

/// Inductor loads up to hundreds of variants of a kernel, under one name, and then times each.
struct Variants {
  std::map<std::string, std::deque<std::weak_ptr<const Kernel>>, std::less<>> waiting;
};

thread_local std::vector<runtime::Extent> next_tensors;

/// The client packs a launch's arguments as a C structure.
class ArgumentReader {
 public:
  explicit ArgumentReader(std::span<const std::byte> bytes) : bytes_(bytes) {
    // A launch has the signal area first, unless it was told not to.
    if (next(sizeof(void*)) != reinterpret_cast<intptr_t>(runtime::signal_area())) at_ = 0;
  }

  int64_t next(int64_t size) {
    at_ = round_up(at_, std::max<int64_t>(size, 4));
    require(at_ + size <= std::ssize(bytes_), "the kernel takes more than {} bytes of arguments",
            bytes_.size());
    int64_t word = 0;
    std::memcpy(&word, &bytes_[at_], size);
    at_ += size;
    return word;
  }

  /// Booleans and the half types come widened to four bytes.
  int64_t next(const Type& type) {
    if (type.kind == Type::Kind::Memory) return next(sizeof(void*));
    return next(type.element == DType::Bool || is_half(type.element) ? 4 : size_of(type.element));
  }

 private:
  std::span<const std::byte> bytes_;
  int64_t at_ = 0;
};

class GridTask final : public runtime::Task {
 public:
  GridTask(std::shared_ptr<const Kernel> kernel, ProgramCode code,
           std::span<const std::byte> arguments)
      : kernel_(std::move(kernel)), code_(code) {
    ArgumentReader reader(arguments);
    for (const Parameter& parameter : kernel_->translation().parameters)
      words_.push_back(reader.next(parameter.type));
    for (int32_t& count : grid_) {
      count = static_cast<int32_t>(reader.next(sizeof count));
      require(count > 0 && programs_ * count <= INT32_MAX, "the grid has an axis of {} programs",
              count);
      programs_ *= count;
    }
    find_tensors(std::exchange(next_tensors, {}));
  }

  std::string_view name() const override { return kernel_->name(); }
  bool guesses_regions() const override { return true; }

  std::vector<runtime::Region> regions() const override {
    using enum runtime::Region::Access;
    std::vector<runtime::Region> all;
    for (size_t i = 0; i < words_.size(); ++i) {
      const Parameter& parameter = kernel_->translation().parameters[i];
      if (!parameter.is_read && !parameter.is_written) continue;
      const auto* first = reinterpret_cast<const void*>(words_[i]);
      if (const auto reach = runtime::kernel_reach(first, parameter.is_written ? Write : Read)) {
        all.push_back(*reach);
      }
    }
    return all;
  }

  void run() const override {
    const bool checking = runtime::checking_is_on();
    const Translation& translation = kernel_->translation();
    const bool finds_races =
        checking && !translation.runs_in_turn && !runtime::is_waived("program-race", name());
    std::vector<ProgramWrite> writes;
    const auto run_programs = [&](int64_t first, int64_t end) {
      ProgramRunner runner(translation, grid_, words_.data(),
                           {tensors_, finds_races ? &writes : nullptr});
      for (int64_t number = first; number < end; ++number) runner.run(code_, number);
    };
    if (checking || translation.runs_in_turn) {
      run_programs(0, programs_);
    } else {
      parallel_for(programs_, 1, run_programs);
    }
    refuse_races(writes);
  }

 private:
  void find_tensors(const std::vector<runtime::Extent>& candidates) {
    if (candidates.empty() || runtime::is_waived("overrun", name())) return;
    for (const int64_t word : words_) {
      const auto address = static_cast<uintptr_t>(word);
      // Storages that were made from raw addresses may overlap, and then the widest counts.
      runtime::Extent widest;
      for (const runtime::Extent& each : candidates) {
        if (each.overlaps({address, address + 1}) && each.size() > widest.size()) widest = each;
      }
      // Padding is added only now, since a 950's next tensor may start inside it.
      tensors_.push_back(with_padding(widest));
    }
  }

  void refuse_races(std::vector<ProgramWrite>& writes) const {
    std::ranges::sort(writes, {}, [](const ProgramWrite& write) { return write.extent.begin; });
    const ProgramWrite* furthest = nullptr;
    const auto& sites = kernel_->translation().sites;
    for (const ProgramWrite& next : writes) {
      if (furthest != nullptr && furthest->extent.overlaps(next.extent) &&
          furthest->program != next.program) {
        ops::fault(
            "program {}: {}: race between programs: it writes the bytes at {:#x} that program {} "
            "writes at {} [{}]\n  mend: give each program a range of its own, or use an atomic "
            "operation",
            describe_program(next.program, grid_), sites[next.site].place, next.extent.begin,
            describe_program(furthest->program, grid_), sites[furthest->site].place,
            runtime::waiver_for("program-race", name()));
      }
      if (furthest == nullptr || next.extent.end > furthest->extent.end) furthest = &next;
    }
  }

  std::shared_ptr<const Kernel> kernel_;
  ProgramCode code_;
  std::vector<int64_t> words_;
  std::vector<runtime::Extent> tensors_;  ///< That the words point into, if the client told.
  Grid grid_{};
  int64_t programs_ = 1;
};

}  // namespace

void bound_next_launch(std::vector<runtime::Extent> tensors) { next_tensors = std::move(tensors); }

Kernel::Kernel(std::string_view binary)
    : binary_(Binary::from_bytes(binary)), translation_(translate(read_module(binary_.ir))) {}

std::shared_ptr<Kernel> Kernel::load(std::string_view binary) {
  std::shared_ptr<Kernel> kernel(new Kernel(binary));
  const runtime::Locked<Variants> variants;
  auto& [name, waiting] = *variants->waiting.try_emplace(kernel->translation_.name).first;
  kernel->name_ = name;
  while (!waiting.empty() && waiting.front().expired()) waiting.pop_front();
  waiting.push_back(kernel);
  return kernel;
}

std::optional<std::string> Kernel::source_of_next_variant() const {
  const runtime::Locked<Variants> variants;
  auto& waiting = variants->waiting.find(name_)->second;
  while (!waiting.empty()) {
    const auto next = waiting.front().lock();
    waiting.pop_front();
    if (next) return next->translation_.source;
  }
  return std::nullopt;
}

ProgramCode Kernel::code() {
  const std::scoped_lock lock(building_);
  if (code_ == nullptr) {
    // The client hides what its compiler warns of, and its cache outlives a change of the rules.
    check_chip_rules(read_module(binary_.ir), runtime::chip(), binary_.double_buffers);
    if (translation_.mends_late_read) {
      announce(runtime::Notice{
          runtime::Notice::Kind::ClientDefect, "triton-atomic", translation_.name,
          "Triton-Ascend reads the old value of an atomic operation on scattered addresses "
          "after the write. Uncanny gives the old value, and a card would probably give the new "
          "one"});
    }
    code_ = build_and_load(translation_.source, [&] { return source_of_next_variant(); });
  }
  return code_;
}

void Kernel::launch(int64_t blocks, std::span<const std::byte> arguments, void* stream) {
  require(blocks >= 1 && blocks <= kMostBlocks,
          "EE1003: {} failed because value {} for parameter coreDim is invalid. Expected value: "
          "from 1 to {}. With TRITON_ALL_BLOCKS_PARALLEL=1 a grid may be larger",
          name_, blocks, kMostBlocks);
  const auto task = std::make_shared<GridTask>(shared_from_this(), code(), arguments);
  ops::rules::check_devices_of_arguments(*task, stream, ops::rules::Strength::Refuses);
  runtime::submit(stream, task);
}

}  // namespace uncanny::triton
