import numpy as np
import pytest
from PIL import Image

from phitrack.io.medical import Loop, Study
from phitrack.io.medical.study import to_bytes
from phitrack.scenes.heart import Heart


@pytest.fixture(scope="session")
def heart():
    return Heart(ef_percent=55, slices=4, phases=10, size=96)


@pytest.fixture(scope="session")
def exported(heart, tmp_path_factory):
    """The generated study in `dicom`, with its true end-diastolic masks in `ed`."""
    folder = tmp_path_factory.mktemp("exported")
    (folder / "ed").mkdir()
    for level, files in enumerate(heart.save(folder / "dicom")):
        Image.fromarray(heart.cavity(level, 0)).save(folder / "ed" / f"{files[0].stem}.png")
    return folder


@pytest.fixture(scope="session")
def study_of():
    """A generated heart as a study, without the way through files."""

    def make(heart):
        loops = [np.array([heart.image(s, p) for p in range(heart.phases)]) for s in range(heart.slices)]
        return Study(
            tuple(Loop(to_bytes(loop)) for loop in loops),
            spacing_mm=(heart.pixel_mm, heart.pixel_mm),
            positions_mm=tuple(level * heart.step_mm for level in range(heart.slices)),
            cyclic=True,
        )

    return make
