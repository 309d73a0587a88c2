// A captured graph as a file for a trace viewer.
#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "abi/entry.h"
#include "acl/acl_rt.h"
#include "checks/describe.h"
#include "runtime/recording.h"

namespace uncanny::abi {
namespace {

using nlohmann::json;
using runtime::Recording;

json describe_regions(const runtime::Task& task) {
  json regions = json::array();
  for (const auto& region : task.regions()) regions.push_back(checks::describe(region));
  return regions;
}

/// Nothing has run, so the times only show the order: each task lasts one unit.
json trace_events(const Recording& recording, bool with_regions) {
  json events = json::array();
  for (const Recording::Piece& piece : recording.pieces) {
    const auto tasks = piece.group->tasks();
    uint64_t task_id = piece.tasks_before;
    for (const auto& task : *tasks) {
      json arguments{{"Model Id", recording.id},
                     {"Stream Id", piece.stream},
                     {"Task Id", task_id++},
                     {"Updatable", piece.updatable}};
      if (with_regions) arguments["Memory"] = describe_regions(*task);
      events.push_back({{"name", task->name()},
                        {"ph", "X"},
                        {"pid", format("graph{}", recording.id)},
                        {"tid", format("stream{}", piece.stream)},
                        {"ts", events.size()},
                        {"dur", 1},
                        {"args", std::move(arguments)}});
    }
  }
  return events;
}

}  // namespace

ACL_ENTRY(aclmdlRIDebugJsonPrint, (aclmdlRI, modelRI), (const char*, path), (uint32_t, flags)) {
  const auto recording = find_handle<Recording>(modelRI, "modelRI");
  require_pointer(path, "path");
  require(flags <= 1, "flags must be 0 or 1, but is {}", flags);
  if (!recording->finished) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "modelRI cannot be printed while it is being captured");
  }
  const std::string text = trace_events(*recording, flags == 1).dump(1);
  std::ofstream file(path);
  file << text << std::flush;
  require(file.good(), "path {:?} cannot be written: {}", path, std::strerror(errno));
}

}  // namespace uncanny::abi
