// Losses whose targets are classes: their indices, or a distribution over them.
#pragma once

#include "ops/losses/labels.h"
#include "ops/losses/losses.h"

namespace uncanny::ops {

struct LikelihoodLoss {
  Expr loss;
  Tensor total_weight;  ///< What a mean divides by. Zero if nothing is reduced.
};

/// The negative log-likelihood. The classes' weights may be left out.
LikelihoodLoss likelihood_loss(const Tensor& scores, const Labels& labels, const Tensor& weight,
                               Reduction reduction);

/// It is [batch, classes, positions].
Tensor likelihood_gradient(const Tensor& gradient, const Labels& labels, const Tensor& weight,
                           Reduction reduction, const Tensor& total_weight, DType dtype);

struct CrossEntropy {
  Expr losses;
  Expr gradient;
};

/// Of each row against a distribution over the classes.
CrossEntropy softmax_cross_entropy(const Tensor& logits, const Expr& labels);

struct MultilabelMargins {
  Tensor losses;     ///< One for each sample.
  Tensor is_target;  ///< Bool, for each class of each sample.
};

/// A sample's classes are its targets up to the first negative one.
MultilabelMargins multilabel_margins(const Tensor& x, const Tensor& target);

}  // namespace uncanny::ops
