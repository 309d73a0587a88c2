// Every action on a stream is a task. Capture, scheduling and the observers know nothing else.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/dims.h"
#include "base/function_ref.h"

namespace uncanny::runtime {

/// A strided view of memory that a task reads or writes.
struct Region {
  enum class Access : uint8_t { Read, Write, ReadWrite };

  const void* first = nullptr;  ///< The element at position zero.
  int64_t element_size = 1;
  Dims shape;
  Dims strides;  ///< In elements.
  Access access = Access::Read;
  std::string_view name;  ///< The argument's name, in static storage.
};

/// The addresses [begin, end).
struct Extent {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  bool empty() const { return begin == end; }
  uint64_t size() const { return end - begin; }
  std::span<std::byte> bytes() const { return {reinterpret_cast<std::byte*>(begin), size()}; }
  bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
};

/// The smallest extent that holds every element of a region.
Extent extent_of(const Region& region);

/// A region of consecutive bytes.
Region byte_region(const void* first, uint64_t bytes, Region::Access access, std::string_view name);

/// Immutable and repeatable: a captured graph runs the same task many times.
class Task {
 public:
  virtual ~Task() = default;

  virtual std::string_view name() const = 0;

  /// Asked for only by observers and capture, so it need not be stored.
  virtual std::vector<Region> regions() const = 0;

  /// The extents of the regions that it writes. The weight cache asks around every run.
  virtual void for_each_write(FunctionRef<void(Extent)> visit) const;

  /// Whether the regions are only a guess, as for a user's kernel: it may write less, or elsewhere.
  virtual bool guesses_regions() const { return false; }

  /// Runs on the stream's worker. An exception becomes the stream's fault, which the next
  /// synchronisation reports.
  virtual void run() const = 0;

  /// Whether a run leaves no trace but in the regions that it writes, and writes the same there
  /// from the same inputs. The checker may run such a task on trial.
  virtual bool is_pure() const { return false; }

  /// Computation is skipped after a fault, while events and callbacks still complete.
  virtual bool runs_after_fault() const { return false; }

  /// Whether something that the runtime cannot see may wait for this task, as another process does
  /// for a collective. The lazy schedule does not hold such a task back.
  virtual bool awaited_elsewhere() const { return false; }
};

/// Queues a task on the stream with this C handle; null is the current context's default stream.
/// Throws if the handle is not a live stream, or if it is null and the thread has no context.
void submit(void* stream, std::shared_ptr<const Task> task);

/// Throws unless [first, first + bytes) lies within one live allocation (or one contiguous run of
/// mappings) that a device can reach. `argument` is named in the message.
void check_device_range(const void* first, uint64_t bytes, std::string_view argument);

}  // namespace uncanny::runtime
