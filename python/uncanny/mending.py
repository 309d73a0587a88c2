"""Finds the layers that cause a converted model's error, by converting it with some in float32.

The first layer that differs is seldom to blame: a clamped mask is far off, and changes nothing.
"""

import json
import math
import os
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy

from uncanny.comparison import Reference, relative_error
from uncanny.errors import UncannyError
from uncanny.offline import Array, Model
from uncanny.tree import Tree

MOST_TRIALS = 400
MOST_LAYERS_SHOWN = 10
# Errors within this factor of one another count as the same.
NOISE = 1.5
HALF = numpy.finfo("float16")


@dataclass(frozen=True)
class Layer:
    """A node of the converted model."""

    name: str
    type: str
    sources: tuple[str, ...]  # The nodes of the source file that were fused into it.
    hazard: str | None  # What float16 cannot hold among its inputs and outputs.


def sources_of(layers: Iterable[Layer]) -> list[str]:
    return list(dict.fromkeys(name for layer in layers for name in layer.sources))


def _as_list(layers: Iterable[Layer]) -> bytes:
    return "".join(f"{name}\n" for name in sources_of(layers)).encode()


def _hazard(tensors: dict[str, Array], node: dict[str, Any]) -> str | None:
    for port in (*node["output_desc"], *node["input_desc"]):
        values = tensors.get(port["name"]) if port else None
        if not isinstance(values, numpy.ndarray) or values.dtype != "float32":
            continue
        peak = numpy.abs(values[numpy.isfinite(values)]).max(initial=0)
        if peak > HALF.max:
            return f"overflows: {port['name']!r} reaches {peak:.6g}"
        if 0 < peak < HALF.smallest_normal:
            return f"underflows: {port['name']!r} is at most {peak:.3g}"
    return None


class Trials:
    """Conversions of the source with the model's own chip and precision mode, in one folder."""

    def __init__(self, folder: Path, model: Path, reference: Reference, flags: list[str]) -> None:
        self._folder, self._reference = folder, reference
        self._trial = folder / "trial.om"
        self.count, self.source_nodes = 0, reference.node_count
        described = self._describe(model.resolve())
        self._flags = [
            f"--model={reference.path.resolve()}",
            "--framework=5",
            f"--output={self._trial.with_suffix('')}",
            f"--soc_version={described['soc_version']}",
            f"--precision_mode_v2={described['precision_mode_v2']}",
            "--keep_dtype=kept.txt",
            *map(_with_absolute_path, flags),
        ]
        shapes = reference.other_shapes.items()
        if listed := ";".join(f"{name}:{','.join(map(str, shape))}" for name, shape in shapes):
            self._flags.insert(0, f"--input_shape={listed}")
        if reference.outputs != reference.graph_outputs:
            self._flags.append(f"--out_nodes={';'.join(reference.outputs)}")

    def error_keeping(self, layers: Iterable[Layer]) -> float:
        self.count += 1
        (self._folder / "kept.txt").write_bytes(_as_list(layers))
        self._atc(*self._flags)
        with Model(self._trial) as model:
            return max(self._reference.errors(model.run(*self._inputs(model))))

    def layers(self) -> list[Layer]:
        """Those of the last trial that --keep_dtype can name."""
        return [
            Layer(
                op["name"], op["type"], tuple(op["sources"]), _hazard(self._reference.tensors, op)
            )
            for op in self._describe(self._trial)["graph"][0]["op"]
            if op["sources"]
        ]

    def first_to_diverge(self, tolerance: float) -> str | None:
        """In the last trial."""
        found: list[str] = []

        def judge(node: str, tensor: str, values: Array) -> None:
            expected = self._reference.tensors.get(tensor)
            if expected is not None and (error := relative_error(values, expected)) > tolerance:
                found.append(f"{node}, with an error of {error:.2e}")

        with Model(self._trial) as model:
            model.watch(self._inputs(model), judge)
        return found[0] if found else None

    def _inputs(self, model: Model) -> list[Array]:
        return [self._reference.inputs[port.name] for port in model.inputs]

    def _describe(self, model: Path) -> Any:
        self._atc("--mode=1", f"--om={model}", "--json=model.json")
        return json.loads((self._folder / "model.json").read_bytes())

    def _atc(self, *flags: str) -> None:
        # The user's own conversion has dealt with the chip's rules.
        variables = {**os.environ, "UNCANNY_RULES": "off"}
        command = [str(Tree.find().root / "bin" / "atc"), *flags]
        ended = subprocess.run(command, capture_output=True, cwd=self._folder, env=variables)
        if ended.returncode != 0:
            said = ended.stdout.decode(errors="replace").strip()
            raise UncannyError(f"a trial conversion failed, and may need an --atc-flag:\n{said}")


