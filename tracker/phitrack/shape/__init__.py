"""The shape prior: a statistical model of signed distance functions."""

from phitrack.shape.model import ShapeModel
from phitrack.shape.sequence import Projector

__all__ = ["Projector", "ShapeModel"]
