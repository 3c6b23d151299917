"""The left ventricle's function from a cine study: start, track each slice, measure, report."""

from phitrack.cardiac.analysis import Analysis, analyse
from phitrack.cardiac.cycle import track_slice
from phitrack.cardiac.finding import find_ventricle
from phitrack.cardiac.measures import measure
from phitrack.cardiac.outputs import read_measures, write_results
from phitrack.cardiac.record import Measures
from phitrack.cardiac.run import run_study
from phitrack.cardiac.starts import read_contours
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
