#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

namespace uncanny::runtime {
class Stream;
}

namespace uncanny::media {

/// Hands a video channel's callbacks, in order, to the thread that calls aclrtProcessReport for it.
class CallbackQueue {
 public:
  /// `thread` is a pthread id.
  explicit CallbackQueue(uint64_t thread);
  ~CallbackQueue();
  CallbackQueue(const CallbackQueue&) = delete;
  CallbackQueue& operator=(const CallbackQueue&) = delete;

  void post(std::function<void()> callback);

  /// Holds a sender back while the thread is far behind.
  void wait_for_room() const;

  /// Waits until every callback has returned. Refuses if the caller is the thread that runs them.
  void drain() const;

 private:
  struct Backlog {
    std::mutex mutex;
    std::condition_variable shrunk;
    int64_t count = 0;
  };

  void wait_until_at_most(int64_t count) const;

  uint64_t thread_;
  std::shared_ptr<runtime::Stream> stream_;
  std::shared_ptr<Backlog> backlog_ = std::make_shared<Backlog>();
};

}  // namespace uncanny::media
