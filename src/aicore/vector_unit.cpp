// Vector instructions: from the lanes that they touch to the arithmetic on each run.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "aicore/arithmetic.h"
#include "aicore/lanes.h"
#include "base/choices.h"
#include "base/integer_math.h"
#include "kernels/elementwise/convert.h"

namespace uncanny::aicore {
namespace {

/// A source in the type T in which it is computed.
template <class T>
class Source {
 public:
  static constexpr DType kType = std::is_same_v<T, float>
                                     ? DType::Float32
                                     : (std::is_same_v<T, double> ? DType::Float64 : DType::Int64);

  Source(const LaneWalker& walker, const VectorCall& call, int operand)
      : walker_(walker),
        operand_(operand),
        stored_(dtype_of(call.operands[operand].element)),
        scalar_(std::is_integral_v<T> ? static_cast<T>(call.integer) : static_cast<T>(call.real)) {}

  const T* operator()(const Run& run) {
    if (walker_.is_scalar(operand_)) {
      std::fill_n(block_, run.count, scalar_);
      return block_;
    }
    const std::byte* data = walker_.read(operand_, run);
    if (stored_ == kType) return reinterpret_cast<const T*>(data);
    kernels::Converter(stored_, kType)(data, block_, run.count);
    return block_;
  }

 private:
  const LaneWalker& walker_;
  int operand_;
  DType stored_;
  T scalar_;
  T block_[kLongestRun];
};

bool bit_at(const std::byte* bits, int64_t position) {
  return (std::to_integer<int>(bits[position / 8]) >> (position % 8) & 1) != 0;
}

/// The bytes that hold `count` bits from `first` on, and the first one's place in them.
std::pair<const std::byte*, int64_t> read_bits(Core& core, const Operand& bits, int64_t first,
                                               int64_t count) {
  return {core.read(bits, first / 8, ceil_div(first % 8 + count, 8)), first % 8};
}

template <class T>
void run_arithmetic(const LaneWalker& walker, const VectorCall& call) {
  const DType stored = dtype_of(call.operands[0].element);
  require(stored != DType::BFloat16 || call.operation == Operation::Copy,
          "it does not take bfloat16_t\n  mend: Cast to float first");
  const bool has_second =
      call.operation < Operation::Copy || call.operands[2].data != nullptr || walker.is_scalar(2);
  Source<T> old(walker, call, 0);
  Source<T> first(walker, call, 1);
  Source<T> second(walker, call, 2);
  const kernels::Converter narrow(Source<T>::kType, stored);
  walker.for_each_run([&](const Run& run) {
    const T* a = first(run);
    const T* b = has_second ? second(run) : a;
    const T* before = reads_destination(call.operation) ? old(run) : nullptr;
    std::byte* target = walker.write(run);
    T block[kLongestRun];
    T* out = stored == Source<T>::kType ? reinterpret_cast<T*>(target) : block;
    if (before != nullptr && before != out) std::copy_n(before, run.count, out);
    if (call.operation == Operation::Index) {
      for (int64_t i = 0; i < run.count; ++i) out[i] = a[i] + static_cast<T>(run.index + i);
    } else if (call.operation == Operation::Copy) {
      std::memmove(out, a, run.count * sizeof(T));
    } else {
      compute(call.operation, a, b, out, run.count);
    }
    if (out == block) narrow(block, target, run.count);
  });
}

void run_comparison(Core& core, const LaneWalker& walker, const VectorCall& call) {
  Source<double> first(walker, call, 1);
  Source<double> second(walker, call, 2);
  walker.for_each_run([&](const Run& run) {
    const double* a = first(run);
    const double* b = second(run);
    std::byte* bits = core.write(call.operands[0], run.index / 8, ceil_div(run.count, 8));
    std::array<std::byte, kLongestRun / 8> result{};
    for (int64_t i = 0; i < run.count; ++i) {
      if (compares(call.mode, a[i], b[i])) result[i / 8] |= std::byte{1} << (i % 8);
    }
    std::memcpy(bits, result.data(), ceil_div(run.count, 8));
  });
}

/// Select moves bits: kernels pass integers through it as floats.
void run_selection(Core& core, const LaneWalker& walker, const VectorCall& call) {
  const DType dtype = dtype_of(call.operands[0].element);
  const int64_t size = size_of(dtype);
  int64_t scalar = 0;
  kernels::Converter(DType::Float64, dtype)(&call.real, &scalar, 1);
  const bool reuses_bits = call.mode == 0;  // VSEL_CMPMASK_SPR.
  walker.for_each_run(
      [&](const Run& run) {
        const auto [bits, first] =
            read_bits(core, call.selection, reuses_bits ? run.lane : run.index, run.count);
        const std::byte* a = walker.read(1, run);
        const std::byte* b = walker.is_scalar(2) ? nullptr : walker.read(2, run);
        std::byte* out = walker.write(run);
        for (int64_t i = 0; i < run.count; ++i) {
          const void* otherwise = b == nullptr ? static_cast<const void*>(&scalar) : b + i * size;
          std::memmove(out + i * size, bit_at(bits, first + i) ? a + i * size : otherwise, size);
        }
      },
      walker.lanes_per_repeat());
}

void run_gather(Core& core, const LaneWalker& walker, const VectorCall& call) {
  const int64_t size = size_of(dtype_of(call.operands[0].element));
  Source<int64_t> offsets(walker, call, 1);
  walker.for_each_run(
      [&](const Run& run) {
        const int64_t* offset = offsets(run);
        std::array<std::byte, 8 * kLongestRun> values;
        for (int64_t i = 0; i < run.count; ++i)
          std::memcpy(&values[i * size], core.read(call.selection, call.integer + offset[i], size),
                      size);
        std::memcpy(walker.write(run), values.data(), run.count * size);
      },
      walker.lanes_per_repeat());
}

void run_vector(Core& core, const VectorCall& call) {
  const LaneWalker walker(core, call);
  core.require_aligned(call.operands[0], "the destination");
  if (call.operation == Operation::Compare) return run_comparison(core, walker, call);
  if (call.operation == Operation::Select) return run_selection(core, walker, call);
  if (call.operation == Operation::Gather) return run_gather(core, walker, call);
  if (call.operation == Operation::Cast) {
    return walker.for_each_run([&](const Run& run) {
      const std::byte* source = walker.read(1, run);
      convert(call.operands[1].element, source, call.operands[0].element, walker.write(run),
              run.count, call.mode, core.info.dequantising_scale);
    });
  }
  is_floating(dtype_of(call.operands[0].element)) ? run_arithmetic<float>(walker, call)
                                                  : run_arithmetic<int64_t>(walker, call);
}

/// Folds the runs of one group at a time, and writes each result when its group is over.
class Folder {
 public:
  Folder(Core& core, const VectorCall& call, Fold fold)
      : core_(core), call_(call), fold_(fold), walker_(core, call), source_(walker_, call, 1) {
    const int64_t lanes = walker_.lanes_per_repeat();
    group_lanes_ = fold == Fold::Pair ? 2 : (fold == Fold::Block ? lanes / 8 : lanes);
  }

