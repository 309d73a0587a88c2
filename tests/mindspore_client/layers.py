"""Jobs that return a layer's results and gradients, with options that its example does not use."""

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from .jobs import normal, with_fixed_weights

LINES, IMAGES, VOLUMES, ROWS = (2, 4, 9), (2, 4, 9, 8), (2, 4, 5, 6, 5), (6, 4)


def against(loss, targets):
    return lambda x: loss(x, ms.Tensor(targets))


CLASSES = np.array([0, 3, 1, 2, 3, 0], np.int32)
SHARES = np.random.default_rng(3).dirichlet(np.ones(4), 6).astype(np.float32)
# By name: what makes the layer, and the shape of its input.
LAYERS = {
    "conv1d": (lambda: nn.Conv1d(4, 6, 3, 2, has_bias=True), LINES),
    "conv2d-same": (lambda: nn.Conv2d(4, 6, (4, 3), 2, has_bias=True), IMAGES),
    "conv2d-grouped": (lambda: nn.Conv2d(4, 6, 3, 1, "pad", (1, 2, 0, 1), 2, group=2), IMAGES),
    "conv2d-depthwise": (lambda: nn.Conv2d(4, 4, 3, 2, group=4), IMAGES),
    "conv3d": (lambda: nn.Conv3d(4, 3, 3, 2, has_bias=True), VOLUMES),
    "conv1d-transpose": (lambda: nn.Conv1dTranspose(4, 3, 3, 2), LINES),
    "conv2d-transpose": (lambda: nn.Conv2dTranspose(4, 3, 4, 2, "pad", 1, has_bias=True), IMAGES),
    "conv2d-transpose-same": (lambda: nn.Conv2dTranspose(4, 3, 3, 2), IMAGES),
    "max-pool1d": (lambda: nn.MaxPool1d(3, 2), LINES),
    "max-pool2d-same": (lambda: nn.MaxPool2d((3, 2), 2, "same"), IMAGES),
    "max-pool2d-padded": (lambda: nn.MaxPool2d(3, 2, "pad", 1), IMAGES),
    "max-pool3d": (lambda: nn.MaxPool3d(3, 2, "same"), VOLUMES),
    "avg-pool2d-same": (lambda: nn.AvgPool2d((3, 2), 2, "same"), IMAGES),
    "avg-pool3d": (lambda: nn.AvgPool3d(2, 2), VOLUMES),
    "adaptive-avg-pool2d": (lambda: nn.AdaptiveAvgPool2d((4, 3)), IMAGES),
    "adaptive-max-pool2d": (lambda: nn.AdaptiveMaxPool2d((4, 3)), IMAGES),
    "batch-norm1d": (lambda: nn.BatchNorm1d(4).set_train(), ROWS),
    "batch-norm2d": (lambda: nn.BatchNorm2d(4).set_train(), IMAGES),
    "batch-norm2d-frozen": (lambda: nn.BatchNorm2d(4), IMAGES),
    "batch-norm3d": (lambda: nn.BatchNorm3d(4).set_train(), VOLUMES),
    "group-norm": (lambda: nn.GroupNorm(2, 4), IMAGES),
    "layer-norm": (lambda: nn.LayerNorm((9,), epsilon=1e-5), LINES),
    "layer-norm-wide": (lambda: nn.LayerNorm((9, 8), 2, 2), IMAGES),
    "gelu": (nn.GELU, ROWS),
    "gelu-exact": (lambda: nn.GELU(False), ROWS),
    "prelu": (lambda: nn.PReLU(4), IMAGES),
    "bilinear": (lambda: nn.Upsample((13, 11), mode="bilinear"), IMAGES),
    "nearest": (lambda: nn.Upsample((18, 16)), IMAGES),
    "bicubic": (lambda: nn.Upsample((13, 11), mode="bicubic", align_corners=True), IMAGES),
    "reflection-pad": (lambda: nn.ReflectionPad2d((1, 2, 2, 1)), IMAGES),
    "replication-pad": (lambda: nn.ReplicationPad2d((1, 2, 2, 1)), IMAGES),
    "symmetric-pad": (lambda: nn.Pad(((0, 0), (0, 0), (1, 2), (2, 1)), "SYMMETRIC"), IMAGES),
    "pixel-shuffle": (lambda: nn.PixelShuffle(2), IMAGES),
    "rnn": (lambda: nn.RNN(9, 5), LINES),
    "smoothed-cross-entropy": (
        lambda: against(nn.CrossEntropyLoss(ignore_index=1, label_smoothing=0.1), CLASSES),
        ROWS,
    ),
    "sparse-softmax": (
        lambda: against(nn.SoftmaxCrossEntropyWithLogits(True, "mean"), CLASSES),
        ROWS,
    ),
    "dense-softmax": (lambda: against(nn.SoftmaxCrossEntropyWithLogits(), SHARES), ROWS),
    "nll": (lambda: against(nn.NLLLoss(), CLASSES), ROWS),
    "logits": (lambda: against(nn.BCEWithLogitsLoss(), SHARES), ROWS),
    "kl": (lambda: against(nn.KLDivLoss("batchmean"), SHARES), ROWS),
    "multi-margin": (lambda: against(nn.MultiMarginLoss(2), CLASSES.astype(np.int64)), ROWS),
    "lookup": (lambda: lambda x: ops.gather(x, ms.Tensor(CLASSES), 1), IMAGES),
    "clip-by-norm": (lambda: lambda x: ops.clip_by_global_norm((x, x * 2), 1.0)[1], ROWS),
}


