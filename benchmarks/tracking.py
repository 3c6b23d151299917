"""A step of the tracker by frame size, object size, data term and number of objects.

    python benchmarks/tracking.py

The footage is generated, and the network is off. Times are of CPU on one core, with each object's mask and contours.
CSRT needs uv.
"""

import time
from collections.abc import Callable, Iterator

import cv2
import numpy as np
from skimage.segmentation import inverse_gaussian_gradient, morphological_geodesic_active_contour

from davis import chan_vese, grabcut, warm_started
from peers import csrt_ms
from phitrack import MultiTracker, ShapeModel, Tracker, load_settings, scenes
from phitrack.metrics import jaccard
from phitrack.pipeline.overlap import limit_thread_pools
from phitrack.tracking import warm_up
from tables import Race, cpu_ms, print_races, print_table

SIZES = {
    "240p": ((240, 426), 0.4),
    "720p": ((720, 1280), 0.4),
    "1080p": ((1080, 1920), 0.4),
    "4K": ((2160, 3840), 0.4),
    "1080p, 22 pixels tall": ((1080, 1920), 0.02),
    "1080p, fills the height": ((1080, 1920), 0.9),
}
ALONE = "region.weight=0 region.local=0 region.motion=0 prior.recent=0.3"


def active_contour(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    edges = inverse_gaussian_gradient(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) / 255, sigma=1)
    return morphological_geodesic_active_contour(edges, 10, mask) > 0


TERMS = {
    "Histograms": ("region.weight=1", "GrabCut", grabcut),
    "Gaussians": ("region.weight=1 region.density=gaussian", "GrabCut", grabcut),
    "Local densities": ("region.local=1", "GrabCut", grabcut),
    "Motion": ("region.motion=1", "GrabCut", grabcut),
    "Texture": ("texture.weight=1", "GrabCut", grabcut),
    "Edges": ("edges.weight=100", "scikit-image's geodesic contour", active_contour),
    "Chan-Vese": ("chan_vese.weight=2", "scikit-image's Chan-Vese", chan_vese),
}


def step_ms(scene: scenes.Scene, settings: str = "", model: ShapeModel | None = None) -> float:
    def once() -> float:
        tracker = Tracker(model, load_settings("fast", settings.split()))
        tracker.start(scene.images[0], scene.visible()[0])
        steps = ((result.mask, result.contours) for result in map(tracker.step, scene.images[1:]))
        return cpu_ms(lambda: all(steps), len(scene) - 1, passes=1)

    return min(once() for _ in range(3))


def peer_ms(scene: scenes.Scene, segment: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> float:
    """Each frame starts from the true mask of the last, or a peer that strays would be timed on another job."""
    pairs = list(zip(scene.visible()[:5], scene.images[1:], strict=False))
    return cpu_ms(lambda: [warm_started(segment, image, mask)(image) for mask, image in pairs], len(pairs))


def one_object() -> Iterator[Race]:
    model = ShapeModel.from_masks(scenes.runner_masks())
    for name, (shape, share) in SIZES.items():
        scene = scenes.runner(frames=24, shape=shape, height=share * shape[0])
        peer = csrt_ms(scene.images, scene.visible()[0])
        yield Race("`Tracker.step`", name, step_ms(scene), "CSRT", peer)
        yield Race("The same with a model", name, step_ms(scene, model=model), "CSRT", peer)


def terms() -> Iterator[Race]:
    scene = scenes.runner(frames=12, shape=(720, 1280))
    for name, (settings, peer, segment) in TERMS.items():
        yield Race(f"{name} alone", "720p", step_ms(scene, f"{ALONE} {settings}"), peer, peer_ms(scene, segment))


def crowd(players: int) -> tuple[Race, tuple[object, ...]]:
    scene, multi = (
        scenes.match(players, frames=150, shape=(1080, 1920), height=50),
        MultiTracker(config=load_settings("soccer", ["network.enabled=false"])),
    )
    labels, seconds, overlaps = range(1, players + 1), 0.0, []
    multi.step(scene[0].image, keyframes={label: scene[0].visible(label) for label in labels})
    for index in range(1, len(scene)):
        shot, began = scene[index], time.perf_counter()
        results = multi.step(shot.image)
        seconds += time.perf_counter() - began
        if index % 10 == 9:
            overlaps.append([jaccard(results[label].mask, shot.visible(label)) for label in labels])
    ms, peer = 1000 * seconds / (len(scene) - 1), csrt_ms([scene[n].image for n in range(10)], scene[0].labels)
    kept = sum(overlap > 0.5 for overlap in overlaps[-1])
    race = Race("`MultiTracker.step`", f"{players} players in 1080p", ms, "A CSRT for each", peer)
    return race, (players, float(np.mean(overlaps)), kept, round(1000 / ms))


if __name__ == "__main__":
    warm_up()
    limit_thread_pools()
    crowds = [crowd(players) for players in (5, 22)]
    print_races([*one_object(), *terms(), *(race for race, _ in crowds)])
    print_table(("Players", "J", "Kept for 150 frames", "Frames/s by the clock"), [row for _, row in crowds])
