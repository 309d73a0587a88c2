// Writing to and reading from caches of keys and values.

#include "ops/transformer/kv_cache.h"

#include "kernels/elementwise/convert.h"
#include "ops/aclnn/entry.h"
#include "ops/attention/conventions.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/groups.h"
#include "ops/indexing/indexing.h"
#include "ops/quantization/quantize.h"

namespace uncanny::ops {
namespace {

/// A paged cache as [blocks, slots of a block, ...]. PA_NZ has the slots on its third axis.
Tensor by_slots(const Tensor& cache, std::string_view mode) {
  require(mode.empty() || mode == "Norm" || mode == "PA_NZ",
          "cacheMode must be Norm or PA_NZ, but is '{}'", mode);
  require_rank(cache, 4);
  return mode == "PA_NZ" ? cache.transpose(1, 2) : cache;
}

void write_slots(const Tensor& cache, const Tensor& slot_mapping, const Tensor& tokens) {
  require_integer(slot_mapping);
  require_dtype(tokens, {cache.dtype});
  require_rank(tokens, 3);
  require_shape(slot_mapping, {tokens.shape[0]});
  const Dims entry = cache.shape.slice(2);
  require(tokens.shape.slice(1).product() == entry.product(),
          "each token of {} must have the {} values of a slot of {}, but its shape is {}",
          name_of(tokens), entry.product(), name_of(cache), tokens.shape);
  const Tensor source = tokens.reshape(join({tokens.shape[0]}, entry));
  const Tensor slots = dense(slot_mapping, DType::Int64);
  step({source, slots}, {cache}, [=](const Frame& frame) {
    const int64_t size = size_of(cache.dtype);
    for (int64_t i = 0; i < slots.shape[0]; ++i) {
      if (frame.in<int64_t>(slots)[i] < 0) continue;
      const int64_t slot =
          checked_index(frame.in<int64_t>(slots)[i], cache.shape[0] * cache.shape[1]);
      const int64_t at = dot({slot / cache.shape[1], slot % cache.shape[1]}, cache.strides);
      const auto* from =
          static_cast<const std::byte*>(frame.in(source)) + i * source.strides[0] * size;
      kernels::copy_strided(entry, {from, cache.dtype, source.strides.slice(1)},
                            {static_cast<std::byte*>(frame.out(cache)) + at * size, cache.dtype,
                             cache.strides.slice(2)});
    }
  });
}

void read_sequences(const Tensor& out, const Tensor& cache, const Tensor& block_tables,
                    const Groups& sequences, const Tensor& offsets) {
  const int64_t block_size = cache.shape[1];
  const auto of_token = [&](const Tensor& values) {
    return eval(sequences.spread(values.unsqueeze(1))).squeeze(1);
  };
  const Tensor token = iota(out.size(0));
  const Tensor present = eval(token < of_token(sequences.spans().select(1, 1)));
  const Expr position = where(present, token - of_token(sequences.spans().select(1, 0)), 0);
  Expr column = floor_divide(position, block_size);
  if (offsets.defined()) column = column + floor_divide(of_token(offsets), block_size);
  const Tensor owner = of_token(iota(sequences.count()));
  const Tensor listed =
      Selection::advanced(block_tables, {owner, eval(column)}, Negatives::Fault).read();
  // Rows past the end look at the table's first entry, which may be padding.
  const Tensor blocks = eval(where(present, listed, 0));
  const Tensor slots = eval(remainder(position, block_size));
  const Tensor values = Selection::advanced(cache, {blocks, slots}, Negatives::Fault).read();
  store(out, eval(where(present.reshape({token.numel(), 1, 1}), values, 0)).reshape(out.shape));
}

}  // namespace

void write_to_pages(const Tensor& cache, std::string_view mode, const Tensor& slot_mapping,
                    const Tensor& tokens) {
  write_slots(by_slots(cache, mode), slot_mapping, tokens);
}

void read_from_pages(const Tensor& out, const Tensor& cache, std::string_view mode,
                     const CachedSequences& sequences) {
  const auto& [tables, lengths, are_totals, starts] = sequences;
  require_rank(tables, 2);
  require_integer(tables);
  const int64_t count = tables.shape[0];
  require_shape(lengths, {are_totals ? count + 1 : count});
  const Groups groups(are_totals ? lengths.narrow(0, 1, count) : lengths,
                      are_totals ? GroupList::Ends : GroupList::Lengths, count, out.size(0));
  read_sequences(out, by_slots(cache, mode), tables, groups, starts);
}

void update_quantized(const Tensor& cache, const Tensor& indices, const Tensor& updates,
                      const Tensor& scales, const Tensor& zero_points, int64_t axis,
                      int64_t quant_axis) {
  require_dtype(cache, {DType::Int8, DType::HiFloat8, DType::Float8E5M2, DType::Float8E4M3});
  require(wrap_axis(quant_axis, updates.rank()) == updates.rank() - 1,
          "quantAxis must be the last, but is {}", quant_axis);
  Expr levels = retype(updates, DType::Float32) / scales.flatten();
  if (zero_points.defined()) levels = levels + zero_points.flatten();
  update_windows(cache, indices, eval(saturate(levels, cache.dtype)), axis);
}

ACLNN(ScatterPaKvCache, (In, key), (InOut, keyCacheRef), (In, slotMapping), (In, value),
      (InOut, valueCacheRef), (MaybeIn, compressLens), (MaybeIn, compressSeqOffset),
      (MaybeIn, seqLens), (Text, cacheMode), (Text, scatterMode), (IntList, strides),
      (IntList, offsets)) {
  refuse_any({compressLens, compressSeqOffset, seqLens}, "compressed caches");
  const bool has_heads_first = scatterMode == "NHSD";
  require(scatterMode.empty() || scatterMode == "None" || (has_heads_first && cacheMode != "PA_NZ"),
          "scatterMode must be None, or NHSD with cacheMode Norm, but is '{}'", scatterMode);
  const auto write = [&](const Tensor& cache, const Tensor& tokens) {
    write_to_pages(has_heads_first ? cache.transpose(1, 2) : cache, cacheMode, slotMapping, tokens);
  };
  write(keyCacheRef, key);
  write(valueCacheRef, value);
}

ACLNN(ScatterPaCache, (In, key), (InOut, keyCacheRef), (In, slotMapping), (MaybeIn, compressLens),
      (MaybeIn, compressSeqOffset), (MaybeIn, seqLens), (Text, cacheMode)) {
  refuse_any({compressLens, compressSeqOffset, seqLens}, "compressed caches");
  write_to_pages(keyCacheRef, cacheMode, slotMapping, key);
}

ACLNN(GatherPaKvCache, (In, keyCache), (In, valueCache), (In, blockTables), (In, seqLens),
      (Out, keyRef), (Out, valueRef), (MaybeIn, seqOffset), (Text, cacheMode),
      (bool, isSeqLensCumsum)) {
  require(valueRef.size(0) == keyRef.size(0), "keyRef and valueRef must have as many tokens");
  const CachedSequences sequences{blockTables, seqLens, isSeqLensCumsum, seqOffset};
  read_from_pages(keyRef, keyCache, cacheMode, sequences);
  read_from_pages(valueRef, valueCache, cacheMode, sequences);
}

ACLNN(InplaceQuantScatter, (InOut, selfRef), (In, indices), (In, updates), (In, quantScales),
      (MaybeIn, quantZeroPoints), (int64_t, axis), (int64_t, quantAxis), (int64_t, reduction)) {
  require(reduction == 1, "reduction must be 1 (update), but is {}", reduction);
  update_quantized(selfRef, indices, updates, quantScales, quantZeroPoints, axis, quantAxis);
}

ACLNN(InplaceQuantScatterV2, (InOut, selfRef), (In, indices), (In, updates), (In, quantScales),
      (MaybeIn, quantZeroPoints), (int64_t, axis), (int64_t, quantAxis), (int64_t, reduction),
      (Text, roundMode)) {
  require_usual_rounding(selfRef.dtype, roundMode);
  aclnn_InplaceQuantScatter::Operator::define(selfRef, indices, updates, quantScales,
                                              quantZeroPoints, axis, quantAxis, reduction);
}

}  // namespace uncanny::ops