  void run() {
    walker_.for_each_run([&](const Run& run) { add(run); }, group_lanes_);
    // All is read before anything is written, since the two may be one tensor.
    for (const Result& result : results_) write(result);
  }

 private:
  /// As ReduceOrder.
  enum class Order : uint8_t { ValueIndex, IndexValue, OnlyValue, OnlyIndex };

  struct Result {
    int64_t place;
    double value;
    int64_t index;
  };

  void add(const Run& run) {
    const int64_t groups = walker_.lanes_per_repeat() / group_lanes_;
    const int64_t group = fold_ == Fold::All ? 0 : run.index / group_lanes_;
    const double* values = source_(run);
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t index = (fold_ == Fold::All ? run.index : run.lane) + i;
      if (std::exchange(group_, group) != group) {
        results_.push_back(
            {group / groups * groups * call_.strides[0].repeat + group % groups, values[i], index});
        continue;
      }
      Result& result = results_.back();
      const bool wins =
          std::isnan(values[i]) ||
          (call_.operation == Operation::Max ? values[i] > result.value : values[i] < result.value);
      if (call_.operation == Operation::Add) {
        result.value += values[i];
      } else if (wins) {
        result = {result.place, values[i], index};
      }
    }
  }

  /// An index is an integer of the element's width.
  void write(const Result& result) {
    const DType dtype = dtype_of(call_.operands[0].element);
    const int64_t size = size_of(dtype);
    core_.info.reduced = result.value;
    core_.info.reduced_index = result.index;
    const auto order = from_code<Order>("its order", call_.mode,
                                        {{0, "ORDER_VALUE_INDEX", Order::ValueIndex},
                                         {1, "ORDER_INDEX_VALUE", Order::IndexValue},
                                         {2, "ORDER_ONLY_VALUE", Order::OnlyValue},
                                         {3, "ORDER_ONLY_INDEX", Order::OnlyIndex}});
    const int64_t bytes = order == Order::OnlyValue || order == Order::OnlyIndex ? size : 2 * size;
    std::byte* out = core_.write(call_.operands[0], result.place * bytes, bytes);
    std::byte* value = order == Order::IndexValue ? out + size : out;
    std::byte* index = order == Order::ValueIndex ? out + size : out;
    if (order != Order::OnlyIndex)
      kernels::Converter(DType::Float64, dtype)(&result.value, value, 1);
    if (order != Order::OnlyValue) std::memcpy(index, &result.index, size);
  }

