"""The left ventricle's function, from a cine study."""

from phitrack.cardiac.measures import Measures, measure

__all__ = ["Measures", "measure"]
