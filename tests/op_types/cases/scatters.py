import torch

from . import case, rand, randn


def one_by_one(table, places, values, combine):
    result = table.clone()
    for place, value in zip(places, values, strict=True):
        result[place] = combine(result[place], value)
    return result


COMBINERS = {
    "Update": lambda _, value: value,
    "Add": torch.add,
    "Sub": torch.sub,
    "Max": torch.maximum,
    "Min": torch.minimum,
    "Mul": torch.mul,
    "Div": torch.div,
}
x, values = randn(3, 4, 2), rand(3, 4, 2) + 0.5
rows, coordinates = [2, 0, 2], [(2, 3), (0, 1), (2, 3)]
for name, combine in COMBINERS.items():
    result = one_by_one(x, rows, values, combine)
    case(f"Scatter{name}", [x, torch.tensor(rows), values], result).updating(var=result)
    if name in ("Update", "Add", "Sub"):
        case(f"Inplace{name}D", [x, values], result, indices=rows)
    if name not in ("Mul", "Div"):
        result = one_by_one(x, coordinates, values[:, 0], combine)
        inputs = [x, torch.tensor(coordinates).int(), values[:, 0]]
        case(f"ScatterNd{name}", inputs, result).updating(var=result)
        case(f"TensorScatter{name}", inputs, result)
totals = one_by_one(torch.zeros_like(x), coordinates, values[:, 0], torch.add)
case("ScatterNd", [torch.tensor(coordinates), values[:, 0].half(), (3, 4, 2)], totals.half())

index = torch.tensor([[[3, 0], [1, 2]]])
case("ScatterElements", [x, index, values], x.scatter(1, index, values), axis=1)
index = torch.tensor([[[3, 0], [3, 2]]])
for reduction, name in {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}.items():
    result = x.scatter_reduce(1, index, values, name)
    case("ScatterElements", [x, index, values], result, axis=1, reduction=reduction)
totals = torch.zeros_like(x).scatter_add(1, index, values)
case("CustGatherDGradV2", [x, index, values[:1, :2]], totals, dim=1)

best = x.argmax(1)
result = x.scatter(1, best[:, None], values[:, :1])
case("ArgMaxGrad", [x, best.int(), values[:, 0]], result, dimension=-2)

starts = [2, 0, 1]
result = torch.stack([x[i].slice_scatter(values[i, :2], 0, s, s + 2) for i, s in enumerate(starts)])
inputs = [x, torch.tensor(starts), values[:, :2]]
case("Scatter", inputs, result, reduce="update", axis=1).updating(var=result)

index = torch.tensor([1, 3, 1])
result = x.index_add(1, index, values[:, :3], alpha=5)
case("InplaceIndexAdd", [x, index, values[:, :3], 5.0], result, axis=1).updating(var=result)
result = x.index_add(1, index, values[:, :3]).half()
inputs = [x.half(), index, values[:, :3].half()]
case("InplaceIndexAdd", inputs, result, axis=1).updating(var=result)

result = x.index_add(1, index, values[:, :3])
inputs = [x, values[:, :3], (0, 1), (0, 1), [index]]
case("IndexPutV2", inputs, result, accumulate=True).updating(x=result)
both = [torch.tensor(rows), index]
result = x.index_put(both, values[0, 0])
case("IndexPutV2", [x, values[:1, :1, :], (1, 1), (0,), both], result).updating(x=result)
case("CustIndexPut", [x, values[:, 0], both], x.index_put(both, values[:, 0], True), accumulate=1)

case("CustIndexFill", [x, 1, index, torch.tensor(7.0)], x.index_fill(1, index, 7))
kept = torch.ones_like(x).index_fill(1, index, 0)
case("IndexFillD", [x / 0, kept, 7 - 7 * kept], (x / 0).index_fill(1, index, 7), dim=1)
case("MaskedScatter", [x, x[0] > 0, values], x.masked_scatter(x[0] > 0, values))

starts, ends, fillers = [[0, 1, 3], [1, 0, 0]], [[2, 1, 4], [3, 1, 0]], [5.0, 6.0]
result = x.clone()
for row, filler in enumerate(fillers):
    for batch in range(3):
        result[batch, starts[row][batch] : ends[row][batch]] = filler
case("MaskedFillRange", [x, *map(torch.tensor, (starts, ends, fillers))], result, axis=1)