def layer(name):
    make, shape = LAYERS[name]
    function = make()
    weights = (
        with_fixed_weights(function).trainable_params() if isinstance(function, nn.Cell) else []
    )

    def total(x):
        result = function(x)
        result = result[0] if isinstance(result, tuple) else result
        return (result * ms.Tensor(np.asarray(normal(*result.shape, seed=2)))).sum(), result

    # Exact in fp16, in which MindSpore pools on this device.
    x = ms.Tensor(normal(*shape, seed=1).astype(np.float16), ms.float32)
    (_, result), gradients = ms.value_and_grad(total, 0, weights or None, has_aux=True)(x)
    gradients = [gradients[0], *gradients[1]] if weights else [gradients]
    return [value for each in (result, *gradients) for value in each.asnumpy().ravel().tolist()]


def dropout(kind):
    """The share that is kept, whether two draws differ, and whether the gradient has the mask."""
    function = {"elements": nn.Dropout, "channels": nn.Dropout2d, "mint": ms.mint.nn.Dropout}[kind]
    drop = function(p=0.25).set_train()
    x = ms.Tensor(np.ones((64, 64, 2, 2), np.float32))
    result, gradient = (each.asnumpy() for each in ms.value_and_grad(drop)(x))
    has_mask = np.allclose(result, gradient) and np.allclose(result[result != 0], 1 / 0.75)
    return [float((result != 0).mean()), bool((drop(x).asnumpy() != result).any()), has_mask]


def layer_norm_of_small_values():
    """Its variance, which is far below epsilon, and its gradient: each as ours and NumPy's."""
    x, slopes, epsilon = normal(*ROWS) / 1000, normal(*ROWS, seed=1), 1e-3

    def total(x):
        result, _, variance = ops.LayerNorm(1, 1, epsilon)(x, ops.ones(4), ops.zeros(4))
        return (result * ms.Tensor(slopes)).sum(), variance

    (_, variance), gradient = ms.value_and_grad(total, has_aux=True)(ms.Tensor(x))
    deviation = np.sqrt(x.var(1, keepdims=True) + epsilon)
    centred = (x - x.mean(1, keepdims=True)) / deviation
    inner = slopes - slopes.mean(1, keepdims=True) - centred * (slopes * centred).mean(1)[:, None]
    pairs = (variance.asnumpy().ravel(), x.var(1)), (gradient.asnumpy(), inner / deviation)
    return [[each.tolist() for each in pair] for pair in pairs]


def masks():
    """Indexing by a mask, against NumPy."""
    values = normal(3, 4, 2)
    mask = values[..., 0] > 0
    written, filled = ms.Tensor(values), ms.Tensor(values)
    written[ms.Tensor(mask)] = ms.Tensor(values[mask] * 2)
    filled[ms.Tensor(mask)] = 5.0
    return [
        np.array_equal(ms.Tensor(values)[ms.Tensor(mask)].asnumpy(), values[mask]),
        np.array_equal(written.asnumpy(), np.where(mask[..., None], values * 2, values)),
        np.array_equal(filled.asnumpy(), np.where(mask[..., None], 5, values)),
    ]
