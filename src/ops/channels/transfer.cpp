#include "ops/channels/transfer.h"

#include <algorithm>
#include <cstring>

#include "acl/acl_base.h"
#include "ops/core/expr.h"
#include "ops/core/step.h"
#include "runtime/channel.h"
#include "runtime/stream.h"

namespace uncanny::ops {
namespace {

using runtime::Channel;
using runtime::ChannelItem;
using runtime::ChannelMessage;

std::shared_ptr<Channel> running_channel(const std::string& name) {
  const runtime::Stream* stream = runtime::Stream::running();
  auto channel = stream != nullptr ? Channel::find(stream->device(), name) : nullptr;
  if (!channel) fault("this device has no open channel named {:?}", name);
  return channel;
}

ChannelMessage next_batch(const std::string& name) {
  const auto channel = running_channel(name);
  auto batch = channel->receive(runtime::operator_deadline());
  if (!batch) {
    fault("no batch came on the channel {:?} before {}", name,
          channel->stopped() ? "it was closed" : "the operator's time ran out");
  }
  for (const ChannelItem& item : batch->items) {
    if (item.kind == ChannelItem::Kind::EndOfSequence) {
      fail(ACL_ERROR_RT_END_OF_SEQUENCE, "the data on the channel {:?} has ended", name);
    }
    if (item.kind == ChannelItem::Kind::Abnormal) fault("the sender on {:?} has failed", name);
  }
  return std::move(*batch);
}

void unpack(const ChannelItem& item, size_t position, const Tensor& column, void* target) {
  const auto bytes = static_cast<size_t>(column.numel() * size_of(column.dtype));
  if (item.dtype != static_cast<int>(column.dtype) || item.data.size() != bytes) {
    fault("column {} must be {}, but has the type {}, the shape {} and {} bytes", position, column,
          item.dtype, item.shape, item.data.size());
  }
  std::ranges::copy(item.data, static_cast<std::byte*>(target));
}

/// The first text of a DT_STRING buffer, which starts with that text's offset and length.
std::span<const std::byte> text_in(std::span<const std::byte> buffer) {
  struct Head {
    uint64_t offset;
    uint64_t length;
  } head{};
  if (buffer.size() >= sizeof(head)) std::memcpy(&head, buffer.data(), sizeof(head));
  if (head.offset < sizeof(head) || head.offset > buffer.size() ||
      head.length > buffer.size() - head.offset) {
    fault("a text of length {} at offset {} does not fit its buffer of {} bytes", head.length,
          head.offset, buffer.size());
  }
  return buffer.subspan(head.offset, head.length);
}

ChannelItem pack(const Tensor& tensor, bool is_text, const Frame& frame) {
  std::span bytes(static_cast<const std::byte*>(frame.in(tensor)),
                  tensor.numel() * size_of(tensor.dtype));
  if (is_text) bytes = text_in(bytes);
  return {.dtype = is_text ? ACL_STRING : static_cast<int>(tensor.dtype),
          .shape = is_text ? Dims{} : tensor.shape,
          .data = {bytes.begin(), bytes.end()}};
}

}  // namespace

Tensors receive_batch(const std::string& channel, const std::vector<TensorType>& types) {
  Tensors columns;
  for (const TensorType& type : types) columns.push_back(empty(type.shape, type.dtype));
  step({}, columns, [=](const Frame& frame) {
    const ChannelMessage batch = next_batch(channel);
    if (batch.items.size() != columns.size()) {
      fault("a batch must have {} columns, but has {}", columns.size(), batch.items.size());
    }
    for (size_t i = 0; i < columns.size(); ++i) {
      unpack(batch.items[i], i, columns[i], frame.out(columns[i]));
    }
  });
  return columns;
}

void send_message(const std::string& channel, std::vector<MessagePart> parts) {
  Tensors reads;
  for (MessagePart& part : parts) reads.push_back(part.values = dense(part.values));
  step(reads, {}, [=](const Frame& frame) {
    ChannelMessage message;
    for (const MessagePart& part : parts) {
      message.items.push_back(pack(part.values, part.is_text, frame));
    }
    if (!parts.empty() && parts.back().is_text) {
      const std::vector<std::byte>& text = message.items.back().data;
      message.name.assign(reinterpret_cast<const char*>(text.data()), text.size());
      message.items.pop_back();
    }
    if (!running_channel(channel)->send(std::move(message), runtime::operator_deadline())) {
      fault("nobody takes what is sent on the channel {:?}", channel);
    }
  });
}

}  // namespace uncanny::ops
