#include "runtime/launches.h"

#include <atomic>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "runtime/locked.h"
#include "runtime/machine.h"
#include "runtime/observer.h"
#include "runtime/python_line.h"

namespace uncanny::runtime {
namespace {

struct Lines {
  std::set<std::string> all;
  std::map<std::pair<int, uint64_t>, const std::string*> queued;  ///< By stream and position.
};

std::atomic<uint64_t> launches = 0;
std::atomic<const std::string*> latest_line = nullptr;
thread_local const std::string* running_line = nullptr;

class LaunchObserver final : public Observer {
 public:
  void submitted(const Point& point, const Task& task) override {
    // torch_npu records events under its allocator's lock, where the interpreter's is not safe.
    if (task.regions().empty()) return;
    ++launches;
    std::string line = python_line();
    const Locked<Lines> lines;
    // A backward pass has no frames, and so keeps the line that began it.
    if (!line.empty()) latest_line = &*lines->all.insert(std::move(line)).first;
    if (point.stream != kHost) lines->queued[{point.stream, point.position}] = latest_line;
  }

  void started(const Point& point, const Task& /*task*/) override {
    if (point.stream == kHost) return;
    const Locked<Lines> lines;
    const std::pair here(point.stream, point.position);
    const auto entry = lines->queued.lower_bound(here);
    lines->queued.erase(lines->queued.lower_bound({point.stream, 0}), entry);
    if (entry != lines->queued.end() && entry->first == here) running_line = entry->second;
  }
};

}  // namespace

void start_noting_launches() { Observers::add(*new LaunchObserver); }

uint64_t launch_count() { return launches; }

std::string_view line_of_launch() {
  const std::string* line = running_line != nullptr ? running_line : latest_line.load();
  return line != nullptr ? *line : std::string_view();
}

}  // namespace uncanny::runtime
