"""Runs one sample on both devices and compares values and gradients."""

import functools
import re

import torch
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo
from torch.utils._pytree import tree_leaves

from .entries import place
from .invariants import INVARIANTS
from .tolerance import MismatchError, compare_distributions, compare_values

DEVICE = "npu:0"
DRAWS = 32
# One random choice decides many elements of these entries' outputs.
CORRELATED = re.compile("dropout[23]d|feature_|fractional|attention|lowrank")
# These read the storage, or refuse gaps on every device.
NEEDS_ITS_LAYOUT = re.compile("as_strided|resize_|view_as_complex|native_group_norm")
UPDATES_ARGUMENTS = re.compile("batch_norm|instance_norm")


class ChangedTypeError(Exception):
    """The values are right, in another type. torch_npu allocates every output, so it chose that."""


def _tensors(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _on_host(value):
    if not isinstance(value, torch.Tensor):
        return torch.tensor(value)
    value = value.detach().cpu()
    return value if value.layout == torch.strided else value.to_dense()


class Run:
    """One call of an entry, with its results on the host."""

    def __init__(self, op, sample, device, **layout):
        self._sample = sample
        args, kwargs = place(op, sample, device, **layout)
        self._arguments = _tensors((args, kwargs))
        self._result = op.op(*args, **kwargs)
        self.outputs = [_on_host(x) for x in tree_leaves(self._result) if x is not None]
        self.values = self.outputs
        if invariant := INVARIANTS.get(op.name):
            self.values = invariant((sample.input, *sample.args), sample.kwargs, self.outputs)
        if UPDATES_ARGUMENTS.search(op.name):
            self.values = self.values + [_on_host(x) for x in self._arguments[1:]]

    @functools.cached_property
    def gradients(self):
        inputs = [x for x in self._arguments if x.requires_grad]
        if not inputs:
            return []
        result = self._sample.output_process_fn_grad(self._result)
        outputs = [x for x in _tensors(result) if x.requires_grad]
        if not outputs:
            return []
        generator = torch.Generator().manual_seed(0)
        # Sixteenths are exact in every type, so all runs get the same weights.
        weights = [
            (torch.randint(-32, 33, x.shape, generator=generator) / 16).to(x.dtype).to(x.device)
            for x in outputs
        ]
        found = torch.autograd.grad(outputs, inputs, weights, allow_unused=True)
        return [
            torch.zeros(x.shape, dtype=x.dtype) if gradient is None else _on_host(gradient)
            for x, gradient in zip(inputs, found, strict=True)
        ]


def _unless_refused(compute):
    """The CPU refuses a few of its own samples, and float64 for a few more."""
    try:
        return compute()
    except (RuntimeError, TypeError, ValueError, IndexError):
        return None


class SampleCheck:
    """The comparisons to make for one sample. The CPU's results are computed once."""

    def __init__(self, op, sample, tolerance, extreme=False):
        self._op, self._sample, self._tolerance, self._extreme = op, sample, tolerance, extreme
        state = torch.get_rng_state()
        self._cpu = _unless_refused(lambda: Run(op, sample, "cpu"))
        self._is_random = not torch.equal(state, torch.get_rng_state())

    def steps(self):
        """(label, function) pairs. A function raises if the device disagrees."""
        if self._cpu is None:
            return []
        if self._is_random:
            return [] if self._extreme else [("", self._check_distribution)]
        steps = [("", functools.partial(self._check, spread=False))]
        has_gaps = any(x.numel() > 1 for x in _tensors((self._sample.input, self._sample.args)))
        if has_gaps and not self._extreme and not NEEDS_ITS_LAYOUT.match(self._op.name):
            steps.append(("non-contiguous ", functools.partial(self._check, spread=True)))
        return steps

    @functools.cached_property
    def _exact(self):
        # Integer inputs and factories give results in the default type.
        torch.set_default_dtype(torch.float64)
        try:
            return _unless_refused(lambda: Run(self._op, self._sample, "cpu", widen=True))
        finally:
            torch.set_default_dtype(torch.float32)

    def _check(self, spread):
        npu = Run(self._op, self._sample, DEVICE, spread=spread)
        self._compare("output", npu, lambda run: run.values)
        if self._gradients_are_comparable(npu):
            self._compare("gradient", npu, lambda run: run.gradients)
        _compare_types(npu.outputs, self._cpu.outputs)

    def _gradients_are_comparable(self, npu):
        if not _unless_refused(lambda: self._cpu.gradients):
            return False
        # Its sort is not stable and returns no indices, so ties leave the gradient open.
        if self._op.name == "msort" and self._sample.input.dim() > 0:
            return bool(self._sample.input.msort().diff(dim=0).all())
        # These samples differentiate a function of the outputs that has one right value.
        if self._op.name not in INVARIANTS or self._op.name in ("svd", "linalg.svd", "linalg.eigh"):
            return True
        # Another choice among ties or signs has another gradient.
        pairs = zip(npu.outputs, self._cpu.outputs, strict=True)
        return all(torch.allclose(a.double(), b.double(), atol=1e-2) for a, b in pairs)

    def _compare(self, what, npu, select):
        actual, expected = select(npu), select(self._cpu)
        _compare_shapes(what, actual, expected)
        elementwise = what == "output" and isinstance(self._op, UnaryUfuncInfo | BinaryUfuncInfo)

        def exact(index):
            return self._exact and _unless_refused(lambda: select(self._exact)[index])

        for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
            try:
                compute_exact = functools.partial(exact, index)
                compare_values(
                    got,
                    wanted,
                    self._tolerance,
                    compute_exact,
                    elementwise=elementwise,
                    extreme=self._extreme,
                )
            except MismatchError as error:
                raise MismatchError(f"{what} {index}: {error}") from None

    def _check_distribution(self):
        def draw(device):
            runs = [Run(self._op, self._sample, device).values for _ in range(DRAWS)]
            return [torch.stack(draws) for draws in zip(*runs, strict=True)]

        actual, expected = draw(DEVICE), draw("cpu")
        _compare_shapes("output", actual, expected)
        for got, wanted in zip(actual, expected, strict=True):
            count = DRAWS if CORRELATED.search(self._op.name) else min(wanted.numel(), 1024)
            compare_distributions(got, wanted, self._tolerance, count)
        _compare_types(actual, expected)


def _compare_shapes(what, actual, expected):
    got, wanted = ([list(x.shape) for x in tensors] for tensors in (actual, expected))
    if got != wanted:
        raise MismatchError(f"{what} shapes are {got} for {wanted}")


def _compare_types(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        if got.dtype != wanted.dtype:
            raise ChangedTypeError(f"returns {got.dtype} for {wanted.dtype}")
