// The device's end of a channel: batches come from the host, and messages go to it.
#pragma once

#include <string>
#include <vector>

#include "ops/core/array.h"
#include "ops/core/tensor.h"

namespace uncanny::ops {

/// Waits for one batch, which must have columns of these types.
Tensors receive_batch(const std::string& channel, const std::vector<TensorType>& types);

struct MessagePart {
  Tensor values;
  bool is_text = false;  ///< Then `values` is the bytes of a DT_STRING buffer.
};

/// If the last part is a text, it is the message's name.
void send_message(const std::string& channel, std::vector<MessagePart> parts);

}  // namespace uncanny::ops
