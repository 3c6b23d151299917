"""Stills, models, keyframes, strokes and cardiac from Python, on small and large generated inputs.

    python benchmarks/library.py

The preset is `fast`, as the peers use no network. Times are of CPU on one core. CSRT needs uv.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import strokes
from peers import csrt_ms
from peers.scripts import chan_vese_step, grabcut, optical_flow_step, round_the_cycle, unregistered_modes
from phitrack import ShapeModel, scenes, segment
from phitrack.annotation.strokes import refit
from phitrack.cardiac import track_slice
from phitrack.io import ArraySource
from phitrack.io.medical import Loop, Study
from phitrack.pipeline.overlap import limit_thread_pools
from phitrack.scenes.heart import Heart
from phitrack.tracking import warm_up
from phitrack.tracking.keyframes import ClipTracker
from tables import Race, cpu_ms, print_races

SIZES = {"240p": (240, 426), "1080p": (1080, 1920), "4K": (2160, 3840)}


def pictures(name: str, scene: scenes.Scene, model: ShapeModel) -> Iterator[Race]:
    images, masks = scene.images, scene.visible()
    box = scenes.Still(images[0], masks[0]).box
    peer = cpu_ms(lambda: grabcut(images[0], box), passes=1)
    yield Race("`segment`", name, cpu_ms(lambda: segment(images[0], box, config="fast").mask), "GrabCut", peer)
    yield Race(
        "`segment` with a model", name, cpu_ms(lambda: segment(images[0], box, model, "fast").mask), "GrabCut", peer
    )

    def between() -> list[np.ndarray]:
        keyframes = {1: {0: masks[0], len(masks) - 1: masks[-1]}}
        return [results[1].mask for _, results in ClipTracker(ArraySource(images), keyframes, config="fast")]

    ours = cpu_ms(between, len(images))
    yield Race("A frame between two keyframes", name, ours, "CSRT, one way", csrt_ms(images, masks[0]))
    legless = masks[0] & (np.arange(len(masks[0])) < box[1] + 0.7 * box[3])[:, None]
    stroke = images[0], legless, *next(strokes.strokes(legless, masks[0]))
    ours, peer = (cpu_ms(partial(method, *stroke)) for method in (refit, strokes.grabcut))
    yield Race("A corrective stroke", name, ours, "GrabCut round it", peer)


def models() -> Iterator[Race]:
    for count in (10, 100, 1000, 5000):
        masks, passes = scenes.runner_masks(count), 3 if count < 1000 else 1
        ours, peer = (cpu_ms(partial(each, masks), 1, passes) for each in (ShapeModel.from_masks, unregistered_modes))
        yield Race("`ShapeModel.from_masks`", f"{count:,} masks", ours, "SciPy and numpy, without registration", peer)


def slices(heart: Heart) -> Iterator[Race]:
    images = np.array([heart.image(2, phase) // 3 for phase in range(heart.phases)]).astype(np.uint8)
    study, mask = Study((Loop(images),), "MR", "short-axis", cyclic=True), heart.cavity(2, 0)
    ours, name = cpu_ms(lambda: track_slice(study, 0, {0: mask})), f"{heart.phases} phases of {heart.size}²"
    for peer, step in {"Chan-Vese, one way": chan_vese_step, "Lucas-Kanade flow, one way": optical_flow_step}.items():
        yield Race("`track_slice`", name, ours, peer, cpu_ms(partial(round_the_cycle, images, mask, step)))


if __name__ == "__main__":
    warm_up()
    limit_thread_pools()
    runners = ShapeModel.from_masks(scenes.runner_masks())
    races = [race for name, shape in SIZES.items() for race in pictures(name, scenes.runner(16, shape), runners)]
    races += [*models(), *slices(Heart()), *slices(Heart(phases=40, size=384, pixel_mm=0.6))]
    print_races(sorted(races, key=lambda each: each.task))
