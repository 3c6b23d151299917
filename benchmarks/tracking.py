"""`Tracker.step` by frame size, object size, data term and number of objects, beside OpenCV's CSRT box tracker.

    python benchmarks/tracking.py

The footage is generated. One object is timed in CPU time on one core, with its mask and contours; the crowds by the
clock, so run it on an idle machine. CSRT needs uv.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from peers import csrt_ms
from phitrack import MultiTracker, ShapeModel, Tracker, load_settings, scenes
from phitrack.io import write_labels
from phitrack.metrics import jaccard
from phitrack.tracking import warm_up
from tables import print_table

SIZES = {
    "240p": ((240, 426), 0.4),
    "720p": ((720, 1280), 0.4),
    "1080p": ((1080, 1920), 0.4),
    "4K": ((2160, 3840), 0.4),
    "1080p, 22 pixels tall": ((1080, 1920), 0.02),
    "1080p, fills the height": ((1080, 1920), 0.9),
}
ALONE = "region.weight=0 region.local=0 region.motion=0 "
TERMS = {
    "default": "",
    "histograms": f"{ALONE} region.weight=1",
    "Gaussians": f"{ALONE} region.weight=1 region.density=gaussian",
    "local densities": f"{ALONE} region.local=1",
    "edges": f"{ALONE} edges.weight=100 prior.recent=0.3",
    "Chan-Vese": f"{ALONE} chan_vese.weight=2",
    "texture": f"{ALONE} texture.weight=1",
}


def step_ms(scene: scenes.Scene, settings: str = "", model: ShapeModel | None = None) -> tuple[float, float]:
    """Milliseconds a frame, and the mean J."""
    tracker = Tracker(model, load_settings("default", settings.split()))
    tracker.start(scene.images[0], scene.visible()[0])
    began, masks = time.process_time(), []
    for image in scene.images[1:]:
        result = tracker.step(image)
        masks.append((result.mask, result.contours)[0])
    ms = 1000 * (time.process_time() - began) / len(masks)
    return ms, float(np.mean([jaccard(*pair) for pair in zip(masks, scene.visible()[1:], strict=True)]))


def one_object() -> None:
    model, rows = ShapeModel.from_masks(scenes.runner_masks()), []
    for name, (shape, share) in SIZES.items():
        scene = scenes.runner(frames=24, shape=shape, height=share * shape[0])
        (ms, overlap), peer = step_ms(scene), csrt_ms(scene.images, scene.visible()[0])
        rows.append((name, overlap, *(f"{x:.1f}" for x in (ms, step_ms(scene, model=model)[0], peer, peer / ms))))
    print_table(("Frame", "J", "ms", "ms with a model", "CSRT, ms", "Times CSRT's rate"), rows)
    scene = scenes.runner(frames=24, shape=(720, 1280))
    print_table(("Data term, 720p", "ms"), [(name, f"{step_ms(scene, each)[0]:.1f}") for name, each in TERMS.items()])


def crowd(players: int, folder: Path) -> tuple[object, ...]:
    scene, multi = scenes.match(players, frames=150, shape=(1080, 1920), height=50), MultiTracker(config="soccer")
    labels, seconds, overlaps = range(1, players + 1), 0.0, []
    multi.step(scene[0].image, keyframes={label: scene[0].visible(label) for label in labels})
    for index in range(1, len(scene)):
        shot, began = scene[index], time.perf_counter()
        results = multi.step(shot.image)
        seconds += time.perf_counter() - began
        if index % 10 == 9:
            overlaps.append([jaccard(results[label].mask, shot.visible(label)) for label in labels])
    scene.save(folder / "match.mp4")
    write_labels(folder / "first.png", scene[0].labels)
    track = [
        Path(sys.executable).with_name("phitrack"),
        "track",
        "match.mp4",
        "--init",
        "first.png",
        "--config",
        "soccer",
    ]
    began = time.perf_counter()
    subprocess.run([*track, "--out", f"run{players}"], cwd=folder, check=True, capture_output=True)
    rates = (len(scene) - 1) / seconds, len(scene) / (time.perf_counter() - began)
    return players, float(np.mean(overlaps)), sum(j > 0.5 for j in overlaps[-1]), *(f"{rate:.0f}" for rate in rates)


if __name__ == "__main__":
    warm_up()
    cv2.setNumThreads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        one_object()
        header = "Players, 1080p", "J", "Kept to the end", "`MultiTracker`, frames/s", "`track`, all outputs, frames/s"
        print_table(header, [crowd(players, Path(scratch)) for players in (1, 5, 22)])
