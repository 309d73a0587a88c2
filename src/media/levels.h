// Counting the levels of a picture's planes, and replacing them.
#pragma once

#include "media/work.h"

namespace uncanny::media {

inline constexpr int kLevels = 256;

/// For Y, U and V, or for R, G and B.
using LevelCounts = std::array<std::span<uint32_t, kLevels>, 3>;
using LevelTables = std::array<std::array<uint8_t, kLevels>, 3>;

/// `counts` are in the host's memory, which `owner` or else the caller keeps alive.
SharedWork count_levels(std::string_view function, const Picture& source, const LevelCounts& counts,
                        std::shared_ptr<void> owner = nullptr);

SharedWork replace_levels(std::string_view function, const Picture& source, const Picture& target,
                          const LevelTables& tables);

}  // namespace uncanny::media
