// What two transfer engines say to each other.
//
// A connection has a *window*: memory that both map, or of which each has a copy if they are on
// different hosts. The one that connects lists ranges of its peer's there,
// and sends a request. The peer checks them, copies their bytes into or out of the window, and
// replies. So neither ever has more of the other's memory than the window.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "runtime/memory_file.h"

namespace uncanny::collectives {

/// Changes whenever anything in this file does.
inline constexpr int kEngineProtocol = 1;

struct Range {
  uint64_t address;
  uint64_t bytes;
};

inline uint64_t total_bytes(std::span<const Range> ranges) {
  uint64_t total = 0;
  for (const Range range : ranges) total += range.bytes;
  return total;
}

/// The limits on one request. A larger transfer takes several.
inline constexpr uint32_t kMostRanges = 4096;
inline constexpr uint64_t kWindowBytes = 4 << 20;

struct EngineRequest {
  /// A check moves nothing, so its ranges may be of any size.
  enum class Kind : uint32_t { Check, Read, Write };

  Kind kind;
  uint32_t range_count;
};

/// The first one comes unasked.
struct EngineReply {
  int32_t code = 0;
  std::array<char, 1020> message{};
};

template <class Message>
std::span<std::byte> bytes_of(Message& message) {
  return std::as_writable_bytes(std::span(&message, 1));
}

class Window {
 public:
  Window() : file_("uncanny-window", sizeof(Layout)), pages_(file_.map(0, sizeof(Layout))) {}

  /// Takes over the descriptor of a peer's.
  explicit Window(int descriptor) : file_(descriptor), pages_(file_.map(0, sizeof(Layout))) {}

  const runtime::MemoryFile& file() const { return file_; }
  std::span<Range> ranges() const { return layout().ranges; }

  /// The ranges' bytes, one after another. They are at the start of the file.
  std::span<std::byte> data() const { return layout().data; }

 private:
  struct Layout {
    std::array<std::byte, kWindowBytes> data;
    std::array<Range, kMostRanges> ranges;
  };

  Layout& layout() const { return *reinterpret_cast<Layout*>(pages_->data()); }

  runtime::MemoryFile file_;
  std::shared_ptr<runtime::Pages> pages_;
};

}  // namespace uncanny::collectives
