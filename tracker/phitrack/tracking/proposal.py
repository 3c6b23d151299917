"""A frame solved for one object, before it is judged and before other objects have had their say."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phitrack.geometry import Outline, Pose, redistance
from phitrack.settings import Settings
from phitrack.shape.alignment import Moments
from phitrack.solver import Prior
from phitrack.terms import View
from phitrack.terms.network import Look
from phitrack.tracking import judging
from phitrack.tracking.appearance import palettes_of
from phitrack.tracking.body import Size, near_moments
from phitrack.tracking.energy import FrameEnergy, Minimum
from phitrack.tracking.judging import Observation
from phitrack.tracking.track import MOSTLY_SEEN, Track

LEAST_HIDDEN = 0.06
"""A smaller share is as likely to be a limb that has moved."""
_LARGEST_COMPLETION = 1.5
"""Of the usual area. What would need more to be whole is not hidden, but gone."""
_SURE_LOOK = 0.6
"""The overlap that the network must expect, for a look to overrule what is known of the object's size and colours."""
_SLIVER = 0.5
"""Of the usual area, in an outline that the frame's edge cuts."""
_TIGHT, _LOOSE = 0.25, 0.8
"""How far the pose may be from the outline's moments: for a model that learns from it, and otherwise."""
_REFIT_ERROR_RATIO = 2
"""A fit this many times worse than usual has a pose that a step cannot mend, and starts again from the moments."""


@dataclass(frozen=True)
class Moment:
    """A frame, and what is known of it before anything is solved."""

    frame: np.ndarray
    time: float
    predicted: Pose | None
    continuity: float
    """See `cuts.continuity`."""
    cut: bool = False
    """Whether a first solution of this frame has shown that the scene was cut."""


