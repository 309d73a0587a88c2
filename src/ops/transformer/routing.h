// Sorting tokens by the experts that they chose, and adding up what the experts return.
//
// A token makes k choices, which are numbered token * k + rank.
#pragma once

#include <limits>

#include "ops/core/expr.h"

namespace uncanny::ops {

struct RoutingOptions {
  int64_t rows = 0;  ///< Of the sorted tensor.
  int64_t first_expert = 0;
  int64_t end_expert = std::numeric_limits<int32_t>::max();  ///< Choices of others are dropped.
  int64_t capacity = 0;  ///< If positive, each expert has just so many rows, and drops the rest.
};

/// All are Int64 vectors, in which -1 stands for none.
struct Routing {
  Tensor order;         ///< The choices by expert, in a stable order. Dropped experts come last.
  Tensor destinations;  ///< The row of each choice. It may lie past `rows`.
  Tensor sources;       ///< The choice in each row.
};

Routing route(const Tensor& experts, const RoutingOptions& options);

/// How often each expert of the options' range was chosen.
Tensor count_choices(const Tensor& experts, const RoutingOptions& options);

/// The token that made each choice.
Expr token_of(const Expr& choice, int64_t k);

/// For each token, the sum of the `rows` that its line of `index` names, times their weights if
/// those are given. An index of -1 adds nothing.
Tensor combine_rows(const Tensor& rows, const Expr& index, const Tensor& weights = {});

/// [tokens, width] and each token's [tokens, k] experts, with aclnn's codes.
struct TokenDispatch {
  Tensor x;
  Tensor experts;
  Tensor scale;  ///< This and the next may be left out.
  Tensor offset;
  int64_t active_rows;  ///< Not positive for all.
  int64_t capacity;
  int64_t drop_pad_mode;
  int64_t quant_mode;
};

/// What aclnnMoeInitRoutingV3 adds to that.
struct DispatchReport {
  int64_t expert_count;
  Ints expert_range;  ///< Empty for all.
  int64_t row_index_type;
  int64_t count_type;
  bool wants_counts;
};

struct DispatchedTokens {
  Tensor rows;  ///< With a capacity, [experts, capacity, width].
  Tensor row_index;
  Tensor counts;  ///< Left out unless wanted.
  Tensor scale;   ///< One for each row, if there are any.
};

/// `dtype` is that of the rows, if they are quantised.
DispatchedTokens dispatch_tokens(const TokenDispatch& call, const DispatchReport& report,
                                 DType dtype);

struct SortedChoices {
  Expr rows;
  Tensor row_index;
  Tensor experts;
};

/// `numbers` counts the choices by rank first. Only `active_tokens` * k rows are filled.
SortedChoices sort_choices(const Tensor& x, const Tensor& numbers, const Tensor& experts,
                           int64_t active_tokens);

/// For each of so many experts, the choices of it and of those before it.
Tensor count_choices_up_to(const Tensor& experts, int64_t expert_count);

/// What the experts return. The tensors after `row_index` may be left out.
struct ExpertOutputs {
  Tensor rows;
  Tensor row_index;
  Tensor first_skip;
  Tensor second_skip;
  Tensor bias;
  Tensor weights;
  Tensor experts;
  int64_t mode = 0;  ///< Under 2, `row_index` goes by rank first.
};

/// [tokens, width], not yet rounded to the type of the rows.
Expr combine_expert_outputs(const ExpertOutputs& call, int64_t tokens);

}  // namespace uncanny::ops
