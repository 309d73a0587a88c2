import math

import torch

from . import case, rand, randn

var, grad, m = randn(2, 3), randn(2, 3), randn(2, 3)
v, other = rand(2, 3) + 2, rand(2, 3) + 2
LR, B1, B2, EPS, DECAY, L1, L2 = 0.25, 0.75, 0.875, 0.125, 0.5, 2.0, 0.375


def update(name, inputs, state, outputs=None, **attributes):
    """The type gives the first `outputs` of the inputs that it updates."""
    case(name, inputs, list(state.values())[:outputs], **attributes).updating(**state)


def stepped(optimizer, state, **options):
    """The parameter and the state after one step of one of PyTorch's optimisers."""
    parameter = var.clone()
    parameter.grad = grad.clone()
    running = optimizer([parameter], lr=LR, **options)
    running.state[parameter] = {key: value.clone() for key, value in state.items()}
    running.step()
    return parameter, *(running.state[parameter][key] for key in state if key != "step")


mean, variance = torch.lerp(grad, m, B1), torch.lerp(grad**2, v, B2)
adam_numbers = [B1**3, B2**3, LR, B1, B2, EPS]
rate = LR * math.sqrt(1 - B2**3) / (1 - B1**3)
for nesterov in (False, True):
    direction = torch.lerp(grad, mean, B1) if nesterov else mean
    state = {"var": var - rate * direction / (variance.sqrt() + EPS), "m": mean, "v": variance}
    update("ApplyAdamD", [var, m, v, *adam_numbers, grad], state, use_nesterov=nesterov)
    update("ApplyAdam", [var, m, v, *adam_numbers, grad], state, 1, use_nesterov=nesterov)

greatest = variance.maximum(other)
state = {"var": var - rate * mean / (greatest.sqrt() + EPS), "m": mean, "v": variance}
update(
    "ApplyAdamWithAmsgradV2", [var, m, v, other, *adam_numbers, grad], state | {"vhat": greatest}
)

moments = {"step": torch.tensor(3.0), "exp_avg": m, "exp_avg_sq": v}
options = {"betas": (B1, B2), "eps": EPS, "weight_decay": DECAY}
inputs = [var, m, v, B1**3, B2**3, LR, DECAY, B1, B2, EPS, grad]
update(
    "ApplyAdamW",
    inputs,
    dict(zip(["var", "m", "v"], stepped(torch.optim.AdamW, moments, **options))),
)
flags = {"amsgrad": True, "maximize": True}
after = stepped(torch.optim.AdamW, moments | {"max_exp_avg_sq": other}, **options, **flags)
update(
    "ApplyAdamW", [*inputs, other], dict(zip(["var", "m", "v", "max_grad_norm"], after)), 3, **flags
)

for mode, most, clip, size in [
    ("adam", 2.0, 4, LR),
    ("mbart_adam", -1.0, 1, 0.5),
    ("adam", None, 1, LR),
]:
    first, second = torch.lerp(grad / clip, m, B1), torch.lerp((grad / clip) ** 2, v, B2)
    moved = var - size * first / (second.sqrt() + EPS) - LR * DECAY * var
    inputs = [var, m, v, LR, B1, B2, EPS, grad, most, 8.0, DECAY, 0.5]
    update("ApplyAdamV2", inputs, {"var": moved, "m": first, "v": second}, adam_mode=mode)

shares = [B1, 1 - B1, B2, 1 - B2]
moved = var - LR * (mean / (variance.sqrt() + EPS) + DECAY * var)
inputs = [grad, v, m, var, LR, *shares, DECAY, EPS]
case("AdamApplyOneWithDecay", inputs, [variance, mean, moved])
halves = [each.half() for each in inputs[:4]] + inputs[4:]
case("AdamApplyOneWithDecay", halves, [variance.half(), mean.half(), moved.half()])
update("AdamApplyOneWithDecayAssign", inputs, {"input1": variance, "input2": mean, "input3": moved})

norm = (v * B2).maximum(grad.abs())
state = {"var": var - LR / (1 - B1**3) * mean / (norm + EPS), "m": mean, "v": norm}
update("ApplyAdaMaxD", [var, m, v, B1**3, LR, B1, B2, EPS, grad], state)

direction = mean / (1 - B1**3) / ((variance / (1 - B2**3)).sqrt() + EPS) + DECAY * var
inputs = [grad, v, m, var, *shares, EPS, 3.0, 1.0, DECAY]
case("LambApplyOptimizerAssign", inputs, [direction, variance, mean]).updating(
    inputv=variance, inputm=mean
)
for norms, trust in [((3.0, 2.0), 1.5), ((0.0, 2.0), 1)]:
    update(
        "LambApplyWeightAssign", [*norms, LR, grad, var], {"input_param": var - trust * LR * grad}
    )


