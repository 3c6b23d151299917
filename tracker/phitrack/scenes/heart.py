"""A generated short-axis cine MR study, whose cavity and wall are known exactly."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from phitrack.scenes.pitch import mottle

BLOOD, MUSCLE, FAT, LIVER, LUNG = 520, 130, 640, 210, 25  # as in steady-state free precession
END_SYSTOLE = 0.35  # of the cycle


@dataclass(frozen=True)
class Heart:
    """A left ventricle with two papillary muscles, beside a right ventricle. Phase 0 is end-diastole.

    The wall and the papillary muscles keep their areas as the cavity shrinks, so they thicken and crowd it.
    Lengths are in millimetres, and `noise` is the deviation as a share of the blood's signal. The right cavity
    narrows `right_narrowing` times as much as the left.
    """

    ef_percent: float = 60
    slices: int = 8
    phases: int = 20
    noise: float = 0.04
    size: int = 128
    pixel_mm: float = 1.4
    length_mm: float = 84
    radius_mm: float = 27
    wall_mm: float = 8
    heart_rate_bpm: float = 70
    seed: int = 0
    right_narrowing: float = 0.8

    @property
    def step_mm(self) -> float:
        """The distance between slices."""
        return self.length_mm / (self.slices + 0.5)

    @property
    def centre(self) -> tuple[float, float]:
        """An (x, y) in the left cavity."""
        return 0.55 * self.size, 0.5 * self.size

    def cavity(self, level: int, phase: int) -> np.ndarray:
        """The true cavity of slice `level` at `phase`, papillary muscles included."""
        return self._at_rest(level, phase)[0] < self._radius(level)

    def epicardium(self, level: int, phase: int) -> np.ndarray:
        """All that lies inside the epicardium of slice `level` at `phase`."""
        return self._at_rest(level, phase)[0] < self._radius(level) + self.wall_mm

    def right_cavity(self, level: int, phase: int) -> np.ndarray:
        """The right cavity of slice `level` at `phase`."""
        return (self._right_depth(level, phase) > 0) & ~self.epicardium(level, phase)

    def labels(self, level: int, phase: int) -> np.ndarray:
        """Of slice `level` at `phase`: 1 is the left cavity, 2 its wall and 3 the right cavity."""
        masks = [self.cavity(level, phase), self.epicardium(level, phase), self.right_cavity(level, phase)]
        return np.select(masks, [1, 2, 3]).astype(np.uint8)

    def image(self, level: int, phase: int) -> np.ndarray:
        """The noisy 16-bit image of slice `level` at `phase`."""
        rest, angle, distance = self._at_rest(level, phase)
        radius, scale = self._radius(level), self._scale(phase)
        outer, x, y = radius + self.wall_mm, rest * np.cos(angle), rest * np.sin(angle)
        image: np.ndarray = np.full(rest.shape, LUNG, np.float32)

        def paint(depth: np.ndarray, signal: float) -> None:
            image[:] += (depth / self.pixel_mm + 0.5).clip(0, 1) * (signal - image)

        paint(y - 0.25 * x - self.radius_mm - self.wall_mm - 3, LIVER)
        paint(np.minimum(outer + 3 - rest, -y - 0.3 * x), FAT)
        right = self._right_depth(level, phase)
        paint(right + 3, MUSCLE)
        paint(right, 0.92 * BLOOD)
        paint(outer - rest, MUSCLE)
        paint(radius * scale - distance, BLOOD)
        papillary = 0.17 * radius * np.sin(np.pi * min(1.0, (level + 0.5) / (0.8 * self.slices))) ** 0.5
        for side in (-0.7, 0.9):
            reach = radius * scale - 1.1 * papillary * scale
            apart = np.sqrt(np.abs(distance**2 + reach**2 - 2 * distance * reach * np.cos(angle - side)))
            paint(np.where(papillary > 1, papillary - apart, -9), MUSCLE)

        columns, rows = ((v / self.pixel_mm + self.size / 2).astype(np.float32) for v in (x, y))
        image *= 1 + 0.06 * cv2.remap(self._texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        image = cv2.GaussianBlur(image * np.linspace(1.12, 0.88, self.size, dtype=np.float32), (0, 0), 0.6)
        real, imaginary = np.random.default_rng([self.seed, level, phase]).normal(0, self.noise * BLOOD, (2, *x.shape))
        return np.hypot(image + real, imaginary).astype(np.uint16)  # MR noise is Rician.

    def save(self, folder: Path) -> list[list[Path]]:
        """Write the study as a scanner would, a DICOM file per image. Returns the files by slice and phase."""
        from pydicom import Dataset, uid

        folder.mkdir(parents=True, exist_ok=True)
        beat_ms = 60_000 / self.heart_rate_bpm
        shared: dict[Any, Any] = {
            "SOPClassUID": uid.MRImageStorage,
            "StudyInstanceUID": uid.generate_uid(),
            "SeriesInstanceUID": uid.generate_uid(),
            "Modality": "MR",
            "SeriesNumber": 1,
            "SeriesDescription": "generated short axis",
            "PatientSize": 1.75,
            "PatientWeight": 72,
            "PixelSpacing": [self.pixel_mm, self.pixel_mm],
            "SliceThickness": f"{0.8 * self.step_mm:.2f}",
            "ImageOrientationPatient": [0.6, 0.8, 0, 0, 0, -1],
            "NominalInterval": round(beat_ms),
        }
        files = [[folder / f"{s * self.phases + p + 1}.dcm" for p in range(self.phases)] for s in range(self.slices)]
        for level, phase in np.ndindex(self.slices, self.phases):
            dataset = Dataset()
            dataset.update(shared)
            dataset.InstanceNumber = level * self.phases + phase + 1
            dataset.TriggerTime = f"{beat_ms * phase / self.phases:.2f}"
            dataset.ImagePositionPatient = [f"{level * self.step_mm * way:.4f}" for way in (0.8, -0.6, 0)]
            dataset.set_pixel_data(self.image(level, phase), "MONOCHROME2", 16)
            dataset.save_as(files[level][phase], enforce_file_format=True)
        return files

    @cached_property
    def _texture(self) -> np.ndarray:
        return mottle(np.random.default_rng(self.seed), (self.size, self.size), (2, 2))

    def _radius(self, level: int) -> float:
        """The cavity is half an ellipsoid, cut a little above its equator."""
        height = 1.15 * (level + 0.5) * self.step_mm / self.length_mm - 0.15
        return self.radius_mm * float(np.sqrt(1 - height**2))

    def _right_depth(self, level: int, phase: int) -> np.ndarray:
        """How far inside the ellipse each pixel is, of which the right cavity is the part beside the left wall."""
        (rest, angle, _), outer = self._at_rest(level, phase), self._radius(level) + self.wall_mm
        width = max(1 - self.right_narrowing + self.right_narrowing * self._scale(phase), 0.2)
        x, y = (rest * np.cos(angle) + 0.8 * outer) / width, rest * np.sin(angle) + 4
        return (1 - np.hypot(x, y / 1.1) / (0.95 * outer)) * outer

    def _scale(self, phase: int) -> float:
        """The cavity's width against end-diastole's: ejection, rapid filling, a pause, and the atrium's kick."""
        end_systole = round(END_SYSTOLE * self.phases) / self.phases
        knots, emptied = [0, end_systole, 0.68, 0.82, 1], [0, 1, 0.24, 0.2, 0]
        piece, share = divmod(float(np.interp(phase / self.phases, knots, range(5))), 1)
        start, end = emptied[int(piece)], emptied[int(piece) + 1]
        return float(np.sqrt(1 - self.ef_percent / 100 * (start + (end - start) * np.sin(share * np.pi / 2) ** 2)))

    def _at_rest(self, level: int, phase: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per pixel: how far from the centre its tissue lies at end-diastole, its bearing, and how far it lies now."""
        radius, scale = self._radius(level), self._scale(phase)
        rows, columns = np.indices((self.size, self.size), np.float32)
        x = (columns - self.centre[0] - 0.3 * level) * self.pixel_mm + 5 * (1 - scale)
        y = (rows - self.centre[1]) * self.pixel_mm - 3 * (1 - scale)
        angle = np.arctan2(y, x)
        distance = np.hypot(x, y) / (1 + 0.05 * np.cos(2 * angle + 0.3 * level + 2) + 0.02 * np.cos(3 * angle))
        wall = np.sqrt(distance**2 + radius**2 * (1 - scale**2))
        return np.where(distance < radius * scale, distance / scale, wall), angle, distance
