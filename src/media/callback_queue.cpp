#include "media/callback_queue.h"

#include <pthread.h>

#include "base/error.h"
#include "runtime/callback.h"
#include "runtime/context.h"
#include "runtime/interruption.h"
#include "runtime/stream.h"

namespace uncanny::media {
namespace {

using Function = std::function<void()>;

void call_and_delete(void* function) {
  const std::unique_ptr<Function> owned(static_cast<Function*>(function));
  (*owned)();
}

}  // namespace

CallbackQueue::CallbackQueue(uint64_t thread)
    : thread_(thread), stream_(std::make_shared<runtime::Stream>(runtime::current_device())) {
  runtime::subscribe_thread(thread_, *stream_);
}

CallbackQueue::~CallbackQueue() {
  stream_->wait_regardless(stream_->end());
  runtime::unsubscribe_thread(thread_, *stream_);
  stream_->close();
}

void CallbackQueue::post(Function callback) {
  auto counted = std::make_unique<Function>([callback = std::move(callback), backlog = backlog_] {
    callback();
    const std::scoped_lock lock(backlog->mutex);
    --backlog->count;
    backlog->shrunk.notify_all();
  });
  {
    const std::scoped_lock lock(backlog_->mutex);
    ++backlog_->count;
  }
  runtime::launch_callback(*stream_, {call_and_delete, counted.release()}, false);
}

void CallbackQueue::wait_for_room() const {
  constexpr int64_t kMostWaiting = 64;
  if (pthread_self() != thread_) wait_until_at_most(kMostWaiting);
}

void CallbackQueue::drain() const { wait_until_at_most(0); }

void CallbackQueue::wait_until_at_most(int64_t count) const {
  const auto is_done = [&] { return backlog_->count <= count; };
  runtime::wait_interruptibly(runtime::kNever, [&](runtime::Deadline until) {
    std::unique_lock lock(backlog_->mutex);
    require(is_done() || pthread_self() != thread_,
            "this call waits for {} callbacks, so the thread that runs them must not make it",
            backlog_->count);
    return backlog_->shrunk.wait_until(lock, until, is_done);
  });
}

}  // namespace uncanny::media
