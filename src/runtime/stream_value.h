// Streams that signal to each other through a 64-bit word of memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "runtime/task.h"

namespace uncanny::runtime {

/// Holds back its stream until a word has a value. Anything may write the word, at any time:
/// unlike a wait for an event, this does not know what it waits for.
class ValueWait final : public Task {
 public:
  /// Throws unless `word` is aligned, and in memory that a device can reach.
  ValueWait(void* word, uint64_t value);

  bool is_met() const;

  std::string_view name() const override { return "wait for value"; }
  std::vector<Region> regions() const override;
  bool runs_after_fault() const override { return true; }

  /// Takes on the fault of the stream whose `value_write` ended the wait, as an event's wait does.
  void run() const override;

 private:
  uint64_t* word_;

  uint64_t value_;
};

/// A task that stores a word. It does so after a fault too, so that no waiter is left hanging.
std::shared_ptr<const Task> value_write(void* word, uint64_t value);

/// Blocks the running stream until `ready`, which looks at words, holds.
void await_words(const std::function<bool()>& ready);

/// Whether a stream has been in one such wait for seconds.
bool value_wait_is_stalled();

/// Fails every such wait that blocks from now on. For a program that has ended, and so will never
/// queue the write.
void abandon_value_waits();

}  // namespace uncanny::runtime
