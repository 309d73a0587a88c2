import re
import shutil
from pathlib import Path

import pytest

from tests.runtime.programs import run
from uncanny.op_project import template

ROOT = Path(__file__).parents[2]


def shell(folder, script, **options):
    return run(["bash", "-ec", f'cd "$0"\n{script}', folder], **options)


@pytest.fixture(scope="session")
def walkthrough(tmp_path_factory):
    """Runs the commands of the manual's page. Gives their folder, and what they printed."""
    folder = tmp_path_factory.mktemp("manual") / "it's a folder $x"
    shutil.copytree(
        ROOT / "examples" / "operator_project", folder / "examples" / "operator_project"
    )
    page = (ROOT / "docs" / "reference" / "operator-projects.md").read_text()
    return folder, shell(folder, "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))).stdout


@pytest.fixture(scope="session")
def probes(tmp_path_factory):
    """A folder like ASCEND_OPP_PATH, in which the project in data/ is installed."""
    folder = tmp_path_factory.mktemp("probes")
    shutil.copytree(Path(__file__).with_name("data"), folder, dirs_exist_ok=True)
    for name, text in template.project_files(["ascend910b"]).items():
        (folder / name).write_text(text.replace("customize", "probes"))
    shell(folder, "sh build.sh; ASCEND_OPP_PATH=$PWD/opp build_out/custom_opp_*.run")
    return folder / "opp"
