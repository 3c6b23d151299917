"""What the coefficients are for: the cycle, the speed and the shared shape of the objects in runs and projects."""

from phitrack.analysis.analysing import analyse
from phitrack.analysis.cycle import Cycle
from phitrack.analysis.motion import Motion
from phitrack.analysis.result import ShapeAnalysis
from phitrack.analysis.scale import Scale
from phitrack.analysis.subjects import Subject

__all__ = ["Cycle", "Motion", "Scale", "ShapeAnalysis", "Subject", "analyse"]
