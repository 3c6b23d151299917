"""The frame loop. It never opens a file."""

from phitrack.tracking.multi import MultiTracker, label_map
from phitrack.tracking.result import Result, ResultStatus
from phitrack.tracking.tracker import Tracker, warm_up

__all__ = ["MultiTracker", "Result", "ResultStatus", "Tracker", "label_map", "warm_up"]
