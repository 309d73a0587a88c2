#include "runtime/event.h"

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "runtime/control_task.h"
#include "runtime/interruption.h"
#include "runtime/locked.h"

namespace uncanny::runtime {
namespace {

/// Its lock guards the places and flags of all events.
struct Events {};

}  // namespace

struct Event::Flag {
  void set(bool raised) {
    auto behind = Stream::running()->fault();
    const Locked<Events> events;
    up = raised;
    fault.swap(behind);
    events.notify_all();
  }

  void await() const {
    std::shared_ptr<Fault> behind;
    wait_interruptibly(kNever, [&](Deadline until) {
      Locked<Events> events;
      if (!events.wait(until, [&] { return up; })) return false;
      behind = fault;
      return true;
    });
    if (behind) Stream::running()->set_fault(behind);
  }

  bool up = false;
  std::shared_ptr<Fault> fault;  ///< That of the stream which raised it.
};

Event::Event(Kind kind)
    : timed_(kind.timed), flag_(kind.external ? std::make_shared<Flag>() : nullptr) {}

void Event::set_flag(Stream& stream, bool up) const {
  const auto set = [flag = flag_, up] { flag->set(up); };
  enqueue(stream, control_task(up ? "raise event" : "lower event", set, true));
}

void Event::record(Stream& stream) {
  if (flag_) set_flag(stream, true);
  if (auto mark = mark_capture(stream)) {
    write(recorded_, {.mark = std::move(mark)});
    return;
  }
  const auto passage = std::make_shared<Passage>();
  const auto pass = [passage] { *passage = {Clock::now(), Stream::running()->fault()}; };
  const uint64_t position = stream.submit(control_task("record event", pass));
  write(recorded_, {stream.shared_from_this(), position, passage});
}

void Event::reset(Stream& stream) {
  if (flag_) set_flag(stream, false);
  write(recorded_, {});
}

void Event::block(Stream& stream) {
  const Place place = read(recorded_);
  std::optional<uint64_t> position;
  if (flag_) {
    position = enqueue(stream, control_task("wait for event", [flag = flag_] { flag->await(); }));
  } else if (place.mark) {
    follow_mark(stream, *place.mark);
  } else if (place.stream && is_captured(stream)) {
    // Work from outside the capture happens once, so it comes before every replay.
    place.stream->wait(place.position);
  } else if (place.stream) {
    position = stream.submit(control_task("wait for event", [place] {
      place.stream->await(place.position);
      if (place.passage->fault) Stream::running()->set_fault(place.passage->fault);
    }));
  }
  if (!position) return;
  write(awaited_, {stream.shared_from_this(), *position});
  if (place.stream) {
    Observers::notify(&Observer::ordered, place.stream->point(place.position),
                      stream.point(*position));
  }
}

bool Event::query() const { return has_passed(record_for_host()); }

bool Event::query_waiter() const {
  const Place place = read(awaited_);
  if (!place.stream) return true;
  if (!place.stream->query(place.position)) return false;
  place.stream->show_fault();
  return true;
}

void Event::synchronize(Deadline deadline) const {
  const Place place = record_for_host();
  if (!place.stream) return;
  if (!place.stream->wait(place.position, deadline)) {
    fail(ACL_ERROR_RT_EVENT_SYNC_TIMEOUT, "stream {} had not reached the event at the timeout",
         place.stream->id());
  }
  if (place.passage->fault) place.passage->fault->report();
}

Clock::time_point Event::time(std::string_view argument) const {
  const Place place = record_for_host();
  if (!timed_ || !place.stream) {
    fail(ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, "{} has no time: it was {}", argument,
         timed_ ? "never recorded outside a capture" : "created without ACL_EVENT_TIME_LINE");
  }
  if (!has_passed(place)) {
    fail(ACL_ERROR_RT_EVENT_NOT_COMPLETE,
         "{} has no time yet: stream {} has not reached it. Synchronise first", argument,
         place.stream->id());
  }
  return place.passage->time;
}

bool Event::has_passed(const Place& place) {
  if (!place.stream) return true;
  if (!place.stream->query(place.position)) return false;
  if (place.passage->fault) place.passage->fault->show();
  return true;
}

Event::Place Event::read(const Place& place) {
  const Locked<Events> lock;
  return place;
}

void Event::write(Place& place, Place value) {
  const Locked<Events> lock;
  std::swap(place, value);
}

Event::Place Event::record_for_host() const {
  Place place = read(recorded_);
  if (place.mark && is_active(*place.mark)) {
    fail(ACL_ERROR_RT_STREAM_CAPTURED,
         "event is captured: it was recorded in a capture, so the host cannot wait for it");
  }
  return place;
}

}  // namespace uncanny::runtime