def _with_absolute_path(flag: str) -> str:
    """atc runs in another folder, since it writes a report there."""
    name, _, value = flag.partition("=")
    takes_file = name.lstrip("-") in ("modify_mixlist", "fusion_switch_file")
    return f"{name}={Path(value).resolve()}" if takes_file else flag


def fewest(trials: Trials, layers: Sequence[Layer], goal: float, given: list[Layer]) -> list[Layer]:
    """Of `layers`, which meet the goal beside the `given` ones, those that cannot be dropped.

    It drops runs of layers, and halves a run that cannot go.
    """
    kept = list(layers)

    def drop(run: Sequence[Layer]) -> None:
        if not run or trials.count >= MOST_TRIALS:
            return
        dropped = set(run)
        rest = [layer for layer in kept if layer not in dropped]
        if trials.error_keeping(given + rest) <= goal:
            kept[:] = rest
        elif len(run) > 1:
            # An early error has more layers to grow in, so the late ones are offered first.
            drop(run[len(run) // 2 :])
            drop(run[: len(run) // 2])

    drop(layers)
    return kept


def _show(trials: Trials, heading: str, layers: list[Layer], given: list[Layer]) -> float:
    """Returns the error with these and the `given` layers kept."""
    print(heading)
    for layer in layers[:MOST_LAYERS_SHOWN]:
        print(f"  {layer.name!r} ({layer.type}) {layer.hazard or ''}".rstrip())
    if len(layers) > MOST_LAYERS_SHOWN:
        print(f"  and {len(layers) - MOST_LAYERS_SHOWN} more")
    error = trials.error_keeping(given + layers)
    share = f"{len(sources_of(given + layers))} of the source's {trials.source_nodes} nodes"
    print(f"With {share} kept in float32, the error is {error:.2e}")
    return error


def _find_causes(trials: Trials, tolerance: float, mends: bool) -> tuple[list[Layer], float]:
    """The layers to keep, and the error then. Range comes first: rounding may only add noise."""
    error = trials.error_keeping([])
    if error <= tolerance:
        print(
            f"A new conversion has an error of {error:.2e}. So the model is from another source, "
            "or one of its flags is the cause: name such flags with --atc-flag"
        )
        return [], math.inf
    layers = trials.layers()
    goal, least = tolerance, trials.error_keeping(layers)
    if least > tolerance:
        print(f"With every node in float32 the error is still {least:.2e}")
        if first := trials.first_to_diverge(tolerance):
            print(f"The first layer that then diverges is {first}")
        goal = NOISE * least
    if error <= goal:
        return [], error

    causes: list[Layer] = []
    suspects = [layer for layer in layers if layer.hazard]
    in_range = max(goal, NOISE * trials.error_keeping(suspects)) if suspects else math.inf
    if error > in_range:
        causes = fewest(trials, suspects, in_range, [])
        error = _show(trials, "These layers leave the range of float16:", causes, [])
    if error > goal and causes and not mends:
        print(f"The rest comes from rounding: with every node in float32 it is {least:.2e}")
    elif error > goal:
        others = [replace(each, hazard=None) for each in layers if each not in causes]
        rounding = fewest(trials, others, goal, causes)
        error = _show(trials, "The rounding of these layers matters:", rounding, causes)
        causes += rounding
    if trials.count >= MOST_TRIALS:
        print(f"The search stopped after {MOST_TRIALS} conversions, so fewer layers may do")
    return causes, error


def explain(
    model: Path, reference: Reference, tolerance: float, flags: list[str], mend: Path | None
) -> bool:
    """Prints the causes. True if it wrote a list to `mend` that meets the tolerance."""
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(Path(folder), model, reference, flags)
        causes, error = _find_causes(trials, tolerance, mends=mend is not None)
    if causes and mend is None:
        print("--mend FILE writes a list for atc's --keep_dtype")
    elif causes and mend is not None:
        mend.write_bytes(_as_list(causes))
        print(f"Wrote {mend}. Convert again with --keep_dtype={mend}")
        return error <= tolerance
    return False
