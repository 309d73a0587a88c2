import torch

from . import case, randn

x = randn(3, 4)
case("Identity", [x], x)
case("Cast", [x], x.half(), dst_type=torch.float16)
case("Cast", [5 * x], (5 * x).int(), dst_type=torch.int32)
case("CastLike", [x, randn(2).half()], x.half())

image = randn(2, 3, 4, 5)
case("TransData", [x], x)
case("TransData", [image], image.permute(0, 2, 3, 1), src_format="NCHW", dst_format="NHWC")
case("TransData", [image], image.permute(3, 2, 0, 1), src_format="HWCN", dst_format="NCHW")

halves = x.view(torch.int16)
case("Bitcast", [x], x.view(torch.int32), type=torch.int32)
case("Bitcast", [x], halves.reshape(3, 4, 2), type=torch.int16)
case("Bitcast", [x], halves, type=torch.int16, keep_dim=True)
case("Bitcast", [halves.reshape(3, 4, 2)], x, type=torch.float32)
case("Bitcast", [halves], x, type=torch.float32, keep_dim=True)

case("Fill", [(2, 3), torch.tensor([1.5]).half()], torch.full((2, 3), 1.5).half())
case("Fill", [(2,), 7], torch.full((2,), 7))
case("Empty", [(2, 3)], torch.zeros(2, 3).int())
case("Empty", [(2,)], torch.zeros(2).half(), dtype=torch.float16)
for like in x, x.half(), x.bfloat16():
    case("Fills", [like], torch.full_like(like, 2.5), value=2.5)
    case("ZerosLike", [like], torch.zeros_like(like))
    case("OnesLike", [like], torch.ones_like(like))
    case("CustEps", [like], torch.full_like(like, torch.finfo(like.dtype).eps)).within(1e-12)
