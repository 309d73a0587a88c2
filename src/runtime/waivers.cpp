#include "runtime/waivers.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/settings.h"
#include "base/text.h"

namespace uncanny::runtime {
namespace {

struct Waiver {
  std::string name;
  std::string operators;  ///< A glob.
};

/// Those of the checker, of warnings and of clients' defects. The tables of rules add their own.
std::set<std::string_view>& known_names() {
  static auto* names = [] {
    const std::vector<std::string_view> words = split(
        "blocking-race device-pointer early-free host-pointer leak overrun pinned-race "
        "program-race race send-deadlock unwritten-memory use-after-free "
        "infinite-bias meaningless on-chip other-device overflow strides triton-chip unproven "
        "inductor-layer-norm inductor-max-pool onnxruntime-copy torch-npu-operator "
        "torchair-argument torchair-batch-norm torchair-gradient triton-atomic triton-atomic-mask "
        "vllm-310p-staging vllm-sliding-window",
        ' ');
    return new std::set<std::string_view>(words.begin(), words.end());
  }();
  return *names;
}

/// How many characters must be added, dropped or replaced to turn one text into the other.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i] ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replaced, row[i] + 1, row[i + 1] + 1});
    }
  }
  return row.back();
}

std::string_view nearest_name(std::string_view name) {
  return *std::ranges::min_element(
      known_names(), {}, [&](std::string_view known) { return edit_distance(name, known); });
}

/// The search ends at the top of a repository, so that one project's waivers reach no other.
std::optional<std::string> find_file() {
  if (auto path = text_setting("UNCANNY_WAIVERS")) return path;
  std::error_code ignored;
  for (auto folder = std::filesystem::current_path(ignored); !folder.empty();
       folder = folder.parent_path()) {
    auto path = folder / "uncanny-waivers.txt";
    if (exists(path, ignored)) return path;
    if (exists(folder / ".git", ignored) || folder == folder.root_path()) break;
  }
  return std::nullopt;
}

std::string_view bare_operator(std::string_view name) {
  for (const std::string_view prefix : {"aclnn", "Inplace"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

/// Names are words in ASCII. Anything else is a slip, such as a full-width colon.
bool is_word(std::string_view text, std::string_view extra) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return c < 128 && (std::isalnum(c) != 0 || extra.find(static_cast<char>(c)) != extra.npos);
  });
}

std::vector<Waiver> read_waivers(const std::string& path) {
  constexpr size_t kMostShown = 80;
  std::vector<Waiver> waivers;
  const std::string text = read_text_file(path);
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    const std::string_view entry = trim(line.substr(0, line.find('#')));
    if (entry.empty()) continue;
    const std::vector<std::string_view> parts = split(entry, ':');
    const std::string_view operators = parts.size() > 1 ? parts[1] : "*";
    require(parts.size() <= 2 && is_word(parts[0], "-") && is_word(operators, "_*?"),
            "line {} of {:?} must be NAME or NAME:OPERATOR in ASCII, with any comment after a #, "
            "but is {:?}",
            number, path, entry.substr(0, kMostShown));
    const std::string name = to_lower(parts[0]);
    if (!known_names().contains(name)) {
      const std::string shown = name.substr(0, kMostShown);
      refuse(
          "line {} of {:?} waives {:?}, but no rule or finding has that name. The nearest is {:?}",
          number, path, shown, nearest_name(shown));
    }
    waivers.push_back({name, to_lower(bare_operator(operators))});
  }
  return waivers;
}

const std::vector<Waiver>& waivers() {
  static const auto* all = [] {
    const std::optional<std::string> path = find_file();
    return new std::vector(path ? read_waivers(*path) : std::vector<Waiver>());
  }();
  return *all;
}

}  // namespace

void allow_waiver(std::string_view name) { known_names().insert(name); }

void load_waivers() { waivers(); }

bool is_waived(std::string_view name, std::string_view subject) {
  return std::ranges::any_of(waivers(), [&](const Waiver& waiver) {
    return waiver.name == name &&
           fnmatch(waiver.operators.c_str(), to_lower(bare_operator(subject)).c_str(), 0) == 0;
  });
}

std::string waiver_for(std::string_view name, std::string_view subject) {
  if (!name.empty() && !known_names().contains(name)) {
    internal_error(format("a file of waivers would be refused the name {}", name).c_str());
  }
  const std::string_view bare = bare_operator(subject);
  return is_word(bare, "_") ? format("{}:{}", name, bare) : std::string(name);
}

}  // namespace uncanny::runtime
