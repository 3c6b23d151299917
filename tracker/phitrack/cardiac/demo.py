"""`phitrack demo cardiac` and `phitrack demo echo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from phitrack.cardiac.analysis import analyse
from phitrack.cardiac.outputs import write_results
from phitrack.cardiac.run import run_study
from phitrack.geometry import Outline
from phitrack.io.medical import read_study
from phitrack.scenes.heart import Heart

# The left ventricle at end-diastole in pydicom's loop, as (x, y) points. It is model-labelled.
ECHO_PHASE = 20
ECHO_CAVITY = np.array([
    (162, 136), (159, 120), (155, 102), (153, 85), (155, 70), (158, 64), (163, 59), (168, 57), (174, 56), (180, 58),
    (185, 61), (195, 74), (203, 91), (207, 110), (206, 125), (204, 134),
])  # fmt: skip


def demo_cardiac(out: Path, force: bool = False) -> dict[str, Any]:
    """Analyse a generated study into `out`, and keep it in `out/study`. `force` replaces earlier results."""
    heart = Heart()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch) if (out / "study").exists() else out / "study"
        heart.save(folder)
        return run_study(folder, out, force=force) | {"true_ef_percent": heart.ef_percent}


def demo_echo(out: Path, force: bool = False) -> dict[str, Any]:
    """Analyse pydicom's real apical loop into `out`. `force` replaces earlier results."""
    from pydicom import examples

    analysis = analyse(read_study(examples.get_path("ybr_color")), {(0, ECHO_PHASE): Outline.from_polygon(ECHO_CAVITY)})
    write_results(analysis, out, force)
    return analysis.row()
