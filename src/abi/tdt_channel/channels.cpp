// libacl_tdt_channel: the host's ends of the channels behind data sinking and printing.
#include <algorithm>
#include <utility>

#include "abi/ascendcl/timeout.h"
#include "abi/entry.h"
#include "acl/acl_tdt.h"
#include "base/choices.h"
#include "runtime/channel.h"
#include "runtime/machine.h"

namespace uncanny::abi {
namespace {

using runtime::Channel;
using runtime::ChannelItem;

constexpr size_t kDefaultCapacity = 128;
constexpr size_t kLargestCapacity = 8192;

struct Opening {
  int device;
  std::string name;
  std::shared_ptr<Channel> channel;
};

struct Item {
  ChannelItem contents;        ///< Its data is empty unless the item was received.
  std::span<std::byte> bytes;  ///< That data, or the caller's.
};

struct Dataset {
  std::string name;
  std::vector<acltdtDataItem*> items;
  bool owns_items = false;

  void clear() {
    if (owns_items) {
      for (const acltdtDataItem* item : items) HandleTable<Item>::instance().remove(item);
    }
    items.clear();
  }
};

std::shared_ptr<Item> item_of(const acltdtDataItem* handle) {
  return find_handle<Item>(handle, "dataItem");
}

std::shared_ptr<Dataset> dataset_of(const acltdtDataset* handle) {
  return find_handle<Dataset>(handle, "dataset");
}

std::shared_ptr<Channel> channel_of(const acltdtChannelHandle* handle) {
  return find_handle<Opening>(handle, "handle")->channel;
}

acltdtChannelHandle* open_channel(uint32_t device, const char* name, size_t capacity) {
  require(std::cmp_less(device, runtime::device_count()), "deviceId must be below {}, but is {}",
          runtime::device_count(), device);
  require(capacity >= 1 && capacity <= kLargestCapacity, "capacity must be from 1 to {}, but is {}",
          kLargestCapacity, capacity);
  auto opening = std::make_shared<Opening>(Opening{static_cast<int>(device), &POINTEE(name)});
  opening->channel = Channel::open(opening->device, opening->name, capacity);
  return new_handle<acltdtChannelHandle*>(std::move(opening));
}

constexpr Coded<ChannelItem::Kind> kItemKinds[] = {
    {ACL_TENSOR_DATA_TENSOR, "a tensor", ChannelItem::Kind::Tensor},
    {ACL_TENSOR_DATA_END_OF_SEQUENCE, "the end", ChannelItem::Kind::EndOfSequence},
    {ACL_TENSOR_DATA_ABNORMAL, "abnormal", ChannelItem::Kind::Abnormal},
};

}  // namespace

ACL_VALUE_ENTRY(acltdtDataItem*, nullptr, acltdtCreateDataItem, (acltdtTensorType, tdtType),
                (const int64_t*, dims), (size_t, dimNum), (aclDataType, dataType), (void*, data),
                (size_t, size)) {
  const auto kind = from_code<ChannelItem::Kind>("tdtType", tdtType, kItemKinds);
  require(dimNum <= Dims::kCapacity, "dimNum must be at most {}, but is {}", Dims::kCapacity,
          dimNum);
  if (dimNum > 0) require_pointer(dims, "dims");
  if (size > 0) require_pointer(data, "data");
  return new_handle<acltdtDataItem*>(std::make_shared<Item>(Item{
      {kind, dataType, Dims(std::span(dims, dimNum))}, {static_cast<std::byte*>(data), size}}));
}

ACL_ENTRY(acltdtDestroyDataItem, (acltdtDataItem*, dataItem)) {
  destroy_handle<Item>(dataItem, "dataItem");
}

ACL_VALUE_ENTRY(acltdtTensorType, ACL_TENSOR_DATA_UNDEFINED, acltdtGetTensorTypeFromItem,
                (const acltdtDataItem*, dataItem)) {
  return static_cast<acltdtTensorType>(
      code_of<ChannelItem::Kind>(item_of(dataItem)->contents.kind, kItemKinds));
}

ACL_VALUE_ENTRY(aclDataType, ACL_DT_UNDEFINED, acltdtGetDataTypeFromItem,
                (const acltdtDataItem*, dataItem)) {
  return static_cast<aclDataType>(item_of(dataItem)->contents.dtype);
}

ACL_VALUE_ENTRY(void*, nullptr, acltdtGetDataAddrFromItem, (const acltdtDataItem*, dataItem)) {
  return item_of(dataItem)->bytes.data();
}

ACL_VALUE_ENTRY(size_t, 0, acltdtGetDataSizeFromItem, (const acltdtDataItem*, dataItem)) {
  return item_of(dataItem)->bytes.size();
}

ACL_VALUE_ENTRY(size_t, 0, acltdtGetDimNumFromItem, (const acltdtDataItem*, dataItem)) {
  return item_of(dataItem)->contents.shape.size();
}

ACL_ENTRY(acltdtGetDimsFromItem, (const acltdtDataItem*, dataItem), (int64_t*, dims),
          (size_t, dimNum)) {
  const Dims shape = item_of(dataItem)->contents.shape;
  require(std::cmp_greater_equal(dimNum, shape.size()), "dimNum must be at least {}, but is {}",
          shape.size(), dimNum);
  if (!shape.empty()) std::ranges::copy(shape, &POINTEE(dims));
}

ACL_ENTRY(acltdtGetSliceInfoFromItem, (const acltdtDataItem*, dataItem), (size_t*, sliceNum),
          (size_t*, sliceId)) {
  item_of(dataItem);
  POINTEE(sliceNum) = POINTEE(sliceId) = 0;
}

ACL_VALUE_ENTRY(acltdtDataset*, nullptr, acltdtCreateDataset) {
  return new_handle<acltdtDataset*>(std::make_shared<Dataset>());
}

ACL_ENTRY(acltdtDestroyDataset, (acltdtDataset*, dataset)) {
  dataset_of(dataset)->clear();
  destroy_handle<Dataset>(dataset, "dataset");
}

ACL_ENTRY(acltdtAddDataItem, (acltdtDataset*, dataset), (acltdtDataItem*, dataItem)) {
  const auto target = dataset_of(dataset);
  item_of(dataItem);
  require(!target->owns_items, "dataset must not be one that has received items");
  target->items.push_back(dataItem);
}

ACL_VALUE_ENTRY(acltdtDataItem*, nullptr, acltdtGetDataItem, (const acltdtDataset*, dataset),
                (size_t, index)) {
  const auto source = dataset_of(dataset);
  require(index < source->items.size(), "index must be below {}, but is {}", source->items.size(),
          index);
  return source->items[index];
}

ACL_VALUE_ENTRY(size_t, 0, acltdtGetDatasetSize, (const acltdtDataset*, dataset)) {
  return dataset_of(dataset)->items.size();
}

ACL_VALUE_ENTRY(const char*, nullptr, acltdtGetDatasetName, (const acltdtDataset*, dataset)) {
  return dataset_of(dataset)->name.c_str();
}

ACL_VALUE_ENTRY(acltdtChannelHandle*, nullptr, acltdtCreateChannel, (uint32_t, deviceId),
                (const char*, name)) {
  return open_channel(deviceId, name, kDefaultCapacity);
}

ACL_VALUE_ENTRY(acltdtChannelHandle*, nullptr, acltdtCreateChannelWithCapacity,
                (uint32_t, deviceId), (const char*, name), (size_t, capacity)) {
  return open_channel(deviceId, name, capacity);
}

ACL_ENTRY(acltdtDestroyChannel, (acltdtChannelHandle*, handle)) {
  const auto opening = find_handle<Opening>(handle, "handle");
  destroy_handle<Opening>(handle, "handle");
  Channel::close(opening->device, opening->name);
}

ACL_ENTRY(acltdtStopChannel, (acltdtChannelHandle*, handle)) { channel_of(handle)->stop(); }

ACL_ENTRY(acltdtCleanChannel, (acltdtChannelHandle*, handle)) { channel_of(handle)->clear(); }

ACL_ENTRY(acltdtQueryChannelSize, (const acltdtChannelHandle*, handle), (size_t*, size)) {
  POINTEE(size) = channel_of(handle)->size();
}

ACL_ENTRY(acltdtSendTensor, (const acltdtChannelHandle*, handle), (const acltdtDataset*, dataset),
          (int32_t, timeout)) {
  const auto channel = channel_of(handle);
  const auto source = dataset_of(dataset);
  runtime::ChannelMessage message{source->name};
  for (const acltdtDataItem* member : source->items) {
    const auto item = item_of(member);
    message.items.push_back({item->contents.kind,
                             item->contents.dtype,
                             item->contents.shape,
                             {item->bytes.begin(), item->bytes.end()}});
  }
  if (channel->send(std::move(message), deadline_after(timeout))) return;
  fail(ACL_ERROR_RT_QUEUE_FULL, "the channel is {}", channel->stopped() ? "stopped" : "full");
}

// Written out: clients poll, and an empty channel is no error to leave a message about.
UNCANNY_EXPORT aclError acltdtReceiveTensor(const acltdtChannelHandle* handle,
                                            acltdtDataset* dataset, int32_t timeout) {
  aclError outcome = ACL_ERROR_RT_QUEUE_EMPTY;
  const int error = guarded("acltdtReceiveTensor", acl_codes("acltdtReceiveTensor"), [&] {
    const auto target = dataset_of(dataset);
    auto message = channel_of(handle)->receive(deadline_after(timeout));
    if (!message) return;
    target->clear();
    target->name = std::move(message->name);
    target->owns_items = true;
    for (ChannelItem& contents : message->items) {
      auto item = std::make_shared<Item>(Item{std::move(contents)});
      item->bytes = item->contents.data;
      target->items.push_back(new_handle<acltdtDataItem*>(std::move(item)));
    }
    outcome = ACL_SUCCESS;
  });
  return error != ACL_SUCCESS ? error : outcome;
}

}  // namespace uncanny::abi
