// The device memory that the media engines can reach.
#pragma once

#include <cstdint>
#include <string_view>

namespace uncanny::media {

/// As on a card, it rounds up to 32 bytes and adds 32.
void* allocate(uint64_t bytes);
void release(void* first, std::string_view argument);

/// Refuses a range that is not device memory, or, where the chip needs that, not from `allocate`.
void check_memory(const void* first, int64_t bytes, std::string_view argument);

}  // namespace uncanny::media
