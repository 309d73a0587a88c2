import torch
import torch.nn.functional as F

from . import case, randn

x = randn(5, 2)
ids = torch.tensor([2, 0, -1, 2, 3])  # Of three segments, 1 is empty, and -1 and 3 are none.
largest = torch.finfo().max
for name, reduce, start in [
    ("Sum", torch.sum, 0),
    ("Prod", torch.prod, 1),
    ("Max", torch.amax, -largest),
    ("Min", torch.amin, largest),
]:
    expected = torch.stack([x[1], torch.full([2], float(start)), reduce(x[[0, 3]], 0)])
    case(f"UnsortedSegment{name}", [x, ids, 3], expected)
case("UnsortedSegmentSum", [x[:3], torch.tensor([1, 2, 0]), 2], x[[2, 0]], check_ids=True)
ids = torch.tensor([0, 0, 2, 2, 3])
case("SegmentSum", [x.half(), ids], torch.zeros(4, 2).index_add(0, ids, x).half())

case("Bincount", [ids.int(), 3, x[:, 0]], ids.bincount(x[:, 0])[:3])
case("Bincount", [ids.int(), 5, torch.ones(0).long()], ids.bincount(minlength=5))
inputs = [torch.tensor([-1, 0, 1.5, 2, 5, 15]), torch.tensor([0.0, 5.0]), 5]
case("HistogramFixedWidth", inputs, torch.tensor([2, 1, 1, 0, 2]).int())
case("HistogramFixedWidth", inputs, torch.tensor([2, 1, 1, 0, 2]), dtype=torch.int64)

hot = F.one_hot(ids, 4)
on, off = torch.tensor(2.0).half(), torch.tensor(-1.0).half()
case("OneHot", [ids, 4, 1, 0], hot)
case("OneHot", [ids, 4, on, off], (3 * hot.T - 1).half(), axis=0)
case("OneHotD", [ids.int(), on, off], (3 * hot.T - 1).half(), depth=4, axis=0)

flat = torch.tensor([22, 5, 0])
case(
    "UnravelIndex", [flat.int(), (2, 3, 4)], torch.stack(torch.unravel_index(flat, (2, 3, 4))).int()
)
case("UnravelIndex", [flat[0], (2, 3, 4)], torch.tensor([1, 2, 2]))
