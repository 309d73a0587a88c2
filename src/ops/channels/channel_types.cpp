// The types for data sinking, printing and summaries.

#include "ops/channels/transfer.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Tensors next_columns(std::string_view channel, const Ints& dtypes,
                     const std::vector<Ints>& shapes) {
  require(dtypes.size() == shapes.size(),
          "output_types and output_shapes must be equally long, but have {} and {} entries",
          dtypes.size(), shapes.size());
  std::vector<TensorType> types;
  for (size_t i = 0; i < dtypes.size(); ++i) {
    types.push_back({dtype_from_code(dtypes[i], "output_types"), Dims(shapes[i])});
    types.back().bytes();  // Refuses negative lengths and absurd sizes.
  }
  return receive_batch(std::string(channel), types);
}

}  // namespace

/// On a card this starts the channel's server. Ours needs none.
OP_TYPE(InitData, (Ignored<Text>, channel_name, ""), (SideEffects)) { return {}; }

/// Waits for one batch, with a column for each output. output_num only repeats their number.
OP_TYPE(GetNext, (OutList, y), (IntList, output_types), (IntLists, output_shapes),
        (Ignored<Int>, output_num, 1), (Text, channel_name), (SideEffects)) {
  return next_columns(channel_name, output_types, output_shapes);
}

OP_TYPE(DynamicGetNextV2, (OutList, y), (IntList, output_types), (Text, channel_name),
        (IntLists, output_shapes), (SideEffects)) {
  return next_columns(channel_name, output_types, output_shapes);
}

/// Sends its inputs to the host. A card sends a large message in slices, and ours goes whole.
OP_TYPE(OutfeedEnqueueOpV2, (AnyList, x), (AnyIn, tensor_name), (Text, channel_name),
        (Ignored<Int>, slice_size, 0), (Ignored<Int>, wait_time, 0),
        (Ignored<Flag>, slice_sync, false), (SideEffects)) {
  std::vector<MessagePart> parts;
  for (const Operand& each : x) {
    if (each) parts.push_back({each.tensor(), each.is_text()});
  }
  if (tensor_name) parts.push_back({tensor_name.tensor(), tensor_name.is_text()});
  send_message(std::string(channel_name), std::move(parts));
  return {};
}

}  // namespace uncanny::ops
