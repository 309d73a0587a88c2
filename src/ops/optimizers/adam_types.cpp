// The types for Adam and its relatives, which keep averages of the gradient and of its size.

#include "ops/optimizers/adam.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// The share of itself that a running average keeps, and the share that it takes of a new value.
struct Shares {
  Expr kept;
  Expr taken;
};

/// `next` may be `state` itself.
void update_moments(const AdamState& next, const AdamState& state, const Tensor& gradient,
                    const Shares& first, const Shares& second) {
  assign(next.mean, state.mean * first.kept + gradient * first.taken);
  assign(next.variance, state.variance * second.kept + square(gradient) * second.taken);
}

/// BERT's Adam does not correct the moments' bias.
Expr bert_step(const Tensor& parameter, const AdamState& moments, const Expr& rate,
               const Expr& weight_decay, const Expr& epsilon) {
  const Expr direction = moments.mean / (sqrt(moments.variance) + epsilon);
  return parameter - (direction + parameter * weight_decay) * rate;
}

}  // namespace

OP_TYPE(ApplyAdamD, (Updated, var), (Updated, m), (Updated, v), (ScalarIn, beta1_power),
        (ScalarIn, beta2_power), (ScalarIn, lr), (ScalarIn, beta1), (ScalarIn, beta2),
        (ScalarIn, epsilon), (In, grad), (Out, var), (Out, m), (Out, v),
        (Ignored<Flag>, use_locking, false), (Flag, use_nesterov, false)) {
  apply_adam({var, m, v}, grad, {lr, beta1, beta2, epsilon, beta1_power, beta2_power},
             use_nesterov);
  return {var, m, v};
}

OP_TYPE(ApplyAdam, (Updated, var), (Updated, m), (Updated, v), (ScalarIn, beta1_power),
        (ScalarIn, beta2_power), (ScalarIn, lr), (ScalarIn, beta1), (ScalarIn, beta2),
        (ScalarIn, epsilon), (In, grad), (Out, var), (Ignored<Flag>, use_locking, false),
        (Flag, use_nesterov, false)) {
  apply_adam({var, m, v}, grad, {lr, beta1, beta2, epsilon, beta1_power, beta2_power},
             use_nesterov);
  return var;
}

OP_TYPE(ApplyAdamWithAmsgradV2, (Updated, var), (Updated, m), (Updated, v), (Updated, vhat),
        (ScalarIn, beta1_power), (ScalarIn, beta2_power), (ScalarIn, lr), (ScalarIn, beta1),
        (ScalarIn, beta2), (ScalarIn, epsilon), (In, grad), (Out, var), (Out, m), (Out, v),
        (Out, vhat), (Ignored<Flag>, use_locking, false)) {
  apply_adam({var, m, v, vhat}, grad, {lr, beta1, beta2, epsilon, beta1_power, beta2_power}, false);
  return {var, m, v, vhat};
}

/// The powers are those of the step before. Despite its name, max_grad_norm is AMSGrad's greatest
/// variance so far.
OP_TYPE(ApplyAdamW, (Updated, var), (Updated, m), (Updated, v), (ScalarIn, beta1_power),
        (ScalarIn, beta2_power), (ScalarIn, lr), (ScalarIn, weight_decay), (ScalarIn, beta1),
        (ScalarIn, beta2), (ScalarIn, epsilon), (In, grad), (Maybe<Updated>, max_grad_norm),
        (Out, var), (Out, m), (Out, v), (Flag, amsgrad, false), (Flag, maximize, false)) {
  require(!amsgrad || max_grad_norm.defined(), "amsgrad needs max_grad_norm, which was not given");
  apply_adam_w({var, m, v, amsgrad ? max_grad_norm : Tensor{}}, grad,
               {lr, beta1, beta2, epsilon, beta1_power * beta1, beta2_power * beta2, maximize},
               weight_decay);
  return {var, m, v};
}

/// BERT's Adam, after clipping by the global norm.
OP_TYPE(ApplyAdamV2, (Updated, var), (Updated, m), (Updated, v), (ScalarIn, lr), (ScalarIn, beta1),
        (ScalarIn, beta2), (ScalarIn, epsilon), (In, grad), (Maybe<ScalarIn>, max_grad_norm),
        (ScalarIn, global_grad_norm), (ScalarIn, weight_decay), (Maybe<ScalarIn>, step_size),
        (Out, var), (Out, m), (Out, v), (Choice, adam_mode, "adam mbart_adam")) {
  require(adam_mode == "adam" || step_size.defined(),
          "mbart_adam needs step_size, which was not given");
  const Expr most = max_grad_norm.defined() ? Expr(max_grad_norm) : Expr(0);
  const Expr clip = where(most > 0, maximum(global_grad_norm / most, 1), 1);
  update_moments({var, m, v}, {var, m, v}, eval(grad / clip, DType::Float32), {beta1, 1 - beta1},
                 {beta2, 1 - beta2});
  const Expr direction = m / (sqrt(v) + epsilon);
  assign(var, var - direction * (adam_mode == "adam" ? lr : step_size) - var * (lr * weight_decay));
  return {var, m, v};
}

