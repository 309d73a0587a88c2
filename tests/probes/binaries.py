"""Reads the names and versions that a client's libraries may ask the stack about."""

import re
import subprocess

# The families of CANN's C functions. A name ends its string, but need not begin it, since the
# linker stores a string that is the tail of another only once.
FUNCTION = re.compile(
    rb"""(?<!\w)(
        (?:acl[a-z]*|Hccl|Hcomm?|Lccl|Aml|Atb|Msprof|mstx|mspti|rt|hal|drv)[A-Z]\w+
      | (?:aclshmemx?|shmem|dcmi|dcmiv2)_\w*[a-z0-9]
      | \w*PTA\w*(?:Cache|HashKey)\w* | \w+HugeMem\w* | AddTensorAddrToCachedList | StressDetect
      | LcalCommInit\w*
    )\0""",
    re.VERBOSE,
)
# CANN's releases are numbered from 8, and the driver's by year.
VERSION = re.compile(r"""(?<=[\0"'])(?:[89]|[12]\d)\.\d\.(?:\d|RC\d|rc\d)[\w.-]*(?=[\0"'])""")
SECTION = re.compile(r"\] \.rodata\S*\s+PROGBITS\s+\w+ (\w+) (\w+)")


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def constants(library):
    """The read-only data, where string literals are."""
    parts = []
    with library.open("rb") as file:
        for offset, size in SECTION.findall(_output("readelf", "--sections", "--wide", library)):
            file.seek(int(offset, 16))
            parts.append(file.read(int(size, 16)))
    return b"\0".join([b"", *parts, b""])


def function_names(libraries):
    """Both halves of a two-phase call count as its one name."""
    return {
        name.decode().removesuffix("GetWorkspaceSize")
        for library in libraries
        for name in FUNCTION.findall(constants(library))
    }


def versions(text):
    return set(VERSION.findall(text))


def exports(library):
    return set(_output("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())
