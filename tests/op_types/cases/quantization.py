import torch

from . import case, rand, randint, randn

INT4, INT8, HALF = 29, torch.int8, torch.float16


def saturated(levels, dtype=INT8):
    return levels.round().clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max).to(dtype)


def packed(values):
    """Eight 4-bit integers to an int32, the first in its lowest bits."""
    nibbles = values.round().clamp(-8, 7).long().unflatten(-1, (-1, 8)) & 15
    return (nibbles << 4 * torch.arange(8)).sum(-1).to(torch.int32)


x, scale, offset = randn(3, 8) * 4, rand(8) + 0.5, randint(-3, 4, 8).float()
case("Quantize", [x, scale[None]], saturated(x / scale), dtype="torch.qint8")
points = torch.tensor([100, 3, 250], dtype=torch.int32)
for name, dtype in ("torch.quint8", torch.uint8), ("torch.qint32", torch.int32):
    expected = saturated((x / scale[:3, None]).round() + points[:, None], dtype)
    case("Quantize", [x, scale[:3], points], expected, dtype=name, axis=0)

for mode in "round", "floor", "ceil", "trunc":
    expected = saturated(getattr(torch, mode)(x * scale + offset))
    case("AscendQuantV2", [x, scale, offset], expected, round_mode=mode)
expected = packed(x * scale[:3, None].square())
case("AscendQuantV2", [x, scale[:3]], expected, sqrt_mode=True, dst_type=INT4, axis=-2)

ends, by_group = torch.tensor([1, 3], dtype=torch.int32), rand(2, 8) + 0.5
smoothed = x * by_group[[0, 1, 1]]
case("GroupQuant", [x, by_group, ends, offset[:1]], saturated(smoothed + offset[0]))
case("GroupQuant", [x, by_group, ends], packed(smoothed), dst_type=INT4)

half = x.half().float()
step = half.abs().amax(1) / 127
case("DynamicQuant", [x.half()], [saturated(half / step[:, None]), step])
step = smoothed.abs().amax(1) / 7
case("DynamicQuant", [x, by_group, ends], [packed(smoothed / step[:, None]), step], dst_type=INT4)

step = (smoothed.amax(1) - smoothed.amin(1)) / 15
shift = 7 - smoothed.amax(1) / step
expected = [packed(smoothed / step[:, None] + shift[:, None]), step, shift]
case("DynamicQuantV2", [x, by_group, ends], expected, dst_type=INT4)
for mode, step in ("perchannel", x.abs().amax(0) / 127), ("pertensor", x.abs().max()[None] / 127):
    case("DynamicQuantV2", [x], [saturated(x / step), step], is_symmetrical=True, quant_mode=mode)

levels = randint(-8, 8, 3, 8, dtype=INT8)
case("AscendAntiQuantV2", [levels, scale, offset], ((levels + offset) * scale).half())
expected = (levels * scale.square()).bfloat16()
case(
    "AscendAntiQuantV2", [packed(levels), scale], expected, dst_type=torch.bfloat16, sqrt_mode=True
)

sums, token_scale, bias = levels.int() * 9, rand(3), randint(-9, 9, 8, dtype=torch.int32)
expected = ((sums + bias) * scale * token_scale[:, None]).half()
case("DequantBias", [sums, scale, token_scale, bias], expected, output_dtype=HALF)

# A scale keeps its top 19 bits. The offset is in 9 bits from bit 37, and bit 46 is set.
bits = scale.view(torch.int32).long()
expected = bits & ~0x1FFF | (offset.long() & 511) << 37 | 1 << 46
case("TransQuantParamV2", [scale, offset], expected)
case("TransQuantParamV2", [scale], (bits + 0x1000) & ~0x1FFF | 1 << 46, round_mode=1)

# Products

weight = randint(-8, 8, 8, 8, dtype=INT8)
sums = levels.int() @ weight.int()
transposes = {"transpose_x1": True, "transpose_x2": True}
expected = ((sums + bias) * scale * token_scale[:, None]).half()
case("QuantBatchMatmulV3", [levels, weight, scale, None, bias, token_scale], expected, dtype=HALF)
case("QuantBatchMatmulV4", [levels, weight, bias, token_scale, scale], expected, dtype=HALF)
expected = saturated(sums * scale + offset)
case("QuantBatchMatmulV3", [levels.T, weight.T, scale, offset], expected, dtype=INT8, **transposes)
inputs = [levels.T, weight.T, None, None, scale, None, None, offset]
case("QuantBatchMatmulV4", inputs, expected, dtype=INT8, **transposes)
case("QuantBatchMatmulV3", [packed(levels), packed(weight), scale], sums, dtype=torch.int32)

# With a 4-bit weight, callers make up for x being lowered by 8.
real = weight * by_group.repeat_interleave(4, 0)
inputs = [levels, packed(weight), None, token_scale, by_group, None, None, None, 8 * real.sum(0)]
expected = (levels.float() @ real * token_scale[:, None]).half()
case("QuantBatchMatmulV4", inputs, expected, dtype=HALF, group_size=4)

x, bias = randn(3, 8, dtype=HALF), randn(8, dtype=HALF)
factors, shifts = (by_group / 8).half(), randint(-2, 3, 2, 8).half()
real = (weight + shifts.repeat_interleave(4, 0)) * factors.repeat_interleave(4, 0)
case(
    "WeightQuantBatchMatmulV2",
    [x.T, weight.T, factors.T, shifts.T, None, None, bias],
    (x.float() @ real.float() + bias).half(),
    transpose_x=True,
    transpose_weight=True,
    antiquant_group_size=4,
)
inputs = [levels.half(), packed(weight), torch.tensor([0.25]).half(), None, scale, offset]
case("WeightQuantBatchMatmulV2", inputs, saturated(sums / 4 * scale + offset))

tiles = randint(-128, 128, 9, 2, 16, 32, dtype=INT8)
index = torch.tensor(list(b"UNCANNY1" * 2), dtype=torch.uint8)
sizes = torch.tensor([8, 8, tiles.numel()]).to(torch.uint32)
case("CompressFcOp", [tiles], [tiles.flatten(), index, sizes])
