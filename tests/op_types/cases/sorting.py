import torch

from . import case, randint, randn

x = randn(3, 6)
half = x.half()


def with_int32_positions(ranked):
    return [ranked.values, ranked.indices.int()]


case("Sort", [half], with_int32_positions(half.sort()))
case("Sort", [x], with_int32_positions(x.sort(0, True)), axis=0, descending=True)
case("SortV2", [x], x.sort(0, True).values, axis=0, descending=True)
case("TopKV2", [half, 4], with_int32_positions(half.topk(4)))
case("TopKV2", [x, (2,)], with_int32_positions(x.topk(2, 0, False)), dim=0, largest=False)

second_to_fourth = x.argsort(1, descending=True).diagonal(1).int()
case("InTopKD", [x, second_to_fourth], torch.tensor([True, True, False]), k=3)

rows, sought = randint(0, 5, 2, 6), randint(-1, 6, 2, 4)
ordered, sorter = rows.sort()
case("SearchSorted", [ordered, sought], torch.searchsorted(ordered, sought))
case(
    "SearchSorted",
    [rows, sought, sorter],
    torch.searchsorted(ordered, sought, right=True).int(),
    dtype=torch.int32,
    right=True,
)

values, limits = torch.arange(6.0), [1.0, 2.5, 4.0]
places = torch.bucketize(values, torch.tensor(limits), right=True)
case("Bucketize", [values], places.int(), boundaries=limits)
places = torch.bucketize(values, torch.tensor(limits))
case("Bucketize", [values], places, boundaries=limits, dtype=torch.int64, right=False)

case("Histogram", [half], half.float().histc(5), bins=5)
case("Histogram", [rows.int()], rows.float().histc(3, 1, 4).int(), bins=3, min=1.0, max=4.0)

repeated = torch.tensor([7.0, 7, 2, 9, 2, 2])
by_appearance = [torch.tensor([7.0, 2, 9]), torch.tensor([0, 0, 1, 2, 1, 1])]
case("Unique", [repeated], [by_appearance[0], by_appearance[1].int()])
case("Unique", [repeated], by_appearance, out_idx=torch.int64)

asked = {"return_inverse": True, "return_counts": True}
matrix = repeated.view(2, 3)
case("UniqueWithCountsAndSorting", [matrix], matrix.unique())
case("UniqueWithCountsAndSorting", [matrix], matrix.unique(**asked), **asked)

slices = torch.stack([repeated, repeated.clamp(max=8)])
case("UniqueConsecutive", [matrix], matrix.unique_consecutive())
case(
    "UniqueConsecutive",
    [slices],
    slices.unique_consecutive(dim=1, **asked),
    return_idx=True,
    return_counts=True,
    axis=1,
)
values, inverse, counts = slices.unique(dim=1, **asked)
case("UniqueWithCountsExt2", [slices, (1,)], [values, inverse, counts, inverse], sorted=False)
case(
    "UniqueWithCountsExt2",
    [repeated, (0,)],
    [by_appearance[0], by_appearance[1].int(), torch.tensor([2, 3, 1]).int()],
    out_idx=torch.int32,
)
