"""The object in a loose box: a search over the whole box, and then the solver."""

from phitrack.segmentation.still import Segmentation, Stage, segment

__all__ = ["Segmentation", "Stage", "segment"]
