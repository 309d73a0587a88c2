"""Works through subjects in processes that may crash or hang.

Each is a fork of this process, which has paid for importing MindSpore but has opened no device.
"""

import faulthandler
import multiprocessing
import os
import sys
import time
import traceback

import mindspore as ms

SECONDS_FOR_A_SUBJECT = 300


class TaskError(Exception):
    """A mistake in the sweep itself, which must not pass for a subject's crash."""


def work(device, folder, task, is_last, names, results):
    os.chdir(folder)  # Some examples write files.
    with (folder / f"{device}.log").open("a") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    faulthandler.enable()
    ms.set_device(device)
    for name in names:
        print(f"== {name} at {time.strftime('%X')}", file=sys.stderr, flush=True)
        try:
            result = task(name)
            ends = is_last(name, result)
        except Exception:
            result, ends = TaskError(f"{name}: {traceback.format_exc()}"), True
        results.send((result, ends))
        if ends:
            return


def work_through(device, folder, task, names, is_last=lambda name, result: False):
    """By name, `task(name)`. It leaves out those that crash or hang even in a new process."""
    forks, waiting, done = multiprocessing.get_context("fork"), list(names), {}
    while waiting:
        results, sending = forks.Pipe(duplex=False)
        sys.stdout.flush()
        worker = forks.Process(target=work, args=(device, folder, task, is_last, waiting, sending))
        worker.start()
        sending.close()
        first, ends = waiting[0], False
        try:
            while waiting and not ends and results.poll(SECONDS_FOR_A_SUBJECT):
                result, ends = results.recv()
                if isinstance(result, TaskError):
                    raise result
                done[waiting.pop(0)] = result
        except EOFError:
            pass
        finally:
            worker.kill()
            worker.join()
        if first not in done:
            del waiting[0]
    return done
