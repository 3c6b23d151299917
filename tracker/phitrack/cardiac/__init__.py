"""The ventricles' function from a cine study: find the heart, follow it, measure, report."""

from phitrack.cardiac.analysis import Analysis, analyse, find_ventricle, track_slice
from phitrack.cardiac.measures import measure
from phitrack.cardiac.outputs import write_results
from phitrack.cardiac.record import Measures
from phitrack.cardiac.run import run_study
from phitrack.cardiac.starts import read_contours
from phitrack.cardiac.stored import read_measures
from phitrack.io.medical import read_study

__all__ = [
    "Analysis",
    "Measures",
    "analyse",
    "find_ventricle",
    "measure",
    "read_contours",
    "read_measures",
    "read_study",
    "run_study",
    "track_slice",
    "write_results",
]
