"""`phitrack demo cardiac` and `phitrack demo echo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from phitrack.cardiac.analysis import analyse
from phitrack.cardiac.outputs import check_out, write_results
from phitrack.cardiac.run import run_study
from phitrack.geometry import Outline
from phitrack.io.medical import read_study
from phitrack.scenes.heart import Heart

# The left ventricle in the first frame of pydicom's loop, as (x, y) points. It is model-labelled.
ECHO_CAVITY = np.array([
    (153, 128), (152, 112), (150, 96), (150, 80), (153, 66), (160, 57), (170, 54), (180, 58), (188, 69),
    (194, 84), (197, 100), (197, 114), (195, 126), (174, 128),
])  # fmt: skip


def demo_cardiac(out: Path, force: bool = False) -> dict[str, Any]:
    """Generate a DICOM study, and analyse it from one click. The study stays in `out/study`, unless that exists."""
    check_out(out, force)
    heart = Heart()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch) if (out / "study").exists() else out / "study"
        heart.save(folder)
        return run_study(folder, out, point=heart.centre, force=force) | {"true_ef_percent": heart.ef_percent}


def demo_echo(out: Path, force: bool = False) -> dict[str, Any]:
    """Analyse the real apical loop that pydicom ships. Its calibration does not fit it, so it has no millilitres."""
    from pydicom import examples

    check_out(out, force)
    analysis = analyse(read_study(examples.get_path("ybr_color")), {(0, 0): Outline.from_polygon(ECHO_CAVITY)})
    write_results(analysis, out, force)
    return analysis.measures.scalars()
