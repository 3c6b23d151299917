"""A drawn contour through its slice's phases, on the common tracker: round a closed cycle, or beat by beat."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from phitrack.cardiac.beats import turns
from phitrack.cardiac.measures import contours_of, view_of
from phitrack.cardiac.structures import RIGHT, Place, Structure
from phitrack.cardiac.wall_support import is_bright, wall_support
from phitrack.geometry import Outline, Window
from phitrack.io import ArraySource
from phitrack.io.medical import Study
from phitrack.settings import Settings, load_settings
from phitrack.shape import ShapeModel
from phitrack.tracking import Result, Tracker
from phitrack.tracking.keyframes import ClipTracker

RECURS = 0.75  # A frame repeats the keyframe when its likeness has come back this share of the way.
NO_BLOOD = ("heart.pool=0", "motion.smoothing=5")  # Only the left cavity is the convex hull of its blood.


def follow_by_flow(
    study: Study, level: int, structure: Structure | None, keyframes: Mapping[int, Outline], settings: Settings
) -> list[Result]:
    """Every phase of slice `level` of `study`, tracked under `settings` from the `keyframes` by phase.

    An empty keyframe means that the `structure` is not there. That is None for any other object that a reader outlines.
    """
    drawn = {(level, phase): outline for phase, outline in keyframes.items() if not outline.is_empty}
    if not drawn:
        return [Result.empty(study.shape, "absent")] * study.phases
    closed = view_of(study, contours_of(study, drawn)) == "short-axis"
    model = structure.model if structure and structure != RIGHT and closed else None
    images = study.slices[level].images
    if not (structure and structure.is_blood_pool):
        return _follow(images, keyframes, study.cyclic, model, load_settings(settings, NO_BLOOD))
    return [
        replace(result, confidence=wall_support(image, result.outline)) if result.status == "tracked" else result
        for image, result in zip(images, _follow(images, keyframes, study.cyclic, model, settings), strict=True)
    ]


def preset_for(study: Study, cavities: Mapping[Place, Outline]) -> str:
    """The preset for `study` and a reader's `cavities`.

    `cardiac` needs bright blood with a wall all round; `echo` follows any wall, and knows of the valve.
    """
    if study.modality == "US" or (study.plane == "long-axis" and len(study.slices) == 1):
        return "echo"
    if not cavities:
        return "cardiac"
    (level, phase), largest = max(cavities.items(), key=lambda item: item[1].area)
    closed = view_of(study, contours_of(study, cavities)) == "short-axis"
    return "cardiac" if closed and is_bright(study.slices[level].images[phase], largest) else "echo"


def _follow(
    images: np.ndarray, keyframes: Mapping[int, Outline], cyclic: bool, model: ShapeModel | None, settings: Settings
) -> list[Result]:
    """Each stretch between two keyframes is tracked from both ends and fused.

    A cycle is laid out from its first keyframe to that keyframe again, so that it ends where it began.
    """
    count, first = len(images), min(phase for phase, outline in keyframes.items() if not outline.is_empty)
    order = [(first + step) % count for step in range(count + 1)] if cyclic else list(range(count))
    anchors = {} if cyclic else _recurrences(images, keyframes, first, model, settings)
    seeds = {**anchors, **keyframes}
    clip = ArraySource([images[phase] for phase in order])
    run = ClipTracker(
        clip, {1: {at: seeds[phase] for at, phase in enumerate(order) if phase in seeds}}, model, settings
    )
    results = {order[frame.index]: found[1] for frame, found in run}
    return [replace(results[phase], status="tracked") if phase in anchors else results[phase] for phase in range(count)]


def _recurrences(
    images: np.ndarray, keyframes: Mapping[int, Outline], key: int, model: ShapeModel | None, settings: Settings
) -> dict[int, Outline]:
    """The keyframe's contour, carried in one step to the like frame of each other beat, so that no drift builds up."""
    window = Window.around(keyframes[key].box, 0.3, 48**2, images.shape[1:3])
    patches = [cv2.GaussianBlur(window.crop(image), (0, 0), 1) for image in images]
    likeness = np.array([cv2.matchTemplate(patch, patches[key], cv2.TM_CCOEFF_NORMED).item() for patch in patches])
    anchors = {}
    for phase in turns(likeness):
        if likeness[phase] > 1 - (1 - RECURS) * np.ptp(likeness) and min(abs(phase - at) for at in keyframes) > 2:
            tracker = Tracker(model, settings)
            tracker.start(images[key], keyframes[key])
            if not (outline := tracker.step(images[phase]).outline).is_empty:
                anchors[phase] = outline
    return anchors
