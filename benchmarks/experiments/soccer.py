"""The soccer sequence of Rousson et al., figure 4."""

from pathlib import Path

import numpy as np

from experiments.pictures import save_picture, titled
from phitrack import ShapeModel, Tracker, load_settings, scenes
from phitrack.geometry import Window
from phitrack.metrics import jaccard
from tables import print_table

# The paper's method: a fixed weight for the prior, and none of phitrack's additions but the flow.
PLAIN = (
    "region.local=0 region.motion=0 prior.leash=0 prior.adaptive=false prior.weight=0.15 "
    "loss.enabled=false window.refine=false solver.iterations=12 solver.step=20 solver.band=8"
)
GAC = f"{PLAIN} region.weight=0 edges.weight=100 edges.sigma=0.7 solver.length=6 solver.band=4"
GAR = (
    f"{PLAIN} region.weight=1 prior.weight=1 prior.support=interior "
    "solver.iterations=3 solver.step=100 solver.band=20 solver.length=0.7"
)
SHOWN = (12, 20, 28)


def soccer(pictures: Path, data: Path | None) -> None:
    """Rousson et al., figure 4: GAC without and with the prior, and GAR on corrupted frames with 0 and 4 modes."""
    scene, training = scenes.runner(40), scenes.runner_masks()
    truth, rng = scene.whole(), np.random.default_rng(0)
    clips = {"clean": scene.images, "corrupted": [_corrupted(shot, rng) for shot in scene.shots]}
    static, four = (ShapeModel.from_masks(training, modes=modes) for modes in (0, 4))
    methods = {
        "GAC": (GAC, None, "clean"),
        "GAC + 4 modes": (GAC, four, "clean"),
        "GAR": (GAR, None, "corrupted"),
        "GAR + 0 modes": (GAR, static, "corrupted"),
        "GAR + 4 modes": (GAR, four, "corrupted"),
        "default": ("", None, "corrupted"),
        "default + 4 modes": ("", four, "corrupted"),
    }
    windows = {n: _window(truth[n]) for n in SHOWN}
    rows, panels = [], []
    for name, (settings, model, shown) in methods.items():
        results = {}
        for kind, images in clips.items():
            tracker = Tracker(model, load_settings("fast", settings.split()))
            results[kind] = [tracker.start(images[0], truth[0]), *map(tracker.step, images[1:])]
        overlaps = (
            np.mean([jaccard(a.mask, b) for a, b in zip(run[1:], truth[1:], strict=True)]) for run in results.values()
        )
        rows.append((name, *overlaps))
        run, images = results[shown], clips[shown]
        panels.append([titled(name, images[n], run[n].outline, model and run[n].projection, windows[n]) for n in SHOWN])
    print_table(("Method", "J, clean", "J, corrupted"), rows)
    save_picture(pictures / "soccer.jpg", [list(moment) for moment in zip(*panels, strict=True)])


def _corrupted(shot: scenes.Shot, rng: np.random.Generator) -> np.ndarray:
    """Gaussian noise and, after the first frame, a bar of the grass's colour across the player, at a new height."""
    image = scenes.Still(shot.image, shot.whole()).covered(rng.uniform(0.2, 0.8), 0.12, (72, 134, 62)).image
    image = image if shot.time else shot.image
    return (image + rng.normal(0, 20, image.shape)).clip(0, 255).astype(np.uint8)


def _window(mask: np.ndarray) -> Window:
    row, column = np.argwhere(mask).mean(0)
    return Window(column - 75, row - 72, 1, 150, 156)
