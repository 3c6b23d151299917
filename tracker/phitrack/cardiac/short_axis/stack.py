"""Every structure in every image of a short-axis stack."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from phitrack.cardiac.short_axis.contours import fit_cycle
from phitrack.cardiac.short_axis.extent import Extent, decide_extent
from phitrack.cardiac.short_axis.forces import SliceCine, forces_of
from phitrack.cardiac.short_axis.parts import middle_slice, own_parts
from phitrack.cardiac.short_axis.regions import Regions, greys
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT, STRUCTURES, Outlines, Structure
from phitrack.geometry import Outline, Window, enclosing_box
from phitrack.io.medical import Study
from phitrack.settings import Settings
from phitrack.tracking import Result

USUAL_STEP_MM = 10
THINNEST_WALL = 1.0  # in the network's pixels
MARGIN = 10  # round a slice's structures, likewise
_FREE = np.float32(100)

SliceKeyframes = Mapping[Structure, Mapping[int, Outline]]


@dataclass(frozen=True, eq=False)
class Stack:
    """What the network sees in a study. It does not depend on any contour, so an editor keeps it."""

    study: Study
    window: Window
    shares: dict[Structure, np.ndarray]
    middle: int

    @classmethod
    def of(cls, study: Study, regions: Regions) -> "Stack":
        """The heart's own parts among the `regions` of `study`."""
        middle = middle_slice(regions)
        return cls(study, regions.window, own_parts(regions, middle), middle)

    def extent(self, drawn: Outlines) -> Extent:
        """Which slices hold each structure, given a reader's `drawn` contours."""
        steps = np.abs(np.diff(self.study.positions_mm or [0]))
        step = float(np.median(steps)) if len(steps) and self.study.spacing_mm else USUAL_STEP_MM
        return decide_extent(self.shares, self.middle, step, drawn)

    def follow(
        self, level: int, extent: Extent, drawn: SliceKeyframes, settings: Settings
    ) -> dict[Structure, list[Result]]:
        """Each structure's results by phase in slice `level`, within its `extent`, under `settings`.

        A structure keeps clear of those before it, and of all that the reader has `drawn` in this slice.
        """
        window, phases, shape = self._part(level, drawn), self.study.phases, self.study.shape
        keys = {
            each: {at: o.on(window) for at, o in drawn.get(each, {}).items() if not o.is_empty} for each in STRUCTURES
        }
        known, results = {each: dict(keys[each]) for each in STRUCTURES}, {}
        start = int(extent.contraction.argmin()) if self.study.cyclic else 0
        cine = SliceCine(greys(self.study, level, range(phases), window), extent.contraction, self.study.cyclic)
        for structure in STRUCTURES:
            present, certainty = extent.present[structure][level], extent.certainty[structure][level]
            shares = np.array([self.window.resample(each, window, 0) for each in self.shares[structure][level]])
            order = [phase for phase in np.roll(np.arange(phases), -start).tolist() if present[phase]]
            forces = forces_of(structure, cine, shares, order, keys[structure], settings.heart)
            limits = {phase: _limits(structure, known, phase, window) for phase in order if phase in forces}
            fitted = fit_cycle(structure, window, forces, limits, keys[structure], settings)
            known[structure] |= {phase: outline.phi for phase, (outline, _) in fitted.items()}
            own = [Result(shape, "absent", confidence=float(each)) for each in certainty]
            for phase, (outline, prior) in fitted.items():
                sure, small = min(float(certainty[phase]), _support(shares[phase], outline.phi)), outline.trimmed(4)
                own[phase] = Result(
                    shape, "tracked", small, small, small, sure, 0.0, prior.pose, prior.coefficients, prior.model
                )
            for phase in keys[structure]:
                given = drawn[structure][phase]
                own[phase] = Result(shape, "keyframe", given, given, given, 1.0)
            results[structure] = own
        return results

    def _part(self, level: int, drawn: SliceKeyframes) -> Window:
        """The part of the window's grid that the slice's structures reach, with room for the reader's."""
        seen = np.maximum.reduce([each[level].max(axis=0) for each in self.shares.values()]) > 0.1
        boxes: list[Any] = [cv2.boundingRect(seen.view(np.uint8))] if seen.any() else []
        for outline in (outline for each in drawn.values() for outline in each.values() if not outline.is_empty):
            x, y, width, height = outline.box
            boxes.append((*self.window.to_grid(np.array([x, y])), width / self.window.step, height / self.window.step))
        return self.window.part(*map(int, enclosing_box(boxes or [(0, 0, 1, 1)], MARGIN)))


def _limits(
    structure: Structure, known: Mapping[Structure, Mapping[int, np.ndarray]], phase: int, window: Window
) -> np.ndarray:
    """The least and the most that φ may be: the cavity is within the epicardium, and the right cavity outside it."""
    low, high = np.full(window.shape, -_FREE), np.full(window.shape, _FREE)
    cavity, epicardium, right = (known[each].get(phase) for each in (CAVITY, EPICARDIUM, RIGHT))
    if structure == CAVITY and epicardium is not None:
        high = epicardium - THINNEST_WALL
    if structure == EPICARDIUM and cavity is not None:
        low = cavity + THINNEST_WALL
    if structure != RIGHT and right is not None:
        high = np.minimum(high, -right)
    if structure == RIGHT and epicardium is not None:
        high = -epicardium
    return np.array([np.minimum(low, high), high])


def _support(share: np.ndarray, phi: np.ndarray) -> float:
    """How far the network bears a contour out: the soft Dice of the two, a pixel to either side of it aside."""
    clear, inside = np.abs(phi) > 1, phi > 0
    doubt = np.abs(share - inside)[clear].sum()
    return float(np.clip(1 - doubt / (inside.sum() + 20), 0, 1))
