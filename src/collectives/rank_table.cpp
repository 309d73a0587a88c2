#include "collectives/rank_table.h"

#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "acl/error_codes/acl_error_codes.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "collectives/lobby.h"
#include "hccl/hccl_types.h"

namespace uncanny::collectives {
namespace {

using nlohmann::json;

constexpr int64_t kLargestTable = 4 << 20;
constexpr int kDeepestNesting = 32;

std::string read_text(const std::string& path) {
  try {
    return read_text_file(path, kLargestTable);
  } catch (const Error& error) {
    const bool is_too_large = error.code() == ACL_ERROR_INVALID_FILE_SIZE;
    fail(is_too_large ? Error::kInvalidArgument : HCCL_E_OPEN_FILE_FAILURE, "the rank table: {}",
         error.what());
  }
}

/// Tables give numbers as text, but people write them bare too.
int64_t rank_of(const json& device) {
  const json& id = device.at("rank_id");
  if (id.is_string()) return parse_integer(trim(id.get_ref<const std::string&>())).value_or(-1);
  const auto whole = id.get<int64_t>();
  return id == whole ? whole : -1;
}

int64_t count_ranks(const std::string& text) {
  const json table = json::parse(text, [](int depth, json::parse_event_t, const json&) {
    require(depth <= kDeepestNesting, "it nests deeper than {} levels", kDeepestNesting);
    return true;
  });
  const json& servers = table.at("server_list");
  if (servers.size() != 1) {
    fail(HCCL_E_NOT_SUPPORT,
         "it lists {} servers, and Uncanny takes tables of one. Unset RANK_TABLE_FILE to join by "
         "root info",
         servers.size());
  }
  const json& devices = servers.at(0).at("device");
  std::vector<bool> seen(devices.size());
  for (const json& device : devices) {
    const int64_t rank = rank_of(device);
    require(rank >= 0 && rank < std::ssize(seen) && !seen[rank],
            "its rank_id values must be 0 to {}, once each, but one is {}", std::ssize(seen) - 1,
            device.at("rank_id").dump());
    seen[rank] = true;
  }
  return std::ssize(seen);
}

struct RankTable {
  int64_t size;
  uint64_t hash;
};

RankTable read_rank_table(const std::string& path) {
  const std::string text = read_text(path);
  try {
    return {count_ranks(text), stable_hash(text)};
  } catch (const json::exception& error) {
    refuse("EI0004: the rank table {:?} is invalid: {}", path, error.what());
  } catch (const Error& error) {
    fail(error.code(), "EI0004: the rank table {:?} cannot be used: {}", path, error.what());
  }
}

}  // namespace

std::shared_ptr<Communicator> join_by_table(const std::string& path, int64_t rank,
                                            std::string name) {
  const RankTable table = read_rank_table(path);
  check_rank(table.size, rank);
  const auto join = [&](const Invitation& invitation) {
    return std::make_shared<Communicator>(invitation, table.size, rank, std::move(name));
  };
  if (table.size == 1) return join(Invitation::random());

  // Each use of a table is another communicator of the same ranks, who make them in the same order.
  thread_local std::map<uint64_t, Invitation> last_invitations;
  if (const auto last = last_invitations.find(table.hash); last != last_invitations.end()) {
    ++last->second.name;
    return join(last->second);
  }
  auto lobby = std::make_unique<Lobby>(table.hash, table.size, rank);
  auto communicator = join(lobby->invitation());
  last_invitations.emplace(table.hash, lobby->invitation());
  communicator->keep(std::move(lobby));
  return communicator;
}

}  // namespace uncanny::collectives
