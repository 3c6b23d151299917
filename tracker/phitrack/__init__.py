"""Follow an object's outline through video with a level set and a learnt shape prior."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phitrack.analysis import analyse as analyse
    from phitrack.errors import InputError as InputError
    from phitrack.geometry import Outline as Outline
    from phitrack.geometry import Pose as Pose
    from phitrack.io import open_source as open_source
    from phitrack.pipeline import track as track
    from phitrack.segmentation import Click as Click
    from phitrack.segmentation import Prompt as Prompt
    from phitrack.segmentation import Segmenter as Segmenter
    from phitrack.segmentation import segment as segment
    from phitrack.settings import Settings as Settings
    from phitrack.settings import load_settings as load_settings
    from phitrack.shape import ShapeModel as ShapeModel
    from phitrack.tracking import MultiTracker as MultiTracker
    from phitrack.tracking import Result as Result
    from phitrack.tracking import Tracker as Tracker

# Imported on first use: numba and OpenCV take longer to load than `phitrack --help` may.
_MODULES = {
    "analyse": "analysis",
    "InputError": "errors",
    "Outline": "geometry",
    "Pose": "geometry",
    "open_source": "io",
    "track": "pipeline",
    "Click": "segmentation",
    "Prompt": "segmentation",
    "Segmenter": "segmentation",
    "segment": "segmentation",
    "Settings": "settings",
    "load_settings": "settings",
    "ShapeModel": "shape",
    "MultiTracker": "tracking",
    "Result": "tracking",
    "Tracker": "tracking",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'phitrack' has no attribute {name!r}")
    return getattr(importlib.import_module(f"phitrack.{_MODULES[name]}"), name)
