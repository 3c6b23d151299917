"""One object, from frame to frame."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from phitrack.depth import eight_bit
from phitrack.errors import InputError
from phitrack.geometry import Outline, Window
from phitrack.motion import cuts
from phitrack.motion.flow import measure_flow
from phitrack.networks import sam2_for
from phitrack.segmentation import segment
from phitrack.settings import Config, Settings, load_settings
from phitrack.settings.tracking import MotionSettings
from phitrack.shape import ShapeModel
from phitrack.solver.refine import refined
from phitrack.terms import Term, View, combined
from phitrack.terms.network import Crop, Look, NetworkTerm
from phitrack.tracking.body import count_parts, spreading_force, without_specks
from phitrack.tracking.confidence import confidence, expected_overlap
from phitrack.tracking.energy import FrameEnergy
from phitrack.tracking.inputs import Start, region_of
from phitrack.tracking.knowledge import Knowledge, Learner
from phitrack.tracking.looks import look_for, look_is_due, needs_search
from phitrack.tracking.proposal import Moment, Proposal
from phitrack.tracking.result import Result
from phitrack.tracking.track import Track
from phitrack.tracking.warm_start import expected_prior, outlined_view, start_from_detection, warp_previous

DEFAULT_INTERVAL = 1 / 30
"""Seconds between frames that come without a time."""
_VOTE_INTERVAL = 3
"""Frames between the template's votes, without the network. Flow carries the last one through those between."""
_WEIGHT_BESIDE_NETWORK = 0.5
"""The weight of the other terms in a frame that the network has looked at."""
_RESTART_OVERLAP = 0.3
"""A look that overlaps the level set's outline less than this has found the object in another place."""


