// A replay runs the same tasks on the same memory each time. So consecutive tasks of one kind can
// be linked into one piece of work, which decides once what each of them would decide at every run.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace uncanny::runtime {

class LinkedTasks {
 public:
  virtual ~LinkedTasks() = default;

  /// Does the tasks' work in order, announces their writes, and counts those that have finished,
  /// also if one throws. It may do nothing, and leave them to be run singly.
  virtual void run(size_t& finished) = 0;
};

/// What a task also derives from, if it can be linked.
class Linkable {
 public:
  virtual bool can_link() const = 0;

  /// `tasks` have this one's type, and outlive the result.
  virtual std::unique_ptr<LinkedTasks> link(std::span<const Linkable* const> tasks) const = 0;

 protected:
  ~Linkable() = default;
};

}  // namespace uncanny::runtime
