import shutil
from pathlib import Path

import pytest

from tests.guides.pages import commands_of
from tests.runtime.programs import run
from uncanny.op_project import template

ROOT = Path(__file__).parents[2]


def shell(folder, script, **options):
    return run(["bash", "-ec", f'cd "$0"\n{script}', folder], **options)


@pytest.fixture(scope="session")
def walkthrough(tmp_path_factory):
    """Runs the commands of the guide. Gives their folder, and what they printed."""
    folder = tmp_path_factory.mktemp("manual") / "it's a folder $x"
    folder.mkdir()
    return folder, shell(folder, commands_of("write-a-kernel")).stdout


@pytest.fixture(scope="session")
def probes(tmp_path_factory):
    """A folder like ASCEND_OPP_PATH, in which the project in data/ is installed."""
    folder = tmp_path_factory.mktemp("probes")
    shutil.copytree(Path(__file__).with_name("data"), folder, dirs_exist_ok=True)
    for name, text in template.project_files(["ascend910b"]).items():
        (folder / name).write_text(text.replace("customize", "probes"))
    shell(folder, "sh build.sh; ASCEND_OPP_PATH=$PWD/opp build_out/custom_opp_*.run")
    return folder / "opp"
