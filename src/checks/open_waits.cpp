#include "checks/open_waits.h"

#include <iterator>
#include <utility>

namespace uncanny::checks {

using runtime::Extent;
using runtime::Point;

void OpenWaits::submitted(const Point& point, std::vector<Access> accesses) {
  add({point, std::move(accesses)});
}

void OpenWaits::ordered(const Point& earlier, const Point& later) { add({later, earlier}); }

void OpenWaits::opened(const Point& point, Extent word) { add({point, Wait{word}}); }

void OpenWaits::closed(const Point& point, Extent word) {
  const auto backlog = backlogs_.find(point.stream);
  if (backlog == backlogs_.end()) return;
  for (Entry& entry : backlog->second) {
    if (entry.point.position > point.position) return;
    auto* wait = std::get_if<Wait>(&entry.content);
    if (wait == nullptr || !wait->open || wait->word.begin != word.begin) continue;
    wait->open = false;
    for (const auto& [stream, position] : last_started_) {
      if (const auto writer = races_.last_writer(word, stream, position)) {
        wait->writers.push_back(*writer);
      }
    }
    drain();
    return;
  }
}

void OpenWaits::host_saw(const Point& point) {
  const auto started = last_started_.find(point.stream);
  if (started != last_started_.end() && started->second <= point.position) {
    last_started_.erase(started);
  }
  if (!is_held(point)) return;
  // These never ran: their stream was abandoned, or an update took them out of their replay.
  for (Entry& entry : backlogs_.at(point.stream)) {
    if (entry.point.position > point.position) break;
    if (auto* wait = std::get_if<Wait>(&entry.content)) wait->open = false;
  }
  drain();
}

bool OpenWaits::is_held(const Point& point) const {
  const auto backlog = backlogs_.find(point.stream);
  return backlog != backlogs_.end() && backlog->second.front().point.position <= point.position;
}

bool OpenWaits::can_pass(const Entry& entry) const {
  if (const auto* wait = std::get_if<Wait>(&entry.content)) return !wait->open;
  const auto* record = std::get_if<Point>(&entry.content);
  return record == nullptr || !is_held(*record);
}

void OpenWaits::pass(const Entry& entry) {
  if (const auto* accesses = std::get_if<std::vector<Access>>(&entry.content)) {
    races_.submitted(*accesses, ordering_, findings_);
  } else if (const auto* record = std::get_if<Point>(&entry.content)) {
    ordering_.ordered(*record, entry.point);
  } else {
    for (const Point& writer : std::get<Wait>(entry.content).writers) {
      ordering_.ordered(writer, entry.point);
    }
  }
}

void OpenWaits::add(Entry entry) {
  if (!holds_back(entry.point.stream) && can_pass(entry)) {
    pass(entry);
  } else {
    backlogs_[entry.point.stream].push_back(std::move(entry));
  }
}

void OpenWaits::drain() {
  for (auto backlog = backlogs_.begin(); backlog != backlogs_.end();) {
    std::deque<Entry>& entries = backlog->second;
    const size_t before = entries.size();
    for (; !entries.empty() && can_pass(entries.front()); entries.pop_front())
      pass(entries.front());
    const bool progressed = entries.size() < before;
    if (entries.empty()) backlogs_.erase(backlog);
    // Progress here may free a stream that was looked at before.
    backlog = progressed ? backlogs_.begin() : std::next(backlog);
  }
}

}  // namespace uncanny::checks
