"""NumPy's word on the subjects that the CPU back end cannot judge. Each says why it cannot."""

import math

import numpy as np

from .gradients import element_weights

STEP = 1e-6


class Reference:
    """Is constructed and called like its subject, with float64 arrays for floating tensors."""

    # Set if `gradient` is not the true one but MindSpore's, to the cause in MindSpore's source.
    gradient_fault = None

    def result(self, *arguments, **keywords):
        raise NotImplementedError

    def comparable(self, results, *arguments):
        """The subject's results in the form that `result` has, without what they may choose."""
        return results

    def gradient(self, position, *arguments, **keywords):
        """Of the weighted total of the first result, by central differences."""

        def total(change):
            moved = [
                *arguments[:position],
                arguments[position] + change,
                *arguments[position + 1 :],
            ]
            results = self.result(*moved, **keywords)
            first = results[0] if isinstance(results, tuple) else results
            return (first * element_weights(np.shape(first))).sum()

        shape = arguments[position].shape
        steps = STEP * np.eye(math.prod(shape)).reshape(-1, *shape)
        return np.reshape([(total(step) - total(-step)) / (2 * STEP) for step in steps], shape)


class Tanh(Reference):
    """The CPU's gradient is 38% off at 4.7."""

    def result(self, x):
        return np.tanh(x)


class NllLoss(Reference):
    """The CPU sometimes raises an error."""

    def result(self, scores, labels):
        return -scores[np.arange(len(labels)), labels].mean()


class Aminmax(Reference):
    """The CPU skips NaN, which NumPy and PyTorch keep."""

    def result(self, x, axis=0, keepdims=False):
        return x.min(axis, keepdims=keepdims), x.max(axis, keepdims=keepdims)

    def gradient(self, position, x, axis=0, keepdims=False):
        places, slopes = x.argmin(axis, keepdims=True), np.zeros_like(x)
        if axis is None:
            slopes.flat[places] = element_weights(())
        else:
            np.put_along_axis(slopes, places, element_weights(places.shape), axis)
        return slopes


class Embedding(Reference):
    """The CPU lacks it. As in PyTorch, `max_norm` changes the table outside of the gradient."""

    def result(self, indices, table, max_norm=np.inf):
        norms = np.linalg.norm(table, axis=1, keepdims=True)
        return (table * np.minimum(1, max_norm / norms))[indices]

    def gradient(self, position, indices, table, max_norm=None):
        return super().gradient(position, indices, table)


class TriangularSolve(Reference):
    """The CPU lacks it, and the example prints the results of random inputs."""

    def result(self, b, a):
        return np.linalg.solve(np.triu(a), b), a


class Svd(Reference):
    """Singular vectors may have either sign."""

    def __init__(self, **options):
        pass

    def result(self, x, **options):
        return np.linalg.svd(x, compute_uv=False), x, *map(np.eye, x.shape)

    def comparable(self, results, x):
        values, u, v = results
        return values, u[:, : len(values)] * values @ v[:, : len(values)].T, u.T @ u, v.T @ v


class CholeskyInverse(Reference):
    """The CPU reads both triangles, where PyTorch reads one."""

    gradient_fault = (
        'REG_BPROP_BUILDER("CholeskyInverse") tests the node that Equal(upper, true) makes, not '
        "its value, so every device gives a lower factor the gradient of an upper one"
    )

    def result(self, factor):
        return np.linalg.inv(np.tril(factor) @ np.tril(factor).T)

    def gradient(self, position, factor):
        inverse, weights = self.result(factor), element_weights(factor.shape)
        return -factor @ inverse @ (weights + weights.T) @ inverse


class CtcLoss(Reference):
    """For one sequence. On Ascend, MindSpore pads the table of path scores to a multiple of 8.

    The example's label is the blank, of whose paths the CPU's gradient forgets some.
    """

    def __init__(self, blank=0, reduction="none", zero_infinity=False):
        self.options = blank, reduction

    def result(self, scores, targets, lengths, target_lengths, *options):
        blank, reduction, *_ = options or self.options
        states = np.full(2 * target_lengths[0] + 1, blank)
        states[1::2] = targets[0, : target_lengths[0]]
        table = np.full((1, len(scores), 2 * targets.shape[1] + 1), -np.inf)
        table[0, 0, :2] = scores[0, 0, states[:2]]
        for time in range(1, lengths[0]):
            for state, label in enumerate(states):
                may_skip = state > 1 and label != states[state - 2]
                sources = table[0, time - 1, max(state - 1 - may_skip, 0) : state + 1]
                table[0, time, state] = np.logaddexp.reduce(sources) + scores[time, 0, label]
        loss = -np.logaddexp.reduce(table[:, lengths[0] - 1, : len(states)][:, -2:], axis=1)
        return (loss[0] / target_lengths[0] if reduction == "mean" else loss), table

    def comparable(self, results, scores, targets, *rest):
        return results[0], results[1][..., : 2 * targets.shape[1] + 1]

    def gradient(self, position, scores, *rest):
        """As in PyTorch, it includes that of the softmax which the scores should come from."""
        slopes = super().gradient(position, scores, *rest)
        return slopes - np.exp(scores) * slopes.sum(-1, keepdims=True)