  Core& core_;
  const VectorCall& call_;
  Fold fold_;
  LaneWalker walker_;
  Source<double> source_;
  int64_t group_lanes_;
  int64_t group_ = -1;
  std::vector<Result> results_;
};

/// Unlike other instructions, GatherMask can count the lanes of each repeat.
int64_t compress(Core& core, const VectorCall& call) {
  const auto& [target, source, pattern] = call.operands;
  for (const Operand& operand : call.operands) core.require_aligned(operand, "a tensor");
  require(pattern.data != nullptr || (call.mode >= 1 && call.mode <= 7),
          "its pattern must be from 1 to 7, but is {}", call.mode);
  const int64_t size = size_of(dtype_of(source.element));
  const int64_t per_block = kBlockBytes / size;
  const int64_t lanes = call.lanes.kind == Lanes::Kind::Count
                            ? static_cast<int64_t>(call.lanes.mask[0])
                            : 8 * per_block;
  std::vector<std::byte> kept;
  for (int64_t repeat = 0; repeat < call.lanes.repeats; ++repeat) {
    const std::byte* bits =
        pattern.data == nullptr
            ? nullptr
            : read_bits(core, pattern, repeat * call.strides[2].repeat * 8 * kBlockBytes, lanes)
                  .first;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const bool by_pattern = call.mode == 7 || (call.mode <= 2 ? lane % 2 == call.mode - 1
                                                                : lane % 4 == call.mode - 3);
      if (!(bits == nullptr ? by_pattern : bit_at(bits, lane))) continue;
      const int64_t block =
          repeat * call.strides[1].repeat + lane / per_block * call.strides[1].block;
      const std::byte* element =
          core.read(source, block * kBlockBytes + lane % per_block * size, size);
      kept.insert(kept.end(), element, element + size);
    }
  }
  std::ranges::copy(kept, core.write(target, 0, std::ssize(kept)));
  return std::ssize(kept) / size;
}

void sort_records(Core& core, const Operand& operand, int64_t count, int64_t run_length) {
  auto* records =
      reinterpret_cast<uint64_t*>(core.write(operand, 0, count * int64_t{sizeof(uint64_t)}));
  const kernels::Converter widen(dtype_of(operand.element), DType::Float64);
  const auto key = [&](uint64_t record) {
    double score = 0;
    widen(&record, &score, 1);
    return std::isnan(score) ? -HUGE_VAL : -score;
  };
  for (int64_t first = 0; first < count; first += run_length) {
    std::ranges::stable_sort(records + first, records + std::min(count, first + run_length), {},
                             key);
  }
}

}  // namespace
}  // namespace uncanny::aicore

namespace AscendC::machine {

using namespace uncanny::aicore;

void uncanny_aicore_vector(const VectorCall& call, Site site) {
  Core& core = Core::current();
  core.execute(call.name, Pipe::Vector, site, [&] { run_vector(core, call); });
}

void uncanny_aicore_reduce(const VectorCall& call, Fold fold, Site site) {
  Core& core = Core::current();
  core.execute(call.name, Pipe::Vector, site, [&] { Folder(core, call, fold).run(); });
}

uint64_t uncanny_aicore_compress(const VectorCall& call, Site site) {
  Core& core = Core::current();
  uint64_t kept = 0;
  core.execute(call.name, Pipe::Vector, site, [&] { kept = compress(core, call); });
  return kept;
}

void uncanny_aicore_sort(const Operand& records, uint64_t count, uint64_t run_length, Site site) {
  Core& core = Core::current();
  core.execute("Sort", Pipe::Vector, site, [&] {
    sort_records(core, records, static_cast<int64_t>(count), static_cast<int64_t>(run_length));
  });
}

}  // namespace AscendC::machine
