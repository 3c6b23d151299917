"""All that a tracker has learnt of its object, and how it learns."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from phitrack.geometry import Outline, Pose
from phitrack.motion.kalman import PosePredictor
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.shape.online import OwnModel
from phitrack.solver import Prior
from phitrack.terms import Term, View, terms_for
from phitrack.tracking.appearance import Appearance
from phitrack.tracking.body import Size
from phitrack.tracking.proposal import Proposal
from phitrack.tracking.redetection import ColourRedetector
from phitrack.tracking.template import Template
from phitrack.tracking.track import Track

_MODEL_INTERVAL = 3
"""Frames between updates of the object's own model."""
_BRIEF_LOSS = 2
"""Frames after which the object's old speed says nothing."""


class Learner(Protocol):
    """Anything that keeps what it learns as arrays."""

    memory: dict[str, np.ndarray]


class Knowledge:
    """The prior (a given `model`, or None), the terms of the `settings` and those `added`, and the predictor."""

    def __init__(self, model: ShapeModel | None, settings: Settings, added: Iterable[Term]) -> None:
        self.given, self.own, self.template = model, OwnModel(), Template()
        self.terms = [*terms_for(settings), *added]
        self.predictor, self.appearance = PosePredictor(), Appearance()
        self.memory: dict[str, np.ndarray] = {}
        self.redetector = ColourRedetector(self.appearance)

    @property
    def model(self) -> ShapeModel:
        """The prior: the given model, or else the object's own."""
        return self.given or self.own.model

    @property
    def keyframe_size(self) -> Size:
        """That of the largest keyframe, since the object may be mostly hidden in the one at which tracking starts."""
        return Size(*self.memory["size"].tolist())

    @property
    def learners(self) -> dict[str, Learner]:
        """Every part that has a memory, by its name in a tracker's state."""
        named: dict[str, Learner] = {f"term{n}": term for n, term in enumerate(self.terms)}
        named |= {"kalman": self.predictor, "appearance": self.appearance, "redetector": self.redetector}
        return named | {"own": self.own, "template": self.template, "body": self}

    def project(self, outline: Outline) -> Prior:
        """The object's own model is never mirrored, as it was learnt from shapes as they were seen."""
        return Prior(self.model, *self.model.project(outline, near=None if self.given else Pose()))

    def teach(self, view: View, outline: Outline, starting: bool) -> None:
        """From a keyframe: the one at which tracking is `starting`, or any other."""
        for term in self.terms:
            if starting or term.teachable:
                term.learn(view, view.phi.clip(0, 1), (-view.phi).clip(0, 1), keyframe=True)
        self.appearance.teach(view)
        self.own.teach(outline)
        size = np.array(Size.of(Outline(view.window, view.phi), view.frame.shape))
        self.memory["size"] = max(size, self.memory.get("size", size), key=lambda each: each[0])

    def start(self, view: View, outline: Outline, pose: Pose, can_be_lost: bool) -> None:
        """At the keyframe in this `view`, whose `outline` the model fits at this `pose`."""
        self.predictor.start(pose)
        self.template.teach(view, pose)
        self.appearance.start(view)
        self.redetector.start(view.frame, outline, survey=can_be_lost)

    def learn(self, proposal: Proposal, track: Track) -> None:
        """From a tracked frame, whose `track` this is: only from pixels that the odds are sure of."""
        view, last = proposal.view, proposal.last
        inside, outside = np.maximum(proposal.sides, 0), np.maximum(-proposal.sides, 0)
        if proposal.covered is not None:  # Another object may look just like this one.
            outside[proposal.covered] = 0
        for term in self.terms:
            term.learn(view, inside, outside, keyframe=False)
        self.appearance.learn(proposal.palettes[0], None if track.hidden else proposal.palettes[1], proposal.confirmed)
        if proposal.looked:  # From here the template carries the network's evidence, until it looks again.
            self.template.teach(view, track.pose)
        else:
            self.template.keep(proposal.vote)
        if last.missed > _BRIEF_LOSS or last.cut or not proposal.moment.predicted:
            self.predictor.start(track.pose)
        else:
            self.predictor.update(track.pose, abs(track.time - last.time), doubt=1 + 40 * track.hidden)
        if track.state == "tracking" and not self.given and track.age % _MODEL_INTERVAL == 0:
            self.own.follow(proposal.whole, track.pose)
