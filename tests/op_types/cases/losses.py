from functools import partial

import torch
from torch.nn import functional

from . import case, gradients, rand, randn

REDUCTIONS = ["mean", "sum", "none"]
x, target, probability, weight = randn(3, 4), rand(3, 4), rand(3, 4) * 0.8 + 0.1, rand(3, 4)
class_weight = rand(4) + 0.5


def loss_and_gradient(loss, x, *others, **settings):
    return gradients(lambda x: loss(x, *others, **settings), x)


# Element by element

for reduction in REDUCTIONS:
    of = partial(loss_and_gradient, reduction=reduction)
    reduced = partial(case, reduction=reduction)

    y, dy, dx = of(functional.mse_loss, x, target)
    reduced("MseLoss", [x.half(), target.half()], y.half())
    reduced("MseLossGrad", [x, target, dy], dx)

    y, dy, dx = of(functional.l1_loss, x, target)
    reduced("LpLoss", [x, target], y, p=1)
    reduced("L1LossGrad", [dy.expand_as(x).half(), x.half(), target.half()], dx.half())

    y, dy, dx = of(functional.smooth_l1_loss, x, target, beta=0.5)
    reduced("SmoothL1LossV2", [x, target], y, sigma=0.5)
    reduced("SmoothL1LossGradV2", [x, target, dy], dx, sigma=0.5)

    signs = (target - 0.5).sign()
    y, dy, dx = of(functional.soft_margin_loss, x, signs)
    reduced("SoftMarginLoss", [x, signs], y)
    reduced("SoftMarginLossGrad", [x, signs, dy], dx)

    y, dy, dx = of(functional.binary_cross_entropy, probability, target, weight)
    reduced("BinaryCrossEntropy", [probability, target, weight], y)
    reduced("BinaryCrossEntropyGrad", [probability, target, dy, weight], dx)

    with_logits = functional.binary_cross_entropy_with_logits
    y, dy, dx = of(with_logits, x, target, weight, pos_weight=class_weight)
    reduced("SigmoidCrossEntropyWithLogitsV2", [x, target, weight, class_weight], y)
    reduced("SigmoidCrossEntropyWithLogitsGradV2", [x, target, dy, weight, class_weight], dx)

y, dy, dx = loss_and_gradient(with_logits, x, target, reduction="none")
case("SigmoidCrossEntropyWithLogits", [x.half(), target.half()], y.half())
case("SigmoidCrossEntropyWithLogitsGrad", [x, target, dy], dx)

for log_target in (False, True):
    for reduction in ["sum", "none", "batchmean"]:
        settings = {"reduction": reduction, "log_target": log_target}
        y, dy, dx = loss_and_gradient(functional.kl_div, x, target, **settings)
        case("KLDiv", [x, target], y, **settings)
        case("KlDivLossGrad", [dy, x, target], dx, **settings)
case("KLDiv", [x, target], functional.kl_div(x, target, reduction="none").mean())

# Classes

labels = torch.tensor([2, 0, 3])
label_lists = torch.tensor([[3, 0, -1, 1], [1, 1, -1, 0], [0, 1, 2, -1]])
is_target = torch.tensor([[1, 0, 0, 1], [0, 1, 0, 0], [1, 1, 1, 0]], dtype=torch.int32)

for reduction in REDUCTIONS:
    of = partial(loss_and_gradient, reduction=reduction)
    reduced = partial(case, reduction=reduction)

    y, dy, dx = of(functional.nll_loss, x, labels, class_weight, ignore_index=0)
    total = class_weight[2:].sum() * (reduction != "none")
    reduced("NLLLoss", [x, labels.int(), class_weight], [y, total], ignore_index=0)
    reduced("NLLLossGrad", [x, dy, labels.int(), class_weight, total], dx, ignore_index=0)

    y, dy, dx = of(functional.multilabel_margin_loss, x, label_lists)
    reduced("MultilabelMarginLoss", [x, label_lists.int()], [y, is_target])
    reduced("CustMultilabelMarginLossGrad", [dy, x, label_lists.int(), is_target], dx)

    y, dy, dx = of(functional.multi_margin_loss, x, labels, 2, 0.5, class_weight)
    reduced("CustMultiMarginLoss", [x, labels, class_weight], y, p=2, margin=0.5)
    reduced("CustMultiMarginLossGrad", [dy, x, labels, class_weight], dx, p=2, margin=0.5)

y, dy, dx = loss_and_gradient(functional.multi_margin_loss, x, labels)
case("CustMultiMarginLoss", [x.half(), labels], y.half())
case("CustMultiMarginLossGrad", [dy, x, labels], dx)

case("NLLLoss", [x[:1].half(), labels[0]], [-x[0, 2].half(), torch.tensor(1.0).half()])
with_void = torch.tensor([2, 255, 3])
_, dy, dx = loss_and_gradient(functional.nll_loss, x, with_void, ignore_index=255)
case("NLLLossGrad", [x, dy, with_void, None, torch.tensor(2.0)], dx)

for name, given in [
    ("SoftmaxCrossEntropyWithLogits", target.softmax(1)),
    ("SparseSoftmaxCrossEntropyWithLogits", labels),
]:
    y, dy, dx = loss_and_gradient(functional.cross_entropy, x, given, reduction="none")
    case(name, [x.half(), given], [y.half(), (dx / dy[:, None]).half()])
