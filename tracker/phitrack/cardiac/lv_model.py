"""The shipped shape model of the left ventricle's cavity in short axis, and the script that builds it:

    python -m phitrack.cardiac.lv_model FOLDER_OF_MASKS

It was built from the Sunnybrook Cardiac Data's contours of 39 patients (CC0): Radau et al., "Evaluation Framework for
Algorithms Segmenting Short Axis Cardiac MRI", The MIDAS Journal, 2009.
"""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from phitrack.io import read_masks
from phitrack.shape import ShapeModel

FILE = Path(__file__).with_suffix(".npz")
MODES = 8


@cache
def lv_model() -> ShapeModel:
    return ShapeModel.load(FILE)


def build(masks: Path) -> ShapeModel:
    model = ShapeModel.from_masks(read_masks(masks), modes=MODES, mirror=False)
    return replace(model, examples=model.examples[:6])


if __name__ == "__main__":
    build(Path(sys.argv[1])).save(FILE)
