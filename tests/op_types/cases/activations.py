import torch
from torch.nn import functional

from . import case, gradients, randn

# The corners of the piecewise functions are where gradients most easily differ.
x = torch.cat([3 * randn(2, 8), torch.tensor([[-3, -1, -0.5, 0, 0.5, 1, 3, 6]])])


def activation(name, function, gradient=None, operands="dy x", **attributes):
    """Cases of a type, and of its gradient, which takes some of x, the result y and dy."""
    y, dy, dx = gradients(function, x)
    if name:
        case(name, [x], y, **attributes)
        case(name, [x.half()], function(x.half().float()).half(), **attributes)
    if gradient:
        known = {"x": x, "y": y, "dy": dy}
        case(gradient, [known[each] for each in operands.split()], dx, **attributes)


def gelu_tanh(t):
    return functional.gelu(t, approximate="tanh")


def scaled_elu(t):
    return torch.ops.aten.elu(t, 0.5, 3, 2)


activation("Relu", torch.relu, "ReluGrad")
activation("Relu6", functional.relu6, "Relu6Grad")
activation(
    None,
    lambda t: functional.hardtanh(t, -3, 0.5),
    "HardtanhGrad",
    "x dy",
    min_val=-3.0,
    max_val=0.5,
)
activation("ThresholdV2D", lambda t: functional.threshold(t, 0.5, 9), threshold=0.5, value=9.0)
activation(None, lambda t: functional.threshold(t, 0.5, 9), "ThresholdGradV2D", threshold=0.5)
case("ThresholdV2", [x.half(), 0.5, 9.0], functional.threshold(x.half(), 0.5, 9))
case("ThresholdV2", [x, 0.5], functional.threshold(x, 0.5, 0))
activation(
    "LeakyRelu", lambda t: functional.leaky_relu(t, 0.2), "LeakyReluGrad", negative_slope=0.2
)

scales = {"alpha": 0.5, "scale": 3.0, "input_scale": 2.0}
activation("Elu", functional.elu, "EluGrad", "dy y")
activation("Elu", scaled_elu, "EluGradV2", **scales)
activation(None, scaled_elu, "EluGradV2", "dy y", is_result=True, **scales)
activation("CeluV2", lambda t: functional.celu(t, 2), alpha=2.0)
activation("Selu", functional.selu, "SeluGrad", "dy y")

activation("Sigmoid", torch.sigmoid, "SigmoidGrad", "y dy")
activation("Tanh", torch.tanh, "TanhGrad", "y dy")
for name, function in ("SigmoidGrad", torch.sigmoid), ("TanhGrad", torch.tanh):
    y, dy, dx = gradients(function, torch.complex(randn(4), randn(4)))
    case(name, [y, dy], dx, complex_conj=True)

activation("Swish", functional.silu, "SiluGrad")
activation("Swish", lambda t: t * (2 * t).sigmoid(), "SwishGrad", "dy x y", scale=2.0)
activation("Mish", functional.mish, "MishGrad")
activation("Gelu", gelu_tanh, "GeluGrad", "dy x y")
activation("GeluV2", functional.gelu, "GeluGradV2")
activation("GeluV2", gelu_tanh, "GeluGradV2", approximate="tanh")
activation("FastGelu", lambda t: t * (1.702 * t).sigmoid(), "FastGeluGrad")
activation("Softplus", functional.softplus, "SoftplusGrad")
activation(
    "SoftplusV2", lambda t: functional.softplus(t, 2, 1), "SoftplusV2Grad", beta=2.0, threshold=1.0
)
activation("Softsign", functional.softsign)
activation("LogSigmoid", functional.logsigmoid, "LogSigmoidGrad")

activation("HardSigmoid", functional.hardsigmoid, "HardSigmoidGrad")
activation(
    "HardSigmoid", lambda t: (0.2 * t + 0.35).clamp(0, 1), "HardSigmoidGrad", alpha=0.2, beta=0.35
)
activation("HardSwish", functional.hardswish, "HardSwishGrad")
activation("HardShrink", lambda t: functional.hardshrink(t, 1), "HardShrinkGrad", lambd=1.0)
activation("SoftShrink", lambda t: functional.softshrink(t, 1), "SoftShrinkGrad", lambd=1.0)
activation("GLU", functional.glu, "GLUGrad")

block = randn(2, 3, 3)
y, dy, dx = gradients(lambda t: functional.glu(t, 0), block)
case("GLU", [block], y, dim=0)
case("GLUGrad", [dy, block], dx, dim=0)

for weight in randn(3), randn(1, 3, 1), randn(1), randn(3).half():
    features = block.to(weight.dtype)
    y, dy, dx, dw = gradients(lambda t, w: functional.prelu(t, w.flatten()), features, weight)
    case("PRelu", [features, weight], y)
    case("PReluGrad", [dy, features, weight], [dx, dw])
