import torch
import torch.nn.functional as F

from . import case, randn

x = randn(3, 1)
case("BroadcastTo", [x, (2, -1, 4)], x.expand(2, 3, 4))
case("BroadcastToD", [x], x.expand(3, 2), shape=[3, 2])
case("Expand", [x, (2, 1, 4)], x.expand(2, 3, 4))
case("Tile", [x, (2, 2, 3)], x.repeat(2, 2, 3))

x = randn(2, 3)
counts = torch.tensor([2, 0, 3])
case("RepeatInterleave", [x, 2], x.repeat_interleave(2))
case("RepeatInterleave", [x.half(), counts], x.half().repeat_interleave(counts, 1), axis=-1)
case("ReverseV2", [x, (0, -1)], x.flip(0, 1))
case("Roll", [x], x.roll(2), shifts=[2])
case("Roll", [x], x.roll((1, -1), (0, 1)), shifts=[1, -1], dims=[0, 1])

image = randn(2, 8, 2, 4)
case("ShuffleChannel", [image], F.channel_shuffle(image, 2), group=2)


def channels_last(image):
    return image.movedim(1, -1)


def corners(image):
    """What lies at each place in blocks of two by two."""
    return [image[..., row::2, column::2] for row in (0, 1) for column in (0, 1)]


deep = torch.cat(corners(image), 1)
case("SpaceToDepth", [image], deep, block_size=2, data_format="NCHW")
case("SpaceToDepth", [channels_last(image)], channels_last(deep), block_size=2)
case("DepthToSpace", [deep], image, block_size=2, data_format="NCHW")
case("DepthToSpace", [channels_last(deep)], channels_last(image), block_size=2)
shuffled = F.pixel_shuffle(image, 2)
case("DepthToSpace", [image], shuffled, block_size=2, mode="CRD", data_format="NCHW")

image = randn(2, 2, 3, 3)
batches = torch.cat(corners(F.pad(image, (0, 1, 1, 2))))
case("SpaceToBatchND", [image, (1, 2, 2), (0, 0, 1, 2, 0, 1)], batches)
case("BatchToSpaceND", [batches, (1, 2, 2), (0, 0, 1, 2, 0, 1)], image)
case("SpaceToBatchD", [image], batches, block_size=2, paddings=[1, 2, 0, 1])
case("BatchToSpaceD", [batches], image, block_size=2, crops=[1, 2, 0, 1])

image = randn(2, 2, 4, 5)
geometry = {"kernel_size": [2, 3], "dilation": [2, 1], "padding": [1, 0], "stride": [1, 2]}
settings = {"ksizes": [2, 3], "dilations": [2, 1], "strides": [1, 2]}
columns = F.unfold(image, **geometry)
case("Im2col", [image], columns, pads=[1, 1, 0, 0], **settings)
case("Im2col", [image], F.unfold(F.pad(image, (0, 2, 1, 0)), 2), ksizes=[2], pads=[1, 0, 0, 2])
case("CustIm2col", [image], columns.unflatten(1, (2, 6)), pads=[1, 0], **settings)
folded = F.fold(columns, (4, 5), **geometry)
case("Col2im", [columns.unflatten(1, (2, 6)).half(), (4, 5)], folded.half(), **geometry)
