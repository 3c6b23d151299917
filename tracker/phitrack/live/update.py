"""One tracked picture, as a live session hands it out."""

import json
from dataclasses import asdict, dataclass

import cv2
import numpy as np

from phitrack.live.capture import LivePicture
from phitrack.tracking import Result

CONTOUR_TOLERANCE = 0.25  # pixels


@dataclass(frozen=True)
class Update:
    """A picture, and each object's result in it by label."""

    shot: LivePicture
    image: np.ndarray  # the shot's, with the backdrop applied
    results: dict[int, Result]
    dropped: int  # pictures so far that were never tracked

    def json_line(self) -> str:
        """What `phitrack live --headless` prints."""
        objects = [_describe(label, result) for label, result in self.results.items()]
        line = {"frame": self.shot.index, "time_s": round(self.shot.time, 4), "dropped": self.dropped}
        return json.dumps(line | {"objects": objects}, separators=(",", ":"), allow_nan=False)


def _describe(label: int, result: Result) -> dict[str, object]:
    seen = result.status in ("keyframe", "tracked")
    pose = asdict(result.pose) if seen else {}
    return {
        "object": label,
        "status": result.status,
        "confidence": _rounded(result.confidence),
        "hidden": _rounded(result.hidden),
        **{name: _rounded(pose[name]) if pose else None for name in ("x", "y", "scale", "angle_deg")},
        "mirrored": bool(pose["mirrored"]) if pose else None,
        "area_px": _rounded(result.area),
        "lambda": _rounded(result.coefficients) if seen else [],
        "contours": [
            _rounded(cv2.approxPolyDP(contour.astype(np.float32), CONTOUR_TOLERANCE, closed=True)[:, 0], 2)
            for contour in result.contours
        ],
    }


def _rounded(values: float | np.ndarray, digits: int = 4) -> object:
    return np.asarray(values, float).round(digits).tolist()
