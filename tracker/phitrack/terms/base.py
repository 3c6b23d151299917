"""What a data term is given, and what it returns."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from phitrack.geometry import Window
from phitrack.motion.flow import Flow
from phitrack.terms.colours import colour_codes
from phitrack.terms.images import UNCHANGED, Gain


@dataclass(frozen=True)
class View:
    """One frame, seen through the window."""

    frame: np.ndarray
    """The whole frame: uint8, RGB or grey."""
    window: Window
    image: np.ndarray
    """The frame on the window: uint8, always RGB."""
    phi: np.ndarray
    """The current estimate. In `evidence` while tracking, it is the warm start."""
    flow: Flow | None = None
    """Where each pixel was in the last frame's window. A still image, a keyframe and a search have none."""
    lately: np.ndarray | None = None
    """The share of the recent frames in which the object, moved rigidly, covered each pixel."""
    gain: Gain = UNCHANGED
    """The factors on `image` that undo the changes of exposure and white balance since the keyframe."""
    fine: np.ndarray | None = None
    """The frame on a grid twice as fine, before those factors, where it has the pixels for one."""

    @cached_property
    def presence(self) -> np.ndarray:
        """Where the object has been lately, and so may be even if it is not seen; without a past, H(φ)."""
        return np.clip(self.phi + 0.5, 0, 1) if self.lately is None else self.lately

    @cached_property
    def grey(self) -> np.ndarray:
        """The image in grey levels."""
        return cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY)

    @cached_property
    def colours(self) -> np.ndarray:
        """Each pixel's `colour_codes`."""
        return colour_codes(self.image)

    def solved(self, phi: np.ndarray) -> "View":
        """The same view with another φ. What has been worked out from the image and the warm start is kept."""
        view = copy.copy(self)
        object.__setattr__(view, "phi", phi)
        return view


@dataclass(frozen=True)
class Evidence:
    """What a data term says of each pixel of the window."""

    force: np.ndarray
    """float32: the log-odds that each pixel is inside."""
    edge: np.ndarray | None = None
    """g, in (0, 1]: what a unit of contour costs at each pixel."""
    hidden: np.ndarray | None = None
    """Where something covers the object, so that the image cannot tell, and the prior decides."""


class Term:
    """A data term. It keeps all that it learns in `memory`, which is saved and restored with the tracker."""

    teachable = True
    """Whether it can learn from a keyframe elsewhere in the clip. One that carries pixels along the flow cannot."""

    def __init__(self) -> None:
        self.memory: dict[str, np.ndarray] = {}

    def evidence(self, view: View) -> Evidence:
        """What this term makes of the `view`."""
        raise NotImplementedError

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        """Learn from a solved frame. `inside` and `outside` weigh the pixels that can be trusted, from 0 to 1."""


def combined(terms: Iterable[Term], view: View) -> Evidence:
    """Forces add and edge weights multiply."""
    force, edge = np.zeros(view.window.shape, np.float32), None
    for term in terms:
        evidence = term.evidence(view)
        force += evidence.force
        if evidence.edge is not None:
            edge = evidence.edge if edge is None else edge * evidence.edge
    return Evidence(force, edge)
