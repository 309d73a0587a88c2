#include "base/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>

#include "base/cpu_count.h"
#include "base/integer_math.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/spin.h"

namespace uncanny {
namespace {

/// Polls `ready` for a millisecond. Threads finish a job at different times, and to wake many
/// sleepers takes longer than a small operator does. It gives way to any thread that wants the
/// core, such as the one that issues the next operator.
template <class Predicate>
bool stay_awake_until(const Predicate& ready) {
  if (spin_until(ready)) return true;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
    if (ready()) return true;
  }
  return false;
}

/// Items that threads claim one by one. It lives on the caller's stack.
///
/// Each thread starts on a share of its own, and then helps with the others. So from one operator
/// to the next it mostly meets the same part of a tensor, which is still in its cache.
class Job {
 public:
  Job(int64_t count, FunctionRef<void(int64_t)> body)
      : share_count_(std::min(thread_count(), kMostShares)), body_(body) {
    for (int i = 0; i < share_count_; ++i) {
      shares_[i].next.store(ceil_div(count * i, share_count_), std::memory_order_relaxed);
      shares_[i].end = ceil_div(count * (i + 1), share_count_);
    }
  }

  void work(int thread) noexcept {
    try {
      for (int i = 0; i < share_count_; ++i) {
        Share& share = shares_[(thread + i) % share_count_];
        // Every thread visits every share, so one that is used up must only be read.
        while (share.next.load(std::memory_order_relaxed) < share.end) {
          if (const int64_t item = share.next++; item < share.end) body_(item);
        }
      }
    } catch (...) {
      for (int i = 0; i < share_count_; ++i) shares_[i].next = shares_[i].end;
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  static constexpr int kMostShares = 64;

  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  std::array<Share, kMostShares> shares_;
  int share_count_;
  FunctionRef<void(int64_t)> body_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

/// Runs one job at a time. The caller never waits for a helper to wake up, only for those that
/// have joined the job to leave it.
class Pool {
 public:
  void run(Job& job) {
    if (busy_.exchange(true)) {
      job.work(0);
      return;
    }
    if (!started_) start_helpers();
    job_ = &job;
    ++generation_;
    generation_.notify_all();
    job.work(0);
    job_ = nullptr;
    if (!stay_awake_until([&] { return working_ == 0; })) {
      for (int working = working_; working != 0; working = working_) working_.wait(working);
    }
    busy_ = false;
  }

 private:
  void start_helpers() noexcept {
    started_ = true;
    try {
      for (int i = 1; i < thread_count(); ++i) std::thread([this, i] { help(i); }).detach();
    } catch (const std::system_error& error) {
      log(LogLevel::Warning, "running on fewer than {} threads: {}", thread_count(), error.what());
    }
  }

  [[noreturn]] void help(int thread) {
    pthread_setname_np(pthread_self(), "uncanny-pool");
    for (int seen = 0;;) {
      if (!stay_awake_until([&] { return generation_ != seen; })) generation_.wait(seen);
      seen = generation_;
      ++working_;
      if (Job* job = job_) job->work(thread);
      if (--working_ == 0) working_.notify_one();
    }
  }

  std::atomic<bool> busy_ = false;
  bool started_ = false;
  // Idle helpers poll this cache line, so the counter that busy ones write has another.
  alignas(64) std::atomic<Job*> job_ = nullptr;
  std::atomic<int> generation_ = 0;
  alignas(64) std::atomic<int> working_ = 0;
};

/// Never destroyed, since its threads outlive static destructors. A forked child has none of them,
/// so it starts afresh.
Pool& pool() {
  static Pool* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { new (&pool()) Pool; });
    return new Pool;
  }();
  return *instance;
}

}  // namespace

int thread_count() {
  static const auto count =
      static_cast<int>(integer_setting("UNCANNY_THREADS", 1, 1024).value_or(usable_cores()));
  return count;
}

void parallel_each(int64_t count, FunctionRef<void(int64_t)> body) {
  if (count <= 1 || thread_count() == 1) {
    for (int64_t item = 0; item < count; ++item) body(item);
    return;
  }
  Job job(count, body);
  pool().run(job);
  job.rethrow();
}

void parallel_for(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) {
  if (count <= 0) return;
  if (count <= grain || thread_count() == 1) {
    body(0, count);
    return;
  }
  // Several ranges per thread, so that one that is late or shares its core delays nobody.
  constexpr int64_t kRangesPerThread = 8;
  // Once the pool has joined in, a quarter of a grain is worth a thread that would be idle.
  const int64_t least = std::clamp(ceil_div(count, thread_count()), ceil_div(grain, 4), grain);
  const int64_t length = std::max(least, ceil_div(count, kRangesPerThread * thread_count()));
  parallel_each(ceil_div(count, length), [&](int64_t range) {
    body(range * length, std::min(count, (range + 1) * length));
  });
}

}  // namespace uncanny
