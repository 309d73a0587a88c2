"""A program for msrun. Each rank writes its results to RANK.json.

msrun ... ranks.py data_parallel|auto_parallel|shard|steps
"""

import json
import sys
from pathlib import Path

import mindspore as ms
from mindspore import nn, ops
from mindspore.communication import get_group_size, get_rank, init

from tests.mindspore_client import stepping
from tests.mindspore_client.jobs import normal, set_mode, with_fixed_weights
from tests.mindspore_client.training import Losses, batches

BATCH = 16


class ShardedProduct(nn.Cell):
    def __init__(self, ranks):
        super().__init__()
        self.product = ops.MatMul().shard(((ranks, 1), (1, 1)))

    def construct(self, x, w):
        return self.product(x, w)


def train(rank=0, size=1):
    """The losses of three steps on this rank's part of each batch."""
    set_mode("graph")
    network = with_fixed_weights(nn.SequentialCell(nn.Dense(8, 16), nn.ReLU(), nn.Dense(16, 10)))
    optimizer = nn.Momentum(network.trainable_params(), 0.1, 0.9)
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    data = batches(normal(3 * BATCH, 8), BATCH // size)
    mine = ms.dataset.GeneratorDataset(
        list(data.create_tuple_iterator(num_epochs=1, output_numpy=True))[rank::size],
        ["x", "y"],
        shuffle=False,
    )
    losses = Losses()
    ms.Model(network, loss, optimizer).train(1, mine, losses, dataset_sink_mode=False)
    return losses.values


def main(mode):
    ms.set_device("Ascend")
    set_mode("graph")
    init()
    rank, size = get_rank(), get_group_size()
    if mode == "shard":
        ms.set_auto_parallel_context(
            parallel_mode=ms.ParallelMode.SEMI_AUTO_PARALLEL, device_num=size, full_batch=True
        )
        x, w = normal(BATCH, 8), normal(8, 4, seed=1)
        ours = ShardedProduct(size)(ms.Tensor(x), ms.Tensor(w)).asnumpy()
        result = [ours.tolist(), (x @ w).tolist()]
    elif mode == "steps":
        # With one batch for all ranks, the mean of their gradients is each one's own.
        ms.set_auto_parallel_context(parallel_mode="data_parallel", gradients_mean=True)
        result = stepping.train("convolutional", "Momentum", "graph")
    else:
        ms.set_auto_parallel_context(parallel_mode=mode, gradients_mean=True, full_batch=False)
        result = train(rank, size)
    Path(f"{rank}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
