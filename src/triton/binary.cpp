#include "triton/binary.h"

#include "base/error.h"

namespace uncanny::triton {
namespace {

// The file is MLIR, with one of these comments as its first line.
constexpr std::string_view kSingle = "// Uncanny Triton kernel 1\n";
constexpr std::string_view kDouble = "// Uncanny Triton kernel 1, multi-buffered\n";

}  // namespace

std::string Binary::to_bytes() const {
  return std::string(double_buffers ? kDouble : kSingle) + ir;
}

Binary Binary::from_bytes(std::string_view bytes) {
  require(!bytes.starts_with("\177ELF"),
          "this is a card's device binary, which Uncanny cannot run. Compile the kernel here from "
          "its source; for Triton, delete its cache, usually ~/.triton/cache");
  const bool is_double = bytes.starts_with(kDouble);
  require(is_double || bytes.starts_with(kSingle), "this is not a kernel that Uncanny compiled");
  return {std::string(bytes.substr((is_double ? kDouble : kSingle).size())), is_double};
}

}  // namespace uncanny::triton
