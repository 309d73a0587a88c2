"""A detector with the layers and sizes of YOLOv5s, up to its decoded boxes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

ANCHORS, CLASSES = 3, 80


def block(before: int, after: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.SiLU())


class CrossStage(nn.Module):  # type: ignore[misc]
    def __init__(self, before: int, after: int, depth: int = 1, shortcuts: bool = False) -> None:
        super().__init__()
        half = after // 2
        self.entry, self.bypass = block(before, half), block(before, half)
        pairs = (nn.Sequential(block(half, half), block(half, half, 3)) for _ in range(depth))
        self.pairs, self.exit, self.shortcuts = nn.ModuleList(pairs), block(after, after), shortcuts

    def forward(self, x: Tensor) -> Tensor:
        y = self.entry(x)
        for pair in self.pairs:
            y = y + pair(y) if self.shortcuts else pair(y)
        return self.exit(torch.cat([y, self.bypass(x)], 1))


def stage(before: int, depth: int) -> nn.Module:
    after = 2 * before
    return nn.Sequential(block(before, after, 3, 2), CrossStage(after, after, depth, True))


def decode(cells: Tensor, stride: int) -> Tensor:
    side = int(cells.shape[-1])
    cells = cells.reshape(-1, ANCHORS, 5 + CLASSES, side, side).permute(0, 1, 3, 4, 2).sigmoid()
    places = torch.arange(side, device=cells.device)
    grid = torch.stack(torch.meshgrid(places, places, indexing="xy"), 2)
    centres, sizes, scores = cells.split((2, 2, 1 + CLASSES), 4)
    boxes = ((centres * 2 + (grid - 0.5)) * stride, (sizes * 2) ** 2 * (4 * stride), scores)
    return torch.cat(boxes, 4).flatten(1, 3)


class Detector(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(block(3, 32, 6, 2), stage(32, 1), stage(64, 2))
        self.middle = stage(128, 3)
        self.coarse = nn.Sequential(stage(256, 1), block(512, 256))
        self.pooled = nn.Sequential(block(1024, 512), block(512, 256))
        self.up_middle = nn.Sequential(CrossStage(512, 256), block(256, 128))
        self.up_fine = CrossStage(256, 128)
        self.shrinks = nn.ModuleList(block(width, width, 3, 2) for width in (128, 256))
        self.downs = nn.ModuleList(CrossStage(width, width) for width in (256, 512))
        outputs = ANCHORS * (5 + CLASSES)
        self.heads = nn.ModuleList(nn.Conv2d(width, outputs, 1) for width in (128, 256, 512))

    def forward(self, images: Tensor) -> Tensor:
        fine = self.fine(images)
        middle = self.middle(fine)
        pools = [self.coarse(middle)]
        for _ in range(3):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        coarse = self.pooled(torch.cat(pools, 1))
        middle = self.up_middle(torch.cat([functional.interpolate(coarse, None, 2), middle], 1))
        levels = [self.up_fine(torch.cat([functional.interpolate(middle, None, 2), fine], 1))]
        for shrink, down, lateral in zip(self.shrinks, self.downs, (middle, coarse)):
            levels.append(down(torch.cat([shrink(levels[-1]), lateral], 1)))
        found = (decode(head(x), 8 << i) for i, (head, x) in enumerate(zip(self.heads, levels)))
        return torch.cat(list(found), 1)
