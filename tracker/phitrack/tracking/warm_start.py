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
from phitrack.terms.images import exposed, window_images
from phitrack.tracking.track import Track

_INERTIA = 10.0
_MISFIT = 1.2
"""The error, in model pixels, at which a model that does not fit this object has lost half its weight."""
_GAIN_MEMORY = 0.998
"""The gain slowly returns to 1, so that its errors do not add up."""
_TRUSTED, _UNTRUSTED = 0.2, 0.5
"""Between these hidden shares, the object's motion passes from its flow to the prediction."""


def look(frame: np.ndarray, box: Box, settings: Settings, gain: float = 1.0) -> View:
    """The frame through the window for an object in this box. Its φ is still to be filled in."""
    options = settings.window
    window = Window.around(box, options.margin, options.size**2, frame.shape, options.finest)
    image, fine = window_images(frame, window, options.denoise)
    return View(frame, window, exposed(image, gain), np.zeros((0, 0), np.float32), gain=gain, fine=fine)


def follow(frame: np.ndarray, track: Track, expected: Pose, settings: Settings) -> View:
    """Move the window to the expected pose, and carry φ along the flow that remains."""
    dx, dy = expected.x - track.pose.x, expected.y - track.pose.y
    last = track.window.moved(dx, dy)
    x, y, width, height = Outline(last, np.maximum(track.whole, track.lately - 0.4)).box
    # The faster the object, the further the prediction may be off.
    dx, dy = 0.3 * abs(dx), 0.3 * abs(dy)
    view = look(frame, (x - dx, y - dy, width + 2 * dx, height + 2 * dy), settings)
    gain, motion = track.gain, settings.motion
    trust = min(max((_UNTRUSTED - track.hidden) / (_UNTRUSTED - _TRUSTED), 0), 1) if motion.kalman else 1.0
    flow = measure_flow(last, track.image, track.phi, view.window, exposed(view.image, gain), motion)
    flow.trust = trust
    if motion.exposure:
        gain = min(max((gain / flow.brightening(255 * min(gain, 1))) ** _GAIN_MEMORY, 0.25), 4)
        flow.now = exposed(view.image, gain)
    lately = view.window.sample(track.lately, flow.of_object, outside=0)
    return View(frame, view.window, flow.now, flow.phi, flow, lately, gain, view.fine)


def arrive(frame: np.ndarray, track: Track, box: Box, settings: Settings) -> View:
    """Begin afresh, from the ellipse in the box that a search suggests."""
    view = look(frame, box, settings, track.gain)
    rows, columns = np.indices(view.window.shape, np.float32)
    x, y = view.window.to_grid(np.array([box[0] + box[2] / 2, box[1] + box[3] / 2])).tolist()
    across, down = box[2] / 2 / view.window.step, box[3] / 2 / view.window.step
    ellipse = (1 - np.hypot((columns - x) / across, (rows - y) / down)) * min(across, down)
    return replace(view, phi=ellipse, lately=np.clip(ellipse + 0.5, 0, 1))


def expected_prior(view: View, track: Track, model: ShapeModel, settings: Settings) -> Prior:
    """The last pose and λ, brought into this frame."""
    seen = track.mostly_seen and not track.missed
    coefficients = track.history[-1] if seen else gait.next_coefficients(track.history, model.shares, 1 + track.missed)
    if view.flow is None:
        x, y, width, height = Outline(view.window, view.phi).box
        return Prior(model, replace(track.pose, x=x + width / 2, y=y + height / 2), coefficients, 0.0, inertia=_INERTIA)
    weight = 1 / (1 + (track.misfit / _MISFIT) ** 4) if settings.prior.adaptive else 1.0
    return Prior(model, _carried(track, view.window, view.flow.of_object), coefficients, weight, inertia=_INERTIA)


def recent_shape(view: View, track: Track, settings: Settings) -> np.ndarray:
    """The force of the object's own last shape: the prior when there is no model."""
    reach = view.phi
    if track.hidden and view.flow:
        reach = np.maximum(reach, view.window.sample(track.whole, view.flow.of_object))
    force = settings.prior.leash * np.minimum(reach + 4, 0)
    return force + settings.prior.recent * view.phi.clip(-6, 6) if settings.prior.recent else force


def _carried(track: Track, window: Window, motion: np.ndarray) -> Pose:
    (a, b, tx), (c, d, ty) = motion.tolist()
    determinant = max(a * d - b * c, 1e-3)
    last = track.window
    x, y = (track.pose.x - last.x) / last.step - tx, (track.pose.y - last.y) / last.step - ty
    x, y = (d * x - b * y) / determinant, (a * y - c * x) / determinant
    growth = min(max(window.step / last.step / math.sqrt(determinant), 0.9), 1.1)
    return replace(
        track.pose, x=window.x + x * window.step, y=window.y + y * window.step, scale=track.pose.scale * growth
    )
