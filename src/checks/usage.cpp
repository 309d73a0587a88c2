#include "checks/usage.h"

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/error_listener.h"
#include "base/log.h"
#include "checks/memory_history.h"
#include "runtime/address_space.h"
#include "runtime/launches.h"
#include "runtime/locked.h"
#include "runtime/notice.h"
#include "runtime/observer.h"
#include "runtime/status.h"

namespace uncanny::checks {
namespace {

using namespace runtime;

std::atomic<bool> recording = false;

struct Usage {
  /// The parent reports its own.
  void after_fork() { *this = {}; }

  void measure(int device) {
    has_news |= devices[device].measure(memory_in_use(device), line_of_launch());
  }

  /// A process may end without its exit handlers, so this is done whenever there is news.
  void save() {
    has_news = false;
    saved_at = Clock::now();
    if (devices.empty()) return;
    auto described = nlohmann::json::array();
    for (auto& [device, history] : devices) {
      described.push_back(history.describe());
      described.back()["device"] = physical_device(device);
    }
    const nlohmann::json usage{{"operators", operators}, {"devices", described}};
    const std::string path = uncanny::format("{}/usage-{}.json", journal_folder(), getpid());
    const std::string draft = path + ".part";
    std::ofstream file(draft);
    file << usage.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    file.close();
    if (!file || std::rename(draft.c_str(), path.c_str()) != 0) {
      log(LogLevel::Warning, "cannot write {:?}", path);
    }
  }

  std::map<int, MemoryHistory> devices;
  uint64_t operators = 0;
  bool has_news = false;
  Clock::time_point saved_at;
};

/// torch_npu says on standard error that an operator falls back, and then fetches its inputs. The
/// report keeps that stream in a file, and gives each message the line of the next download.
void note_length_of_output() {
  static std::atomic<int64_t> known = 0;
  struct stat status{};
  if (fstat(STDERR_FILENO, &status) != 0 || known.exchange(status.st_size) == status.st_size)
    return;
  write_to_journal({Notice::Kind::Output, "", std::to_string(status.st_size), ""},
                   line_of_launch());
}

class UsageRecorder final : public Observer {
 public:
  void submitted(const Point& point, const Task& task) override {
    const std::vector<Region> regions = task.regions();
    if (regions.empty()) return;
    if (task.name() == "copy to host") note_length_of_output();
    const Locked<Usage> usage;
    if (!task.name().starts_with("copy")) usage->has_news |= ++usage->operators == 1;
    MemoryHistory& history = usage->devices[point.device];
    for (const Region& region : regions) {
      if (region.access != Region::Access::Read)
        history.written(region, task.name(), line_of_launch());
    }
    usage->measure(point.device);
    history.advance();
    if (Clock::now() - usage->saved_at > std::chrono::seconds(1)) usage->save();
  }

  void host_saw(const Point& /*point*/) override {
    const Locked<Usage> usage;
    if (usage->has_news) usage->save();
  }

  // It is not measured yet, since the client may be about to cut it up.
  void allocated(const Block& block) override {
    if (block.device != kHost) Locked<Usage>()->devices[block.device].add_tensor(block.extent());
  }

  void freed(const Block& block) override {
    if (block.device == kHost) return;
    const Locked<Usage> usage;
    usage->measure(block.device);
    usage->devices[block.device].remove_tensors(block.extent());
  }
};

void save_at_exit() {
  const Locked<Usage> usage;
  for (const auto& [device, history] : usage->devices) usage->measure(device);
  usage->save();
}

/// A call may fail because nothing has been initialised, so this cannot wait for that.
[[gnu::constructor]] void start_recording_errors() {
  listen_to_errors([](std::string_view message) {
    write_to_journal({Notice::Kind::Error, "", "", std::string(message)}, "");
  });
}

}  // namespace

void start_recording_usage() {
  Observers::add(*new UsageRecorder);
  std::atexit(save_at_exit);
  recording = true;
}

void note_tensor(Extent extent) {
  const auto block = recording ? find_run(extent.bytes().data(), 1) : std::nullopt;
  if (!block || block->device == kHost) return;
  Locked<Usage>()->devices[block->device].add_tensor(extent);
}

void note_tensor_freed(const void* first) {
  const auto block = recording ? find_run(first, 1) : std::nullopt;
  if (!block || block->device == kHost) return;
  const auto begin = reinterpret_cast<uintptr_t>(first);
  const Locked<Usage> usage;
  usage->measure(block->device);
  usage->devices[block->device].remove_tensors({begin, begin + 1});
}

}  // namespace uncanny::checks
