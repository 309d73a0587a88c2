"""What ONNX Runtime computes for the source of an .om model, and how far the model is from that."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy
import onnx
import onnxruntime

from uncanny.errors import UncannyError
from uncanny.offline import Array, Model


def relative_error(found: Array, expected: Array) -> float:
    """In the L2 norm. It is infinite if the shapes differ, or a number has become inf or NaN."""
    if found.shape != expected.shape:
        return math.inf
    finite = numpy.isfinite(expected)
    found, expected = found[finite].astype("float64"), expected[finite].astype("float64")
    if not numpy.isfinite(found).all():
        return math.inf
    return float(numpy.linalg.norm(found - expected) / (numpy.linalg.norm(expected) or 1))


def _inputs_after_aipp(model: Model, arrays: Sequence[Array]) -> dict[str, Array]:
    """The source model has no AIPP, so it takes what that makes of each picture."""
    inputs = {port.name: array for port, array in zip(model.inputs, arrays)}

    def keep(node: str, tensor: str, values: Array) -> None:
        name, _, maker = tensor.rpartition("/")
        if name in inputs and "Aipp" in maker:
            inputs[name] = values

    if any(port.dtype == "uint8" for port in model.inputs):
        model.watch(arrays, keep)
    return inputs


class Reference:
    """One run of the source model, on the inputs that the .om model was given."""

    def __init__(self, path: Path, model: Model, arrays: Sequence[Array]) -> None:
        self.path = path
        given = _inputs_after_aipp(model, arrays)
        try:
            source = onnx.load(path)
            self.graph_outputs = [output.name for output in source.graph.output]
            self.node_count = sum(node.op_type != "Constant" for node in source.graph.node)
            self._run(source, given)
        except Exception as error:  # Neither package has a base class for its errors.
            raise UncannyError(f"ONNX Runtime cannot run {path} on these inputs: {error}") from None
        self.outputs = [self._tensor_of(name) for name in model.outputs]

    def errors(self, outputs: Sequence[Array]) -> list[float]:
        return [relative_error(found, self.tensors[n]) for n, found in zip(self.outputs, outputs)]

    def _run(self, source: onnx.ModelProto, given: dict[str, Array]) -> None:
        """Keeps every tensor of the main graph."""
        graph = source.graph
        made = (name for node in graph.node for name in node.output)
        others = [name for name in made if name and name not in self.graph_outputs]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in others)
        self.inputs: dict[str, Array] = {}
        self.other_shapes: dict[str, tuple[int, ...]] = {}  # Than the source file fixes.
        for port in (each for each in graph.input if each.name in given):
            declared = port.type.tensor_type
            array = given[port.name].astype(
                onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
            )
            self.inputs[port.name] = array
            if tuple(axis.dim_value for axis in declared.shape.dim) != array.shape:
                self.other_shapes[port.name] = array.shape
                declared.ClearField("shape")
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        providers = ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(source.SerializeToString(), options, providers)
        names = (each.name for each in session.get_outputs())
        self.tensors = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        self.tensors.update(zip(names, session.run(None, self.inputs)), **self.inputs)

    def _tensor_of(self, output: str) -> str:
        """atc names an output "node:index:tensor", and each part may hold colons."""
        matches = (name for name in self.tensors if f":{output}".endswith(f":{name}"))
        if tensor := max(matches, key=len, default=None):
            return str(tensor)
        raise UncannyError(f"{self.path} has no tensor for the output {output!r}")
