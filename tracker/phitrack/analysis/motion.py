"""An object's position and speed over the ground."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from phitrack.analysis.camera import BackgroundStep
from phitrack.analysis.scale import Scale
from phitrack.geometry import CroppedMask

SMOOTHING = 2.0
"""In frames: the deviation of the Gaussian over which a velocity is averaged."""

CUT = 0.3
"""An object is cut by the frame's edge if it runs along it for this share of the root of its area. A toe does not."""


@dataclass(frozen=True)
class Motion:
    """Lengths are in `unit`, on the first frame's axes with y down. The arrays have an entry for each frame, or NaN."""

    unit: str
    x: np.ndarray
    y: np.ndarray
    speed: np.ndarray
    """In `unit` a second."""
    mean_speed: float
    """Along the path, without the sway that a gait adds to it."""
    unmeasured: int
    """The frames whose step from the last is not known, as the background could not be followed. The path skips it."""


class GroundPath:
    """Collects the steps of one object over the ground, through this `count` of frames of this `shape`."""

    def __init__(self, count: int, shape: tuple[int, int]) -> None:
        self._shape, self._index = shape, 0
        self._steps = np.full(count, np.nan, complex)
        self._shown, self._cut = np.zeros(count, bool), np.zeros(count, bool)
        self._start: complex | None = None
        self._view = 1 + 0j  # The camera's zoom and roll since the first frame.
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # Where its last centre and feet are now.

    def add(self, background: BackgroundStep | None, centre: np.ndarray | None, mask: CroppedMask | None) -> None:
        """Take in the next frame: the `background`'s step to it, and the object's `centre` and `mask` if it shows."""
        if background is None:
            self._last = None
        else:
            self._view *= background.turn
            if self._last is not None:
                self._last = background.carry(*self._last), background.carry(self._last[1], self._last[1])
        if centre is not None:
            if self._last is not None:
                self._steps[self._index] = complex(*(centre - self._last[0])) / self._view
            self._start = complex(*centre) / self._view if self._start is None else self._start
            self._shown[self._index], self._cut[self._index] = True, bool(mask and _is_cut(mask, self._shape))
            self._last = centre, np.array([centre[0], mask.slices[0].stop if mask else centre[1]])
        self._index += 1

    @property
    def points(self) -> np.ndarray | None:
        """(x, y) in pixels, in each frame where the object shows. None if no step is known."""
        if self._start is None or np.isnan(self._steps).all():
            return None
        places = (self._start + np.nan_to_num(self._steps).cumsum())[self._shown]
        return np.column_stack([places.real, places.imag])

    def motion(self, times: np.ndarray, scale: Scale, pixel_aspect: float, sway_s: float) -> Motion | None:
        """The motion at these `times` in the unit of `scale`, or None if no speed is known.

        `pixel_aspect` is a pixel's width over its height, and `sway_s` the period of the object's gait, or 0.
        """
        # The centre of what the frame's edge cuts off moves at half speed, so it counts only if that is the rule.
        whole = self._shown & ~self._cut if 2 * self._cut.sum() < self._shown.sum() else self._shown
        usable = whole[1:] & whole[:-1] & np.isfinite(self._steps[1:])
        if (points := self.points) is None or not usable.any():
            return None
        lengths = scale.length * np.array([pixel_aspect, 1])
        steps = np.column_stack([self._steps.real, self._steps.imag])[1:] * lengths
        timed = np.where(usable[:, None], np.column_stack([steps, np.diff(times)]), 0)
        around = np.pad(timed, ((1, 0), (0, 0))) + np.pad(timed, ((0, 1), (0, 0)))  # The steps to a frame and from it.
        known = around[:, 2] > 0

        def speeds(frames: float) -> np.ndarray:
            x, y, seconds = gaussian_filter1d(around, frames, axis=0, mode="constant").T
            return np.hypot(x, y) / np.where(known, seconds, np.nan)

        steady = speeds(max(SMOOTHING, sway_s / 2 / np.median(np.diff(times))))
        x, y = places = np.full((2, len(times)), np.nan)
        places[:, self._shown] = (points * lengths).T
        mean = float(np.average(steady[known], weights=around[known, 2]))
        return Motion(scale.unit, x, y, speeds(SMOOTHING), mean, int(np.isnan(self._steps[self._shown][1:]).sum()))


def _is_cut(mask: CroppedMask, shape: tuple[int, int]) -> bool:
    (rows, columns), pixels = mask.slices, mask.pixels
    sides = pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]
    at_edge = rows.start == 0, rows.stop == shape[0], columns.start == 0, columns.stop == shape[1]
    return sum(int(side.sum()) for side, touches in zip(sides, at_edge, strict=True) if touches) > CUT * mask.area**0.5
