#include "runtime/notice.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "base/log.h"
#include "base/settings.h"
#include "runtime/launches.h"
#include "runtime/locked.h"
#include "runtime/python_line.h"
#include "runtime/waivers.h"

namespace uncanny::runtime {
namespace {

constexpr const char* kKindNames[] = {"refusal",       "doubt",       "finding", "overflow",
                                      "client defect", "meaningless", "error",   "output"};

const char* name_of(Notice::Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

struct Seen {
  std::set<std::string> printed;
  std::set<std::string> recorded;
};

std::string user_line() {
  const std::string own = python_line();
  return own.empty() ? std::string(line_of_launch()) : own;
}

}  // namespace

const std::string& journal_folder() {
  static const auto* folder = new std::string(text_setting("UNCANNY_JOURNAL").value_or(""));
  return *folder;
}

void write_to_journal(const Notice& notice, std::string_view line) {
  if (journal_folder().empty()) return;
  // An error has no name, and may itself be about the file of waivers.
  const bool is_waivable = !notice.name.empty();
  const nlohmann::json entry{{"kind", name_of(notice.kind)},
                             {"subject", notice.subject},
                             {"message", notice.message},
                             {"line", line},
                             {"waiver", waiver_for(notice.name, notice.subject)},
                             {"waived", is_waivable && is_waived(notice.name, notice.subject)}};
  const std::string text =
      entry.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
  // All of a job's processes share the file, so an entry is one write.
  const std::string path = journal_folder() + "/notices.jsonl";
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || write(file, text.data(), text.size()) != std::ssize(text)) {
    log(LogLevel::Warning, "cannot add to {:?}: {}", path, std::strerror(errno));
  }
  if (file >= 0) close(file);
}

void record(const Notice& notice) {
  if (journal_folder().empty()) return;
  const std::string line = user_line();
  const std::string key = uncanny::format("{} {} {}", notice.name, notice.subject, line);
  if (Locked<Seen>()->recorded.insert(key).second) write_to_journal(notice, line);
}

void announce(const Notice& notice) {
  record(notice);
  if (!log_enabled(LogLevel::Warning) || is_waived(notice.name, notice.subject)) return;
  const std::string waiver = waiver_for(notice.name, notice.subject);
  if (!Locked<Seen>()->printed.insert(waiver).second) return;
  const std::string line = user_line();
  write_log_line(uncanny::format("{}: {}: {} [{}]{}{}", name_of(notice.kind), notice.subject,
                                 notice.message, waiver,
                                 line.empty() ? "" : "\n    Found at or just before ", line));
}

}  // namespace uncanny::runtime
