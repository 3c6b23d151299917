"""Where the solver begins in a new frame."""

import math
from dataclasses import replace

import numpy as np

from phitrack.geometry import Box, Outline, Pose, Window
from phitrack.motion import gait
from phitrack.motion.flow import measure_flow
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.solver import Prior
from phitrack.terms import View
from phitrack.terms.images import exposed, window_image
from phitrack.tracking.track import Track

MOSTLY_SEEN = 0.1
"""Up to this hidden share, the image says more about λ than λ's past does."""
_INERTIA = 10.0
_MISFIT = 1.5
"""The error, in model pixels, at which a model that does not fit this object has lost half its weight."""
_GAIN_MEMORY=.998
_H0,_H1=.2,.5
_SPEED=.3
_KEPT = 0.4


def look(frame: np.ndarray, box: Box, settings: Settings) -> tuple[Window, np.ndarray]:
    """The window for an object in this box, and the frame on it."""
    options = settings.window
    window = Window.around(box, options.margin, options.size**2, frame.shape, options.finest)
    return window, window_image(frame, window, options.denoise)


def follow(
    frame: np.ndarray, track: Track, expected: Pose, model: ShapeModel, settings: Settings
) -> tuple[View, Prior]:
    """Move the window to the expected pose, and carry φ and the pose along the flow that remains."""
    last = track.window.moved(expected.x - track.pose.x, expected.y - track.pose.y)
    x, y, width, height = Outline(last, np.maximum(track.whole, track.lately - _KEPT)).box
    # The faster the object, the further the prediction may be off.
    dx, dy = _SPEED * abs(expected.x - track.pose.x), _SPEED * abs(expected.y - track.pose.y)
    window, image = look(frame, (x - dx, y - dy, width + 2 * dx, height + 2 * dy), settings)
    flow = measure_flow(last, track.image, track.phi, window, exposed(image, track.gain), settings.motion)
    gain = min(max((track.gain / flow.brightening(255 * min(track.gain, 1))) ** _GAIN_MEMORY, 0.25), 4) if settings.motion.exposure else 1.0
    trust = min(max((_H1 - track.hidden) / (_H1-_H0), 0), 1) if settings.motion.kalman else 1.0
    flow = replace(flow, now=exposed(image, gain), trust=trust)
    view = View(frame, window, flow.now, flow.phi, flow, gain, window.sample(track.lately, flow.of_object, outside=0))
    weight = 1 / (1 + (track.misfit / _MISFIT) ** 4) if settings.prior.adaptive else 1.0
    pose = _carried(track, window, flow.of_object)
    return view, Prior(model, pose, _coefficients(track, model), weight, inertia=_INERTIA)


def arrive(frame: np.ndarray, track: Track, box: Box, model: ShapeModel, settings: Settings) -> tuple[View, Prior]:
    """Begin afresh, with the last shape, where a search suggests."""
    window, image = look(frame, box, settings)
    pose = replace(track.pose, x=box[0] + box[2] / 2, y=box[1] + box[3] / 2)
    rows, columns = np.indices(window.shape, np.float32)
    x, y = window.to_grid(np.array([pose.x, pose.y])).tolist()
    width, height = box[2] / 2 / window.step, box[3] / 2 / window.step
    ellipse = (1 - np.hypot((columns - x) / width, (rows - y) / height)) * min(width, height)
    view = View(frame, window, exposed(image, track.gain), ellipse, gain=track.gain, lately=np.clip(ellipse + 0.5, 0, 1))
    return view, Prior(model, pose, _coefficients(track, model), weight=0.0, inertia=_INERTIA)


def _coefficients(track: Track, model: ShapeModel) -> np.ndarray:
    if track.hidden <= MOSTLY_SEEN and not track.missed:
        return track.history[-1]
    return gait.next_coefficients(track.history, model.shares, 1 + track.missed)


def _carried(track: Track, window: Window, motion: np.ndarray) -> Pose:
    (a, b, tx), (c, d, ty) = motion.tolist()
    determinant = max(a * d - b * c, 1e-3)
    x, y = (track.window.to_grid(np.array([track.pose.x, track.pose.y])) - (tx, ty)).tolist()
    x, y = window.to_image(np.array([d * x - b * y, a * y - c * x]) / determinant).tolist()
    growth = min(max(window.step / track.window.step / math.sqrt(determinant), 0.9), 1.1)
    return replace(track.pose, x=x, y=y, scale=track.pose.scale * growth)
