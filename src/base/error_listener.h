#pragma once

#include <string_view>

namespace uncanny {

/// From now on, `listener` is given the message of each call that fails, on the calling thread.
void listen_to_errors(void (*listener)(std::string_view message));

}  // namespace uncanny
