// Making and asking about communicators.

#include <cstring>
#include <future>

#include "abi/hccl/entry.h"
#include "base/settings.h"
#include "collectives/call.h"
#include "collectives/graph_calls.h"
#include "collectives/rank_table.h"
#include "runtime/context.h"
#include "runtime/machine.h"

namespace uncanny::abi {
namespace {

using collectives::Communicator;
using collectives::Invitation;

static_assert(sizeof(Invitation) <= sizeof(HcclRootInfo));

std::atomic<int32_t> deterministic_setting = 0;

std::string name_in(const HcclCommConfig* config) {
  if (config == nullptr) return "";
  return {config->hcclCommName, strnlen(config->hcclCommName, COMM_NAME_MAX_LENGTH - 1)};
}

/// A buffer for sending and one for receiving. A thread with no device has none to charge.
std::unique_ptr<runtime::Charge> take_buffers(const HcclCommConfig* config, int device) {
  constexpr int64_t kMostMegabytes = 1 << 20;
  const bool is_configured =
      config != nullptr && config->hcclBufferSize > 0 && config->hcclBufferSize <= kMostMegabytes;
  const int64_t megabytes = is_configured
                                ? config->hcclBufferSize
                                : integer_setting("HCCL_BUFFSIZE", 1, kMostMegabytes).value_or(200);
  try {
    return std::make_unique<runtime::Charge>(device, 2 * megabytes << 20);
  } catch (const Error& error) {
    fail(HCCL_E_MEMORY, "a communicator needs two buffers of HCCL_BUFFSIZE, but the card is {}",
         error.what());
  }
}

/// The buffers come after the joining, so that the other ranks hear of a failure at once.
HcclComm hand_out(std::shared_ptr<Communicator> communicator, const HcclCommConfig* config,
                  int device = runtime::device_if_any()) {
  communicator->hold(take_buffers(config, device));
  collectives::add_group(communicator);
  return new_handle<HcclComm>(std::move(communicator));
}

HcclComm join(const Invitation& invitation, int64_t size, int64_t rank,
              const HcclCommConfig* config, int device) {
  return hand_out(std::make_shared<Communicator>(invitation, size, rank, name_in(config)), config,
                  device);
}

HcclComm join_by_root(const HcclRootInfo* rootInfo, int64_t size, int64_t rank,
                      const HcclCommConfig* config) {
  Invitation invitation;
  std::memcpy(static_cast<void*>(&invitation), HCCL_POINTEE(rootInfo).internal, sizeof invitation);
  return join(invitation, size, rank, config, runtime::device_if_any());
}

HcclComm join_by_table(const char* clusterInfo, int64_t rank, const HcclCommConfig* config) {
  return hand_out(collectives::join_by_table(&HCCL_POINTEE(clusterInfo), rank, name_in(config)),
                  config);
}

void require_known(HcclConfig config) {
  require(config == HCCL_DETERMINISTIC, "config must be HCCL_DETERMINISTIC, but is {}",
          static_cast<int>(config));
}

}  // namespace

std::shared_ptr<Communicator> find_communicator(HcclComm comm) {
  auto communicator = HandleTable<Communicator>::instance().find(hccl_pointer(comm, "comm"));
  require(communicator != nullptr,
          "comm must be a live communicator, but {} was destroyed or never made", comm);
  return communicator;
}

int checked_rank(uint32_t rank, const Communicator& communicator, std::string_view argument) {
  require(std::cmp_less(rank, communicator.size()), "{} must be below {}, but is {}", argument,
          communicator.size(), rank);
  return static_cast<int>(rank);
}

HCCL_ENTRY(HcclGetRootInfo, (HcclRootInfo*, rootInfo)) {
  HCCL_POINTEE(rootInfo) = {};
  const Invitation invitation = Communicator::invite();
  std::memcpy(rootInfo->internal, &invitation, sizeof invitation);
}

HCCL_ENTRY(HcclCommInitRootInfo, (uint32_t, nRanks), (const HcclRootInfo*, rootInfo),
           (uint32_t, rank), (HcclComm*, comm)) {
  HcclComm& result = HCCL_POINTEE(comm);
  result = join_by_root(rootInfo, nRanks, rank, nullptr);
}

HCCL_ENTRY(HcclCommInitRootInfoConfig, (uint32_t, nRanks), (const HcclRootInfo*, rootInfo),
           (uint32_t, rank), (const HcclCommConfig*, config), (HcclComm*, comm)) {
  HcclComm& result = HCCL_POINTEE(comm);
  result = join_by_root(rootInfo, nRanks, rank, config);
}

HCCL_ENTRY(HcclCommInitClusterInfo, (const char*, clusterInfo), (uint32_t, rank),
           (HcclComm*, comm)) {
  HcclComm& result = HCCL_POINTEE(comm);
  result = join_by_table(clusterInfo, rank, nullptr);
}

HCCL_ENTRY(HcclCommInitClusterInfoConfig, (const char*, clusterInfo), (uint32_t, rank),
           (HcclCommConfig*, config), (HcclComm*, comm)) {
  HcclComm& result = HCCL_POINTEE(comm);
  result = join_by_table(clusterInfo, rank, config);
}

HCCL_ENTRY(HcclCommInitAll, (uint32_t, ndev), (int32_t*, devices), (HcclComm*, comms)) {
  hccl_pointer(comms, "comms");
  const int present = runtime::device_count();
  require(ndev >= 1 && std::cmp_less_equal(ndev, present), "ndev must be from 1 to {}, but is {}",
          present, ndev);
  for (const int32_t device : std::span(hccl_pointer(devices, "devices"), ndev)) {
    require(device >= 0 && device < present, "devices must be below {}, but one is {}", present,
            device);
  }
  const Invitation invitation = Invitation::random();
  std::vector<std::future<HcclComm>> joining;
  for (uint32_t rank = 0; rank < ndev; ++rank) {
    joining.push_back(
        std::async(std::launch::async, join, invitation, ndev, rank, nullptr, devices[rank]));
  }
  for (uint32_t rank = 0; rank < ndev; ++rank) comms[rank] = joining[rank].get();
}

HCCL_ENTRY(HcclCreateSubCommConfig, (HcclComm*, comm), (uint32_t, rankNum), (uint32_t*, rankIds),
           (uint64_t, subCommId), (uint32_t, subCommRankId), (HcclCommConfig*, config),
           (HcclComm*, subComm)) {
  HcclComm& result = HCCL_POINTEE(subComm);
  const auto parent = find_communicator(HCCL_POINTEE(comm));
  require(std::cmp_less_equal(rankNum, parent->size()), "rankNum must be at most {}, but is {}",
          parent->size(), rankNum);
  std::vector<int> members;
  for (const uint32_t rank : std::span(hccl_pointer(rankIds, "rankIds"), rankNum)) {
    members.push_back(checked_rank(rank, *parent, "rankIds"));
  }
  result =
      hand_out(collectives::split_off(*parent, members, subCommRankId, name_in(config)), config);
}

HCCL_ENTRY(HcclCommDestroy, (HcclComm, comm)) {
  const auto communicator = find_communicator(comm);
  communicator->close();
  collectives::remove_group(communicator);
  HandleTable<Communicator>::instance().remove(comm);
}

HCCL_ENTRY(HcclGetRankSize, (HcclComm, comm), (uint32_t*, rankSize)) {
  HCCL_POINTEE(rankSize) = find_communicator(comm)->size();
}

HCCL_ENTRY(HcclGetRankId, (HcclComm, comm), (uint32_t*, rank)) {
  HCCL_POINTEE(rank) = find_communicator(comm)->rank();
}

HCCL_ENTRY(HcclGetCommName, (HcclComm, comm), (char*, commName)) {
  const std::string name = find_communicator(comm)->name();
  std::memcpy(&HCCL_POINTEE(commName), name.c_str(), name.size() + 1);
}

HCCL_ENTRY(HcclGetCommAsyncError, (HcclComm, comm), (HcclResult*, asyncError)) {
  HCCL_POINTEE(asyncError) = static_cast<HcclResult>(find_communicator(comm)->error());
}

ACL_VALUE_ENTRY(const char*, "", HcclGetErrorString, (HcclResult, code)) {
  switch (code) {
    case HCCL_SUCCESS:
      return "no error";
    case HCCL_E_PARA:
      return "invalid argument";
    case HCCL_E_PTR:
      return "null pointer";
    case HCCL_E_MEMORY:
      return "out of memory";
    case HCCL_E_NOT_SUPPORT:
      return "not supported";
    case HCCL_E_TIMEOUT:
      return "timed out";
    case HCCL_E_REMOTE:
      return "another rank has failed";
    default:
      return "communication failed; aclGetRecentErrMsg has the cause";
  }
}

// The buffer size, determinism and the name.
ACL_VALUE_ENTRY(uint32_t, 0, HcclGetCommConfigCapability) { return 3; }

HCCL_ENTRY(HcclGetConfig, (HcclConfig, config), (HcclConfigValue*, configValue)) {
  require_known(config);
  HCCL_POINTEE(configValue).value = deterministic_setting;
}

// Written out, since the trace cannot show a union.
UNCANNY_EXPORT HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue) {
  return static_cast<HcclResult>(guarded("HcclSetConfig", kHcclCodes, [&] {
    require_known(config);
    deterministic_setting = configValue.value;
  }));
}

}  // namespace uncanny::abi
