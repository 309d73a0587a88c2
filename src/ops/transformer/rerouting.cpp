// Reorders the tokens that came from all devices, so that those of each expert lie together.

#include "base/choices.h"
#include "ops/aclnn/entry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/groups.h"
#include "ops/indexing/indexing.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {

ACLNN(MoeReRouting, (In, tokens), (In, expertTokenNumPerRank), (MaybeIn, perTokenScales),
      (int64_t, expertTokenNumType), (int64_t, idxType), (Out, permuteTokensOut),
      (MaybeOut, permutePerTokenScalesOut), (Out, permuteTokenIdxOut), (Out, expertTokenNumOut)) {
  require_rank(tokens, 2);
  require_rank(expertTokenNumPerRank, 2);
  const bool gives_ends = from_code<bool>("expertTokenNumType", expertTokenNumType,
                                          {{0, "ends", true}, {1, "counts", false}});
  const bool gives_targets =
      from_code<bool>("idxType", idxType, {{0, "sources", false}, {1, "targets", true}});
  const int64_t count = tokens.shape[0];
  const int64_t experts = expertTokenNumPerRank.shape[1];
  const Groups runs(expertTokenNumPerRank.flatten(), GroupList::Lengths,
                    expertTokenNumPerRank.numel(), count);
  const Tensor expert_of_run = eval(remainder(iota(runs.count()), experts)).unsqueeze(1);
  const Tensor order =
      argsort(eval(runs.within(runs.spread(expert_of_run), experts)).squeeze(1), 0);
  store(permuteTokensOut, index_select(tokens, 0, order));
  if (perTokenScales.defined()) {
    require_rank(perTokenScales, 1, 3);
    require_shape(perTokenScales, perTokenScales.shape.with(0, count));
    store(permutePerTokenScalesOut, index_select(perTokenScales, 0, order));
  } else if (permutePerTokenScalesOut.defined()) {
    assign(permutePerTokenScalesOut, 0);
  }
  store(permuteTokenIdxOut, gives_targets ? argsort(order, 0) : order);
  const Tensor counts = sum(expertTokenNumPerRank, {0});
  store(expertTokenNumOut, gives_ends ? cumsum(counts, 0, DType::Int64) : counts);
}

}  // namespace uncanny::ops
