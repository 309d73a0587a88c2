"""Memory, idleness and scaling, each side in a process of its own: python -m bench.resources"""

import os
import subprocess
import sys
import time
from pathlib import Path


def _memory_mib(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def peak_in_training(device: str) -> float:
    """Over three steps of ResNet-50 at batch 16."""
    from .workload import vision

    run = vision("resnet50", 16, training=True).side(device, "fp32").run
    for _ in range(3):
        run()
    return _memory_mib("VmHWM")


def growth_in_training(device: str) -> float:
    """From step 100 to step 1,100 of a small network."""
    import torch
    from torch import nn

    from .workload import Workload, train

    layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(3136, 2)
    run = (
        Workload(nn.Sequential(*layers), torch.randn(8, 3, 16, 16), train).side(device, "fp32").run
    )
    sizes = []
    for steps in (100, 1000):
        for _ in range(steps):
            run()
        sizes.append(_memory_mib("VmRSS"))
    return sizes[1] - sizes[0]


def idle_share(device: str) -> float:
    """Of a core, over the two seconds after an inference."""
    from .workload import vision

    vision("resnet18", 1).side(device, "fp32").run()
    start = time.process_time()
    time.sleep(2)
    return (time.process_time() - start) / 2


def inference_seconds(device: str) -> float:
    """ResNet-50 at batch 16."""
    from .contest import best_time
    from .workload import vision

    side = vision("resnet50", 16).side(device, "fp32")
    return min(best_time(side)[0] for _ in range(4))


def measured(name: str, device: str = "npu:0", threads: int = 2) -> float:
    variables = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "UNCANNY_THREADS"), str(threads))
    command = [sys.executable, "-W", "ignore", "-m", __spec__.name, name, device]
    return float(subprocess.check_output(command, env=variables, text=True).split()[-1])


def main() -> None:
    ours, peer = (measured("peak_in_training", device) for device in ("npu:0", "cpu"))
    print(f"ResNet-50 training peaks at {ours:.0f} MiB, {ours / peer:.2f} times cpu's {peer:.0f}")
    print(f"1,000 training steps grow memory by {measured('growth_in_training'):.1f} MiB")
    print(f"An idle process uses {measured('idle_share'):.2%} of a core")
    one, two = (measured("inference_seconds", threads=threads) for threads in (1, 2))
    print(f"Two threads run ResNet-50 {one / two:.2f} times as fast as one")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(globals()[sys.argv[1]](sys.argv[2]))
    else:
        main()
