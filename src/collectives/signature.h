#pragma once

#include <cstdint>
#include <string>

#include "collectives/call.h"

namespace uncanny::collectives {

/// What a rank is doing, as it tells each peer before any data. It lets a disagreement be reported
/// where a card would hang or give garbage.
struct Signature {
  Kind kind;
  DType dtype;
  Reduction reduction = Reduction::None;
  int32_t root = -1;
  int64_t count = -1;
  int64_t offered = 0;   ///< Bytes for the peer.
  int64_t expected = 0;  ///< Bytes from the peer.
  int64_t tag = 0;

  Bytes bytes() { return std::as_writable_bytes(std::span(this, 1)); }

  /// Whether the two are the same collective, counts by rank aside.
  bool matches(const Signature& other) const;

  /// "HcclAllReduce(count=8, DT_FLOAT, op=sum)".
  std::string describe() const;
};

const char* name_of(Kind kind);

}  // namespace uncanny::collectives
