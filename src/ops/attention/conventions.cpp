#include "ops/attention/conventions.h"

#include <algorithm>
#include <string>

#include "base/choices.h"
#include "ops/core/assemble.h"

namespace uncanny::ops {
namespace {

constexpr Coded<SparseMode> kSparseModes[] = {
    {0, "default", SparseMode::Default},
    {1, "whole mask", SparseMode::AllMask},
    {2, "causal from the top left", SparseMode::LeftUpCausal},
    {3, "causal from the bottom right", SparseMode::RightDownCausal},
    {4, "band", SparseMode::Band},
    {5, "prefix", SparseMode::Prefix},
    {6, "compressed prefix", SparseMode::PrefixCompressed},
    {7, "causal from the bottom right, then a band", SparseMode::RightDownCausalBand},
    {8, "a band, then causal from the top left", SparseMode::BandLeftUpCausal},
};

}  // namespace

Layout::Layout(std::string_view name, std::initializer_list<std::string_view> allowed) {
  const auto* found = std::ranges::find(allowed, name);
  if (found == allowed.end()) {
    std::string choices;
    for (const std::string_view each : allowed) choices += format("{}, ", each);
    refuse("inputLayout must be one of {}but is '{}'", choices, name);
  }
  name_ = *found;
}

Dims Layout::memory_order() const {
  Dims order;
  if (name_.find('B') == std::string_view::npos) order.push_back(0);
  for (const char letter : name_) {
    if (letter == 'B') order.push_back(0);
    if (letter == 'N' || letter == 'H') order.push_back(1);
    if (letter == 'S' || letter == 'T') order.push_back(2);
  }
  order.push_back(3);
  return order;
}

Tensor Layout::to_heads(const Tensor& tensor, int64_t heads) const {
  if (!tensor.defined()) return tensor;
  require(tensor.rank() == std::ssize(name_), "{} must have {} dimensions as {}, but has shape {}",
          name_of(tensor), name_.size(), name_, tensor.shape);
  Tensor stored = tensor;
  if (merges_heads()) {
    require(heads > 0 && tensor.shape[-1] % heads == 0,
            "the last size of {} must be a multiple of its {} heads, but it has shape {}",
            name_of(tensor), heads, tensor.shape);
    stored = tensor.split_axis(-1, {heads, tensor.shape[-1] / heads});
  }
  if (stored.rank() == 3) stored = stored.unsqueeze(0);
  const Dims order = memory_order();
  Dims inverse = order;
  for (int axis = 0; axis < 4; ++axis) inverse[order[axis]] = axis;
  return stored.permute(inverse);
}

Tensor Layout::from_heads(const Tensor& tensor) const {
  const Tensor stored = tensor.permute(memory_order());
  const Dims& shape = stored.shape;
  if (merges_heads()) return stored.reshape({shape[0], shape[1], shape[2] * shape[3]});
  return name_.size() == 3 ? stored.squeeze(0) : stored;
}

std::optional<SparseMode> find_sparse_mode(int64_t code) {
  for (const Coded<SparseMode>& each : kSparseModes) {
    if (each.code == code) return each.value;
  }
  return std::nullopt;
}

SparseMode sparse_mode_from(int64_t code, SparseMode last) {
  const int64_t most = code_of<SparseMode>(last, kSparseModes);
  require(code >= 0 && code <= most, "sparseMode must be in [0, {}], but is {}", most, code);
  return from_code<SparseMode>("sparseMode", code, kSparseModes);
}

bool has_compressed_mask(SparseMode mode) {
  return mode != SparseMode::Default && mode != SparseMode::AllMask && mode != SparseMode::Prefix;
}

void require_compressed_mask(const Tensor& mask, SparseMode mode) {
  const Dims shape{mode == SparseMode::PrefixCompressed ? 3072 : 2048, 2048};
  require(mask.rank() >= 2 && mask.shape.slice(-2) == shape && mask.numel() == shape.product(),
          "{} must have shape {} in sparse mode {}, but has shape {}", name_of(mask), shape,
          code_of<SparseMode>(mode, kSparseModes), mask.shape);
}

void set_windows(std::vector<Sequence>& sequences, SparseMode mode, int64_t before, int64_t after,
                 const Ints& prefixes) {
  using enum SparseMode;
  const bool has_prefix = mode == Prefix || mode == PrefixCompressed;
  require(!has_prefix || prefixes.size() == sequences.size(),
          "prefix must have a value for each of {} sequences, but has {}", sequences.size(),
          prefixes.size());
  before = std::clamp(before, -kUnlimited, kUnlimited);
  after = std::clamp(after, -kUnlimited, kUnlimited);
  for (size_t i = 0; i < sequences.size(); ++i) {
    Sequence& sequence = sequences[i];
    // The diagonal that ends in the lower right corner.
    const int64_t diagonal = sequence.keys - sequence.queries;
    if (mode == Default) {
      sequence.before = before;
      sequence.after = after;
    } else if (mode == Band || (mode == RightDownCausalBand && i + 1 == sequences.size()) ||
               (mode == BandLeftUpCausal && i == 0)) {
      sequence.before = before - diagonal;
      sequence.after = after + diagonal;
    } else if (mode == LeftUpCausal || mode == BandLeftUpCausal) {
      sequence.after = 0;
    } else if (mode != AllMask) {
      sequence.after = diagonal;
      sequence.prefix = has_prefix ? prefixes[i] : 0;
    }
  }
}

std::vector<Sequence> packed_sequences(const Ints& query_ends, const Ints& key_ends) {
  require(
      !query_ends.empty() && query_ends.size() == key_ends.size(),
      "a packed layout needs as many query lengths as key lengths, and at least one, but has {} "
      "and {}",
      query_ends.size(), key_ends.size());
  std::vector<Sequence> sequences;
  int64_t first_query = 0;
  int64_t first_key = 0;
  for (size_t i = 0; i < query_ends.size(); ++i) {
    // Zeros at the end pad the lists to a fixed length.
    const bool unused = query_ends[i] == 0 && key_ends[i] == 0;
    const int64_t query_end = unused ? first_query : query_ends[i];
    const int64_t key_end = unused ? first_key : key_ends[i];
    require(query_end >= first_query && key_end >= first_key &&
                std::max(query_end, key_end) < kUnlimited,
            "the lengths of a packed layout must be running totals, but entry {} is {} for queries "
            "and {} for keys, after {} and {}",
            i, query_end, key_end, first_query, first_key);
    sequences.push_back({0, first_query, query_end - first_query, first_key, key_end - first_key});
    first_query = query_end;
    first_key = key_end;
  }
  return sequences;
}

Tensor with_rope(const Tensor& heads, const Tensor& extra) {
  if (!extra.defined()) return heads;
  require_dtype(extra, {heads.dtype});
  require_shape(extra, heads.shape.with(3, extra.shape[3]));
  return cat({heads, extra}, 3);
}

void refuse_any(const Tensors& tensors, const char* feature) {
  for (const Tensor& tensor : tensors) {
    if (tensor.defined()) refuse("{} must be null, as Uncanny lacks {}", name_of(tensor), feature);
  }
}

}  // namespace uncanny::ops
