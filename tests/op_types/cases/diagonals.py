import torch
import torch.nn.functional as F

from . import case, gradients, randint, randn

size = {"row": 3, "col": 4}
case("CustTrilIndices", [], torch.tril_indices(3, 4).int(), **size)
case("CustTrilIndices", [], torch.tril_indices(3, 4, -1), offset=-1, dtype=torch.int64, **size)
case("CustTriuIndices", [], torch.triu_indices(3, 4, 2), offset=2, dtype=torch.int64, **size)
case("CustTriuIndices", [], torch.triu_indices(3, 4, -5).int(), offset=-5, **size)

x = randn(2, 3, 4)
case("MatrixBandPart", [x, 1, 0], x.triu(-1).tril())
case("MatrixBandPart", [x, -1, 1], x.tril(1))

case("Eye", [], torch.eye(3), num_rows=3)
stacked = torch.eye(3, 2).half().expand(2, 3, 2)
case("Eye", [], stacked, num_rows=3, num_columns=2, batch_shape=[2], dtype=torch.float16)

spread = x[0].flatten().diag().reshape(3, 4, 3, 4)
case("Diag", [x[0]], spread)
case("Diag", [x[0, 0]], x[0, 0].diag(-1), diagonal=-1)
case("DiagPart", [spread], x[0])
case("DiagPart", [x[0]], x[0].diag(2), diagonal=2)


def packed(align, filler):
    """The diagonals 2 to -1 of x, each in a row of three."""
    above, below = align.split("_")
    rows = []
    for shift in (2, 1, 0, -1):
        diagonal = x.diagonal(shift, 1, 2)
        missing = 3 - diagonal.shape[-1]
        is_left = (above if shift > 0 else below) == "LEFT"
        rows.append(F.pad(diagonal, (0, missing) if is_left else (missing, 0), value=filler))
    return torch.stack(rows, 1)


in_band = torch.ones(3, 4).triu(-1).tril(2).bool()
for align in ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"):
    band = packed(align, 9.0)
    case("MatrixDiagPartV3", [x, (-1, 2), 9.0], band, align=align)
    case("MatrixDiagV3", [band, (-1, 2), -1, 4, 5.0], x.where(in_band, 5), align=align)
    case("MatrixSetDiagV3", [-x, band, (-1, 2)], x.where(in_band, -x), align=align)
case("MatrixDiagPartV3", [x, -1, 0.0], x.diagonal(-1, 1, 2))
case("MatrixDiagV3", [x[0].half(), 1, -1, -1, 0.0], x[0].half().diag_embed(1))

tall = randn(7, 2)
case("FillDiagonal", [tall], tall.clone().fill_diagonal_(1.5), fill_value=1.5)
case("FillDiagonal", [tall], tall.clone().fill_diagonal_(2, True), fill_value=2.0, wrap=True)

trace, upstream, gradient = gradients(torch.trace, x[0])
case("Trace", [x[0].half()], trace.half())
small = randint(100, 127, 3, 3, dtype=torch.int8)
case("Trace", [small], small.trace())
case("CustTraceGrad", [upstream, (3, 4)], gradient)
trace, upstream, gradient = gradients(lambda x: x.diagonal(-1, 2, 0).sum(-1), x)
case("CustTraceV2", [x, -1, 2, 0], trace)
case("CustTraceV2Grad", [upstream, (2, 3, 4), -1, 2, 0], gradient)
