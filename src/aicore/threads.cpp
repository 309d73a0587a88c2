#include "aicore/threads.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <mutex>

#include "aicore/arithmetic.h"
#include "aicore/core.h"
#include "aicore/fiber.h"
#include "base/integer_math.h"

namespace uncanny::aicore {

struct Threads::Runner {
  enum class State : uint8_t { Ready, AtWarpCall, AtBarrier, Ended };

  // A guard for each of thousands of stacks would use up the mappings that a process may have.
  Fiber fiber{256 << 10, false};
  std::function<void()> work;
  State state = State::Ready;
  uint32_t thread = 0;
  Progress* innermost = nullptr;
  Site site;  ///< Where it waits.
  WarpCall call{};
  std::vector<uint32_t> position;  ///< The steps of all its functions, the outermost first.
};

namespace {

using Runner = Threads::Runner;
using State = Runner::State;

/// Cores share their runners, since few are in a SIMT function at any one time.
struct SpareRunners {
  std::mutex mutex;
  std::vector<std::unique_ptr<Runner>> runners;
};

SpareRunners& spare() {
  static auto* spare = new SpareRunners;
  return *spare;
}

std::unique_ptr<Runner> take_runner() {
  const std::scoped_lock lock(spare().mutex);
  if (spare().runners.empty()) return std::make_unique<Runner>();
  std::unique_ptr<Runner> runner = std::move(spare().runners.back());
  spare().runners.pop_back();
  return runner;
}

auto is_in(State state) {
  return [state](const Runner* runner) { return runner != nullptr && runner->state == state; };
}

void append_steps(std::vector<uint32_t>& position, const Progress* progress) {
  if (progress == nullptr) return;
  append_steps(position, progress->caller);
  position.insert(position.end(), progress->steps, progress->steps + progress->length);
}

/// A call counts in its caller's statement both when it begins and when it ends.
void count_step(Progress* progress) {
  if (progress != nullptr) ++progress->steps[progress->length - 1];
}

/// The lanes that take part in a call, and what each has brought.
struct Party {
  uint32_t lanes = 0;
  std::array<uint64_t, kWarpLanes> values{};

  bool has(uint32_t lane) const { return (lanes >> lane & 1) != 0; }

  uint64_t ballot() const {
    uint64_t votes = 0;
    for (uint32_t lane = 0; lane < kWarpLanes; ++lane) votes |= values[lane] << lane;
    return votes;
  }

  template <class T, class Bits>
  uint64_t folded(Operation operation) const {
    std::array<T, kWarpLanes> packed{};
    int64_t count = 0;
    for (uint32_t lane = 0; lane < kWarpLanes; ++lane) {
      if (has(lane)) packed[count++] = std::bit_cast<T>(static_cast<Bits>(values[lane]));
    }
    return std::bit_cast<Bits>(fold(operation, packed.data(), count));
  }

