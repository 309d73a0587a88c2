import torch
import torch.nn.functional as F

from . import case, gradients, randn

table = randn(4, 3)
shard = torch.cat([torch.zeros(2, 3), table, torch.zeros(2, 3)])
ids = torch.tensor([[1, 2], [5, 6]])
case("EmbeddingLookup", [table.half(), ids.int(), torch.tensor(2)], shard[ids].half())

ids = torch.tensor([[1, 3, 1], [0, 2, 1]])
options = {"padding_idx": 2, "scale_grad_by_freq": True}
_, upstream, gradient = gradients(lambda table: F.embedding(ids, table, **options), table)
case("EmbeddingDenseGrad", [upstream.half(), ids], gradient.half(), num_weights=4, **options)

flat, offsets = ids.flatten(), torch.tensor([0, 2, 2])
bag_of_index, sizes = torch.tensor([0, 0, 2, 2, 2, 2]), torch.tensor([2, 0, 4])
means = F.embedding_bag(flat, table, offsets).half()
outputs = [means, bag_of_index.int(), sizes.int(), torch.zeros(3).int()]
case("EmbeddingBag", [table.half(), flat.int(), offsets.int()], outputs)
maxima, _, _, sources = torch.embedding_bag(table, flat, offsets, mode=2)
case("EmbeddingBag", [table, flat, offsets], [maxima, None, sizes, sources], mode="max")
options = {"mode": "sum", "include_last_offset": True, "padding_idx": 3}
offsets, factors = torch.tensor([0, 2, 6]), randn(6)
sums = F.embedding_bag(flat, table, offsets, per_sample_weights=factors, **options)
case("EmbeddingBag", [table, flat, offsets, factors], sums, **options)
case("EmbeddingBag", [table, ids], F.embedding_bag(ids, table))
