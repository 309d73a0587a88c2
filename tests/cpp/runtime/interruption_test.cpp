// Ctrl-C in a program that has no Python.
#include <atomic>
#include <csignal>
#include <thread>

#include "acl/error_codes/rt_error_codes.h"
#include "runtime/ctrl_c.h"
#include "runtime/event.h"
#include "runtime/interruption.h"
#include "runtime/support.h"

namespace uncanny::runtime {
namespace {

using namespace std::chrono_literals;

std::atomic<int> handled = 0;

/// Handles SIGINT, and has it sent again and again, for the length of a test.
class Presses {
 public:
  explicit Presses(int flags) {
    struct sigaction action = {};
    action.sa_handler = [](int) { ++handled; };
    action.sa_flags = flags;
    sigaction(SIGINT, &action, &before_);
    handled = 0;
    sender_ = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        std::this_thread::sleep_for(250ms);
        raise(SIGINT);
      }
    });
  }
  ~Presses() {
    sender_ = {};
    sigaction(SIGINT, &before_, nullptr);
    // The other tests need a queue that can be full.
    while (ctrl_c().is_recent) std::this_thread::sleep_for(50ms);
  }
  Presses(const Presses&) = delete;
  Presses& operator=(const Presses&) = delete;

 private:
  struct sigaction before_ = {};
  std::jthread sender_;
};

bool is_interrupted(const std::function<void()>& call) {
  return error_of(call).code() == ACL_ERROR_RT_WAIT_TIMEOUT;
}

}  // namespace

TEST_CASE("a handler with SA_RESTART keeps a wait going until the second press") {
  const Presses presses(SA_RESTART);
  const TestStream stream;
  const Gate gate(*stream);
  CHECK(is_interrupted([&] { stream->synchronize(); }));
  CHECK(handled >= 2);
  gate.open();
  stream->wait_regardless(stream->end());
}

TEST_CASE("with any other handler") {
  const Presses presses(0);
  const auto stream = std::make_shared<Stream>(0);
  Event never({.external = true});
  uint64_t runs = 0;

  SUBCASE("Ctrl-C ends a wait and a wait for room, and all the work still runs in order") {
    const Gate gate(*stream);
    CHECK(is_interrupted([&] { stream->synchronize(); }));
    for (uint64_t i = 0; i < 3 * Stream::kCapacity; ++i) {
      stream->submit(task([&runs, i] { runs += runs == i ? 1 : 0; }));
    }
    CHECK(is_interrupted([&] { stream->run_and_wait(task([&] { runs = 0; })); }));
    gate.open();
    stream->wait_regardless(stream->end());
    CHECK(runs == 3 * Stream::kCapacity);
    CHECK_NOTHROW(stream->synchronize());
  }
  SUBCASE("a task that its caller waits for stops at an interruption point") {
    const auto endless = [] { wait_interruptibly(kNever, [](Deadline) { return false; }); };
    CHECK(is_interrupted([&] { stream->run_and_wait(task(endless)); }));
    stream->wait_regardless(stream->end());
    CHECK_NOTHROW(stream->synchronize());
  }
  SUBCASE("destroying the stream then drops its work, and says so") {
    never.block(*stream);
    stream->submit(task([&] { ++runs; }));
    CHECK(is_interrupted([&] { stream->synchronize(); }));
    while (is_interrupted([&] { Stream::retire({stream}); })) {
    }
    CHECK(runs == 0);
    CHECK(mentions(error_of([] { Stream::synchronize_device(0); }), "dropped after SIGINT"));
  }
  stream->close();
}

}  // namespace uncanny::runtime
