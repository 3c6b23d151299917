"""The outer wall of one slice through its phases, and keeping it outside the cavity."""

from collections.abc import Mapping

import numpy as np

from phitrack.cardiac.cycle import follow
from phitrack.cardiac.lv_model import lv_model
from phitrack.geometry import Outline, Window, enclosing_box, redistance
from phitrack.io.medical import Study
from phitrack.settings import Settings, load_settings
from phitrack.tracking import Result

NO_BLOOD = ("heart.pool=0", "motion.smoothing=5")  # In MR it follows the flow and the shape model alone.
STEPS_PER_CYCLE = 7  # It moves much less than the endocardium, so the phases between are interpolated.
THINNEST_WALL_PX = 0.75


def track_epicardium(study: Study, slice: int, keyframes: Mapping[int, Outline], settings: Settings) -> list[Result]:
    """A result for every phase. `settings` are the cavity's."""
    if not (keyframes := {phase: outline for phase, outline in keyframes.items() if not outline.is_empty}):
        return [Result.empty(study.shape, "absent")] * study.phases
    count, phases = study.phases, list(range(study.phases))
    if study.cyclic and settings.heart.pool:
        steps = np.linspace(0, count, STEPS_PER_CYCLE, endpoint=False).round().astype(int)
        phases = sorted({*((min(keyframes) + steps) % count).tolist(), *keyframes})
    seeds = {phases.index(phase): outline for phase, outline in keyframes.items()}
    model = lv_model() if settings.heart.pool else None
    results = follow(study.slices[slice].images[phases], seeds, study.cyclic, model, load_settings(settings, NO_BLOOD))
    known = {phase: result for phase, result in zip(phases, results, strict=True) if not result.outline.is_empty}
    return [known.get(phase) or _interpolated(known, phase, count) for phase in range(count)]


def enclosing(epicardium: Outline, cavity: Outline) -> Outline:
    """The epicardium, pushed out wherever it comes too near the cavity."""
    window = _covering(epicardium, cavity)
    own, least = epicardium.on(window), cavity.on(window) + THINNEST_WALL_PX
    return epicardium if (own[least > 0] > 0).all() else Outline(window, redistance(np.maximum(own, least)))


def _interpolated(known: Mapping[int, Result], phase: int, count: int) -> Result:
    since, before = min(((phase - at) % count, at) for at in known)
    until, after = min(((at - phase) % count, at) for at in known)
    first, last, share = known[before], known[after], since / (since + until)
    window = _covering(first.outline, last.outline)
    outline = Outline(window, (1 - share) * first.outline.on(window) + share * last.outline.on(window))
    return Result(first.frame_shape, "tracked", outline, outline, outline, min(first.confidence, last.confidence))


def _covering(*outlines: Outline) -> Window:
    return Window.around(enclosing_box((outline.box for outline in outlines), pad=3), 0, np.inf)
