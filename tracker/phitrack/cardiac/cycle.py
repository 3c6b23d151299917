"""One slice through its phases, on the common tracker: round a closed cycle, or beat by beat along a long loop."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from phitrack.cardiac.beats import turns
from phitrack.cardiac.lv_model import lv_model
from phitrack.cardiac.measures import contours_of, view_of
from phitrack.cardiac.quality import is_bright, wall_support
from phitrack.errors import InputError
from phitrack.geometry import Outline, Window
from phitrack.io import ArraySource
from phitrack.io.medical import Study
from phitrack.settings import Config, Settings, load_settings
from phitrack.shape import ShapeModel
from phitrack.tracking import Result, Tracker
from phitrack.tracking.keyframes import ClipTracker

Region = np.ndarray | Outline

RECURS = 0.75  # A frame repeats the keyframe when its likeness has come back this share of the way.


def track_slice(
    study: Study, slice: int, keyframes: Mapping[int, Region], config: Config | None = None
) -> list[Result]:
    """The cavity in every phase, from its masks or outlines at some. An empty one means no ventricle at that phase."""
    outlines = {phase: Outline.of(region) for phase, region in keyframes.items()}
    if strays := [phase for phase in outlines if not 0 <= phase < study.phases]:
        raise InputError(f"phase {strays[0]}: the study has phases 0 to {study.phases - 1}")
    drawn = {(slice, phase): outline for phase, outline in outlines.items() if not outline.is_empty}
    if not drawn:
        return [Result.empty(study.shape, "absent")] * study.phases
    settings = load_settings(config or preset_for(study, drawn))
    model = lv_model() if view_of(study, contours_of(study, drawn)) == "short-axis" else None
    images = study.slices[slice].images
    results = follow(images, outlines, study.cyclic, model, settings)
    return [
        replace(result, confidence=wall_support(image, result.outline)) if result.status == "tracked" else result
        for image, result in zip(images, results, strict=True)
    ]


def preset_for(study: Study, drawn: Mapping[tuple[int, int], Outline]) -> str:
    """`cardiac` needs bright blood with a wall all round; `echo` follows any wall, and knows of the valve."""
    (level, phase), largest = max(drawn.items(), key=lambda item: item[1].area)
    closed = view_of(study, contours_of(study, drawn)) == "short-axis"
    bright = study.modality != "US" and is_bright(study.slices[level].images[phase], largest)
    return "cardiac" if closed and bright else "echo"


def follow(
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
