#pragma once

#include <string_view>

#include "base/text.h"

namespace uncanny::ops {

/// An operator's family is the folder of its source file.
inline std::string_view family_of(std::string_view source_file) {
  const auto path = split(source_file, '/');
  return path.size() < 2 ? "" : path[path.size() - 2];
}

}  // namespace uncanny::ops
