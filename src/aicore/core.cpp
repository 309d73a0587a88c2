#include "aicore/core.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <numeric>
#include <span>
#include <utility>

#include "aicore/division.h"
#include "aicore/fiber.h"
#include "aicore/threads.h"
#include "ascendc/uncanny/small_floats.h"
#include "base/integer_math.h"
#include "base/log.h"
#include "kernels/elementwise/convert.h"
#include "ops/core/combiners.h"
#include "runtime/address_space.h"
#include "runtime/chip.h"
#include "runtime/write_tracking.h"

namespace uncanny::aicore {
namespace {

thread_local Core* running = nullptr;

const char* name_of(Memory memory) {
  constexpr std::array kNames = {"global memory", "the Unified Buffer", "L1", "L0A", "L0B",
                                 "L0C",           "the bias table"};
  return kNames.at(static_cast<size_t>(memory));
}

std::string describe_excess(Memory memory, uint64_t needed) {
  return format(
      "the buffers together need {} bytes, but {} holds {}\n  mend: use smaller tiles, or fewer "
      "buffers in each queue",
      needed, name_of(memory), capacity_of(memory));
}

int flag_key(Pipe from, Pipe to, int id) {
  require(from < Pipe::All && to < Pipe::All && id >= 0 && id < 8,
          "an event needs two single pipes and an id from 0 to 7, but its id is {}", id);
  return (static_cast<int>(from) * 8 + static_cast<int>(to)) * 8 + id;
}

}  // namespace

int64_t capacity_of(Memory memory) {
  const runtime::CoreBuffers& buffers = runtime::chip().buffers;
  constexpr int64_t kBiasTable = 1024;
  // A 950 tells the host of less than it has, and published kernels lay out all of it.
  const int64_t untold = runtime::chip().family == runtime::ChipFamily::Ascend950 ? 8 << 10 : 0;
  const std::array capacities = {
      int64_t{0}, buffers.unified + untold, buffers.l1, buffers.l0a, buffers.l0b, buffers.l0c,
      kBiasTable};
  return capacities.at(static_cast<size_t>(memory));
}

void require_950() {
  require(runtime::chip().family == runtime::ChipFamily::Ascend950,
          "only an Ascend 950 has this, but the chip is an {}\n  mend: set UNCANNY_SOC=950",
          runtime::chip().name);
}

int64_t bits_of(Element element) {
  if (element == Element::Int4 || element == Element::Float4E2M1) return 4;
  return is_small_float(element) ? 8 : 8 * size_of(dtype_of(element));
}

DType dtype_of(Element element) {
  require(element != Element::Int4, "only Cast and copies take int4b_t");
  require(!is_small_float(element),
          "only Cast, products and copies take float8\n  mend: Cast to float first");
  // machine.h is public and cannot name DType. Both spell out aclDataType's codes.
  return dtype_from_code(static_cast<int64_t>(element), "a tensor");
}

void combine_atomically(Atomic atomic, DType dtype, const void* source, void* target,
                        int64_t count) {
  constexpr std::array kPrimitives = {ops::add_primitive, ops::maximum_primitive,
                                      ops::minimum_primitive};
  static std::mutex mutex;
  const DType compute = ops::compute_type(dtype);
  std::vector<int64_t> values(2 * count);
  const kernels::Converter widen(dtype, compute);
  widen(source, values.data(), count);
  const std::scoped_lock lock(mutex);
  widen(target, values.data() + count, count);
  kPrimitives.at(static_cast<size_t>(atomic) - 1)().loop_for(compute)(
      values.data(), values.data() + count, nullptr, values.data(), count);
  kernels::Converter(compute, dtype)(values.data(), target, count);
}

Core::Core() : fiber_(std::make_unique<Fiber>()) {
  using enum Memory;
  for (const Memory memory : {Global, Unified, L1, L0A, L0B, L0C, BiasTable}) {
    starts_.at(static_cast<size_t>(memory) + 1) = capacity_of(memory);
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  storage_ = static_cast<std::byte*>(std::aligned_alloc(1024, starts_.back()));
  if (storage_ == nullptr) throw std::bad_alloc();
  // A card's buffers hold leftovers, and a kernel must not pass for finding zeros there.
  std::memset(storage_, 0x7b, capacity_of(Memory::Unified));
}

Core::~Core() { std::free(storage_); }

Core& Core::current() {
  if (running == nullptr) {
    write_log_line("an Ascend C function was called outside a kernel");
    std::abort();
  }
  return *running;
}

Core* Core::current_if_any() { return running; }

void Core::start(const CoreInfo& identity, FunctionRef<void()> kernel) {
  info = identity;
  registers = {};
  cross_flags = {};
  outbox.clear();
  threads.reset();
  global_writes.clear();
  small_reads.clear();
  mask = {~uint64_t{0}, ~uint64_t{0}};
  counts_by_mask = has_ended_ = false;
  atomic = Atomic::None;
  release_buffers();
  flags_.clear();
  known_allocations_ = {};
  image_.clear();
  loan_.first = nullptr;
  fault_.clear();
  last_read_ = nullptr;
  last_written_page_ = 0;
  polls_ = 0;
  should_yield_ = false;
  compound_instruction_ = nullptr;
  if (info.checking && !order_) order_ = std::make_unique<PipeOrder>(starts_.back());
  if (info.checking) order_->reset();
  fiber_->start(kernel);
}

void Core::resume() {
  running = this;
  has_ended_ = true;
  forgiving_divisions(site_, [&] { fiber_->resume(); });
  running = nullptr;
  settle_loan();
  if (has_ended_ && fault_.empty() && info.checking) check_flags_are_paired();
}

void Core::suspend() {
  has_ended_ = !fault_.empty();
  fiber_->suspend();
}

void Core::execute(const char* name, Pipe pipe, Site site, FunctionRef<void()> instruction) {
  settle_loan();
  if (std::exchange(should_yield_, false)) suspend();
  site_ = site;
  const bool is_step = compound_instruction_ != nullptr;
  if (is_step) name = compound_instruction_;
  try {
    if (info.checking && !is_step) order_->issue(name, pipe, site);
    instruction();
    if (info.checking && !is_step) order_->retire();
    return;
  } catch (const std::exception& error) {
    fault_ = format("{}: {}{}{}", describe(site), name, *name == '\0' ? "" : ": ", error.what());
  }
  suspend();
  std::abort();  // Nothing resumes a kernel that has faulted.
}

void Core::begin_compound_instruction(const char* name, Pipe pipe, Site site, Language language) {
  compound_instruction_ = name;
  if (info.checking) order_->issue(name, pipe, site, language);
}

void Core::end_compound_instruction(Site site) {
  if (info.checking) execute("", Pipe::Scalar, site, [&] { order_->retire(); });
  compound_instruction_ = nullptr;
}

bool Core::holds_buffer_at(const void* address) const {
  return std::cmp_less(reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(storage_),
                       starts_.back());
}

bool Core::holds_variable_at(const void* address) const {
  return fiber_->holds(address) ||
         reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(&info) < sizeof(info);
}

void Core::receive(const Parcel& parcel) {
  std::byte* first = base(parcel.memory) + parcel.offset;
  std::ranges::copy(parcel.bytes, first);
  if (info.checking) order_->note_arrival(first - storage_, std::ssize(parcel.bytes));
}

void Core::require_vector_core_of_950() const {
  require_950();
  require(!info.is_cube, "a cube core cannot run it\n  mend: put it under `if ASCEND_IS_AIV`");
}

std::byte* Core::allocate(Memory memory, uint64_t bytes) {
  const auto index = static_cast<size_t>(memory);
  // A card faults only when the excess is used, and published kernels lay out more than they use.
  const bool fits = std::cmp_less_equal(bytes, capacity_of(memory) - used_[index]);
  require(fits || (!info.checking && std::cmp_less_equal(bytes, UINT32_MAX)), "{}",
          describe_excess(memory, used_[index] + bytes));
  const int64_t start = std::exchange(used_[index], used_[index] + static_cast<int64_t>(bytes));
  return storage_ + starts_[index] + std::min(start, capacity_of(memory));
}

void Core::require_aligned(const Operand& operand, const char* role) const {
  const uintptr_t past = reinterpret_cast<uintptr_t>(operand.data) % kBlockBytes;
  require(operand.memory == Memory::Global || past == 0,
          "{} is not aligned: it starts {} bytes past a 32-byte boundary\n  mend: slice local "
          "tensors at multiples of 32 bytes",
          role, past);
}

Operand Core::at_address_zero(Operand operand) const {
  static std::once_flag once;
  std::call_once(once, [&] {
    log(LogLevel::Warning,
        "{}: a LocalTensor that has no memory is used, and overlaps the first buffer, as on a "
        "card. UNCANNY_CHECK=1 makes this a fault",
        describe(site_));
  });
  operand.data = reinterpret_cast<uint8_t*>(base(operand.memory));
  return operand;
}

std::byte* Core::access(const Operand& operand, int64_t offset, int64_t bytes, bool writes) {
  auto* first = reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(operand.data) + offset);
  if (bytes == 0) return first;
  const char* verb = writes ? "writes" : "reads";
  const bool is_global = operand.memory == Memory::Global;
  require(operand.data != nullptr, "it {} a tensor that has no memory\n  mend: {}", verb,
          is_global ? "call SetGlobalBuffer"
                    : "take it from a queue with AllocTensor, or from a TBuf with Get");
  // Correct kernels read the whole block that holds a global tensor's tail.
  const uint64_t slack = is_global && !writes ? kBlockBytes - 1 : 0;
  if (info.checking && operand.bytes != kUnknownSize &&
      (offset < 0 || std::cmp_greater(offset + bytes, operand.bytes + slack))) {
    refuse(
        "it {} bytes {} to {} of a {} tensor that has {}\n  mend: check the count, and the length "
        "of the last tile",
        verb, offset, offset + bytes, is_global ? "global" : "local", operand.bytes);
  }
  if (is_global) {
    access_global(first, bytes, writes);
    return first;
  }
  const auto index = static_cast<size_t>(operand.memory);
  const auto place = static_cast<int64_t>(reinterpret_cast<uintptr_t>(first) -
                                          reinterpret_cast<uintptr_t>(storage_));
  if (bytes < 0 || place < starts_[index] || bytes > starts_[index + 1] - place) {
    require(used_[index] <= capacity_of(operand.memory), "out of bounds: {}",
            describe_excess(operand.memory, used_[index]));
    refuse("out of bounds: it {} {} bytes at offset {} of {}, which holds {}", verb, bytes,
           place - starts_[index], name_of(operand.memory), capacity_of(operand.memory));
  }
  if (info.checking) order_->access(place, bytes, writes);
  return first;
}

std::byte* Core::lend(const Operand& operand, int64_t offset, int64_t bytes) {
  std::byte* first = read(operand, offset, bytes);
  // What changes under a loop that polls is another core's doing.
  if (!info.checking || polls_ > 1) return first;
  loan_.first = first;
  loan_.before.assign(first, first + bytes);
  loan_.site = site_;
  return first;
}

void Core::settle_loan() {
  const std::byte* first = std::exchange(loan_.first, nullptr);
  if (first == nullptr || std::ranges::equal(loan_.before, std::span(first, loan_.before.size())))
    return;
  const auto begin = reinterpret_cast<uintptr_t>(first);
  record_write({begin, begin + loan_.before.size()}, loan_.site);
}

void Core::check_allocated(const std::byte* first, int64_t bytes, bool writes) {
  const auto begin = reinterpret_cast<uintptr_t>(first);
  const auto holds = [&](const runtime::Extent& known) {
    return known.begin <= begin && begin < begin + bytes && begin + bytes <= known.end;
  };
  if (std::ranges::any_of(known_allocations_, holds)) return;
  const auto block = runtime::find_run(first, bytes);
  runtime::Extent allowed = block ? block->extent() : runtime::Extent{};
  // A card's allocations are whole blocks, and so are the pages under ours.
  if (block && block->origin == runtime::Block::Origin::Allocated)
    allowed.end = round_up(allowed.end, kBlockBytes);
  if (holds(allowed)) {
    known_allocations_[next_known_++ % known_allocations_.size()] = allowed;
    return;
  }
  // The name of the instruction's file is a string in the kernel's image.
  if (image_.empty()) image_ = image_holding(site_.file);
  if (const auto table = std::ranges::find_if(image_, holds, &ImageSegment::extent);
      table != image_.end()) {
    require(!writes || table->is_writable,
            "it writes to a constant that is compiled into the kernel\n  mend: copy the table to a "
            "local tensor, and change that");
    return;
  }
  refuse(
      "address exception: it {} {} bytes of global memory at {}, {}\n  mend: check the block's "
      "offset, and the length of the last tile",
      writes ? "writes" : "reads", bytes, static_cast<const void*>(first),
      block ? "which runs past " + runtime::describe(*block) : "where nothing is allocated");
}

void Core::access_global(const std::byte* first, int64_t bytes, bool writes) {
  check_allocated(first, bytes, writes);
  const runtime::Extent extent{reinterpret_cast<uintptr_t>(first),
                               reinterpret_cast<uintptr_t>(first) + bytes};
  // Watches notice any write by themselves. Telling them spares a trap, and keeps the kernel's
  // results from being taken for weights, so once a page is enough.
  constexpr uintptr_t kPage = 4096;
  const uintptr_t page = extent.begin / kPage;
  if (writes && std::exchange(last_written_page_, page) != page) runtime::note_write(extent);
  constexpr int64_t kPollsPerTurn = 1 << 12;
  polls_ = !writes && first == last_read_ ? polls_ + 1 : 0;
  last_read_ = first;
  should_yield_ = polls_ % kPollsPerTurn == kPollsPerTurn - 1;
  constexpr size_t kMostSmallReads = 256;
  if (info.checking && !writes && polls_ == 0 && bytes <= kBlockBytes &&
      small_reads.size() < kMostSmallReads) {
    small_reads.push_back(extent.begin);
  }
  if (info.checking && writes && atomic == Atomic::None) record_write(extent, site_);
}

void Core::record_write(runtime::Extent extent, Site site) {
  GlobalWrite* last = global_writes.empty() ? nullptr : &global_writes.back();
  if (last != nullptr && last->extent.end == extent.begin && last->site.line == site.line &&
      last->phase == cross_flags.phase) {
    last->extent.end = extent.end;
  } else {
    global_writes.push_back({extent, site, cross_flags.phase});
  }
}

void Core::set_flag(Pipe from, Pipe to, int id) {
  flags_[flag_key(from, to, id)].push_back({info.checking ? order_->signal(from) : Clock{}, site_});
}

void Core::wait_flag(Pipe from, Pipe to, int id) {
  std::deque<Signal>& signals = flags_[flag_key(from, to, id)];
  require(!signals.empty(),
          "deadlock: it waits for event {} of {}_{}, which no SetFlag has set\n  mend: pair it "
          "with a SetFlag of the same event and id",
          id, aicore::name_of(from), aicore::name_of(to));
  if (info.checking) order_->await(to, signals.front().clock);
  signals.pop_front();
}

void Core::check_flags_are_paired() {
  for (const auto& [key, signals] : flags_) {
    if (signals.empty()) continue;
    fault_ = format(
        "{}: SetFlag: nothing waits for this flag, which on a card would stay set for the next "
        "kernel\n  mend: pair it with a WaitFlag of the same event and id",
        describe(signals.front().site));
  }
}

}  // namespace uncanny::aicore
