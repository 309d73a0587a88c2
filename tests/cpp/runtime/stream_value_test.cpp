#include "runtime/stream_value.h"

#include <atomic>

#include "base/handle_table.h"
#include "runtime/capture.h"
#include "runtime/copy.h"
#include "runtime/event.h"
#include "runtime/machine.h"
#include "runtime/recording.h"
#include "runtime/support.h"

namespace uncanny::runtime {
namespace {

/// A word of device memory, zero at first.
class Word {
 public:
  void* address() const { return memory_.get(); }

  void wait(Stream& stream, uint64_t value) const {
    enqueue(stream, std::make_shared<ValueWait>(address(), value));
  }
  void write(Stream& stream, uint64_t value) const {
    enqueue(stream, value_write(address(), value));
  }

 private:
  std::shared_ptr<std::byte> memory_ = allocate_owned(0, 8);
};

std::shared_ptr<Recording> capture(Stream& stream, const std::function<void()>& body) {
  begin_capture(stream, CaptureMode::AllThreads);
  body();
  return HandleTable<Recording>::instance().remove(end_capture(stream));
}

void append(Stream& stream, std::string& text, char letter) {
  enqueue(stream, task([&text, letter] { text += letter; }));
}

void follow(Stream& later, Stream& earlier) {
  Event event({});
  event.record(earlier);
  event.block(later);
}

}  // namespace

TEST_CASE("a wait holds its stream back until all 64 bits of the word have its value") {
  constexpr uint64_t kValue = (uint64_t{1} << 63) + 1;
  for (const Schedule schedule : {Schedule::Eager, Schedule::Lazy}) {
    const Word word;
    const TestStream waiter(schedule);
    const TestStream writer(schedule);
    word.write(*waiter, 1);
    word.wait(*waiter, kValue);
    REQUIRE(waiter->wait(1));
    CHECK_FALSE(waiter->wait(2, soon()));
    word.write(*writer, kValue);
    waiter->synchronize();
  }
}

TEST_CASE("any writer ends a wait, even one that the lazy schedule holds back") {
  const Word word;
  const TestStream waiter(Schedule::Lazy);
  const TestStream writer(Schedule::Lazy);
  word.wait(*waiter, UINT64_MAX);
  fill_async(*writer, word.address(), 0xff, 8);
  waiter->synchronize();

  word.wait(*waiter, 3);
  CHECK_FALSE(waiter->wait(waiter->end(), soon()));
  std::atomic_ref(*static_cast<uint64_t*>(word.address())).store(3);
  waiter->synchronize();
}

TEST_CASE("a write carries its stream's fault to the waiter") {
  std::string log;
  const Word word;
  const TestStream waiter;
  const TestStream writer;
  word.wait(*waiter, 1);
  append(*waiter, log, 'a');
  writer->submit(failing_task());
  word.write(*writer, 1);
  CHECK(mentions(error_of([&] { waiter->synchronize(); }), "index 9"));
  word.wait(*waiter, 1);
  append(*waiter, log, 'b');
  waiter->synchronize();
  CHECK(log == "b");
}

TEST_CASE("a captured stream may wait for a value that another, captured later, writes") {
  std::string log;
  const Word word;
  const TestStream main;
  const TestStream waiter;
  const TestStream follower;
  const auto recording = capture(*main, [&] {
    follow(*waiter, *main);
    append(*waiter, log, 'a');
    follow(*main, *waiter);
    word.wait(*waiter, 1);
    word.write(*waiter, 0);
    append(*waiter, log, 'c');
    follow(*follower, *waiter);
    append(*follower, log, 'd');
    append(*main, log, 'b');
    word.write(*main, 1);
    follow(*main, *follower);
    append(*main, log, 'e');
  });
  replay(recording, *main);
  replay(recording, *main);
  main->synchronize();
  CHECK(log == "abcdeabcde");
}

TEST_CASE("two replays take turns through values") {
  std::string log;
  const Word word;
  const TestStream left(Schedule::Lazy);
  const TestStream right(Schedule::Lazy);
  const auto turns = [&](Stream& stream, uint64_t mine, char letter) {
    return capture(stream, [&] {
      for (int turn = 0; turn < 3; ++turn) {
        word.wait(stream, mine);
        append(stream, log, letter);
        word.write(stream, 1 - mine);
      }
    });
  };
  replay(turns(*right, 1, 'r'), *right);
  replay(turns(*left, 0, 'l'), *left);
  right->synchronize();
  CHECK(log == "lrlrlr");
}

TEST_CASE("a word must be aligned, and live when it is replayed") {
  const TestStream stream;
  std::shared_ptr<Recording> recording;
  {
    const Word word;
    void* odd = static_cast<std::byte*>(word.address()) + 4;
    CHECK(mentions(error_of([&] { value_write(odd, 0); }), "aligned to 8 bytes"));
    recording = capture(*stream, [&] { word.wait(*stream, 1); });
  }
  uint64_t own = 0;
  CHECK(mentions(error_of([&] { value_write(&own, 0); }), "must point to device memory"));
  replay(recording, *stream);
  CHECK(mentions(error_of([&] { stream->synchronize(); }), "already freed"));
}

}  // namespace uncanny::runtime
