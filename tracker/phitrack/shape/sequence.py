"""Projecting one object's outlines in turn, so that its pose and λ run on without jumps."""

from dataclasses import replace

from phitrack.geometry import Outline, redistance
from phitrack.shape.alignment import Moments
from phitrack.shape.model import ShapeModel
from phitrack.shape.registration import Fit, samples_of


class Projector:
    """Each fit starts from the one before. The pose is searched for only where that does badly."""

    def __init__(self, model: ShapeModel) -> None:
        self.model = model
        self._last: tuple[Fit, Moments] | None = None
        self._usual_error = 0.0

    def project(self, outline: Outline) -> Fit:
        now, fit = Moments.of(outline), None
        phi = redistance(outline.phi)

        def refined(start: Fit) -> Fit:
            return self.model.refit(samples_of(outline.window, phi, start.pose.scale), *start[:2], steps=3)

        if self._last:
            last, before = self._last
            moved = replace(last.pose, x=last.pose.x + now.x - before.x, y=last.pose.y + now.y - before.y)
            fit = refined(last._replace(pose=moved))
        if not (fit and fit.error < 1.5 * self._usual_error + 0.2):
            fresh = refined(Fit(*self.model.project(outline)))
            # A turned or mirrored fit that is barely better would only make the pose jump.
            fit = fit if fit and fit.error < 1.2 * fresh.error else fresh
            self._usual_error = fit.error
        self._last = fit, now
        return fit
