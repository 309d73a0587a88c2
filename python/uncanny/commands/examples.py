"""Copy the example programs that the guides use into a folder."""

import argparse
import shutil
from pathlib import Path

from uncanny.errors import UncannyError

# Where each part lies in a checkout and in the installed package -> its place in the copy.
PARTS = {
    "examples": "",
    "requirements/serve": "requirements/serve",
    "requirements/vllm": "requirements/vllm",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path("examples"), help="default: examples"
    )


def _originals() -> dict[Path, Path]:
    """Each file, by its place in the copy."""
    package = Path(__file__).resolve().parents[1]
    home = package if (package / "examples").is_dir() else package.parents[1]
    return {
        place / path.relative_to(home / part): path
        for part, place in PARTS.items()
        for path in (home / part).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def main(arguments: argparse.Namespace) -> int:
    originals = _originals()
    if not originals:
        raise UncannyError("the examples are missing from the package: reinstall uncanny-npu")
    copied = 0
    try:
        for name, original in originals.items():
            target = arguments.folder / name
            if not target.exists():  # The user may have edited it.
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(original, target)
                copied += 1
    except OSError as error:
        raise UncannyError(f"cannot write {error.filename}: {error.strerror}") from None
    kept = len(originals) - copied
    print(f"Copied {copied} files to {arguments.folder}" + f", and kept {kept} there" * (kept > 0))
    return 0
