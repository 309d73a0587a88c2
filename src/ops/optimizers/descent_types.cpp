// The types for gradient descent: plain, with momentum, or with a rate for each element.

#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

void subtract_from(const Tensor& target, const Expr& change) { assign(target, target - change); }

/// Moves a running average, which keeps the share `decay` of itself.
void blend(const Tensor& average, const Expr& latest, const Expr& decay) {
  assign(average, average * decay + latest * eval(1 - decay));
}

/// Shrinks towards zero by the L1 penalty, and scales by the L2 penalty.
Expr proximal(const Expr& value, const Expr& rate, const Expr& l1, const Expr& l2) {
  return sign(value) * maximum(abs(value) - rate * l1, 0) / (1 + rate * l2);
}

/// Updates the gradient's average, and says whether the two point the same way.
Expr sign_agreement(const Tensor& average, const Tensor& gradient, const Tensor& decay) {
  blend(average, gradient, decay);
  return sign(gradient) * sign(average);
}

void adagrad(const Tensor& parameter, const Tensor& squares, const Tensor& rate,
             const Tensor& gradient, bool updates_squares, double epsilon) {
  if (updates_squares) assign(squares, squares + square(gradient));
  subtract_from(parameter, gradient * rate / (sqrt(squares) + epsilon));
}

void proximal_adagrad(const Tensor& parameter, const Tensor& squares, const Tensor& rate,
                      const Tensor& l1, const Tensor& l2, const Tensor& gradient) {
  assign(squares, squares + square(gradient));
  const Expr own_rate = rate * rsqrt(squares);
  assign(parameter, proximal(parameter - gradient * own_rate, own_rate, l1, l2));
}

void adadelta(const Tensor& parameter, const Tensor& squares, const Tensor& change_squares,
              const Tensor& rate, const Tensor& decay, const Tensor& epsilon,
              const Tensor& gradient) {
  blend(squares, square(gradient), decay);
  const Tensor change = eval(sqrt(change_squares + epsilon) * rsqrt(squares + epsilon) * gradient);
  blend(change_squares, square(change), decay);
  subtract_from(parameter, change * rate);
}

}  // namespace

OP_TYPE(ApplyGradientDescent, (Updated, var), (ScalarIn, alpha), (In, delta), (Out, var),
        (Ignored<Flag>, use_locking, false)) {
  subtract_from(var, delta * alpha);
  return var;
}

OP_TYPE(ApplyProximalGradientDescent, (Updated, var), (ScalarIn, alpha), (ScalarIn, l1),
        (ScalarIn, l2), (In, delta), (Out, var), (Ignored<Flag>, use_locking, false)) {
  assign(var, proximal(var - delta * alpha, alpha, l1, l2));
  return var;
}

OP_TYPE(ApplyMomentum, (Updated, var), (Updated, accum), (ScalarIn, lr), (In, grad),
        (ScalarIn, momentum), (Out, var), (Flag, use_nesterov, false),
        (Ignored<Flag>, use_locking, false)) {
  assign(accum, accum * momentum + grad);
  subtract_from(var, (use_nesterov ? grad + accum * momentum : Expr(accum)) * lr);
  return var;
}

OP_TYPE(ApplyKerasMomentumD, (Updated, var), (Updated, accum), (ScalarIn, lr), (In, grad),
        (ScalarIn, momentum), (Out, var), (Out, accum), (Ignored<Flag>, use_locking, false),
        (Flag, use_nesterov, false)) {
  assign(accum, accum * momentum - grad * lr);
  assign(var, var + (use_nesterov ? accum * momentum - grad * lr : Expr(accum)));
  return {var, accum};
}

/// PyTorch's SGD. stat is positive until the first step with momentum.
OP_TYPE(SGD, (Updated, parameters), (In, gradient), (ScalarIn, learning_rate), (Updated, accum),
        (ScalarIn, momentum), (Updated, stat), (Out, parameters), (Real, dampening, 0),
        (Real, weight_decay, 0), (Flag, nesterov, false)) {
  const Expr slope = gradient + parameters * weight_decay;
  const Expr has_momentum = eval(momentum != 0);
  const Expr later = accum * momentum + slope * (1 - dampening);
  assign(accum, where(has_momentum, where(stat > 0, slope, later), accum));
  assign(stat, where(has_momentum, 0, stat));
  const Expr direction = nesterov ? slope + accum * momentum : Expr(accum);
  subtract_from(parameters, where(has_momentum, direction, slope) * learning_rate);
  return parameters;
}

OP_TYPE(ApplyAdagrad, (Updated, var), (Updated, accum), (ScalarIn, lr), (In, grad), (Out, var),
        (Flag, update_slots, true), (Ignored<Flag>, use_locking, false)) {
  adagrad(var, accum, lr, grad, update_slots, 0);
  return var;
}

OP_TYPE(ApplyAdagradD, (Updated, var), (Updated, accum), (ScalarIn, lr), (In, grad), (Out, var),
        (Out, accum), (Flag, update_slots, true), (Ignored<Flag>, use_locking, false)) {
  adagrad(var, accum, lr, grad, update_slots, 0);
  return {var, accum};
}