class Tracker:
    """Follows one object. The caller owns the loop: `start`, then `step` for each frame.

    `model` is the shape prior; without one, the object's own shapes are. `config` is a preset, a file or settings, and
    `terms` adds the caller's own data terms. Frames are RGB or grey arrays, and times are in seconds. `settings` may be
    replaced between steps, but the data terms stay those that the tracker was made with.
    """

    def __init__(self, model: ShapeModel | None = None, config: Config = "default", terms: Iterable[Term] = ()) -> None:
        self.settings: Settings = load_settings(config)
        self._added = list(terms)
        self._knowledge = Knowledge(_checked(model), self.settings, self._added)
        network = sam2_for(self.settings.network)
        self.network = network and NetworkTerm(network, self.settings.network, self.settings.window.denoise)
        self._track: Track | None = None
        self._memory: dict[str, np.ndarray] = {}

    @property
    def model(self) -> ShapeModel | None:
        """The given prior. It may be changed between steps."""
        return self._knowledge.given

    @model.setter
    def model(self, model: ShapeModel | None) -> None:
        known = self._knowledge
        known.given = _checked(model)
        if track := self._track:
            known.template.place(known.project(known.template.outline).pose)
            prior = known.project(Outline(track.window, track.whole))
            known.predictor.start(prior.pose)
            self._track = replace(track, pose=prior.pose, history=prior.coefficients[None])

    @property
    def lost(self) -> bool:
        """Whether the object was not seen in the last frame."""
        return bool(self._track and self._track.state == "lost")

    def start(
        self, frame: np.ndarray, start: Start, time: float | None = None, following: np.ndarray | None = None
    ) -> Result:
        """Begin in a `frame` at a `time`, from a `start`: a mask, an outline, a polygon, a box, a point or a `Prompt`.

        Later it is a correction: what was learnt stays. `following` is the next frame, if it is known: without the
        network, motion is the best sign of what a box holds.
        """
        _load_occasional_kernels()
        given, frame = frame, eight_bit(frame, self._memory)
        outline, known = region_of(start, frame.shape), self._knowledge
        if not isinstance(outline, Outline):
            terms = list(map(copy.copy, self._added))  # `segment` empties their memory.
            outline = segment(given, outline, self.model, self.settings, terms=terms, following=following).outline
        view = self._teach(frame, outline, starting=True)
        prior, shape = known.project(outline), (frame.shape[0], frame.shape[1])
        error = prior.refitted(view.window, view.phi, self.settings, steps=1).error
        known.start(view, outline, prior.pose, self.settings.loss.enabled)
        self._memory |= {"shape": np.array(shape), "thumbnail": cuts.thumbnail(frame)}
        self._track = Track.first(
            self._clock(time), view, replace(prior, error=error), count_parts(outline), known.keyframe_size
        )
        return Result(
            shape, "keyframe", outline, outline, outline, 1.0, 0.0, prior.pose, prior.coefficients, prior.model
        )

    def teach(self, frame: np.ndarray, mask: np.ndarray | Outline) -> None:
        """Learn the object's look and shape from its `mask` in another `frame`, without moving there."""
        if not (outline := Outline.of(mask)).is_empty:
            self._teach(eight_bit(frame, self._memory), outline, starting=False)

    def step(self, frame: np.ndarray, time: float | None = None, look: bool | None = None) -> Result:
        """Track into the next `frame`, at this `time`. `look` overrules the network's schedule, either way."""
        proposal = self.propose(frame, time)
        if self.wants_look(proposal, look):
            proposal = self.consult(proposal)
        return self.commit(proposal)

    def propose(self, frame: np.ndarray, time: float | None = None, taken: Sequence[Outline] = ()) -> Proposal:
        """Predict, warm-start and solve a `frame` at a `time`. A lost object is sought outside what is `taken`."""
        moment, track = self._predict(frame, time), self._started
        expected = moment.predicted or track.pose
        if track.state != "lost":
            return self._solve(moment, warp_previous(moment.frame, track, expected, self.settings))
        box = self._knowledge.redetector.search(moment.frame, track, expected, taken)
        return self._solve(moment, start_from_detection(moment.frame, track, box, self.settings))

    def wants_look(self, proposal: Proposal, look: bool | None = None, crowded: bool = False) -> bool:
        """Whether to `consult` on a `proposal`. `look` is as for `step`; `crowded` says that other objects are near."""
        return bool(self.network) and (look_is_due(proposal, crowded, self.settings.network) if look is None else look)

    def consult(self, proposal: Proposal, shared: Crop | None = None) -> Proposal:
        """Let the network look, in its own crop or a `shared` one, and solve the `proposal` again with what it says."""
        assert self.network
        look, moment, track = look_for(self.network, proposal, shared), proposal.moment, proposal.last
        moment = replace(moment, cut=proposal.after_cut)
        if not look.found:
            return replace(proposal, look=look, agreement=0.0)
        agreement = proposal.overlap_with(look.outline)
        if needs_search(proposal) or agreement < _RESTART_OVERLAP:
            view = start_from_detection(moment.frame, track, look.outline, self.settings)
        else:
            view = warp_previous(moment.frame, track, moment.predicted or track.pose, self.settings, look.outline.box)
        return replace(self._solve(moment, view, look), agreement=agreement)

    def commit(self, proposal: Proposal) -> Result:
        """Judge the `proposal` and, if it is the object, learn from it."""
        last, view, settings = proposal.last, proposal.view, self.settings
        if proposal.seen.is_empty or (proposal.objection and settings.loss.enabled):
            self._track = replace(last, missed=last.missed + 1, cut=proposal.after_cut)
            return Result.empty(view.frame.shape, "lost", proposal.objection)
        solution, odds, _ = proposal.minimum
        refine = settings.window.refine
        visible, parts = self._tidied(refined(view, odds) if refine else proposal.seen.trimmed())
        whole = visible if proposal.whole is proposal.seen else self._tidied(proposal.whole.trimmed())[0]
        prior = proposal.fitted(settings, own=self.model is None)
        track = proposal.next_track(prior)
        seen = replace(proposal.observation, new_parts=parts - max(last.parts, last.keyframe_parts))
        trust, doubt = confidence(expected_overlap(proposal.sides), seen, track.unchecked, last.confidence)
        self._track = replace(track, parts=parts, confidence=trust)
        self._knowledge.learn(proposal, self._track)
        if self.network and proposal.look and proposal.looked and proposal.is_typical:
            self.network.learn(proposal.look, visible)
        return Result(
            frame_shape=(view.frame.shape[0], view.frame.shape[1]),
            status="tracked",
            outline=whole if self._completes else visible,
            visible=visible,
            whole=whole,
            confidence=trust,
            hidden=track.hidden,
            pose=prior.pose,
            coefficients=prior.coefficients,
            model=prior.model,
            predicted=proposal.moment.predicted,
            odds=Outline(view.window, odds),
            iterations=solution.iterations,
            reason=doubt,
            looked=proposal.looked,
        )

    def state(self) -> dict[str, np.ndarray]:
        """All that has been learnt, as arrays for `np.savez`. The settings and a given model are not part of it."""
        parts = {name: part.memory for name, part in self._learners.items()} | {"tracker": self._memory}
        parts |= {"track": self._track.arrays()} if self._track else {}
        return {f"{name}.{key}": np.array(value) for name, part in parts.items() for key, value in part.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from a `state`, with the same results as the tracker that gave it."""

        def part(name: str) -> dict[str, np.ndarray]:
            return {key.partition(".")[2]: np.array(state[key]) for key in state if key.startswith(f"{name}.")}

        for name, learner in self._learners.items():
            learner.memory = part(name)
        self._memory, track = part("tracker"), part("track")
        self._track = Track.from_arrays(track) if track else None

    @property
    def _learners(self) -> dict[str, Learner]:
        return self._knowledge.learners | ({"network": self.network} if self.network else {})

    @property
    def _started(self) -> Track:
        if not self._track:
            raise InputError("the tracker needs a start before a step")
        return self._track

    @property
    def _completes(self) -> bool:
        return self.settings.prior.mask == "whole" or (self.settings.prior.mask == "auto" and self.model is not None)

    def _clock(self, time: float | None) -> float:
        if time is None:
            time = float(self._memory.get("time", -DEFAULT_INTERVAL)) + DEFAULT_INTERVAL
        if not math.isfinite(time):
            raise InputError(f"time {time}: expected seconds")
        self._memory["time"] = np.array(time, float)
        return float(time)

    def _teach(self, frame: np.ndarray, outline: Outline, starting: bool) -> View:
        if not outline.patch(frame.shape)[1].any():
            raise InputError("the start has no object in it")
        view = outlined_view(frame, outline, self.settings)
        self._knowledge.teach(view, outline, starting)
        if self.network:
            self.network.teach(frame, outline, starting)
        return view

    def _predict(self, frame: np.ndarray, time: float | None) -> Moment:
        track = self._started
        frame, (height, width) = eight_bit(frame, self._memory), self._memory["shape"].tolist()
        if frame.shape[:2] != (height, width):
            raise InputError(f"a frame is {frame.shape[1]}x{frame.shape[0]}, but the keyframe was {width}x{height}")
        time, before = self._clock(time), self._memory["thumbnail"]
        self._memory["thumbnail"] = now = cuts.thumbnail(frame)
        predicted = self._knowledge.predictor.predict(track.pose, abs(time - track.time))
        return Moment(frame, time, predicted if self.settings.motion.kalman else None, cuts.continuity(before, now))

    def _solve(self, moment: Moment, view: View, look: Look | None = None) -> Proposal:
        """Gather the evidence, and iterate."""
        track, known, options, vote = self._started, self._knowledge, self.settings.prior, None
        data, prior = combined(known.terms, view), expected_prior(view, track, known.model)
        if not (known.given or options.adaptive):
            prior = replace(prior, weight=0.0)
        force = data.force
        if prior.carried is not None and options.enabled:
            force += spreading_force(np.maximum(view.phi, prior.carried) if track.hidden else view.phi, options)
            if options.template and options.adaptive and not look:
                vote = known.template.vote(
                    view, prior.pose, afresh=bool(self.network) or track.age % _VOTE_INTERVAL == 0
                )
                force += np.float32(options.template) * vote
        if look:
            force = np.float32(_WEIGHT_BESIDE_NETWORK) * force + look.force(view.window, self.settings.network.weight)
        elif prior.carried is None:
            force += known.redetector.force(view)
        energy = FrameEnergy(view, replace(data, force=force), prior, track, known.appearance, self._completes)
        return Proposal(moment, energy, energy.minimum(self.settings), vote, look)

    def _tidied(self, outline: Outline) -> tuple[Outline, int]:
        if self.settings.prior.enabled and self.settings.prior.adaptive:
            return without_specks(outline, self._started.keyframe_parts)
        return outline, count_parts(outline)


def _checked(model: ShapeModel | None) -> ShapeModel | None:
    if not isinstance(model, ShapeModel | None):
        raise InputError(f"model={model!r}: expected a ShapeModel or None; ShapeModel.load opens a model's file")
    return model


@cache
def _load_occasional_kernels() -> None:
    """These are first needed in some later frame, which should not have to wait for them."""
    speckled, window = np.ones((16, 16), np.float32), Window(0, 0, 1, 16, 16)
    speckled[1, :2] = speckled[0, 1] = -1
    outline, image = Outline(window, speckled), np.zeros((16, 16, 3), np.uint8)
    without_specks(outline, 1)[0].contours()
    measure_flow(window, image, outline.phi, window, image, MotionSettings(flow=False)).with_background.any()


def warm_up() -> None:
    """Compile the kernels, or load them from the cache, so that no frame has to wait for it."""
    frame = np.pad(np.full((160, 160), 200, np.uint8), 60)
    tracker = Tracker(config="fast")
    tracker.start(frame, (50, 50, 180, 180))
    tracker.step(frame)
