import torch
import torch.nn.functional as F

from . import case, gradients, randn

x = randn(3, 4, 5)
view = (2, 3), (7, 2), 4
case("AsStrided", [x, *view], x.as_strided(*view))
source = randn(8)
written = x.as_strided_scatter(source.as_strided((2, 3), (1, 2), 1), *view)
case("ViewCopy", [x, *view, source, (2, 3), (1, 2), 1], written)
repeated = x.as_strided_scatter(source[:3].expand(2, 3), *view)
case("ViewCopy", [x, *view, source, (3,), (1,), 0], repeated)

box, upstream, gradient = gradients(lambda x: x[1:3, 2:, :1], x)
case("Slice", [x, (1, 2, 0), (2, -1, 1)], box)
case("CustSliceGrad", [upstream, x, (1, 2, 0), (2, -1, 1)], gradient)

for part, bounds, masks in [
    (
        lambda x: x[:2, 1:, 1:5:3],
        [(1, 1, 1), (2, 2, 5), (1, 1, 3)],
        {"begin_mask": 1, "end_mask": 2},
    ),
    (
        lambda x: x[None, ..., 3],
        [(0, 0, 3), (0, 0, 4), (1, 1, 1)],
        {"new_axis_mask": 1, "ellipsis_mask": 2, "shrink_axis_mask": 4},
    ),
]:
    box, upstream, gradient = gradients(part, x)
    case("StridedSlice", [x, *bounds], box, **masks)
    case("StridedSliceGrad", [(3, 4, 5), *bounds, upstream], gradient, **masks)

case("StridedSliceV2", [x, (1, -3), (2**31 - 1, -1)], x[1:, -3:-1])
case("StridedSliceV2", [x, 3, -9, -1, -2], x[..., [3, 1]])
case("StridedSliceV2", [x, -9, -9, 0, -1], x[:0])

wide, narrow = randn(1, 40, 1, 2, dtype=torch.float16), randn(1, 48, 1, 2, dtype=torch.float16)
total = F.pad(wide[:, 32:], (0, 0, 0, 0, 0, 8)) + narrow[:, 16:32]
case("StrideAdd", [wide, narrow], total, x1_c1_offset=2, x2_c1_offset=1, c1_len=1)
