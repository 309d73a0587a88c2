"""npu_matmul_compress_dequant, with weights in the format of docs/internals/clients.md."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu

from tests.ops.fused import on_npu, refused


def compressed(weight):
    columns, depth = weight.shape
    padded = F.pad(weight, (0, -depth % 32, 0, -columns % 16))
    tiles = padded.unflatten(1, (-1, 32)).transpose(0, 1).flatten()
    entries = -(-depth // 256) * -(-columns // 128)
    return tiles, torch.tensor(list(b"UNCANNY1" * entries), dtype=torch.int8)


def multiply(x, weight, index, bias, scale):
    packed = torch_npu.npu_trans_quant_param(scale)
    return torch_npu.npu_matmul_compress_dequant(x, weight, index, bias, packed.view(1, -1))


@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 256, 128), (19, 300, 135)])
def test_the_product_is_that_of_the_plain_weight(rows, depth, columns):
    torch.manual_seed(depth)
    x, weight = (torch.randint(-128, 128, (count, depth)).char() for count in (rows, columns))
    bias, scale = (
        torch.randint(-999, 999, (1, columns)).int(),
        torch.randint(1, 99, (columns,)) / 4096,
    )
    expected = (x.double() @ weight.double().T + bias) * scale
    got = on_npu(multiply, x, *compressed(weight), bias, scale)
    torch.testing.assert_close(got, expected.half())


def test_weights_that_a_card_compressed_are_refused():
    x, others = torch.ones(2, 256).char(), (torch.zeros(1, 128).int(), torch.ones(128))
    weight, index = compressed(torch.ones(128, 256).char())
    with refused("cannot read weights that CANN compressed"):
        on_npu(multiply, x, weight[:4000], index, *others)
    with refused("lacks Uncanny's signature"):
        on_npu(multiply, x, weight, index.flip(0), *others)
