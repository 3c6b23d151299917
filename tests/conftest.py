import os
import subprocess
import sys
from pathlib import Path

import pytest

from phitrack.networks import WeightsUnavailable, load_sam2
from phitrack.tracking import warm_up

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def pytest_addoption(parser):
    default = os.environ.get("PHITRACK_DATA", Path(__file__).parents[2] / "shared/data")
    parser.addoption("--data", type=Path, default=default, help="The folder of real evaluation data.")


@pytest.fixture(scope="session")
def data(request):
    folder = Path(request.config.getoption("--data"))
    if not folder.is_dir():
        pytest.skip("the real evaluation data is absent; name its folder with --data=DIR")
    return folder


@pytest.fixture(scope="session")
def sam2():
    try:
        return load_sam2()
    except WeightsUnavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def cli():
    """Run the installed command as a user would, and check how it exits."""
    warm_up()  # So that no command has to say that it is compiling.

    def run(*args, fails=False):
        command = [Path(sys.executable).with_name("phitrack"), *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert bool(done.returncode) == fails, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
