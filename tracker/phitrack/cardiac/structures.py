"""The structures of a heart. Reading, following, measuring, drawing and the editor all go by this table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from phitrack.geometry import Outline
from phitrack.shape import ShapeModel
from phitrack.tracking import Result

Place = tuple[int, int]  # slice, phase


@dataclass(frozen=True)
class Structure:
    """A closed contour in each slice."""

    name: str
    title: str
    label: int
    """In `labels.nii.gz`, of what lies inside this contour and no earlier one. It is also the network's class."""
    inside: tuple[int, ...]
    """All the labels that the contour encloses."""
    model_file: str
    """Its shape prior on short axis."""
    prior_weight: float
    """A factor on `prior.weight`."""
    is_blood_pool: bool = False
    """Whether it is the convex hull of its blood."""

    @property
    def model(self) -> ShapeModel:
        """The shape prior."""
        return _model(self.model_file)


CAVITY = Structure("cavity", "Left endocardium", 1, (1,), "lv_model.npz", 3.0, is_blood_pool=True)
EPICARDIUM = Structure("epicardium", "Left epicardium", 2, (1, 2), "lv_model.npz", 10.0)
RIGHT = Structure("right cavity", "Right endocardium", 3, (3,), "rv_model.npz", 1.0)
STRUCTURES = (CAVITY, EPICARDIUM, RIGHT)

Outlines = Mapping[Structure, Mapping[Place, Outline]]
"""Of a reader's contours, an empty one says that the structure is not in that slice at that phase."""
StructureResults = Mapping[Structure, Mapping[Place, Result]]


@cache
def _model(name: str) -> ShapeModel:
    return ShapeModel.load(Path(__file__).with_name(name))
