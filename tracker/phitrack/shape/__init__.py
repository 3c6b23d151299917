"""The shape prior: a statistical model of signed distance functions."""

from phitrack.shape.model import ShapeModel

__all__ = ["ShapeModel"]