  /// For any call but a shuffle.
  uint64_t shared_result(const WarpCall& call) const {
    if (call.kind == WarpCall::Kind::FoldFloats) return folded<float, uint32_t>(call.operation);
    if (call.kind == WarpCall::Kind::FoldIntegers) return folded<int64_t, uint64_t>(call.operation);
    return ballot();
  }
};

}  // namespace

Threads::Threads(Core& core, Shape shape, FunctionRef<void()> body, Site site)
    : core_(core), shape_(shape), count_(shape[0] * shape[1] * shape[2]), body_(body), site_(site) {
  require(std::ranges::max(shape) <= kMostThreads && count_ >= 1 &&
              uint64_t{shape[0]} * shape[1] * shape[2] <= kMostThreads,
          "it must start from 1 to {} threads, but starts {} x {} x {}", kMostThreads, shape[0],
          shape[1], shape[2]);
}

Threads::~Threads() {
  const std::scoped_lock lock(spare().mutex);
  std::ranges::move(runners_, std::back_inserter(spare().runners));
}

uint32_t Threads::number() const { return running_->thread; }

void Threads::run() {
  while (started_ < count_) {
    start_limit_ = count_;
    while (started_ < start_limit_) start_runner();
    if (waiting_.empty()) return;
    settle(warp_of(started_ - 1));
  }
  while (idle_.size() < runners_.size()) {
    if (std::ranges::none_of(waiting_, is_in(State::Ready))) open_barrier();
    for (uint32_t first = 0; first < count_; first += kWarpLanes) settle(warp_of(first));
  }
}

void Threads::start_runner() {
  if (idle_.empty()) {
    core_.execute("", Pipe::Vector, site_,
                  [&] { idle_.push_back(runners_.emplace_back(take_runner()).get()); });
  }
  Runner& runner = *idle_.back();
  idle_.pop_back();
  runner.work = [this] { run_unstarted(); };
  runner.fiber.start(runner.work);
  resume(runner);
  // A warp is settled before the next one starts, so that warp operations need only 32 stacks.
  if (runner.state != State::Ended)
    start_limit_ = std::min<uint32_t>(count_, round_up(runner.thread + 1, kWarpLanes));
}

void Threads::run_unstarted() {
  Runner& runner = *running_;
  while (started_ < start_limit_) {
    runner.thread = started_++;
    runner.innermost = nullptr;
    body_();
    polls_ = 0;
  }
  runner.state = State::Ended;
}

void Threads::resume(Runner& runner) {
  running_ = &runner;
  runner.state = State::Ready;
  runner.fiber.resume();
  if (runner.state == State::Ended) {
    idle_.push_back(&runner);
    return;
  }
  waiting_.resize(round_up(count_, kWarpLanes));
  waiting_[runner.thread] = &runner;
}

Threads::Warp Threads::warp_of(uint32_t thread) {
  return Warp(waiting_).subspan(thread - thread % kWarpLanes, kWarpLanes);
}

/// Runs a warp until it needs something of the others.
void Threads::settle(Warp warp) {
  while (true) {
    for (Runner*& lane : warp) {
      if (is_in(State::Ready)(lane)) resume(*std::exchange(lane, nullptr));
    }
    const bool polls = std::ranges::any_of(warp, is_in(State::Ready));
    if (polls || std::ranges::none_of(warp, is_in(State::AtWarpCall))) return;
    complete_earliest(warp);
  }
}

/// A card runs a warp's lanes in step, so those that are furthest behind go first, together.
void Threads::complete_earliest(Warp warp) {
  const auto is_calling = is_in(State::AtWarpCall);
  const Runner* earliest = nullptr;
  for (const Runner* lane : warp) {
    if (is_calling(lane) && (earliest == nullptr || lane->position < earliest->position))
      earliest = lane;
  }
  const WarpCall call = earliest->call;
  Party party;
  for (uint32_t lane = 0; lane < kWarpLanes; ++lane) {
    const Runner* runner = warp[lane];
    if (!is_calling(runner) || runner->position != earliest->position ||
        runner->call.kind != call.kind || runner->call.operation != call.operation) {
      continue;
    }
    party.lanes |= 1U << lane;
    party.values[lane] = runner->call.value;
  }
  core_.execute("", Pipe::Vector, earliest->site, [&] {
    const bool shuffles = call.kind == WarpCall::Kind::Shuffle;
    const uint64_t shared = shuffles ? 0 : party.shared_result(call);
    for (uint32_t lane = 0; lane < kWarpLanes; ++lane) {
      if (!party.has(lane)) continue;
      Runner& runner = *warp[lane];
      const uint32_t source = runner.call.source_lane;
      require(!shuffles || party.has(source),
              "thread {}: {} reads lane {}, which never reaches it\n  mend: let every lane that is "
              "read make the call, and put the condition on what is done with the result",
              runner.thread, call.name, source);
      runner.call.value = shuffles ? party.values[source] : shared;
      runner.state = State::Ready;
    }
  });
}

/// Warps may meet at barriers on different lines, but one warp's lanes cannot.
void Threads::open_barrier() {
  const Runner& first = **std::ranges::find_if(waiting_, is_in(State::AtBarrier));
  for (uint32_t thread = 0; thread < count_; ++thread) {
    const Runner* runner = waiting_[thread];
    const Runner* partner = runner == nullptr ? &first : warp_of(thread).front();
    if (runner != nullptr && runner->site.line == partner->site.line) continue;
    core_.execute("", Pipe::Vector, partner->site, [&] {
      refuse(
          "deadlock: thread {} waits at this barrier, but thread {} {}\n  mend: every thread must "
          "reach each barrier, so keep it out of branches and loops that only some take",
          partner->thread, thread,
          runner == nullptr ? "has ended without reaching it"
                            : "of the same warp waits at " + describe(runner->site));
    });
  }
  for (Runner* runner : std::span(waiting_).first(count_)) runner->state = State::Ready;
  polls_ = 0;
}

void Threads::enter(Progress& progress, uint32_t launch_bound) {
  if (launch_bound != 0 && count_ > launch_bound) {
    core_.execute("", Pipe::Vector, site_, [&] {
      refuse("it starts {} threads, but the function at {} has a LAUNCH_BOUND of {}", count_,
             describe(progress.site), launch_bound);
    });
  }
  progress.caller = std::exchange(running_->innermost, &progress);
  count_step(progress.caller);
}

void Threads::leave(Progress& progress) {
  running_->innermost = progress.caller;
  count_step(progress.caller);
}

void Threads::wait_at_barrier(Site site) {
  running_->state = State::AtBarrier;
  running_->site = site;
  running_->fiber.suspend();
}

uint64_t Threads::join_warp(const WarpCall& call, Site site) {
  Runner& runner = *running_;
  runner.state = State::AtWarpCall;
  runner.site = site;
  runner.call = call;
  runner.position.clear();
  append_steps(runner.position, runner.innermost);
  // The line is all that is known of a function that is not marked as SIMT.
  runner.position.push_back(site.line);
  runner.fiber.suspend();
  return runner.call.value;
}

void Threads::check_access(const void* address, int64_t bytes, bool writes) {
  if (running_->fiber.holds(address) || core_.holds_variable_at(address)) return;
  const Progress* progress = running_->innermost;
  check_access(address, bytes, writes, false, progress == nullptr ? site_ : progress->site);
}

void Threads::check_access(const void* address, int64_t bytes, bool writes, bool is_atomic,
                           Site site) {
  const bool is_local = core_.holds_buffer_at(address);
  const Operand place{static_cast<uint8_t*>(const_cast<void*>(address)), kUnknownSize,
                      Element::UInt8, is_local ? Memory::Unified : Memory::Global};
  const Atomic setting = std::exchange(core_.atomic, is_atomic ? Atomic::Add : Atomic::None);
  core_.execute("", Pipe::Vector, site, [&] {
    try {
      require(address != nullptr, "it {} through a null pointer", writes ? "writes" : "reads");
      writes ? core_.write(place, 0, bytes) : core_.read(place, 0, bytes);
    } catch (const Error& error) {
      refuse("thread {}: {}", number(), error.what());
    }
  });
  core_.atomic = setting;
  yield_if_polling(address, writes, is_local, site);
}

/// A thread that reads one place over and over may be waiting for another to write it. The core
/// itself notices when that place is in global memory, and nothing is left to write it.
void Threads::yield_if_polling(const void* address, bool writes, bool is_local, Site site) {
  constexpr int64_t kPollsPerTurn = 1 << 8;
  constexpr int64_t kMostPolls = 1 << 23;
  polls_ = !writes && address == last_read_ ? polls_ + 1 : 0;
  last_read_ = address;
  if (polls_ % kPollsPerTurn != kPollsPerTurn - 1) return;
  core_.execute("", Pipe::Vector, site, [&] {
    require(!is_local || polls_ < kMostPolls,
            "deadlock: thread {} reads one place in local memory over and over, and no thread "
            "changes it\n  mend: check the value that the loop waits for",
            number());
  });
  running_->fiber.suspend();
}

}  // namespace uncanny::aicore
