"""The outer wall of one slice through its phases, always outside the cavity."""

from collections.abc import Mapping, Sequence

import numpy as np

from phitrack.cardiac.cycle import follow
from phitrack.cardiac.lv_model import lv_model
from phitrack.geometry import Outline, Window, redistance
from phitrack.io.medical import Study
from phitrack.settings import Settings, load_settings
from phitrack.tracking import Result

NO_BLOOD = ("heart.pool=0", "motion.smoothing=5")  # In MR it follows the flow and the shape model alone.
STEPS_PER_CYCLE = 6  # It moves much less than the endocardium, so the phases between are interpolated.
THINNEST_WALL_PX = 0.75


def track_epicardium(
    study: Study, level: int, keyframes: Mapping[int, Outline], cavities: Sequence[Result], settings: Settings
) -> dict[int, Outline]:
    """The epicardium by phase, wherever there is a cavity."""
    if not (keyframes := {phase: outline for phase, outline in keyframes.items() if not outline.is_empty}):
        return {}
    count, phases = study.phases, list(range(study.phases))
    if study.cyclic and settings.heart.pool:
        steps = np.linspace(0, count, STEPS_PER_CYCLE, endpoint=False).round().astype(int)
        systole = int(np.argmin([result.area or np.inf for result in cavities]))
        phases = sorted({*((min(keyframes) + steps) % count).tolist(), *keyframes, systole})
    seeds = {phases.index(phase): outline for phase, outline in keyframes.items()}
    model = lv_model() if settings.heart.pool else None
    results = follow(study.slices[level].images[phases], seeds, study.cyclic, model, load_settings(settings, NO_BLOOD))
    known = {phase: each.outline for phase, each in zip(phases, results, strict=True) if not each.outline.is_empty}
    walls = {}
    for phase, cavity in enumerate(cavities):
        if not cavity.outline.is_empty:
            since, before = min(((phase - at) % count, at) for at in known)
            until, after = min(((at - phase) % count, at) for at in known)
            walls[phase] = _between(known[before], known[after], since / (since + until or 1), cavity.outline)
    return walls


def _between(before: Outline, after: Outline, share: float, cavity: Outline) -> Outline:
    """An outline part of the way between two, pushed out wherever it comes too near the cavity."""
    boxes = np.array([before.box, after.box, cavity.box])
    low, high = boxes[:, :2].min(axis=0) - 3, (boxes[:, :2] + boxes[:, 2:]).max(axis=0) + 3
    window = Window.around((*low.tolist(), *(high - low).tolist()), 0, np.inf)
    level = (1 - share) * before.on(window) + share * after.on(window)
    return Outline(window, redistance(np.maximum(level, cavity.on(window) + THINNEST_WALL_PX)))