/// The inputs are the gradient, the variance, the mean, the parameter and the learning rate, and
/// then beta1, 1 - beta1, beta2, 1 - beta2, the weight decay and epsilon.
OP_TYPE(AdamApplyOneWithDecay, (In, input0), (In, input1), (In, input2), (In, input3),
        (ScalarIn, input4), (ScalarIn, mul0_x), (ScalarIn, mul1_x), (ScalarIn, mul2_x),
        (ScalarIn, mul3_x), (ScalarIn, mul4_x), (ScalarIn, add2_y), (Out, output0), (Out, output1),
        (Out, output2)) {
  const AdamState next{.mean = empty(input2.shape, input2.dtype),
                       .variance = empty(input1.shape, input1.dtype)};
  update_moments(next, {input3, input2, input1}, input0, {mul0_x, mul1_x}, {mul2_x, mul3_x});
  return {next.variance, next.mean, bert_step(input3, next, input4, mul4_x, add2_y)};
}

/// The same, in place.
OP_TYPE(AdamApplyOneWithDecayAssign, (In, input0), (Updated, input1), (Updated, input2),
        (Updated, input3), (ScalarIn, input4), (ScalarIn, mul0_x), (ScalarIn, mul1_x),
        (ScalarIn, mul2_x), (ScalarIn, mul3_x), (ScalarIn, mul4_x), (ScalarIn, add2_y),
        (Out, input1), (Out, input2), (Out, input3)) {
  const AdamState state{input3, input2, input1};
  update_moments(state, state, input0, {mul0_x, mul1_x}, {mul2_x, mul3_x});
  assign(input3, bert_step(input3, state, input4, mul4_x, add2_y));
  return {input1, input2, input3};
}

OP_TYPE(ApplyAdaMaxD, (Updated, var), (Updated, m), (Updated, v), (ScalarIn, beta1_power),
        (ScalarIn, lr), (ScalarIn, beta1), (ScalarIn, beta2), (ScalarIn, epsilon), (In, grad),
        (Out, var), (Out, m), (Out, v), (Ignored<Flag>, use_locking, false)) {
  assign(m, m * beta1 + grad * eval(1 - beta1));
  assign(v, maximum(v * beta2, abs(grad)));
  assign(var, var - m / (v + epsilon) * eval(lr / (1 - beta1_power)));
  return {var, m, v};
}

/// The first half of a step of LAMB: the moments, and the direction. input3 is the parameter, and
/// beta1, 1 - beta1, beta2, 1 - beta2 and epsilon follow it.
OP_TYPE(LambApplyOptimizerAssign, (In, grad), (Updated, inputv), (Updated, inputm), (In, input3),
        (ScalarIn, mul0_x), (ScalarIn, mul1_x), (ScalarIn, mul2_x), (ScalarIn, mul3_x),
        (ScalarIn, add2_y), (ScalarIn, steps), (ScalarIn, do_use_weight),
        (ScalarIn, weight_decay_rate), (Out, output0), (Out, inputv), (Out, inputm)) {
  const AdamState state{input3, inputm, inputv};
  update_moments(state, state, grad, {mul0_x, mul1_x}, {mul2_x, mul3_x});
  const auto unbiased = [&](const Tensor& moment, const Tensor& beta) {
    return moment / eval(1 - pow(beta, steps));
  };
  return {unbiased(inputm, mul0_x) / (sqrt(unbiased(inputv, mul2_x)) + add2_y) +
              input3 * eval(do_use_weight * weight_decay_rate),
          inputv, inputm};
}

/// The second half. The inputs are the norms of the parameter and of the direction, the learning
/// rate and the direction.
OP_TYPE(LambApplyWeightAssign, (ScalarIn, input0), (ScalarIn, input1), (ScalarIn, input2),
        (In, input3), (Updated, input_param), (Out, input_param)) {
  const Expr trust = where(logical_and(input0 > 0, input1 > 0), input0 / input1, 1);
  assign(input_param, input_param - input3 * eval(trust * input2));
  return input_param;
}

}  // namespace uncanny::ops
