"""Teaching a shape: a few seconds of an object's outlines become its model."""

from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.sampling import EvenSample
from phitrack.shape import ShapeModel
from phitrack.shape.series import learn_own_model
from phitrack.tracking import Result

TEACHING_S = 4.0
FEWEST_SHAPES, MOST_SHAPES = 10, 160
LEAST_CONFIDENCE = 0.3


class ShapeCollector:
    """Collects the outlines of the object `label` for so many `seconds`."""

    def __init__(self, label: int, seconds: float) -> None:
        self.label, self._seconds = label, seconds
        self.progress = 0.0  # at 1, the watching is over
        self._sample = EvenSample[Outline](MOST_SHAPES)
        self._began: float | None = None

    def watch(self, result: Result, time: float) -> None:
        """Take the `result` of a picture at this `time`."""
        self._began = time if self._began is None else self._began
        self.progress = min((time - self._began) / self._seconds, 1.0)
        if result.confidence >= LEAST_CONFIDENCE:
            self._sample.add(result.outline)

    def model(self) -> ShapeModel:
        """A model of the outlines so far."""
        if len(self._sample.items) < FEWEST_SHAPES:
            raise InputError(f"Object {self.label} was not seen well enough to learn its shape")
        return learn_own_model(self._sample.items)
