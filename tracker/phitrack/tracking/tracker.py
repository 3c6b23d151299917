"""One object, from frame to frame."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import Box, Outline, Pose, Window, redistance
from phitrack.motion.flow import measure_flow
from phitrack.motion.kalman import PosePredictor
from phitrack.settings import Config, Settings, load_settings
from phitrack.shape import ShapeModel
from phitrack.shape.online import first_model, updated_model
from phitrack.solver import Prior, minimise
from phitrack.terms import Evidence, Term, View, combined, terms_for
from phitrack.terms.images import eight_bit, window_image
from phitrack.tracking.inputs import Start, region_of
from phitrack.tracking.result import Result

DEFAULT_INTERVAL = 1 / 30


class Tracker:
    """Follows one object. The caller owns the loop: `start`, then `step` for each frame."""

    def __init__(self, model: ShapeModel | None = None, config: Config = "default", terms: Iterable[Term] = ()) -> None:
        self._model = model
        self.settings: Settings = load_settings(config)
        self._terms = [*terms_for(self.settings), *terms]
        self._predictor = PosePredictor()
        self._own: ShapeModel | None = None
        self.memory: dict[str, np.ndarray] = {}

    @property
    def model(self) -> ShapeModel | None:
        return self._model

    @model.setter
    def model(self, model: ShapeModel | None) -> None:
        self._model = model
        if "phi" in self.memory:
            self._place(Outline(Window.from_array(self.memory["window"]), self.memory["phi"]))

    def start(self, frame: np.ndarray, start: Start, time: float | None = None) -> Result:
        frame = eight_bit(frame, self.memory)
        outline = region_of(start, frame.shape)
        if not isinstance(outline, Outline):
            from phitrack.segmentation import segment

            outline = segment(frame, outline, self.model, self.settings).outline
        if outline.is_empty:
            raise InputError("the start has no object in it")
        view = self._learn_keyframe(frame, outline)
        prior = self._place(outline)
        self._remember(view, prior, time or 0.0)
        shape = frame.shape[0], frame.shape[1]
        return Result(
            shape, "keyframe", outline, outline, outline, 1.0, 0.0, prior.pose, prior.coefficients, prior.model
        )

    def teach(self, frame: np.ndarray, mask: np.ndarray | Outline) -> None:
        if not (outline := Outline.of(mask)).is_empty:
            self._learn_keyframe(eight_bit(frame, self.memory), outline)

    def step(self, frame: np.ndarray, time: float | None = None) -> Result:
        memory, settings = self.memory, self.settings
        if "phi" not in memory:
            raise InputError("the tracker needs a start before a step")
        frame = eight_bit(frame, memory)
        time = float(memory["time"]) + DEFAULT_INTERVAL if time is None else time
        pose = Pose.from_vector(memory["pose"], memory["mirrored"])
        predicted = self._predictor.predict(pose, abs(time - float(memory["time"]))) if settings.motion.kalman else None
        expected = predicted or pose
        last = Outline(Window.from_array(memory["window"]), memory["phi"]).moved(
            expected.x - pose.x, expected.y - pose.y
        )
        window = self._window(last.box, frame)
        image = window_image(frame, window, settings.window.denoise)
        flow = measure_flow(last.window, memory["image"], window, image, settings.motion)
        view = View(frame, window, image, redistance(flow.carry(last.phi)), flow)
        data = combined(self._terms, view)
        data = Evidence(data.force + settings.prior.recent * view.phi.clip(-6, 6), data.edge)
        prior = Prior(self.model or self._own, expected, memory["coefficients"], inertia=10.0)
        if self.model:
            solution = minimise(window, view.phi, data, prior.refitted(window, view.phi, settings), settings)
            prior = solution.prior
        else:
            solution = minimise(window, view.phi, data, None, settings)
            prior = prior.refitted(window, solution.phi, settings)
        outline = Outline(window, solution.phi)
        if outline.is_empty:
            memory["time"] = np.array(time)
            return Result.empty(frame.shape, "lost")
        view = replace(view, phi=solution.phi)
        self._learn(view, False)
        if predicted:
            self._predictor.update(prior.pose)
        memory["count"] = memory["count"] + 1
        if not self.model and memory["count"] % 4 == 0:
            self._own = updated_model(self._own, outline, prior.pose, max(1 / (1 + int(memory["count"]) / 4), 0.03))
        self._remember(view, prior, time)
        outline = outline.trimmed()
        confidence = float(np.tanh(np.abs(solution.odds[np.abs(solution.phi) < 4]) / 2).mean())
        shape = frame.shape[0], frame.shape[1]
        return Result(
            shape,
            "tracked",
            outline,
            outline,
            outline,
            confidence,
            0.0,
            prior.pose,
            prior.coefficients,
            prior.model,
            predicted,
            Outline(window, solution.odds),
            solution.iterations,
        )

    def state(self) -> dict[str, np.ndarray]:
        parts = {
            "tracker": self.memory,
            "kalman": self._predictor.memory,
            "own": self._own.arrays() if self._own else {},
        }
        parts |= {f"term{n}": term.memory for n, term in enumerate(self._terms)}
        return {f"{part}.{key}": np.array(value) for part, memory in parts.items() for key, value in memory.items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        def part(name: str) -> dict[str, np.ndarray]:
            return {key.partition(".")[2]: np.array(state[key]) for key in state if key.startswith(f"{name}.")}

        self.memory, self._predictor.memory = part("tracker"), part("kalman")
        self._own = ShapeModel(**part("own")) if part("own") else None
        for n, term in enumerate(self._terms):
            term.memory = part(f"term{n}")

    def _window(self, box: Box, frame: np.ndarray) -> Window:
        window = self.settings.window
        return Window.around(box, window.margin, window.size**2, frame.shape, window.finest)

    def _learn_keyframe(self, frame: np.ndarray, outline: Outline) -> View:
        window = self._window(outline.box, frame)
        view = View(frame, window, window_image(frame, window, self.settings.window.denoise), outline.on(window))
        self._learn(view, True)
        return view

    def _learn(self, view: View, keyframe: bool) -> None:
        inside, outside = view.phi.clip(0, 1), (-view.phi).clip(0, 1)
        for term in self._terms:
            term.learn(view, inside, outside, keyframe)

    def _place(self, outline: Outline) -> Prior:
        if self.model:
            prior = Prior(self.model, *self.model.project(outline))
        else:
            self._own, pose = first_model(outline)
            prior = Prior(self._own, pose, np.zeros(len(self._own.modes)))
        self._predictor.start(prior.pose)
        self.memory |= {
            "count": np.array(0),
            "pose": prior.pose.vector,
            "mirrored": np.array(prior.pose.mirrored),
            "coefficients": prior.coefficients,
        }
        return prior

    def _remember(self, view: View, prior: Prior, time: float) -> None:
        self.memory |= {"window": view.window.array, "image": view.image, "phi": view.phi, "time": np.array(time)}
        self.memory |= {"pose": prior.pose.vector, "coefficients": prior.coefficients}


def warm_up() -> None:
    """Compile the kernels, or load them from the cache, so that no frame has to wait for it."""
    frame = np.pad(np.full((24, 24), 200, np.uint8), 20)
    tracker = Tracker()
    tracker.start(frame, frame > 0)
    tracker.step(frame)
