"""DICOM and NIfTI, read as loops of frames. pydicom and nibabel load only when a file needs them."""

from phitrack.io.medical.reading import is_medical, list_series, open_loop, read_label_volume, read_study, read_volume
from phitrack.io.medical.study import Loop, SeveralSeries, Study

__all__ = [
    "Loop",
    "SeveralSeries",
    "Study",
    "is_medical",
    "list_series",
    "open_loop",
    "read_label_volume",
    "read_study",
    "read_volume",
]
