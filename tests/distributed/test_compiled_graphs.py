from tests.distributed.failure_jobs import NO_WATCHDOG
from tests.distributed.ranks import run


def test_collectives_in_compiled_graphs(tmp_path):
    run("graph_jobs:everything", 2, tmp_path, **NO_WATCHDOG)
