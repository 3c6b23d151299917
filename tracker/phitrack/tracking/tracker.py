"""One object, from frame to frame."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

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
from phitrack.terms.images import eight_bit
from phitrack.tracking.claim import Claim, confidence, is_object
from phitrack.tracking.colours import colour_codes
from phitrack.tracking.finder import Finder, colours_of
from phitrack.tracking.inputs import Start, region_of
from phitrack.tracking.occlusion import completed, expected_whole, find_cover
from phitrack.tracking.result import Result
from phitrack.tracking.track import Track
from phitrack.tracking.warm_start import MOSTLY_SEEN, arrive, follow, look

DEFAULT_INTERVAL = 1 / 30
"""Seconds between frames that come without a time."""
_BRIEF=2
_DOUBT=40
_CR=1
_FREE = 4.0
_OWN = 0
_BELIEF = 0.7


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
        fresh = not self._finder.memory
        result = self._begin(frame, segment(frame, region, self.model, self.settings).outline, time)
        self._memory |= {"box": np.array(region), "box_frame": frame.copy(), "box_first": np.array(fresh)}
        return result

    def _reconsider_box(self, following: np.ndarray) -> None:
        """Motion is the best sign of what a box holds, so a start from one is made again with the next frame."""
        box, frame, first = (self._memory.pop(name) for name in ("box", "box_frame", "box_first"))
        outline = segment(frame, tuple(box.tolist()), self.model, self.settings, following=following).outline
        if not outline.is_empty:
            for learner in self._learners().values() if first else ():
                learner.memory = {}
            self._begin(frame, outline, float(self._memory["time"]))

    def _begin(self, frame: np.ndarray, outline: Outline, time: float | None) -> Result:
        self._memory = {name: value for name, value in self._memory.items() if not name.startswith("box")}
        view = self._learn_keyframe(frame, outline)
        prior = self._place(outline)
        self._track = Track.first(self._clock(time), view, prior.refitted(view.window, view.phi, self.settings, 1))
        self._memory["shape"] = np.array(frame.shape[:2])
        shape = frame.shape[0], frame.shape[1]
        return Result(shape, "keyframe", outline, outline, outline, 1, 0, prior.pose, prior.coefficients, prior.model)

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
            box = self._finder.search(frame, predicted or track.pose, track.missed, taken)
            view, prior = arrive(frame, track, box, model, settings)
        else:
            view, prior = follow(frame, track, predicted or track.pose, model, settings)
        data = combined(self._terms, view)
        force = data.force + self._recent_shape(view, track)
        if track.missed:
            belief = self._finder.belief(colour_codes(view.image)).clip(0.03, 0.97)
            force += _BELIEF * (np.log(belief / (1 - belief)) + 0.5)
        acting = prior if self._given else None
        if acting and track.hidden <= MOSTLY_SEEN and not track.missed:
            acting = acting.refitted(view.window, view.phi, settings, steps=1)
        solution = minimise(view.window, view.phi, Evidence(force, data.edge), acting, settings)
        return Claim(time, replace(view, phi=solution.phi), solution, prior, predicted)

    def settle(self, claim: Claim) -> Result:
        """The second half of `step`: judge the solution, complete what is hidden, and learn."""
        track, view, settings = self._track, claim.view, self.settings
        assert track
        seen, (inside, outside) = claim.seen, colours_of(view)
        likeness = self._finder.likeness(inside)
        if seen.is_empty or (settings.loss.enabled and not is_object(track, seen.area, likeness)):
            self._track = replace(track, missed=track.missed + 1)
            return Result.empty(view.frame.shape, "lost")
        whole, prior, cover = self._complete(claim, track)
        sides = np.tanh(claim.solution.odds)
        trusted = sides if cover is None else np.where(cover, np.minimum(sides, 0), sides)
        if claim.covered is not None: trusted=np.where(claim.covered,0,trusted)
        for term in self._terms:
            term.learn(view, np.maximum(trusted, 0), np.maximum(-trusted, 0), keyframe=False)
        hidden = 0.0 if cover is None else max(1 - seen.area / whole.area, 0.0)
        if cover is None:
            self._finder.learn(inside, outside, seen.box)
        if track.missed > _BRIEF:
            self._predictor.start(prior.pose)
        elif claim.predicted:
            self._predictor.update(prior.pose, abs(claim.time - track.time), 1 + _DOUBT * hidden)
        self._track = track = track.next(claim.time, view, whole, prior, hidden, confidence(sides, likeness, track), 1 if claim.contested is None else np.where(claim.contested,np.float32(_CR),np.float32(1)))
        if self._own and track.age % 4 == 0 and hidden <= MOSTLY_SEEN:
            self._own = updated_model(self._own, whole, prior.pose, max(1 / (1 + track.age / 4), 0.03))
        visible = (
            refined(view, claim.solution.odds, settings.window.denoise) if settings.window.refine else seen.trimmed()
        )
        whole = visible if cover is None else whole.trimmed()
        complete = settings.prior.mask == "whole" or (settings.prior.mask == "auto" and self._given)
        shape = view.frame.shape[0], view.frame.shape[1]
        return Result(
            *(shape, "tracked", whole if complete else visible, visible, whole, track.confidence, hidden),
            *(prior.pose, prior.coefficients, prior.model, claim.predicted, claim.odds, claim.solution.iterations),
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
        frame, (height, width) = eight_bit(frame, self._memory), self._memory["shape"]
        if frame.shape[:2] != (height, width):
            raise InputError(f"a frame is {frame.shape[1]}x{frame.shape[0]}, but the keyframe was {width}x{height}")
        return frame

    def _learn_keyframe(self, frame: np.ndarray, outline: Outline) -> View:
        if not outline.patch(frame.shape)[1].any():
            raise InputError("the start has no object in it")
        window, image = look(frame, outline.box, self.settings)
        view = View(frame, window, image, outline.on(window))
        for term in self._terms:
            term.learn(view, view.phi.clip(0, 1), (-view.phi).clip(0, 1), keyframe=True)
        self._finder.learn_keyframe(view, outline)
        return view

    def _place(self, outline: Outline) -> Prior:
        """Fit the given model to an outline, or begin the object's own from it."""
        if self._given:
            self._own, prior = None, Prior(self._given, *self._given.project(outline))
        else:
            self._own, pose = first_model(outline)
            prior = Prior(self._own, pose, np.zeros(len(self._own.modes)))
        self._predictor.start(prior.pose)
        return prior

    def _recent_shape(self, view: View, track: Track) -> np.ndarray:
        """The force of the object's own last shape."""
        prior, reach = self.settings.prior, view.phi
        if track.hidden and view.flow:
            reach = np.maximum(reach, view.window.sample(track.whole, view.flow.of_object))
        return prior.recent * view.phi.clip(-6, 6) + prior.leash * (reach + _FREE).clip(-60, 0)

    def _complete(self, claim: Claim, track: Track) -> tuple[Outline, Prior, np.ndarray | None]:
        """The whole outline, the prior fitted to it, and what covers it."""
        view, settings = claim.view, self.settings
        searched = (
            settings.prior.adaptive
            and settings.prior.enabled
            and (self._given or settings.prior.mask == "whole" or _OWN)
        )
        if view.flow and (searched or claim.covered is not None):
            expected, cover = expected_whole(view, track.whole), claim.covered
            if (
                searched
                and (found := find_cover(view, expected, claim.prior, self._finder.memory["surroundings"])) is not None
            ):
                cover = found if cover is None else cover | found
            if cover is not None:
                phi, prior = completed(view, expected, cover, claim.prior, settings)
                return Outline(view.window, phi), prior, cover
        prior = claim.solution.prior or claim.prior.refitted(view.window, view.phi, settings)
        return claim.seen, prior, None


def warm_up() -> None:
    """Compile the kernels, or load them from the cache, so that no frame has to wait for it."""
    frame = np.pad(np.full((160, 160), 200, np.uint8), 60)
    tracker = Tracker()
    tracker.start(frame, (50, 50, 180, 180))
    tracker.step(frame)
