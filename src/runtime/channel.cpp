#include "runtime/channel.h"

#include <atomic>
#include <map>
#include <utility>

#include "runtime/interruption.h"
#include "runtime/locked.h"

namespace uncanny::runtime {
namespace {

using Key = std::pair<int, std::string>;

struct OpenChannels {
  struct Entry {
    std::shared_ptr<Channel> channel;
    int openings = 0;
  };
  std::map<Key, Entry> entries;
};

/// Returns with the lock held, once `ready` holds or the deadline has come.
std::unique_lock<std::mutex> wait(std::condition_variable& signal, std::mutex& mutex,
                                  Deadline deadline, FunctionRef<bool()> ready) {
  std::unique_lock lock(mutex, std::defer_lock);
  const bool is_ready = wait_interruptibly(deadline, [&](Deadline until) {
    lock.lock();
    if (signal.wait_until(lock, until, ready)) return true;
    lock.unlock();
    return false;
  });
  if (!is_ready) lock.lock();
  return lock;
}

std::atomic<std::chrono::microseconds> operator_timeout;

}  // namespace

std::shared_ptr<Channel> Channel::open(int device, const std::string& name, size_t capacity) {
  const Locked<OpenChannels> open;
  OpenChannels::Entry& entry = open->entries[{device, name}];
  if (!entry.channel) entry.channel = std::make_shared<Channel>(capacity);
  ++entry.openings;
  return entry.channel;
}

void Channel::close(int device, const std::string& name) {
  const Locked<OpenChannels> open;
  const auto entry = open->entries.find({device, name});
  if (entry == open->entries.end() || --entry->second.openings > 0) return;
  entry->second.channel->stop();
  open->entries.erase(entry);
}

std::shared_ptr<Channel> Channel::find(int device, const std::string& name) {
  const Locked<OpenChannels> open;
  const auto entry = open->entries.find({device, name});
  return entry == open->entries.end() ? nullptr : entry->second.channel;
}

bool Channel::send(ChannelMessage message, Deadline deadline) {
  const auto lock =
      wait(changed_, mutex_, deadline, [&] { return stopped_ || messages_.size() < capacity_; });
  if (stopped_ || messages_.size() >= capacity_) return false;
  messages_.push_back(std::move(message));
  changed_.notify_all();
  return true;
}

std::optional<ChannelMessage> Channel::receive(Deadline deadline) {
  const auto lock =
      wait(changed_, mutex_, deadline, [&] { return stopped_ || !messages_.empty(); });
  if (messages_.empty()) return std::nullopt;
  ChannelMessage message = std::move(messages_.front());
  messages_.pop_front();
  changed_.notify_all();
  return message;
}

size_t Channel::size() const {
  const std::scoped_lock lock(mutex_);
  return messages_.size();
}

void Channel::clear() {
  const std::scoped_lock lock(mutex_);
  messages_.clear();
  changed_.notify_all();
}

void Channel::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

bool Channel::stopped() const {
  const std::scoped_lock lock(mutex_);
  return stopped_;
}

Deadline operator_deadline() {
  constexpr std::chrono::years kAsGoodAsNever{100};
  const std::chrono::microseconds timeout = operator_timeout;
  return timeout.count() <= 0 || timeout > kAsGoodAsNever ? kNever : Clock::now() + timeout;
}

void set_operator_timeout(std::chrono::microseconds timeout) { operator_timeout = timeout; }

}  // namespace uncanny::runtime
