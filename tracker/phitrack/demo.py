"""The soccer demo: a player runs behind a board, and is tracked without and with a shape model."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from phitrack import scenes
from phitrack.geometry import Outline
from phitrack.io import write_labels
from phitrack.io.destination import Destination, write_json
from phitrack.io.overlay import colour_of, draw_contours
from phitrack.io.video_writer import VideoWriter
from phitrack.metrics import jaccard
from phitrack.pipeline import track
from phitrack.progress import Progress
from phitrack.scenes.scene import FPS
from phitrack.settings import load_settings
from phitrack.shape import ShapeModel

RECORD = "demo.json"
_FILES = (RECORD, "clip.mp4", "first_mask.png", "model.npz", "side_by_side.mp4", "side_by_side.gif")
TITLES = {"without_prior": "Without a model", "with_prior": "With a shape model"}
_HIDDEN = 0.1  # the share of the player from which a frame counts as occluded


def demo_soccer(out: Path, force: bool = False, progress: Progress | None = None) -> dict[str, dict[str, float]]:
    """Run `track` twice on a generated clip. Gives each run's J against the whole player, clear and occluded.

    The results go into `out`, and replace earlier ones only with `force`. `progress` follows each run.
    """
    Destination(out, "demo", force, unlisted=lambda out: _FILES if (out / RECORD).is_file() else ()).prepare(_FILES)
    write_json(out / RECORD, {"format_version": 1})
    scene = scenes.runner(shape=(240, 360), height=130, obstacle="board", noise=2)
    scene.save(out / "clip.mp4")
    write_labels(out / "first_mask.png", scene[0].labels)
    ShapeModel.from_masks(scenes.runner_masks()).save(out / "model.npz")

    truth = scene.whole()
    occluded = np.array(
        [1 - seen.sum() / whole.sum() > _HIDDEN for seen, whole in zip(scene.visible(), truth, strict=True)]
    )
    settings = load_settings("fast", ["prior.mask=whole"])  # Both runs are asked for the whole player.
    scores, columns = {}, []
    for name, model in zip(TITLES, (None, out / "model.npz"), strict=True):
        start = out / "first_mask.png"
        run = track(
            out / "clip.mp4", out / name, init=start, model=model, config=settings, force=force, progress=progress
        )
        masks = [labels > 0 for labels in run.masks.values()]
        overlaps = np.array([jaccard(*pair) for pair in zip(masks, truth, strict=True)])
        scores[name] = {"clear": float(overlaps[~occluded].mean()), "occluded": float(overlaps[occluded].mean())}
        columns.append([_picture(*each, TITLES[name]) for each in zip(scene.images, masks, strict=True)])
    _write_animation(out, [np.hstack(pair) for pair in zip(*columns, strict=True)])
    write_json(out / RECORD, {"format_version": 1, "j": scores})
    return scores


def _picture(image: np.ndarray, mask: np.ndarray, title: str) -> np.ndarray:
    canvas = cv2.copyMakeBorder(image[:, :-2], 0, 0, 0, 2, cv2.BORDER_CONSTANT)
    draw_contours(canvas, Outline.from_mask(mask).contours(), colour_of(3), 2)
    canvas[:30] = 24
    cv2.putText(canvas, title, (10, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
    return canvas


def _write_animation(out: Path, frames: list[np.ndarray]) -> None:
    with VideoWriter(out / "side_by_side.mp4", frames[0].shape, FPS, crf=18) as video:
        for frame in frames:
            video.write(frame)
    # A GIF cannot compress grain, and flickers unless its frames share a palette.
    smooth = [cv2.bilateralFilter(frame, 7, 25, 3) for frame in frames]
    palette = Image.fromarray(np.vstack(smooth[::6])).quantize(40, Image.Quantize.FASTOCTREE)
    first, *others = (Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in smooth)
    first.save(out / "side_by_side.gif", save_all=True, append_images=others, duration=60, loop=0)
