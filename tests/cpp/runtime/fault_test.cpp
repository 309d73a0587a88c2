#include <array>
#include <future>
#include <thread>

#include "acl/error_codes/rt_error_codes.h"
#include "runtime/callback.h"
#include "runtime/copy.h"
#include "runtime/event.h"
#include "runtime/support.h"

namespace uncanny::runtime {
namespace {

using Access = Region::Access;

bool fails_with_the_fault(const std::function<void()>& call) {
  const Error error = error_of(call);
  return error.code() == ACL_ERROR_RT_VECTOR_CORE_EXCEPTION && mentions(error, "TestOp") &&
         mentions(error, "index 9");
}

Region region_of(int& value, Access access) {
  return byte_region(&value, sizeof value, access, "value");
}

Copy copy_of(const int& from, int& to) {
  return {{&to, sizeof to, false}, {&from, sizeof from, false}, sizeof to, 1};
}

Callback setting(bool& flag) {
  return {[](void* target) { *static_cast<bool*>(target) = true; }, &flag};
}

}  // namespace

TEST_CASE("a fault skips computation and host functions, is reported once and names its task") {
  int runs = 0;
  bool called = false;
  const TestStream stream;
  stream->submit(failing_task());
  stream->submit(task([&] { ++runs; }));
  launch_host_function(*stream, setting(called));
  CHECK(fails_with_the_fault([&] { stream->synchronize(); }));
  CHECK(runs == 0);
  CHECK_FALSE(called);

  stream->submit(task([&] { ++runs; }));
  launch_host_function(*stream, setting(called));
  stream->synchronize();
  CHECK(runs == 1);
  CHECK(called);
}

TEST_CASE("the thread that would have run a callback gets the fault instead") {
  bool called = false;
  const TestStream stream;
  subscribe_thread(pthread_self(), *stream);
  stream->submit(failing_task());
  launch_callback(*stream, setting(called), true);
  CHECK(fails_with_the_fault([] { process_report(kNever); }));
  CHECK(fails_with_the_fault([&] { stream->synchronize(); }));
  CHECK_FALSE(called);
  unsubscribe_thread(pthread_self(), *stream);
}

TEST_CASE("queries fail until a synchronisation has reported the fault") {
  const TestStream stream;
  Event before({.timed = true});
  Event after({.timed = true});
  before.record(*stream);
  stream->submit(failing_task());
  after.record(*stream);
  stream->wait(stream->end());
  for (int round = 0; round < 2; ++round) {
    CHECK(before.query());
    CHECK(fails_with_the_fault([&] { after.query(); }));
    CHECK(fails_with_the_fault([&] { after.time("after"); }));
    CHECK(fails_with_the_fault([&] { stream->show_fault(); }));
  }
  CHECK(fails_with_the_fault([&] { after.synchronize(); }));
  CHECK(after.query());
  CHECK_NOTHROW(stream->show_fault());
}

TEST_CASE("an event of either kind carries a fault to the stream that waits for it") {
  for (const bool external : {false, true}) {
    bool ran = false;
    const TestStream producer;
    const TestStream consumer;
    Event event({.external = external});
    producer->submit(failing_task());
    event.record(*producer);
    event.block(*consumer);
    consumer->submit(task([&] { ran = true; }));
    consumer->wait(consumer->end());
    CHECK(fails_with_the_fault([&] { event.query_waiter(); }));
    CHECK(fails_with_the_fault([&] { consumer->synchronize(); }));
    CHECK_FALSE(ran);
    CHECK_NOTHROW(producer->synchronize());
    CHECK_NOTHROW(event.synchronize());
  }
}

TEST_CASE("what was queued before the report is skipped, however late its turn comes") {
  std::vector<int> ran;
  const TestStream producer;
  const TestStream consumer;
  const Gate gate(*consumer);
  Event event({});
  producer->submit(failing_task());
  event.record(*producer);
  event.block(*consumer);
  consumer->submit(task([&] { ran.push_back(1); }));
  CHECK(fails_with_the_fault([&] { event.synchronize(); }));
  consumer->submit(task([&] { ran.push_back(2); }));
  gate.open();
  consumer->synchronize();
  CHECK(ran == std::vector{2});
}

TEST_CASE("a thread that lost work is told, though another thread was told first") {
  const TestStream stream;
  std::promise<void> queued;
  std::promise<void> reported;
  stream->submit(failing_task());
  std::thread other([&] {
    stream->submit(task([] {}));
    queued.set_value();
    reported.get_future().wait();
    CHECK(fails_with_the_fault([&] { stream->synchronize(); }));
    CHECK_NOTHROW(stream->synchronize());
  });
  queued.get_future().wait();
  CHECK(fails_with_the_fault([&] { stream->synchronize(); }));
  reported.set_value();
  other.join();
  std::thread([&] { CHECK_NOTHROW(stream->synchronize()); }).join();
}

TEST_CASE("memory that skipped work should have written is handed to nobody") {
  int lost = 0;
  int sound = 7;
  int result = 0;
  const TestStream stream;
  stream->submit(failing_task());
  stream->submit(task([&] { lost = 1; }, {region_of(lost, Access::Write)}));
  stream->wait(stream->end());
  copy_now(0, copy_of(sound, result));
  CHECK(result == 7);

  SUBCASE("by a blocking copy") {
    CHECK(fails_with_the_fault([&] { copy_now(0, copy_of(lost, result)); }));
  }
  SUBCASE("by a queued copy that has finished when it returns") {
    CHECK(fails_with_the_fault([&] { copy_async(*stream, copy_of(lost, result)); }));
  }
  SUBCASE("by way of a stream that waited for no event") {
    const TestStream other;
    other->submit(task([&] { result = lost; }, {region_of(lost, Access::Read)}));
    CHECK(fails_with_the_fault([&] { other->synchronize(); }));
  }
  CHECK(result == 7);
  CHECK_NOTHROW(stream->synchronize());
}

TEST_CASE("the device reports the fault of a stream that is gone") {
  TestStream()->submit(failing_task());
  CHECK(fails_with_the_fault([] { Stream::synchronize_device(0); }));
  CHECK_NOTHROW(Stream::synchronize_device(0));
}

}  // namespace uncanny::runtime
