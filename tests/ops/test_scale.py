"""What must hold of very large tensors, and at any number of threads."""

import hashlib
import os
import subprocess
import sys

import pytest
import torch
from against_cpu import sample


def products_and_convolutions():
    """Sizes with fewer blocks than a large host has threads, so that each is cut another way."""
    for rows, depth, columns in [(49, 300, 130), (128, 96, 700), (700, 96, 70)]:
        left, weight = sample(rows, depth).npu(), sample(columns, depth).npu()
        # The third call has packed weights.
        yield from (torch.nn.functional.linear(left, weight) for _ in range(3))
    for batch, ins, outs, side in [(1, 70, 150, 14), (3, 40, 33, 9), (2, 64, 64, 30)]:
        images, weight = sample(batch, ins, side, side), sample(outs, ins, 3, 3)
        images[-1, 0, 5, 5] = 1e9  # Winograd's guard sends its neighbours the direct way.
        images, weight = images.npu().requires_grad_(), weight.npu().requires_grad_()
        result = torch.nn.functional.conv2d(images, weight, padding=1)
        yield result.detach()
        yield from torch.autograd.grad(result, (images, weight), sample(*result.shape).npu())


def digest_of_order_sensitive_work():
    x = sample(301, 1031).npu()
    index = (sample(301, 1031, dtype=torch.uint8).long()).npu()
    results = [
        *(x.sum(axes) for axes in (0, 1, (0, 1))),
        *(x.cumsum(axis) for axis in (0, 1)),
        *(x.scatter_add(axis, index, x) for axis in (0, 1)),
        x.scatter(0, index, x),
        x.index_add(0, index[:, 0], x),
        x.half().index_put((index, index.flip(0)), x.half(), accumulate=True),
        x.var(),
        x.half().sort(0).indices,
        x.half().topk(9).indices,
        x[x > 0],
        *products_and_convolutions(),
    ]
    return hashlib.sha256(b"".join(r.cpu().numpy().tobytes() for r in results)).hexdigest()


@pytest.mark.parametrize(
    "threads", [*(pytest.param(few, marks=pytest.mark.slow) for few in ("1", "3")), "16"]
)
def test_results_do_not_depend_on_the_number_of_threads(threads):
    environment = os.environ | {"UNCANNY_THREADS": threads}
    other = subprocess.check_output([sys.executable, __file__], env=environment, text=True)
    assert other.split()[-1] == digest_of_order_sensitive_work()


@pytest.mark.parametrize("shape", [(10**8,), (10**8 // 2, 2)])
def test_sums_of_a_hundred_million_values_stay_accurate(shape):
    x = torch.full(shape, 0.1, device="npu")
    exact = torch.tensor(0.1).item() * shape[0]
    assert x.sum(0).flatten()[0].item() == pytest.approx(exact, rel=1e-6)
    assert x.mean().item() == pytest.approx(0.1, rel=1e-6)


@pytest.mark.slow
def test_more_elements_than_32_bits_can_count():
    rows, columns = 2**15 + 1, 2**16
    last = rows * columns - 1
    x = torch.ones(rows, columns, dtype=torch.int8, device="npu")
    flat, end = x.view(-1), torch.tensor([last]).npu()
    flat.index_put_((end,), x.new_full((1,), 3))
    flat.scatter_add_(0, end, x.new_full((1,), 4))
    assert flat[end].item() == x.index_select(0, end // columns)[0, -1].item() == 7
    assert x.sum().item() == last + 7
    assert x.amax(0)[-2:].tolist() == [1, 7]
    assert flat.argmax().item() == last
    assert flat.masked_select(flat > 1).tolist() == [7]
    assert (x + x).flip(0)[0, -2:].tolist() == [2, 14]
    assert x.triu(columns - rows)[-1, -2:].tolist() == [0, 7]
    assert torch.cat([flat, flat[:1]])[-2:].tolist() == [7, 1]
    del x, flat
    torch.npu.empty_cache()


if __name__ == "__main__":
    print(digest_of_order_sensitive_work())
