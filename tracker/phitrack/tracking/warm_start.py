"""Where the solver begins in a new frame."""

import math
from dataclasses import replace

import numpy as np

from phitrack.geometry import Box, Outline, Pose, Window, enclosing_box
from phitrack.motion import gait
from phitrack.motion.flow import measure_flow
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.solver import Prior
from phitrack.terms import View
from phitrack.terms.images import UNCHANGED, Gain, exposed, window_images
from phitrack.tracking.track import Track

_INERTIA = 10.0
_GAIN_MEMORY = 0.998
"""The gain slowly returns to 1, so that its errors do not add up."""
_TRUSTED, _UNTRUSTED = 0.2, 0.5
"""Between these hidden shares, the object's motion passes from its flow to the prediction."""


def crop_view(frame: np.ndarray, box: Box, settings: Settings, gain: Gain = UNCHANGED) -> View:
    """The frame through the window for an object in this box. Its φ is still to be filled in."""
    options = settings.window
    window = Window.around(box, options.margin, options.size**2, frame.shape, options.finest)
    image, fine = window_images(frame, window, options.denoise, Window.resized)
    return View(frame, window, exposed(image, gain), np.zeros((0, 0), np.float32), gain=gain, fine=fine)


def outlined_view(frame: np.ndarray, outline: Outline, settings: Settings, gain: Gain = UNCHANGED) -> View:
    """The `frame` through the window for a known `outline`, which is its φ."""
    view = crop_view(frame, outline.box, settings, gain)
    return replace(view, phi=outline.on(view.window))


def warp_previous(frame: np.ndarray, track: Track, expected: Pose, settings: Settings, also: Box | None = None) -> View:
    """Move the window to the expected pose, and carry φ along the flow that remains. The window holds `also` too."""
    dx, dy = expected.x - track.pose.x, expected.y - track.pose.y
    last = track.window.moved(dx, dy)
    x, y, width, height = Outline(last, np.maximum(track.whole, track.lately - 0.4)).box
    # The faster the object, the further the prediction may be off.
    dx, dy = 0.3 * abs(dx), 0.3 * abs(dy)
    box = x - dx, y - dy, width + 2 * dx, height + 2 * dy
    view = crop_view(frame, enclosing_box((box, also)) if also else box, settings)
    gain, motion = track.gain, settings.motion
    flow = measure_flow(last, track.image, track.phi, view.window, exposed(view.image, gain), motion)
    flow.trust = min(max((_UNTRUSTED - track.hidden) / (_UNTRUSTED - _TRUSTED), 0), 1) if motion.kalman else 1.0
    if motion.exposure:
        gains = ((gain / flow.brightening(255 * min(*gain, 1))) ** _GAIN_MEMORY).clip(0.25, 4)
        flow.now = exposed(view.image, gain := tuple(gains.tolist()))
    lately = view.window.sample(track.lately, flow.of_object, outside=0)
    return View(frame, view.window, flow.now, flow.phi, flow, lately, gain, view.fine)


def start_from_detection(frame: np.ndarray, track: Track, found: Box | Outline, settings: Settings) -> View:
    """Begin afresh, from the outline that a search suggests, or from the ellipse in its box."""
    if isinstance(found, Outline):
        view = outlined_view(frame, found, settings, track.gain)
    else:
        view = crop_view(frame, found, settings, track.gain)
        rows, columns = np.indices(view.window.shape, np.float32)
        x, y = view.window.to_grid(np.array([found[0] + found[2] / 2, found[1] + found[3] / 2])).tolist()
        across, down = found[2] / 2 / view.window.step, found[3] / 2 / view.window.step
        view = replace(view, phi=(1 - np.hypot((columns - x) / across, (rows - y) / down)) * min(across, down))
    return replace(view, lately=np.clip(view.phi + 0.5, 0, 1))


def expected_prior(view: View, track: Track, model: ShapeModel) -> Prior:
    """The last pose and λ, brought into this frame. After a search the prior has no say, and is only fitted."""
    coefficients = track.history[-1]
    if track.state != "tracking":
        coefficients = gait.next_coefficients(track.history, model.shares, 1 + track.missed)
    if view.flow is None:
        x, y, width, height = Outline(view.window, view.phi).box
        return Prior(model, replace(track.pose, x=x + width / 2, y=y + height / 2), coefficients, 0.0, inertia=_INERTIA)
    motion = view.flow.of_object
    pose, carried = _carried(track, view.window, motion), view.window.sample(track.whole, motion)
    return Prior(model, pose, coefficients, misfit=track.misfit, carried=carried, inertia=_INERTIA)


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