class InferenceBatchNorm(Reference):
    """The CPU does not write the results after the first."""

    def result(self, x, scale, bias, mean, variance):
        return (x - mean) / np.sqrt(variance + 1e-5) * scale + bias, *(mean, variance) * 2

    def gradient(self, position, *arguments):
        """The statistics are constants."""
        return super().gradient(position, *arguments) * (position < 3)


class Dropout(Reference):
    """On Ascend the mask has a bit for each element. The result must follow it."""

    def __init__(self, keep_prob):
        self.share = keep_prob

    def result(self, x):
        return x / self.share

    def comparable(self, results, x):
        output, mask = results
        kept = np.unpackbits(mask, bitorder="little")[: x.size].reshape(x.shape)
        return output + (1 - kept) * x / self.share


class NmsWithMask(Reference):
    """As documented, the CPU sorts the boxes by score and Ascend takes them as they come."""

    def __init__(self, threshold):
        self.threshold = threshold

    def result(self, boxes):
        low, high = boxes[:, :2], boxes[:, 2:4]
        areas = (high - low).prod(1)
        shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
        overlaps = shared / (areas[:, None] + areas - shared) > self.threshold
        kept = np.ones(len(boxes), bool)
        for box in range(len(boxes)):
            kept[box] = not (overlaps[box, :box] & kept[:box]).any()
        return boxes, np.arange(len(boxes)), kept


class Update(Reference):
    """The CPU updates the parameters, but returns memory that it has not written."""

    @staticmethod
    def blend(old, new, keep):
        return keep * old + (1 - keep) * new


class Adam(Update):
    def result(self, weight, mean, variance, power1, power2, rate, beta1, beta2, epsilon, slope):
        mean, variance = self.blend(mean, slope, beta1), self.blend(variance, slope**2, beta2)
        rate *= (1 - power2) ** 0.5 / (1 - power1)
        return weight - rate * mean / (variance**0.5 + epsilon), mean, variance


class AdamWeightDecay(Update):
    def result(self, weight, mean, variance, rate, beta1, beta2, epsilon, decay, slope):
        mean, variance = self.blend(mean, slope, beta1), self.blend(variance, slope**2, beta2)
        return weight - rate * (mean / (variance**0.5 + epsilon) + decay * weight), mean, variance


class RmsProp(Update):
    def result(self, weight, squares, velocity, rate, slope, keep, momentum, epsilon):
        deviation = np.sqrt(self.blend(squares, slope**2, keep) + epsilon)
        return weight - momentum * velocity - rate * slope / deviation


class CenteredRmsProp(Update):
    def result(self, weight, mean, squares, velocity, slope, rate, keep, momentum, epsilon):
        variance = self.blend(squares, slope**2, keep) - self.blend(mean, slope, keep) ** 2
        return weight - momentum * velocity - rate * slope / np.sqrt(variance + epsilon)


REFERENCES = {
    "mint.nn.functional.embedding": Embedding,
    "mint.nn.functional.nll_loss": NllLoss,
    "mint.nn.functional.tanh": Tanh,
    "mint.tanh": Tanh,
    "mint.triangular_solve": TriangularSolve,
    "ops.Adam": Adam,
    "ops.AdamWeightDecay": AdamWeightDecay,
    "ops.ApplyCenteredRMSProp": CenteredRmsProp,
    "ops.ApplyRMSProp": RmsProp,
    "ops.BatchNorm": InferenceBatchNorm,
    "ops.CTCLossV2": CtcLoss,
    "ops.Dropout": Dropout,
    "ops.NMSWithMask": NmsWithMask,
    "ops.Svd": Svd,
    "ops.aminmax": Aminmax,
    "ops.cholesky_inverse": CholeskyInverse,
    "ops.ctc_loss": CtcLoss,
    "ops.embedding": Embedding,
    "ops.svd": Svd,
    "ops.tanh": Tanh,
}
