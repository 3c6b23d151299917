"""Pictures of an analysis: each slice round its ventricles, with the contours drawn on."""

import math
from functools import cached_property

import cv2
import numpy as np

from phitrack.cardiac.analysis import Analysis
from phitrack.cardiac.structures import STRUCTURES
from phitrack.geometry import enclosing_box
from phitrack.io.overlay import canvas_of, colour_of, draw_contours

COLOURS = {structure: colour_of(structure.label) for structure in STRUCTURES}
EXCLUDED = (150, 150, 150)
THUMBNAIL_SIDE = 96


class Pictures:
    """Draws an `analysis`. All slices share one square field, so that their sizes can be compared."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.levels = range(len(analysis.study.slices))
        self.side = 208 if len(self.levels) > 1 else 560

    def tile(self, level: int, phase: int, side: int | None = None) -> np.ndarray:
        """Slice `level` at `phase`, in RGB, with its contours. `side` is for a size other than the usual."""
        analysis, place, side = self.analysis, (level, phase), side or self.side
        to_tile = self._to_tile * side / self.side
        image = analysis.study.slices[level].images[phase]
        image = cv2.warpAffine(image, to_tile, (side, side), flags=cv2.INTER_CUBIC)
        canvas = canvas_of(cv2.convertScaleAbs(image, alpha=self._gains[level]))
        for structure, outlines in analysis.outlines.items():
            contours = outlines[place].contours() if place in outlines else []
            placed = [contour @ to_tile[:, :2] + to_tile[:, 2] for contour in contours]
            colour = EXCLUDED if place in analysis.excluded else COLOURS[structure]
            draw_contours(canvas, placed, colour, 1 + (side > 300))
        return canvas

    def mosaic(self, phase: int) -> np.ndarray:
        """The whole stack at one `phase`."""
        rows = max(round(math.sqrt(len(self.levels) / 2)), 1)
        columns, side = math.ceil(len(self.levels) / rows), self.side
        canvas = np.zeros((rows * side, columns * side, 3), np.uint8)
        for index, level in enumerate(self.levels):
            top, left = (side * at for at in divmod(index, columns))
            canvas[top : top + side, left : left + side] = self.tile(level, phase)
            label = f"slice {level}" + (" excluded" if (level, phase) in self.analysis.excluded else "")
            _write(canvas, label if len(self.analysis.study.slices) > 1 else "", (left + 6, top + 16))
        volumes = self.analysis.measures.volumes_ml
        _write(canvas, f"phase {phase}" + (f"  {volumes[phase]:.0f} mL" if volumes else ""), (6, len(canvas) - 8))
        return canvas

    def thumbnail(self) -> np.ndarray:
        """The stack in a row at end-diastole, over the same at end-systole."""
        ends = self.analysis.measures.ed_phase, self.analysis.measures.es_phase
        return np.vstack([np.hstack([self.tile(level, at, THUMBNAIL_SIDE) for level in self.levels]) for at in ends])

    def surroundings(self, least_mm: float) -> tuple[slice, slice]:
        """The rows and columns of the heart with room to move any contour, at least `least_mm` across."""
        (corner, size), study = self._box, self.analysis.study
        half = max(0.8 * size.max(), least_mm / 2 / min(study.spacing_mm or [np.inf]))
        left, top = (corner + size / 2 - half).clip(0).astype(int).tolist()
        return np.s_[top : top + int(2 * half), left : left + int(2 * half)]

    @cached_property
    def _box(self) -> np.ndarray:
        """The corner and the size of all the contours together."""
        boxes = (outline.box for each in self.analysis.outlines.values() for outline in each.values())
        return np.reshape(enclosing_box(boxes), (2, 2))

    @cached_property
    def _to_tile(self) -> np.ndarray:
        """From image points to tile points, with square millimetres."""
        corner, size = self._box
        spacing = np.array(self.analysis.study.spacing_mm or (1, 1))
        zoom = spacing * self.side / ((1.2 if len(self.levels) > 1 else 1.35) * np.max(size * spacing))
        return np.column_stack([np.diag(zoom), self.side / 2 - zoom * (corner + size / 2)])

    @cached_property
    def _gains(self) -> dict[int, float]:
        """MR is dim far from the coil, so each slice is brightened to suit its own field."""
        slices, size = self.analysis.study.slices, (self.side, self.side)
        fields = {level: cv2.warpAffine(slices[level].images[0], self._to_tile, size) for level in self.levels}
        return {level: 255 / max(float(np.percentile(field[::4, ::4], 99.5)), 64) for level, field in fields.items()}


def jpeg(picture: np.ndarray) -> bytes:
    """An RGB `picture` as JPEG, with its colours at full resolution, or thin contours would fade."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 88, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def _write(canvas: np.ndarray, text: str, corner: tuple[int, int]) -> None:
    for shift, colour in ((1, (0, 0, 0)), (0, (255, 255, 255))):
        at = corner[0] + shift, corner[1] + shift
        cv2.putText(canvas, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
