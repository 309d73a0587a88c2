// What CANN's attention operators have in common: named layouts, and sparse modes.
#pragma once

#include <optional>
#include <string_view>

#include "ops/attention/attention.h"

namespace uncanny::ops {

/// An order of axes: B is the batch, S the length, N the heads, D their width, H is N and D as one
/// axis, and T holds the sequences end to end.
class Layout {
 public:
  /// Refuses a name that is not in `allowed`.
  Layout(std::string_view name, std::initializer_list<std::string_view> allowed);

  bool is_packed() const { return name_.find('T') != std::string_view::npos; }
  bool merges_heads() const { return name_.back() == 'H'; }

  /// The axes of [batch, heads, length, width], from the outermost in memory.
  Dims memory_order() const;

  /// A view as [batch, heads, length, width]. `heads` is needed only to split H.
  Tensor to_heads(const Tensor& tensor, int64_t heads) const;

  /// The inverse.
  Tensor from_heads(const Tensor& tensor) const;

 private:
  std::string_view name_;
};

/// The values of sparseMode.
enum class SparseMode : uint8_t {
  Default,
  AllMask,
  LeftUpCausal,
  RightDownCausal,
  Band,
  Prefix,
  PrefixCompressed,
  RightDownCausalBand,  ///< The last sequence is a band.
  BandLeftUpCausal,     ///< The first sequence is a band.
};

SparseMode sparse_mode_from(int64_t code, SparseMode last);

/// Nothing if no operator takes the code.
std::optional<SparseMode> find_sparse_mode(int64_t code);

/// In these modes the mask is a fixed triangle that stands for the window, and is not read.
bool has_compressed_mask(SparseMode mode);

void require_compressed_mask(const Tensor& mask, SparseMode mode);

/// Gives each sequence the window that a mode describes. `prefixes` serves the two prefix modes.
void set_windows(std::vector<Sequence>& sequences, SparseMode mode, int64_t before, int64_t after,
                 const Ints& prefixes = {});

/// Sequences that lie end to end, from the running totals of their lengths.
std::vector<Sequence> packed_sequences(const Ints& query_ends, const Ints& key_ends);

/// Joins each head of `extra`, if there is one, to the end of the same head of `heads`.
Tensor with_rope(const Tensor& heads, const Tensor& extra);

/// Refuses each of these that is given, as it serves a `feature` that is missing.
void refuse_any(const Tensors& tensors, const char* feature);

}  // namespace uncanny::ops