OP_TYPE(ApplyAdagradV2D, (Updated, var), (Updated, accum), (ScalarIn, lr), (In, grad), (Out, var),
        (Out, accum), (Real, epsilon), (Flag, update_slots, true),
        (Ignored<Flag>, use_locking, false)) {
  adagrad(var, accum, lr, grad, update_slots, epsilon);
  return {var, accum};
}

OP_TYPE(ApplyProximalAdagrad, (Updated, var), (Updated, accum), (ScalarIn, lr), (ScalarIn, l1),
        (ScalarIn, l2), (In, grad), (Out, var), (Ignored<Flag>, use_locking, false)) {
  proximal_adagrad(var, accum, lr, l1, l2, grad);
  return var;
}

OP_TYPE(ApplyProximalAdagradD, (Updated, var), (Updated, accum), (ScalarIn, lr), (ScalarIn, l1),
        (ScalarIn, l2), (In, grad), (Out, var), (Out, accum), (Ignored<Flag>, use_locking, false)) {
  proximal_adagrad(var, accum, lr, l1, l2, grad);
  return {var, accum};
}

OP_TYPE(ApplyAdadelta, (Updated, var), (Updated, accum), (Updated, accum_update), (ScalarIn, lr),
        (ScalarIn, rho), (ScalarIn, epsilon), (In, grad), (Out, var),
        (Ignored<Flag>, use_locking, false)) {
  adadelta(var, accum, accum_update, lr, rho, epsilon, grad);
  return var;
}

OP_TYPE(ApplyAdadeltaD, (Updated, var), (Updated, accum), (Updated, accum_update), (ScalarIn, lr),
        (ScalarIn, rho), (ScalarIn, epsilon), (In, grad), (Out, var), (Out, accum),
        (Out, accum_update), (Ignored<Flag>, use_locking, false)) {
  adadelta(var, accum, accum_update, lr, rho, epsilon, grad);
  return {var, accum, accum_update};
}

OP_TYPE(ApplyRMSProp, (Updated, var), (Updated, ms), (Updated, mom), (ScalarIn, lr),
        (ScalarIn, rho), (ScalarIn, momentum), (ScalarIn, epsilon), (In, grad), (Out, var),
        (Ignored<Flag>, use_locking, false)) {
  blend(ms, square(grad), rho);
  assign(mom, mom * momentum + grad * lr * rsqrt(ms + epsilon));
  subtract_from(var, mom);
  return var;
}

OP_TYPE(ApplyCenteredRMSProp, (Updated, var), (Updated, mg), (Updated, ms), (Updated, mom),
        (ScalarIn, lr), (ScalarIn, rho), (ScalarIn, momentum), (ScalarIn, epsilon), (In, grad),
        (Out, var), (Ignored<Flag>, use_locking, false)) {
  blend(mg, grad, rho);
  blend(ms, square(grad), rho);
  assign(mom, mom * momentum + grad * lr * rsqrt(ms - square(mg) + epsilon));
  subtract_from(var, mom);
  return var;
}

OP_TYPE(ApplyFtrl, (Updated, var), (Updated, accum), (Updated, linear), (In, grad), (ScalarIn, lr),
        (ScalarIn, l1), (ScalarIn, l2), (ScalarIn, lr_power), (Out, var),
        (Ignored<Flag>, use_locking, false)) {
  const Expr before = pow(accum, -lr_power);
  const Tensor after = eval(pow(accum + square(grad), -lr_power));
  assign(linear, linear + grad - (after - before) / lr * var);
  assign(accum, accum + square(grad));
  const Expr shrunk = (sign(linear) * l1 - linear) / (after / lr + 2 * l2);
  assign(var, where(abs(linear) > l1, shrunk, 0));
  return var;
}

OP_TYPE(ApplyAddSignD, (Updated, var), (Updated, m), (ScalarIn, lr), (ScalarIn, alpha),
        (ScalarIn, sign_decay), (ScalarIn, beta), (In, grad), (Out, var), (Out, m),
        (Ignored<Flag>, use_locking, false)) {
  subtract_from(var, (alpha + sign_decay * sign_agreement(m, grad, beta)) * grad * lr);
  return {var, m};
}

OP_TYPE(ApplyPowerSignD, (Updated, var), (Updated, m), (ScalarIn, lr), (ScalarIn, logbase),
        (ScalarIn, sign_decay), (ScalarIn, beta), (In, grad), (Out, var), (Out, m),
        (Ignored<Flag>, use_locking, false)) {
  subtract_from(var, exp(logbase * sign_decay * sign_agreement(m, grad, beta)) * grad * lr);
  return {var, m};
}

/// The gradient as LARS scales it.
OP_TYPE(LarsV2Update, (Lazy, w), (Lazy, g), (ScalarIn, w_square_sum), (ScalarIn, g_square_sum),
        (ScalarIn, weight_decay), (ScalarIn, learning_rate), (Out, g_new), (Real, hyperpara, 0.001),
        (Real, epsilon, 1e-5), (Flag, use_clip, false)) {
  const Expr norm = sqrt(w_square_sum);
  const Expr trust = hyperpara * norm / (sqrt(g_square_sum) + weight_decay * norm + epsilon);
  return (g + w * weight_decay) * eval(use_clip ? minimum(trust / learning_rate, 1) : trust);
}

}  // namespace uncanny::ops
