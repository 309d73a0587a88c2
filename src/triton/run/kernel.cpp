#include "triton/run/kernel.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "base/integer_math.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "ops/core/step.h"
#include "runtime/address_space.h"
#include "runtime/locked.h"
#include "runtime/waivers.h"
#include "triton/on_chip.h"
#include "triton/run/program.h"

namespace uncanny::triton {
namespace {

constexpr int64_t kMostBlocks = 65535;

struct Names {
  std::set<std::string> all;
};

/// The client packs a launch's arguments as a C structure.
class ArgumentReader {
 public:
  explicit ArgumentReader(std::span<const std::byte> bytes) : bytes_(bytes) {
    if (next(sizeof(void*)) != reinterpret_cast<intptr_t>(signal_area())) at_ = 0;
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
  }

  std::string_view name() const override { return kernel_->name(); }
  bool guesses_regions() const override { return true; }

  /// How far a kernel reaches is not known, so it counts as touching all that follows a pointer.
  std::vector<runtime::Region> regions() const override {
    using enum runtime::Region::Access;
    std::vector<runtime::Region> all;
    for (size_t i = 0; i < words_.size(); ++i) {
      const Parameter& parameter = kernel_->translation().parameters[i];
      const auto* first = reinterpret_cast<const void*>(words_[i]);
      if (!parameter.is_read && !parameter.is_written) continue;
      if (const auto block = runtime::find_run(first, uint64_t{1} << 48)) {
        all.push_back(runtime::byte_region(first, block->extent().end - words_[i],
                                           parameter.is_written ? Write : Read,
                                           "a kernel's argument"));
      }
    }
    return all;
  }

  void run() const override {
    static const bool checking = flag_setting("UNCANNY_CHECK").value_or(false);
    const Translation& translation = kernel_->translation();
    const bool finds_races =
        checking && !translation.runs_in_turn && !runtime::is_waived("program-race", name());
    std::vector<ProgramWrite> writes;
    const auto run_programs = [&](int64_t first, int64_t end) {
      ProgramRunner runner(translation, grid_, words_.data(), finds_races ? &writes : nullptr);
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
  Grid grid_{};
  int64_t programs_ = 1;
};

}  // namespace

const void* signal_area() {
  static const int64_t area = 0;
  return &area;
}

Kernel::Kernel(std::string_view binary)
    : binary_(Binary::from_bytes(binary)), translation_(translate(read_module(binary_.ir))) {
  name_ = *runtime::Locked<Names>()->all.insert(translation_.name).first;
}

ProgramCode Kernel::code() {
  const std::scoped_lock lock(building_);
  if (code_ == nullptr) {
    // The client hides what its compiler warns of, and its cache outlives a change of the rules.
    check_on_chip_buffers(read_module(binary_.ir), runtime::chip(), binary_.double_buffers);
    code_ = build_and_load(translation_.source);
  }
  return code_;
}

void Kernel::launch(int64_t blocks, std::span<const std::byte> arguments, void* stream) {
  require(blocks >= 1 && blocks <= kMostBlocks,
          "EE1003: {} failed because value {} for parameter coreDim is invalid. Expected value: "
          "from 1 to {}. With TRITON_ALL_BLOCKS_PARALLEL=1 a grid may be larger",
          name_, blocks, kMostBlocks);
  runtime::submit(stream, std::make_shared<GridTask>(shared_from_this(), code(), arguments));
}

}  // namespace uncanny::triton
