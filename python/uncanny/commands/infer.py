"""Run an .om model, and time it or compare it with ONNX Runtime."""

import argparse
from pathlib import Path

from uncanny.errors import UncannyError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.om")
    parser.add_argument(
        "inputs", nargs="*", type=Path, metavar="INPUT.npy", help="in order (default: random)"
    )
    parser.add_argument("--runs", type=int, default=10, help="how many to time (default: 10)")
    parser.add_argument(
        "--output", type=Path, metavar="FOLDER", help="save output_0.npy and so on there"
    )
    parser.add_argument(
        "--compare",
        type=Path,
        metavar="MODEL.onnx",
        help="give the error, and name the layers that cause it",
    )
    parser.add_argument(
        "--mend",
        type=Path,
        metavar="FILE",
        help="with --compare, write those layers as a list for atc's --keep_dtype",
    )
    parser.add_argument(
        "--atc-flag",
        action="append",
        default=[],
        metavar="FLAG",
        help="for the trial conversions of --compare, as in --atc-flag=--modify_mixlist=ops.json",
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        default=1e-2,
        help="the relative error past which --compare fails (default: 0.01)",
    )


def infer(arguments: argparse.Namespace) -> int:
    import numpy

    from uncanny import inference
    from uncanny.offline import Model

    with Model(arguments.model) as model:
        arrays = [*map(inference.load_input, arguments.inputs)] or inference.random_inputs(model)
        outputs = model.run(*arrays)
        for port, array in zip(model.inputs, arrays):
            print(f"Input  {port.name!r}: {array.dtype}{list(array.shape)}")
        for index, (name, array) in enumerate(zip(model.outputs, outputs)):
            print(f"Output {name!r}: {array.dtype}{list(array.shape)}")
            if arguments.output:
                arguments.output.mkdir(parents=True, exist_ok=True)
                numpy.save(arguments.output / f"output_{index}.npy", array)
        print(f"Latency: {inference.latency(model, arrays, arguments.runs)}")
        if arguments.compare is None:
            return 0
        from uncanny.comparison import Reference

        reference = Reference(arguments.compare, model, arrays)
    errors = reference.errors(outputs)
    for tensor, error in zip(reference.outputs, errors):
        print(f"Error of {tensor!r} against ONNX Runtime: {error:.2e} (relative L2)")
    if max(errors) <= arguments.tolerance:
        if arguments.mend:
            print(f"There is nothing to mend, so {arguments.mend} was not written")
        return 0
    from uncanny import mending

    is_mended = mending.explain(
        arguments.model, reference, arguments.tolerance, arguments.atc_flag, arguments.mend
    )
    return 0 if is_mended else 1


def main(arguments: argparse.Namespace) -> int:
    if arguments.runs < 1:
        raise UncannyError(f"--runs must be at least 1, but is {arguments.runs}")
    if not arguments.tolerance >= 0:
        raise UncannyError(f"--tolerance must be at least 0, but is {arguments.tolerance}")
    if arguments.mend and arguments.compare is None:
        raise UncannyError("--mend needs --compare MODEL.onnx")
    for path in (arguments.model, arguments.compare, *arguments.inputs) if arguments.mend else ():
        if path.resolve() == arguments.mend.resolve():
            raise UncannyError(f"--mend names the list to write, and would replace {path}")
    try:
        return infer(arguments)
    except ModuleNotFoundError as error:
        raise UncannyError(f"this needs a package: pip install {error.name}") from None
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        raise UncannyError(f"cannot write to {error.filename}: {error.strerror}") from None