def proximal(step):
    return torch.nn.functional.softshrink((var - step * grad) / step, L1) * step / (1 + step * L2)


update("ApplyGradientDescent", [var, LR, grad], {"var": var - LR * grad})
update("ApplyGradientDescent", [var.half(), LR, grad.half()], {"var": (var - LR * grad).half()})
update("ApplyProximalGradientDescent", [var, LR, L1, L2, grad], {"var": proximal(LR)})

for nesterov in (False, True):
    options = {"momentum": B1, "nesterov": nesterov}
    state = dict(zip(["var", "accum"], stepped(torch.optim.SGD, {"momentum_buffer": m}, **options)))
    update("ApplyMomentum", [var, m, LR, grad, B1], state, 1, use_nesterov=nesterov)
    velocity = m * B1 - LR * grad
    state = {"var": var + (velocity * B1 - LR * grad if nesterov else velocity), "accum": velocity}
    update("ApplyKerasMomentumD", [var, m, LR, grad, B1], state, use_nesterov=nesterov)

zeros, ones = torch.zeros(2, 3), torch.ones(2, 3)
for options in [{"dampening": 0.25, "weight_decay": DECAY}, {"nesterov": True}]:
    moved, velocity = stepped(torch.optim.SGD, {"momentum_buffer": m}, momentum=B1, **options)
    update(
        "SGD", [var, grad, LR, m, B1, zeros], {"parameters": moved, "accum": velocity}, 1, **options
    )
state = {"parameters": var - LR * grad, "accum": grad, "stat": zeros}
update("SGD", [var, grad, LR, m, B1, ones], state, 1, dampening=0.25)
update("SGD", [var, grad, LR, m, 0.0, ones], {"parameters": var - LR * grad}, 1)

for slots in (True, False):
    squares = v + grad**2 if slots else v
    state = {"var": var - LR * grad / squares.sqrt(), "accum": squares}
    update("ApplyAdagrad", [var, v, LR, grad], state, 1, update_slots=slots)
    update("ApplyAdagradD", [var, v, LR, grad], state, update_slots=slots)
    state = {"var": var - LR * grad / (squares.sqrt() + EPS), "accum": squares}
    update("ApplyAdagradV2D", [var, v, LR, grad], state, update_slots=slots, epsilon=EPS)

squares = v + grad**2
state = {"var": proximal(LR / squares.sqrt()), "accum": squares}
update("ApplyProximalAdagrad", [var, v, LR, L1, L2, grad], state, 1)
update("ApplyProximalAdagradD", [var, v, LR, L1, L2, grad], state)

before = {"step": torch.tensor(0.0), "square_avg": v, "acc_delta": other}
state = dict(
    zip(["var", "accum", "accum_update"], stepped(torch.optim.Adadelta, before, rho=B2, eps=EPS))
)
update("ApplyAdadelta", [var, v, other, LR, B2, EPS, grad], state, 1)
update("ApplyAdadeltaD", [var, v, other, LR, B2, EPS, grad], state)

velocity = m * B1 + LR * grad / (variance + EPS).sqrt()
state = {"var": var - velocity, "ms": variance, "mom": velocity}
update("ApplyRMSProp", [var, v, m, LR, B2, B1, EPS, grad], state, 1)
centre = torch.lerp(grad, m / 4, B2)
velocity = m * B1 + LR * grad / (variance - centre**2 + EPS).sqrt()
state = {"var": var - velocity, "mg": centre, "ms": variance, "mom": velocity}
update("ApplyCenteredRMSProp", [var, m / 4, v, m, LR, B2, B1, EPS, grad], state, 1)

linear = m + grad - (squares.sqrt() - v.sqrt()) / LR * var
moved = (linear.clamp(-1, 1) - linear) / (squares.sqrt() / LR + 2 * L2)
state = {"var": moved, "accum": squares, "linear": linear}
update("ApplyFtrl", [var, v, m, grad, LR, 1.0, L2, -0.5], state, 1)

agreement = DECAY * (grad * mean).sign()
inputs = [var, m, LR, 1.5, DECAY, B1, grad]
update("ApplyAddSignD", inputs, {"var": var - LR * (1.5 + agreement) * grad, "m": mean})
update("ApplyPowerSignD", inputs, {"var": var - LR * (1.5 * agreement).exp() * grad, "m": mean})

inputs = [var, grad, 4.0, 9.0, DECAY, LR]
trust = 0.25 * 2 / (3 + DECAY * 2 + EPS)
case("LarsV2Update", inputs, (grad + DECAY * var) * trust, hyperpara=0.25, epsilon=EPS)
case("LarsV2Update", inputs, (grad + DECAY * var) * 0.002 / 4.00001 / LR, use_clip=True)
