"""Copies a shared library, and gives the copy its file's name as its soname: SOURCE SONAME TARGET

The loader takes a library for any other that has the same soname.
"""

import sys
from pathlib import Path


def rename(source: Path, soname: str, target: Path) -> None:
    old = f"{soname}\0".encode()
    new = f"{target.name}\0".encode().ljust(len(old), b"\0")
    content = source.read_bytes()
    if old not in content or len(new) > len(old):
        sys.exit(f"{source} must have the soname {soname}, and {target.name} must be no longer")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content.replace(old, new))
    target.chmod(0o755)


if __name__ == "__main__":
    rename(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
