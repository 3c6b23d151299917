"""What is particular to ultrasound: the calibrated region, and the text burnt in around it."""

from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset

from phitrack.errors import InputError
from phitrack.io.medical.headers import number

Spacing = tuple[float, float]

TWO_DIMENSIONAL, CENTIMETRES = 1, 3  # codes of the US Region Calibration module


def calibration(dataset: Dataset, fallback: Spacing | None) -> tuple[Spacing | None, list[str]]:
    """Millimetres per pixel, and a note where the file's own figure cannot be trusted."""
    regions = _regions(dataset)
    if not all(_fits(region, dataset) for region in regions):
        return None, ["The calibrated region does not fit the picture, which must have been resized."]
    spacings = {
        (10 * abs(number(region.get("PhysicalDeltaX")) or 0), 10 * abs(number(region.get("PhysicalDeltaY")) or 0))
        for region in regions
        if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
    }
    if not spacings:
        return fallback, []
    spacing = spacings.pop()
    if min(spacing) == 0 or not all(np.allclose(other, spacing, rtol=0.01) for other in spacings):
        return None, ["The picture's regions do not give one scale."]
    return spacing, []


def scan_only(path: Path, dataset: Dataset, images: np.ndarray) -> np.ndarray:
    """The loop with all but the scan blacked out, so that no picture made from it can show a name or a date.

    The stated region is a box whose corners may hold text, and it may be wrong. The scan is the large area that
    changes; text stands still, or is thin, like a clock.
    """
    regions = [region for region in _regions(dataset) if _fits(region, dataset)]
    stated = np.full(images.shape[1:3], not regions, np.uint8)
    for left, top, right, bottom in map(_corners, regions):
        stated[top : bottom + 1, left : right + 1] = 1
    scan = _solid_part(np.ptp(images, axis=0) > 2, stated)
    if regions and scan.sum() < 0.1 * stated.sum():  # A frozen picture.
        scan = _solid_part(images.max(axis=0) > 4, stated)
    if not scan.any():
        raise InputError(f"{path}: nothing moves, so the scan cannot be told from the text around it")
    images = images * (scan if images.ndim == 3 else scan[..., None])
    return images[..., 0].copy() if images.ndim == 4 and (images[..., :1] == images).all() else images


def _solid_part(marked: np.ndarray, within: np.ndarray) -> np.ndarray:
    """The convex hull of the large solid patches of marked pixels."""
    marked = (marked if marked.ndim == 2 else marked.any(axis=2)) * within
    side = max(5, min(marked.shape) // 50) | 1
    solid = cv2.morphologyEx(cv2.medianBlur(marked, 3), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    patches = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = np.zeros_like(within)
    if patches:
        least = 0.2 * max(map(cv2.contourArea, patches))
        cv2.fillConvexPoly(hull, cv2.convexHull(np.vstack([p for p in patches if cv2.contourArea(p) >= least])), 1)
    return hull * within


def _regions(dataset: Dataset) -> list[Dataset]:
    regions = dataset.get("SequenceOfUltrasoundRegions") or []
    return [region for region in regions if region.get("RegionSpatialFormat") == TWO_DIMENSIONAL]


def _corners(region: Dataset) -> list[int]:
    return [int(region.get(f"RegionLocation{corner}") or 0) for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")]


def _fits(region: Dataset, dataset: Dataset) -> bool:
    left, top, right, bottom = _corners(region)
    return bool(left < right <= dataset.Columns and top < bottom <= dataset.Rows)  # Some makers count the far edge.
