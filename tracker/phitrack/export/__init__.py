"""Writing a run or a project out: as `track`'s own results, as mattes, or in another tool's format."""

from phitrack.export.formats import FORMATS, ExportFormat, format_name
from phitrack.export.names import clip_name, default_folder
from phitrack.export.runs import finished_run, run_annotations
from phitrack.export.writing import export, replaceable, what_is_missing

__all__ = [
    "FORMATS",
    "ExportFormat",
    "clip_name",
    "default_folder",
    "export",
    "finished_run",
    "format_name",
    "replaceable",
    "run_annotations",
    "what_is_missing",
]
