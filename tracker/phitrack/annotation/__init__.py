"""Annotation projects: keyframes, corrections and exports, without a window."""

from phitrack.annotation.facts import Edit
from phitrack.annotation.location import MissingSource
from phitrack.annotation.project import SUFFIX, Project
from phitrack.annotation.saved import export_saved
from phitrack.annotation.series import ShapeSeries
from phitrack.annotation.study import StudyProject, is_study
from phitrack.annotation.tracks import Status, Timeline
from phitrack.io.exchange import TrackedObject

__all__ = [
    "SUFFIX",
    "Edit",
    "MissingSource",
    "Project",
    "ShapeSeries",
    "Status",
    "StudyProject",
    "Timeline",
    "TrackedObject",
    "export_saved",
    "is_study",
]
