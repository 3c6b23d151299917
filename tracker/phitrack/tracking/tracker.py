"""One object, from frame to frame."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from phitrack.depth import eight_bit
from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.motion.kalman import PosePredictor
from phitrack.segmentation import segment
from phitrack.settings import Config, Settings, load_settings
from phitrack.shape import ShapeModel
from phitrack.shape.online import first_model, updated_model
from phitrack.solver import Prior, minimise
from phitrack.solver.refine import refined
from phitrack.terms import Evidence, Term, View, combined, terms_for
from phitrack.tracking.claim import Claim
from phitrack.tracking.finder import Finder, colours_of
from phitrack.tracking.inputs import Start, region_of
from phitrack.tracking.occlusion import complete
from phitrack.tracking.result import Result
from phitrack.tracking.track import Track
from phitrack.tracking.verdict import confidence, is_background, is_cut, is_object
from phitrack.tracking.warm_start import arrive, expected_prior, follow, look, recent_shape

DEFAULT_INTERVAL = 1 / 30
"""Seconds between frames that come without a time."""
_RELEARN = 9
"""Frames between updates of the object's own model."""


class Tracker:
    """Follows one object. The caller owns the loop: `start`, then `step` for each frame.

    Frames are RGB or grey arrays, and times are in seconds. `settings` may be replaced between steps, but the data
    terms stay those that the tracker was made with; `terms` adds the caller's own.
    """

    def __init__(self, model: ShapeModel | None = None, config: Config = "default", terms: Iterable[Term] = ()) -> None:
        self.settings: Settings = load_settings(config)
        self._given = model
        self._terms = [*terms_for(self.settings), *terms]
        self._predictor, self._finder = PosePredictor(), Finder()
        self._own: ShapeModel | None = None
        self._track: Track | None = None
        self._memory: dict[str, np.ndarray] = {}

    @property
    def model(self) -> ShapeModel | None:
        """The prior. It may be changed between steps."""
        return self._given

    @model.setter
    def model(self, model: ShapeModel | None) -> None:
        self._given = model
        if track := self._track:
            prior = self._place(Outline(track.window, track.whole))
            self._track = replace(track, pose=prior.pose, history=prior.coefficients[None])

    @property
    def lost(self) -> bool:
        return bool(self._track and self._track.missed)

    def start(self, frame: np.ndarray, start: Start, time: float | None = None) -> Result:
        """Begin from a mask, an outline, a polygon or a box. Later it is a correction: what was learnt stays."""
        frame = eight_bit(frame, self._memory)
        region = region_of(start, frame.shape)
        if isinstance(region, Outline):
            return self._begin(frame, region, time)
        first = not self._finder.memory
        result = self._begin(frame, segment(frame, region, self.model, self.settings).outline, time)
        if self.settings.segment.motion:
            self._memory |= {"box": np.array(region), "box_frame": frame.copy(), "box_first": np.array(first)}
        return result

    def teach(self, frame: np.ndarray, mask: np.ndarray | Outline) -> None:
        """Learn how the object looks from another frame, without moving there."""
        if not (outline := Outline.of(mask)).is_empty:
            self._learn_keyframe(eight_bit(frame, self._memory), outline)

    def step(self, frame: np.ndarray, time: float | None = None) -> Result:
        """Track into the next frame."""
        return self.settle(self.claim(frame, time))

    def claim(self, frame: np.ndarray, time: float | None = None, taken: Sequence[Outline] = ()) -> Claim:
        """The first half of `step`: predict, warm-start and solve. A search keeps out of what is `taken`."""
        frame = self._checked(frame)
        if "box" in self._memory:
            self._reconsider_box(frame)
        track, model, settings, time = self._track, self._given or self._own, self.settings, self._clock(time)
        assert track and model
        predicted = self._predictor.predict(track.pose, abs(time - track.time)) if settings.motion.kalman else None
        if track.missed:
            box = self._finder.search(frame, predicted or track.pose, track.missed, track.gain, taken)
            view = arrive(frame, track, box, settings)
            force = self._finder.force(view)
        else:
            view = follow(frame, track, predicted or track.pose, settings)
            force = recent_shape(view, track, settings)
        data, prior = combined(self._terms, view), expected_prior(view, track, model, settings)
        acting = prior if self._given and view.flow else None
        if acting and track.mostly_seen:
            acting = acting.refitted(view.window, view.phi, settings, steps=1)
        solution = minimise(view.window, view.phi, Evidence(data.force + force, data.edge), acting, settings)
        return Claim(time, replace(view, phi=solution.phi), solution, prior, predicted)

    def settle(self, claim: Claim) -> Result:
        """The second half of `step`: judge the solution, complete what is hidden, and learn."""
        track, view, settings = self._track, claim.view, self.settings
        assert track
        inside, outside = colours_of(view)
        likeness = self._finder.compare(inside, outside)
        cut = is_cut(view, likeness)
        wrong = cut or is_background(view, likeness) or not is_object(track, claim.seen.area, likeness)
        if claim.seen.is_empty or (wrong and settings.loss.enabled):
            self._track = replace(track, missed=track.missed + 1, cut=cut or track.cut)
            return Result.empty(view.frame.shape, "lost")
        wants_whole = settings.prior.mask == "whole" or (settings.prior.mask == "auto" and self._given is not None)
        whole, prior, cover = complete(claim, track, self._finder.memory["surroundings"], settings)
        hidden = max(1 - claim.seen.area / whole.area, 0.0)
        # The feature term's force is no true log-odds, and overstates them.
        sides = np.tanh(claim.solution.odds / (1 + settings.features.weight / 4))
        self._track = track.next(claim.time, view, whole, prior, hidden, confidence(sides, likeness, track))
        self._learn(claim, cover, track, self._track)
        self._finder.learn(inside, outside if cover is None else None, claim.seen.box, likeness)
        visible = refined(view, claim.solution.odds) if settings.window.refine else claim.seen.trimmed()
        whole = visible if cover is None else whole.trimmed()
        return Result(
            frame_shape=(view.frame.shape[0], view.frame.shape[1]),
            status="tracked",
            outline=whole if wants_whole else visible,
            visible=visible,
            whole=whole,
            confidence=self._track.confidence,
            hidden=hidden,
            pose=prior.pose,
            coefficients=prior.coefficients,
            model=prior.model,
            predicted=claim.predicted,
            odds=Outline(view.window, claim.solution.odds),
            iterations=claim.solution.iterations,
        )

    def state(self) -> dict[str, np.ndarray]:
        """All that has been learnt, as arrays for `np.savez`. The settings and a given model are not part of it."""
        parts = {name: part.memory for name, part in self._learners().items()} | {"tracker": self._memory}
        parts |= {name: part.arrays() for name, part in (("track", self._track), ("own", self._own)) if part}
        return {f"{name}.{key}": np.array(value) for name, part in parts.items() for key, value in part.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from a `state`, with the same results as the tracker that gave it."""

        def part(name: str) -> dict[str, np.ndarray]:
            return {key.partition(".")[2]: np.array(state[key]) for key in state if key.startswith(f"{name}.")}

        for name, learner in self._learners().items():
            learner.memory = part(name)
        self._memory, track, own = part("tracker"), part("track"), part("own")
        self._track, self._own = Track.from_arrays(track) if track else None, ShapeModel(**own) if own else None

    def _learners(self) -> dict[str, Term | PosePredictor | Finder]:
        return {"kalman": self._predictor, "finder": self._finder, **{f"term{n}": t for n, t in enumerate(self._terms)}}

    def _clock(self, time: float | None) -> float:
        if time is None:
            time = float(self._memory.get("time", -DEFAULT_INTERVAL)) + DEFAULT_INTERVAL
        if not math.isfinite(time):
            raise InputError(f"time {time}: expected seconds")
        self._memory["time"] = np.array(time, float)
        return float(time)

    def _checked(self, frame: np.ndarray) -> np.ndarray:
        if not self._track:
            raise InputError("the tracker needs a start before a step")
        frame, (height, width) = eight_bit(frame, self._memory), self._memory["shape"].tolist()
        if frame.shape[:2] != (height, width):
            raise InputError(f"a frame is {frame.shape[1]}x{frame.shape[0]}, but the keyframe was {width}x{height}")
        return frame

    def _begin(self, frame: np.ndarray, outline: Outline, time: float | None) -> Result:
        view, shape = self._learn_keyframe(frame, outline), (frame.shape[0], frame.shape[1])
        self._memory = {name: value for name, value in self._memory.items() if not name.startswith("box")}
        self._memory["shape"], prior = np.array(shape), self._place(outline)
        error = prior.refitted(view.window, view.phi, self.settings, steps=1).error
        self._track = Track.first(self._clock(time), view, replace(prior, error=error))
        given = outline, outline, outline, 1.0, 0.0
        return Result(shape, "keyframe", *given, prior.pose, prior.coefficients, prior.model)

    def _reconsider_box(self, following: np.ndarray) -> None:
        """Motion is the best sign of what a box holds, so a start from one is made again with the next frame."""
        box, frame, first = (self._memory.pop(name) for name in ("box", "box_frame", "box_first"))
        outline = segment(frame, tuple(box.tolist()), self.model, self.settings, following=following).outline
        if not outline.is_empty:
            for learner in self._learners().values() if first else ():
                learner.memory = {}
            self._begin(frame, outline, float(self._memory["time"]))

    def _place(self, outline: Outline) -> Prior:
        """Fit the given model to an outline, or begin the object's own from it."""
        if self._given:
            self._own, prior = None, Prior(self._given, *self._given.project(outline))
        else:
            self._own, pose = first_model(outline)
            prior = Prior(self._own, pose, np.zeros(len(self._own.modes)))
        self._predictor.start(prior.pose)
        return prior

    def _learn_keyframe(self, frame: np.ndarray, outline: Outline) -> View:
        if not outline.patch(frame.shape)[1].any():
            raise InputError("the start has no object in it")
        view = look(frame, outline.box, self.settings)
        view = replace(view, phi=outline.on(view.window))
        for term in self._terms:
            term.learn(view, view.phi.clip(0, 1), (-view.phi).clip(0, 1), keyframe=True)
        self._finder.learn_keyframe(view, outline, self.settings.loss.enabled)
        return view

    def _learn(self, claim: Claim, cover: np.ndarray | None, last: Track, track: Track) -> None:
        sides = np.tanh(claim.solution.odds)
        inside, outside = np.maximum(sides, 0), np.maximum(-sides, 0)
        if cover is not None:
            inside[cover] = 0
        if claim.covered is not None:  # Another object may look just like this one.
            outside[claim.covered] = 0
        for term in self._terms:
            term.learn(claim.view, inside, outside, keyframe=False)
        if last.missed > 2 or last.cut or not claim.predicted:
            self._predictor.start(track.pose)
        else:
            self._predictor.update(track.pose, abs(track.time - last.time), doubt=1 + 40 * track.hidden)
        if self._own and track.age % _RELEARN == 0 and track.mostly_seen:
            share = max(1 / (1 + track.age / _RELEARN), 0.03)
            self._own = updated_model(self._own, Outline(track.window, track.whole), track.pose, share)


def warm_up() -> None:
    """Compile the kernels, or load them from the cache, so that no frame has to wait for it."""
    frame = np.pad(np.full((160, 160), 200, np.uint8), 60)
    tracker = Tracker()
    tracker.start(frame, (50, 50, 180, 180))
    tracker.step(frame).outline.contours()
