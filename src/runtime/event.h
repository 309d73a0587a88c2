#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "runtime/capture.h"
#include "runtime/deadline.h"
#include "runtime/stream.h"

namespace uncanny::runtime {

/// A place in a stream that the host and other streams can wait for. Each wait and query refers to
/// the latest record at the time of the call. An event that was never recorded counts as reached.
class Event {
 public:
  struct Kind {
    bool timed = false;

    /// To streams, an external event is a flag: a record raises it, a reset lowers it, and a wait
    /// lasts until it is up. So a wait may come before its record, and a replay can be made to wait
    /// for work outside it.
    bool external = false;
  };

  explicit Event(Kind kind);

  void record(Stream& stream);

  /// Forgets the latest record.
  void reset(Stream& stream);

  /// Holds back the stream's later tasks until the event is reached.
  void block(Stream& stream);

  /// Whether the event is reached. Throws the fault of any task before it, and leaves that pending.
  bool query() const;

  /// Whether the latest stream to be blocked has got past the event.
  bool query_waiter() const;

  /// Throws the fault of any task before the event.
  void synchronize(Deadline deadline = kNever) const;

  /// When the event was reached. Throws, naming `argument`, if it has no time or none yet.
  Clock::time_point time(std::string_view argument) const;

 private:
  /// What a stream leaves behind as it passes a record. Read only once it is known to have passed.
  struct Passage {
    Clock::time_point time;
    std::shared_ptr<Fault> fault;
  };

  /// In a stream, in a capture, or nowhere.
  struct Place {
    std::shared_ptr<Stream> stream;
    uint64_t position = 0;
    std::shared_ptr<const Passage> passage;
    std::optional<CaptureMark> mark;
  };

  struct Flag;

  void set_flag(Stream& stream, bool up) const;
  static bool has_passed(const Place& place);
  static Place read(const Place& place);
  static void write(Place& place, Place value);

  /// The latest record, which must not be in a capture that is still going on.
  Place record_for_host() const;

  bool timed_;
  std::shared_ptr<Flag> flag_;  ///< Only an external event has one.
  Place recorded_;
  Place awaited_;
};

}  // namespace uncanny::runtime
