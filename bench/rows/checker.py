"""The cost of `uncanny run --check`: a training step with the checker, against one without."""

import os
from functools import partial
from multiprocessing.connection import Connection

import torch
from torch import Tensor

from bench.contest import Contest, Row, Side
from bench.eager import NPU
from bench.server import Handler, start_server
from bench.workload import vision
from uncanny.tree import Tree


def trainer(name: str, batch: int) -> Handler:
    """Trains one step for each order, and answers with the loss."""
    torch.manual_seed(0)
    step = vision(name, batch, training=True).side(NPU, "fp32").run
    return lambda _: step().item()


def train_once(server: Connection) -> Tensor:
    server.send(None)
    return torch.tensor(server.recv())


def contest(name: str, batch: int) -> Contest:
    def side(label: str, check: str) -> Side:
        variables = os.environ | {"UNCANNY_CHECK": check}
        Tree.find().export_to(variables)
        server = start_server(partial(trainer, name, batch), variables)
        return Side(label, partial(train_once, server))

    return Contest(side("checked", "1"), [side("unchecked", "0")])


ROWS = [Row("resnet50-train-b8-check", partial(contest, "resnet50", 8), 0.5)]
