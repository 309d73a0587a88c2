import json

from .running import run

# The CPU's own hue has only 8 bits.
TOLERANCES = {"AdjustHue": 6, "Normalize": 1e-5}


def test_each_transform_on_ascend_matches_its_cpu_twin():
    said = run("python", "-m", "tests.mindspore_client.transforms").stdout
    errors = json.loads(said.splitlines()[-1])
    assert len(dict(errors)) == 24
    assert [(name, error) for name, error in errors if error > TOLERANCES.get(name, 2)] == []
