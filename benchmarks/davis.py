"""Accuracy and speed on real footage, by the DAVIS 2016 protocol, beside classical trackers.

    python benchmarks/davis.py --data DIR                     # the presets and the peers
    python benchmarks/davis.py --data DIR --methods accurate --per-clip
    python benchmarks/davis.py --data DIR --ablation fast     # the preset without each of its parts

DIR holds JPEGImages/ and Annotations/, as DAVIS is published, or a folder for each clip with video.mp4 (or frames/)
and masks/. The first mask is given, its labels as one object; the first and last frames are not scored.
Times are of CPU, on one core, and include the start and making each mask.
CSRT needs uv, and Chan-Vese needs scikit-image.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy.stats import spearmanr

from footage import data_parser, find_clips, read_clip
from peers import csrt_ms
from phitrack.errors import InputError
from phitrack.io import ArraySource
from phitrack.metrics import boundary_f, jaccard
from phitrack.pipeline.overlap import limit_thread_pools
from phitrack.settings import Settings, load_settings
from phitrack.tracking import warm_up
from phitrack.tracking.keyframes import ClipTracker
from tables import print_table

ABLATIONS = [
    *("prior.enabled=false", "prior.template=0", "region.local=0", "region.motion=0", "region.weight=0"),
    *("motion.flow=false", "motion.kalman=false", "edges.weight=0", "window.refine=false"),
]
PEER_MARGIN = 0.25

Step = Callable[[np.ndarray], tuple[np.ndarray, float]]
"""From the next frame to a mask and a confidence, which is NaN if the method gives none."""
Method = Callable[[np.ndarray, np.ndarray], Step]
"""Starts from the first frame and its mask."""


class Score(NamedTuple):
    j: float
    f: float
    ms: float
    frames: list[tuple[float, float]]
    """The confidence and J of each scored frame."""


def offline(settings: Settings, frames: list[np.ndarray], truth: list[np.ndarray]) -> Score:
    """As `phitrack track` does it, with each look correcting the frames before it."""
    start = time.process_time()
    run = ClipTracker(ArraySource(frames), {1: {0: truth[0]}}, config=settings)
    found = [(results[1].mask, results[1].confidence) for _, results in run][1:-1]
    ms = 1000 * (time.process_time() - start) / len(frames)
    pairs = zip(found, truth[1:-1], strict=True)
    rows = [(jaccard(mask, true), boundary_f(mask, true), confidence) for (mask, confidence), true in pairs]
    j, f, _ = np.mean(rows, axis=0)
    return Score(j, f, ms, [(confidence, j) for j, _, confidence in rows])


def warm_started(segment: Callable[[np.ndarray, np.ndarray], np.ndarray], first: np.ndarray, mask: np.ndarray) -> Step:
    """A tracker made of a still-image method: it starts from the last mask, in a window round it."""
    mask = mask.copy()

    def step(frame: np.ndarray) -> tuple[np.ndarray, float]:
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        pad = round(PEER_MARGIN * (width * height) ** 0.5) + 8
        window = np.s_[max(y - pad, 0) : y + height + pad, max(x - pad, 0) : x + width + pad]
        if mask.any() and not mask[window].all():
            mask[window] = segment(np.ascontiguousarray(frame[window]), mask[window])
        return mask, np.nan

    return step


def chan_vese(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    from skimage.segmentation import morphological_chan_vese

    return morphological_chan_vese(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) / 255, 10, init_level_set=mask) > 0


def grabcut(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """One iteration, with what lies over 15 pixels from the last mask fixed as background."""
    near = cv2.dilate(mask.view(np.uint8), np.ones((31, 31), np.uint8))
    labels = np.select([mask, near > 0], [cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)
    return cv2.grabCut(image, labels, None, None, None, 1, cv2.GC_INIT_WITH_MASK)[0] == cv2.GC_PR_FGD


PEERS = {"chan-vese": partial(warm_started, chan_vese), "grabcut": partial(warm_started, grabcut)}


def evaluate(method: Method, frames: list[np.ndarray], truth: list[np.ndarray]) -> Score:
    step, rows = method(frames[0], truth[0]), []
    for frame, true in zip(frames[1:-1], truth[1:-1], strict=True):
        start = time.process_time()
        mask, confidence = step(frame)
        ms = 1000 * (time.process_time() - start)
        rows.append((jaccard(mask, true), boundary_f(mask, true), ms, confidence))
    j, f, ms, _ = np.mean(rows, axis=0)
    return Score(j, f, ms, [(confidence, j) for j, _, _, confidence in rows])


def time_csrt(frames: list[np.ndarray], truth: list[np.ndarray]) -> Score:
    """CSRT follows a box, so only its time compares."""
    return Score(np.nan, np.nan, csrt_ms(frames[:-1], truth[0]), [])


def chosen_methods(args: argparse.Namespace) -> dict[str, Callable[..., Score]]:
    def ours(config: str, overrides: str = "") -> Callable[..., Score]:
        return partial(offline, load_settings(config, [*args.set, *overrides.split()]))

    if args.ablation:
        return {args.ablation: ours(args.ablation)} | {f"`{each}`": ours(args.ablation, each) for each in ABLATIONS}
    peers = {name: partial(evaluate, method) for name, method in PEERS.items()} | {"csrt": time_csrt}
    return {name: peers.get(name) or ours(name) for name in args.methods}


def summary(name: str, clips: list[Score]) -> list[str]:
    j, f, ms = np.mean([clip[:3] for clip in clips], axis=0)
    frames = [frame for clip in clips for frame in clip.frames]
    correlation = spearmanr(frames).statistic if len(frames) > 2 else np.nan
    return [name, *(cell.replace("nan", "–") for cell in (f"{j:.3f}", f"{f:.3f}", f"{ms:.1f}", f"{correlation:.2f}"))]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--clips", nargs="+", metavar="NAME", help="only these clips")
    parser.add_argument(
        "--methods",
        nargs="+",
        default=["fast", "default", "accurate", *PEERS, "csrt"],
        help="presets, settings files or peers",
    )
    parser.add_argument("--ablation", nargs="?", const="fast", metavar="PRESET")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for every phitrack run")
    parser.add_argument("--per-clip", action="store_true", help="also print each clip's J")
    args = parser.parse_args()
    clips = {name: paths for name, *paths in find_clips(args.data) if not args.clips or name in args.clips}
    if missing := set(args.clips or ()) - set(clips) or not clips:
        raise InputError(
            f"{args.data}: no clips in the DAVIS layout" + (f" named {sorted(missing)}" if args.clips else "")
        )

    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    limit_thread_pools()
    warm_up()
    methods = chosen_methods(args)
    scores: dict[str, list[Score]] = {name: [] for name in methods}
    for clip, paths in clips.items():
        print(clip, file=sys.stderr)
        frames, truth = read_clip(*paths)
        for name, method in methods.items():
            scores[name].append(method(frames, truth))

    if args.per_clip:
        print_table(
            ["Clip", *scores],
            [[clip, *(f"{each[n].j:.3f}" for each in scores.values())] for n, clip in enumerate(clips)],
        )
    header = [f"{len(clips)} clips", "J", "F", "ms per frame", "Rank correlation of confidence with J"]
    print_table(header, [summary(name, each) for name, each in scores.items()])


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
