// What bishengir-compile writes. It holds the kernel's IR and no machine code, so the client's
// cache stays valid when Uncanny or the processor changes.
#pragma once

#include <string>
#include <string_view>

namespace uncanny::triton {

struct Binary {
  std::string ir;  ///< In MLIR's generic syntax.
  bool double_buffers = false;

  std::string to_bytes() const;

  /// Refuses a card's binary by name.
  static Binary from_bytes(std::string_view bytes);
};

}  // namespace uncanny::triton