@dataclass(frozen=True)
class Proposal:
    """The `minimum` of one object's `energy` at a `moment`, with all that is measured of it."""

    moment: Moment
    energy: FrameEnergy
    minimum: Minimum
    vote: np.ndarray | None = None
    """The template's."""
    look: Look | None = None
    agreement: float = 1.0
    """The overlap of the look with what the level set had found without it."""
    covered: np.ndarray | None = None
    """The pixels that other objects have won."""
    overlap: float = 0.0
    """The share of the outline that other objects have won, or that look-alikes claimed too."""

    @property
    def last(self) -> Track:
        """The last frame in which the object was seen."""
        return self.energy.last

    @property
    def looked(self) -> bool:
        """Whether the network's evidence went into the solution."""
        return bool(self.look and self.look.found)

    @property
    def confirmed(self) -> bool:
        """Whether the network has seen the object here, and is sure of its outline."""
        return bool(self.look and self.look.found and self.look.quality > _SURE_LOOK)

    @cached_property
    def view(self) -> View:
        """Its φ is the part that is seen."""
        solution, odds, _ = self.minimum
        return self.energy.view.solved(solution.phi if odds is solution.odds else redistance(odds))

    @cached_property
    def seen(self) -> Outline:
        """The visible outline."""
        return Outline(self.view.window, self.view.phi)

    @cached_property
    def whole(self) -> Outline:
        """`seen` itself, unless a part is hidden."""
        if (phi := self.minimum.solution.phi) is self.view.phi:
            return self.seen
        whole = Outline(self.view.window, phi)
        least = LEAST_HIDDEN * (self.covered is None and not self.last.occluder.size)
        plausible = self.seen.area / (1 - least) < whole.area < _LARGEST_COMPLETION * self.energy.size.area
        return whole if plausible else self.seen

    @cached_property
    def palettes(self) -> tuple[np.ndarray, np.ndarray]:
        """Inside the visible outline, and outside it."""
        return palettes_of(self.view)

    @cached_property
    def sides(self) -> np.ndarray:
        """From −1 for a pixel that is surely outside what is seen, to 1 for one that is surely inside."""
        return np.tanh(self.minimum.odds)

    @cached_property
    def change(self) -> float:
        """See `Track.change`."""
        if self.look or (carried := self.energy.prior.carried) is None:
            return 0.0
        inside = self.whole.phi > 0
        return self.last.change + np.count_nonzero(inside ^ (carried > 0)) / (np.count_nonzero(inside) or 1)

    @cached_property
    def observation(self) -> Observation:
        """What the rules of judging are asked about."""
        last, flow, look = self.last, self.view.flow, self.look
        seen = replace(
            self.energy.appearance.compare(*self.palettes),
            share=self.seen.area / last.size.area,
            growth=1.0 if last.missed else self.seen.area / last.area,
            overlap=self.overlap,
            continuity=self.moment.continuity,
            after_cut=last.cut or self.moment.cut or (not flow and self.moment.continuity < judging.SURELY_CUT),
            agreement=self.agreement,
            quality=look.quality if look else last.quality,
            presence=look.presence if look else 0.0,
            unseen=bool(look and not look.found),
        )
        if not flow:
            return seen
        return replace(seen, flow_match=np.count_nonzero(flow.consistent) / flow.consistent.size, speed=flow.own_speed)

    @cached_property
    def objection(self) -> str:
        """The reason for which this is not the object, if there is one."""
        if self.view.flow:
            rules = judging.KEEPING_WITH_NETWORK if self.look else judging.KEEPING
        else:
            rules = judging.FINDING_WITH_NETWORK if self.look else judging.FINDING
        return judging.objection(self.observation, rules) or (judging.VANISHED if self.seen.is_empty else "")

    @property
    def is_typical(self) -> bool:
        """Whether the network should remember this outline. A sliver or an overgrown one would teach it to drift."""
        size, usual = Size.of(self.seen, self.view.frame.shape), self.energy.size
        sliver = size.cropped and not usual.cropped and size.area < _SLIVER * usual.area
        return not sliver and size.reach <= usual.plausible(self.last.keyframe_size).reach

    @property
    def after_cut(self) -> bool:
        """Whether the scene may have been cut since the object was last seen."""
        seen = self.observation
        broken = seen.flow_match < judging.CUT_MATCH or seen.continuity < judging.SURELY_CUT
        return seen.after_cut or (broken and bool(self.objection))

    def overlap_with(self, other: Outline) -> float:
        """The intersection over union of the visible outline and the `other`."""
        window = self.view.window
        shared = np.count_nonzero((self.view.phi > 0) & (other.level_on(window) > 0)) * window.step**2
        return min(shared / max(self.seen.area + other.area - shared, 1), 1)

    def fitted(self, settings: Settings, own: bool) -> Prior:
        """The prior, fitted to the whole outline. It is the object's `own` model, or a given one."""
        prior = self.minimum.solution.prior
        assert prior
        moments, whole = Moments.of(self.whole), self.whole
        if prior.error > _REFIT_ERROR_RATIO * (prior.misfit + 0.3) and whole is self.seen:
            pose = replace(prior.pose, x=moments.x, y=moments.y, scale=moments.scale)
            again = replace(self.energy.prior, pose=pose).refitted(whole.window, whole.phi, settings)
            prior = min(prior, again, key=lambda each: each.error)
        partial = Size.of(self.seen, self.view.frame.shape).cropped and not self.last.size.cropped
        return replace(prior, pose=near_moments(prior.pose, moments, _TIGHT if own and not partial else _LOOSE))

    def next_track(self, prior: Prior) -> Track:
        """What is carried into the next frame, if this is the object and `prior` is fitted to it."""
        last, cover, size = self.last, self.minimum.cover, self.energy.size
        hidden = max(1 - self.seen.area / self.whole.area, 0.0)
        size = size.between(last.size, Size.of(self.whole, self.view.frame.shape), last.keyframe_size)
        if hidden <= MOSTLY_SEEN or self.confirmed:
            size = size.towards(Size.of(self.seen, self.view.frame.shape), last.keyframe_size, self.confirmed)
        return replace(
            last.moved(self.moment.time, self.view, self.whole, prior, self.energy.prior.pose),
            size=size,
            area=max(self.seen.area, 1),
            hidden=hidden,
            occluder=cover.colours if cover and hidden else np.zeros(0),
            unchecked=0 if self.look else last.unchecked + 1,
            change=self.change,
            quality=self.observation.quality,
        )
