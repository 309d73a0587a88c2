// The types that write to caches of keys and values.

#include "ops/schema/declare.h"
#include "ops/transformer/kv_cache.h"

namespace uncanny::ops {

OP_TYPE(ScatterPaKvCache, (In, key), (Updated, key_cache), (In, slot_mapping), (In, value),
        (Updated, value_cache), (Fixed<In>, compress_lens), (Fixed<In>, compress_seq_offset),
        (Fixed<In>, seq_lens), (Out, key_cache), (Out, value_cache),
        (Choice, cache_mode, "Norm PA_NZ"), (Fixed<Text>, scatter_mode, "None"),
        (Fixed<IntList>, strides, {1, 1}), (Fixed<IntList>, offsets, {0, 0})) {
  write_to_pages(key_cache, cache_mode, slot_mapping, key);
  write_to_pages(value_cache, cache_mode, slot_mapping, value);
  return {key_cache, value_cache};
}

OP_TYPE(QuantUpdateScatter, (Updated, var), (In, indices), (In, updates), (In, quant_scales),
        (Maybe<In>, quant_zero_points), (Out, var), (Fixed<Text>, reduce, "update"),
        (Int, axis, -2), (Int, quant_axis, -1), (Fixed<Text>, round_mode, "rint"),
        (Like, InplaceQuantScatter)) {
  update_quantized(var, indices, updates, quant_scales, quant_zero_points, axis, quant_axis);
  return var;
}

}  // namespace uncanny::ops
