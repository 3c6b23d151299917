"""The shape prior: a statistical model of signed distance functions."""

from phitrack.shape.model import ShapeModel
from phitrack.shape.sample import ShapeSample

__all__ = ["ShapeModel", "ShapeSample"]
