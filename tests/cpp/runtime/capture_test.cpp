#include "runtime/capture.h"

#include <thread>

#include "acl/error_codes/rt_error_codes.h"
#include "base/handle_table.h"
#include "runtime/copy.h"
#include "runtime/event.h"
#include "runtime/machine.h"
#include "runtime/recording.h"
#include "runtime/support.h"

namespace uncanny::runtime {
namespace {

std::shared_ptr<Recording> capture(Stream& stream, const std::function<void()>& body) {
  begin_capture(stream, CaptureMode::AllThreads);
  body();
  return HandleTable<Recording>::instance().remove(end_capture(stream));
}

std::shared_ptr<const Task> append(std::string& text, char letter) {
  return task([&text, letter] { text += letter; });
}

}  // namespace

TEST_CASE("captured work on two streams runs only when replayed, in order") {
  std::string log;
  const TestStream main;
  const TestStream side;
  Event event({});
  const auto recording = capture(*main, [&] {
    enqueue(*main, append(log, 'a'));
    event.record(*main);
    event.block(*side);
    CHECK(recording_of(*side) == recording_of(*main));
    enqueue(*side, append(log, 'b'));
    event.record(*side);
    CHECK(error_of([&] { event.query(); }).code() == ACL_ERROR_RT_STREAM_CAPTURED);
    event.block(*main);
    enqueue(*main, append(log, 'c'));
  });
  CHECK_FALSE(is_captured(*side));
  Stream::synchronize_device(0);
  CHECK(log.empty());
  replay(recording, *side);
  replay(recording, *side);
  side->synchronize();
  CHECK(log == "abcabc");
}

TEST_CASE("a stream that is never waited for fails the capture") {
  const TestStream main;
  const TestStream side;
  Event event({});
  const Error error = error_of([&] {
    capture(*main, [&] {
      event.record(*main);
      event.block(*side);
      enqueue(*side, task([] {}));
    });
  });
  CHECK(error.code() == ACL_ERROR_RT_STREAM_UNJOINED);
  CHECK_FALSE(is_captured(*main));
  CHECK(error_of([&] { end_capture(*main); }).code() == ACL_ERROR_RT_PARAM_INVALID);
}

TEST_CASE("the capture mode decides which threads may block") {
  const auto refused = [] { return error_of([] { refuse_during_capture(1); }).code() == 1; };
  const TestStream stream;
  for (const auto mode :
       {CaptureMode::AllThreads, CaptureMode::ThisThread, CaptureMode::NoThread}) {
    begin_capture(*stream, mode);
    bool other_refused = false;
    std::thread([&] { other_refused = refused(); }).join();
    CHECK(other_refused == (mode == CaptureMode::AllThreads));
    CHECK(refused() == (mode != CaptureMode::NoThread));
    const CaptureMode own = exchange_thread_mode(CaptureMode::NoThread);
    CHECK_FALSE(refused());
    exchange_thread_mode(own);
    HandleTable<Recording>::instance().remove(end_capture(*stream));
  }
  CHECK_FALSE(refused());
}

TEST_CASE("a long replay waits at an external event for its group to be updated") {
  std::string log;
  const TestStream main;
  const TestStream updater;
  Event event({.external = true});
  void* group = nullptr;
  const auto recording = capture(*main, [&] {
    event.block(*main);
    event.reset(*main);
    begin_group(*main);
    enqueue(*main, append(log, '?'));
    group = end_group(*main);
    for (uint64_t i = 0; i < 2 * Stream::kCapacity; ++i) enqueue(*main, task([] {}));
    enqueue(*main, append(log, '.'));
  });
  for (const char letter : {'x', 'y'}) {
    replay(recording, *main);
    begin_update(*updater, group);
    enqueue(*updater, append(log, letter));
    end_update(*updater);
    event.record(*updater);
    main->synchronize();
  }
  CHECK(log == "x.y.");
  begin_update(*updater, group);
  CHECK(mentions(error_of([&] { end_update(*updater); }), "as many tasks"));
}

TEST_CASE("a replay into freed memory is a fault and not a crash") {
  void* memory = allocate(0, 64);
  const TestStream stream;
  const auto recording = capture(*stream, [&] { fill_async(*stream, memory, 1, 64); });
  free_device(allocate(0, 64), "p");
  replay(recording, *stream);
  stream->synchronize();
  free_device(memory, "p");
  replay(recording, *stream);
  CHECK(mentions(error_of([&] { stream->synchronize(); }), "already freed"));
}

}  // namespace uncanny::runtime
