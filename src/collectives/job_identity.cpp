#include "collectives/job_identity.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <string>

#include "base/format.h"
#include "base/settings.h"
#include "base/text.h"
#include "collectives/job.h"
#include "runtime/machine.h"

namespace uncanny::collectives {
namespace {

/// What torchrun, msrun, mpirun and srun give all the ranks of one job, and no other job.
constexpr std::array kJobVariables = {"MASTER_PORT",    "TORCHELASTIC_RUN_ID", "MS_SCHED_PORT",
                                      "PMIX_NAMESPACE", "SLURM_STEP_ID",       "HCCL_IF_BASE_PORT"};

/// What launchers give each rank.
constexpr std::array kRankVariables = {"RANK",     "RANK_ID",      "LOCAL_RANK",
                                       "PMI_RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK"};

std::string launcher_settings() {
  std::string settings;
  for (const char* name : kJobVariables) {
    if (const auto value = text_setting(name)) settings += uncanny::format("{}={} ", name, *value);
  }
  return settings;
}

/// Nothing if each rank may have been given other cards.
std::string shared_cards(int size) {
  std::string cards;
  if (runtime::device_count() < size || !text_setting("ASCEND_RT_VISIBLE_DEVICES")) return cards;
  for (int i = 0; i < runtime::device_count(); ++i)
    cards += format("{},", runtime::physical_device(i));
  return cards;
}

struct Process {
  explicit Process(pid_t id) : id(id) {
    // The name before these may hold any character.
    const std::string status = read("stat");
    char state = 0;
    std::istringstream(status.substr(status.rfind(')') + 1)) >> state >> parent >> group >> session;
  }

  std::string read(const char* file) const {
    std::ostringstream text;
    text << std::ifstream(format("/proc/{}/{}", id, file)).rdbuf();
    return text.str();
  }

  std::string command() const {
    std::string words = read("cmdline");
    std::ranges::replace(words, '\0', ' ');
    return words;
  }

  /// Those that it was started with, as NAME=VALUE.
  std::vector<std::string> rank_settings() const {
    const std::string environment = read("environ");
    std::vector<std::string> settings;
    for (const std::string_view setting : split(environment, '\0')) {
      if (std::ranges::count(kRankVariables, setting.substr(0, setting.find('='))) != 0) {
        settings.emplace_back(setting);
      }
    }
    std::ranges::sort(settings);
    return settings;
  }

  pid_t id;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
};

/// Whether a parent serves this rank alone, as `timeout` does, or a script that is given the rank.
bool only_wraps(const Process& parent, const Process& child, int rank) {
  const std::vector<std::string> settings = parent.rank_settings();
  const auto has = [&](const char* name) {
    return std::ranges::count(settings, format("{}={}", name, rank)) != 0;
  };
  return has("RANK_ID") || has("LOCAL_RANK") ||
         (settings == child.rank_settings() && parent.command().ends_with(" " + child.command()));
}

/// A launcher that exits leaves its ranks to a process that adopts every other job's as well. Their
/// process group still tells them apart, unless each has made its own.
std::string name_of_starter(const Process& parent, const Process& child) {
  const bool adopted = parent.id <= 1 || parent.session != child.session;
  if (adopted && child.group != child.id) return format("{} {}", parent.id, child.group);
  return format("{}", parent.id);
}

/// The processes that may have started the other ranks: this one, and those up to its launcher.
std::vector<std::string> starters(int rank) {
  Process child(getpid());
  std::vector<std::string> names{format("{}", child.id)};
  for (;;) {
    const Process parent(child.parent);
    names.push_back(name_of_starter(parent, child));
    if (parent.id <= 1 || !only_wraps(parent, child, rank)) return names;
    child = parent;
  }
}

}  // namespace

std::vector<uint64_t> job_keys(int size, int rank) {
  if (const auto name = text_setting("UNCANNY_JOB")) return {stable_hash(*name)};
  struct stat numbering{};
  stat("/proc/self/ns/pid", &numbering);
  const std::string shared =
      uncanny::format("{}{} {}", launcher_settings(), shared_cards(size), numbering.st_ino);
  std::vector<uint64_t> keys;
  for (const std::string& starter : starters(rank)) {
    keys.push_back(stable_hash(uncanny::format("{} {}", shared, starter)));
  }
  return keys;
}

bool job_is_named() { return text_setting("UNCANNY_JOB") || !launcher_settings().empty(); }

}  // namespace uncanny::collectives
