"""From a study, and whatever a reader has drawn, to every contour. The command and the editor both go through this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from phitrack.cardiac.cycle import follow_by_flow, preset_for
from phitrack.cardiac.short_axis.locating import around_contours, find_heart
from phitrack.cardiac.short_axis.regions import Regions
from phitrack.cardiac.short_axis.stack import SliceKeyframes, Stack
from phitrack.cardiac.structures import CAVITY, STRUCTURES, Outlines, Place, Structure
from phitrack.errors import InputError
from phitrack.geometry import Outline, Window
from phitrack.io.medical import Study
from phitrack.networks.heart import HeartNetwork, load_network
from phitrack.settings import Settings
from phitrack.tracking import Result

Point = tuple[float, ...]
SliceResults = dict[Structure, list[Result]]


class NoHeart(InputError):
    """The study shows no short-axis heart. The message does not name the file, which only the caller knows."""


@dataclass(eq=False)
class Driver:
    """Follows one `study`. It keeps the network's output and each slice's results, so a correction is quick."""

    study: Study
    _stack: tuple[object, Stack] | None = None
    _slices: dict[int, tuple[object, SliceResults]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._search: Callable[[HeartNetwork, Point | None], Window | None] = cache(
            lambda network, point: find_heart(self.study, network, point)
        )

    def preset(self, drawn: Outlines) -> str:
        """The name of the preset that suits the study and the reader's `drawn` contours."""
        return preset_for(self.study, _shown(drawn, CAVITY))

    def uses_network(self, settings: Settings) -> bool:
        """Whether the heart network follows this study under `settings`."""
        long_axis = self.study.plane == "long-axis" and len(self.study.slices) == 1
        return bool(settings.heart.network) and self.study.modality != "US" and not long_axis

    def locate(self, drawn: Outlines, settings: Settings, point: Point | None = None) -> Window:
        """The window round the heart, as the network of `settings` finds it.

        It is the heart that has the reader's `drawn` contours, else the one at the (x, y) `point`, else the clearest.
        """
        study, cavities = self.study, next(filter(None, (_shown(drawn, each) for each in STRUCTURES)), {})
        if point is not None and not (0 <= point[0] < study.shape[1] and 0 <= point[1] < study.shape[0]):
            raise InputError(f"`point` {point[0]:g},{point[1]:g}: outside the {study.shape[1]}x{study.shape[0]} image")
        if not self.uses_network(settings):
            raise NoHeart("only short-axis MR needs no start; give this study a contour with `init`")
        if window := self._search(_network(settings), None if point is None else tuple(point)):
            middle = window.part(window.width // 5, window.height // 5, 3 * window.width // 5, 3 * window.height // 5)
            if not cavities or any(middle.meets(outline.box) for outline in cavities.values()):
                return window
        if cavities:
            return around_contours(study, cavities)
        where = "" if point is None else f" near `point` {point[0]:g},{point[1]:g}"
        raise NoHeart(f"no short-axis heart was found{where}; if there is one, give its contour with `init`")

    def follow(
        self, drawn: Outlines, settings: Settings, point: Point | None = None, only: int | None = None
    ) -> Iterator[tuple[int, SliceResults]]:
        """Each slice's number and results as they are ready, or `only` one slice's. The rest is as for `locate`."""
        levels = range(len(self.study.slices))
        keyframes = [{each: _of_slice(drawn, each, level) for each in STRUCTURES} for level in levels]
        stack = extent = None
        if self.uses_network(settings) or not any(_shown(drawn, each) for each in STRUCTURES):
            stack = self._stack_in(self.locate(drawn, settings, point), _network(settings))
            extent = stack.extent(drawn)
        for level in levels if only is None else [only]:
            own = keyframes[level]
            # All that the slice's results depend on. Outlines compare by identity.
            inputs = stack, settings, own, extent and extent.of_slice(level)
            if level not in self._slices or self._slices[level][0] != inputs:
                results = (
                    stack.follow(level, extent, own, settings) if stack and extent else self._flow(level, own, settings)
                )
                self._slices[level] = inputs, results
            yield level, self._slices[level][1]

    def _flow(self, level: int, keyframes: SliceKeyframes, settings: Settings) -> SliceResults:
        return {each: follow_by_flow(self.study, level, each, keyframes[each], settings) for each in STRUCTURES}

    def _stack_in(self, window: Window, network: HeartNetwork) -> Stack:
        if not self._stack or self._stack[0] != (window, network):
            self._stack = (window, network), Stack.of(self.study, Regions.of(self.study, window, network))
        return self._stack[1]


def _network(settings: Settings) -> HeartNetwork:
    return load_network(Path(settings.heart.weights) if settings.heart.weights else None)


def _shown(drawn: Outlines, structure: Structure) -> dict[Place, Outline]:
    return {place: outline for place, outline in drawn.get(structure, {}).items() if not outline.is_empty}


def _of_slice(drawn: Outlines, structure: Structure, level: int) -> dict[int, Outline]:
    return {phase: outline for (at, phase), outline in drawn.get(structure, {}).items() if at == level}
