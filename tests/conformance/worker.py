"""Runs cases in a forked process, so that a crash or a hang costs one case and no import."""

import faulthandler
import mmap
import multiprocessing
import os
import signal
import tempfile
import warnings

import torch

from uncanny.client_messages import fallbacks

from . import blame
from .check import ChangedTypeError, SampleCheck
from .entries import ENTRIES, describe, make_samples
from .extremes import extreme_variants
from .outcome import Kind, Outcome
from .tolerance import MismatchError, entry_tolerance

_PROGRESS_BYTES = 512


class _Log:
    """What torch_npu and our libraries print, read piece by piece."""

    def __init__(self, file):
        self._descriptor = file.fileno()
        self._offset = 0
        self.saw_fallback = False

    def take(self):
        size = os.fstat(self._descriptor).st_size - self._offset
        text = os.pread(self._descriptor, size, self._offset).decode(errors="replace")
        self._offset += size
        self.saw_fallback |= bool(fallbacks(text))
        return text


def _judge_step(case, sample, path, step, log):
    if outcome := blame.judge_hazard(case, sample, path):
        return outcome
    try:
        step()
    except Exception as error:
        plain = isinstance(error, MismatchError | ChangedTypeError | RuntimeError)
        message = str(error) if plain else f"{type(error).__name__}: {error}"
        changed = isinstance(error, ChangedTypeError)
        return blame.judge_error(
            case, message, log.take(), sample=sample, path=path, type_changed=changed
        )
    return blame.judge_success(log.take())


def _run_case(case, options, log, progress):
    """The worst outcome among the case's samples. Stops at the first failure."""
    op, dtype = ENTRIES[case.entry], getattr(torch, case.dtype)
    tolerance = entry_tolerance(op, dtype)
    torch.npu.manual_seed(0)
    worst = None
    samples = make_samples(op, dtype, options.max_samples)
    named = [(f"#{number}", sample) for number, sample in enumerate(samples)]
    for name, sample in extreme_variants(samples) if options.extreme else named:
        for label, step in SampleCheck(op, sample, tolerance, options.extreme).steps():
            text = f"{name} {label}{describe(sample)}"[:200]
            progress[:] = text.encode()[:_PROGRESS_BYTES].ljust(_PROGRESS_BYTES)
            outcome = _judge_step(case, text, options.path, step, log)
            if worst is None or outcome.kind > worst.kind:
                worst = outcome._replace(sample=text)
            if worst.kind == Kind.FAILS:
                return worst
    if options.extreme:
        return worst  # None if it has nothing to disturb, or is random.
    return worst or Outcome(Kind.REFUSED, "PyTorch has no sample that runs on the CPU")


def _serve(connection, log_file, progress, options):
    os.dup2(log_file.fileno(), 1)
    os.dup2(log_file.fileno(), 2)
    faulthandler.enable()
    warnings.simplefilter("default")
    torch.set_num_threads(1)
    torch.npu.set_device(0)
    if options.path:
        torch.npu.set_compile_mode(jit_compile="jit" in options.path)
        torch.npu.config.allow_internal_format = "formats" in options.path
    log = _Log(log_file)
    while True:
        outcome = _run_case(connection.recv(), options, log, progress)
        # torch_npu announces each fallback once in a process, so the next case needs a new one.
        connection.send((outcome, log.saw_fallback))


class Worker:
    def __init__(self, options):
        """`options` are the command line's."""
        self._options, self._timeout = options, options.timeout
        self._progress = mmap.mmap(-1, _PROGRESS_BYTES)
        self._process = None

    def run(self, case):
        if self._process is None:
            self._start()
        self._progress[:] = b" " * _PROGRESS_BYTES
        self._connection.send(case)
        sample = None
        while not self._connection.poll(self._timeout):
            if sample == self._sample():
                return self._fatal(f"hangs for more than {self._timeout:g} s")
            sample = self._sample()
        try:
            outcome, spent = self._connection.recv()
        except (EOFError, ConnectionError):
            return self._fatal(self._cause_of_death())
        if spent:
            self.stop()
        return outcome

    def stop(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._connection.close()
            self._log_file.close()
            self._process = None

    def _start(self):
        context = multiprocessing.get_context("fork")
        self._connection, theirs = context.Pipe()
        self._log_file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by stop)
        arguments = (theirs, self._log_file, self._progress, self._options)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()

    def _sample(self):
        return self._progress[:].decode(errors="replace").strip()

    def _cause_of_death(self):
        self._process.join(self._timeout)
        status = self._process.exitcode or 0
        if status < 0:
            return f"crashes with {signal.Signals(-status).name}"
        last_lines = _Log(self._log_file).take().strip().splitlines()[-3:]
        return f"exits with status {status}: {' '.join(last_lines)[-300:]}"

    def _fatal(self, reason):
        self.stop()
        return Outcome(Kind.FAILS, reason, self._sample(), fatal=True)
