"""Annotation projects: keyframes, corrections and exports, without a window."""

from phitrack.annotation.location import ChangedSource, MissingSource, MissingStudy
from phitrack.annotation.project import Project
from phitrack.annotation.review import Doubt
from phitrack.annotation.saved import export_saved
from phitrack.annotation.series import ShapeSeries
from phitrack.annotation.store import Edit
from phitrack.annotation.study import is_study
from phitrack.annotation.study_project import StudyProject
from phitrack.annotation.tracks import Status, Timeline
from phitrack.io.database import SUFFIX
from phitrack.io.exchange import TrackedObject

__all__ = [
    "SUFFIX",
    "ChangedSource",
    "Doubt",
    "Edit",
    "MissingSource",
    "MissingStudy",
    "Project",
    "ShapeSeries",
    "Status",
    "StudyProject",
    "Timeline",
    "TrackedObject",
    "export_saved",
    "is_study",
]
