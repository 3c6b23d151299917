"""From an image file, through `segment`, to a folder of results."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
from PIL import Image

from phitrack.errors import InputError
from phitrack.geometry import Outline, Window
from phitrack.io import read_image
from phitrack.io.destination import Destination, replacing, write_json, writing
from phitrack.io.masks import write_labels
from phitrack.io.overlay import PROJECTION, canvas_of, colour_of, draw_contours, draw_overlay
from phitrack.segmentation import EvolutionStep, Prompt, Segmentation, segment
from phitrack.settings import Config, Settings, load_settings
from phitrack.shape import ShapeModel

FORMAT_VERSION = 1
RECORD = "segment.json"
FILES = ("mask.png", "overlay.png", "evolution.png", RECORD)
_PANELS = 6
_PANEL_PIXELS = 240**2


def segment_file(
    image: Path,
    out: Path,
    box: Sequence[float] | Prompt,
    *,
    model: Path | None = None,
    config: Config = "default",
    overrides: Sequence[str] | None = None,
    evolution: bool = False,
    force: bool = False,
) -> Segmentation:
    """All that `phitrack segment` does: outline the object in the file `image`, and write the folder `out`.

    `box` is a box or a prompt, `model` a shape model's file, and `overrides` are `key=value` changes to `config`.
    `evolution` adds a strip of the contour's steps, and `force` replaces earlier results. mask.png is written last, so
    results that have it are complete.
    """
    settings = load_settings(config, overrides or ())
    names = [name for name in FILES if evolution or name != "evolution.png"]
    destination = Destination(out, "segment", force, (image, model), _of_first_release)
    destination.check(names)
    pixels, prompt = read_image(image), Prompt.of(box)
    try:
        prompt.within(pixels.shape)
    except InputError as error:
        raise InputError(f"{image}: {error}") from None
    result = segment(pixels, prompt, ShapeModel.load(model) if model else None, settings, evolution=evolution)
    if not result.mask.any():
        raise InputError(f"{image}: nothing {prompt.place} stands out from its surroundings")
    destination.prepare(names)
    with writing(out):
        _write(out, pixels, prompt, result, settings)
    return result


def _of_first_release(out: Path) -> tuple[str, ...]:
    return FILES if (out / RECORD).is_file() else ()


def _write(out: Path, image: np.ndarray, prompt: Prompt, result: Segmentation, settings: Settings) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "phitrack": version("phitrack"),
        "box": prompt.box,
        "clicks": [click._asdict() for click in prompt.clicks],
        "used_network": result.used_network,
        "area_px": round(result.outline.area, 1),
        "pose": asdict(result.pose),
        "coefficients": result.coefficients.round(4).tolist(),
        "settings": settings.model_dump(mode="json"),
    }
    write_json(out / RECORD, record)
    overlay = draw_overlay(image, {1: result.outline}, {1: result.projection.contours()} if result.projection else {})
    Image.fromarray(overlay).save(out / "overlay.png", compress_level=1)
    if result.evolution:
        Image.fromarray(evolution_strip(image, result.evolution)).save(out / "evolution.png")
    with replacing(out / "mask.png") as draft:
        write_labels(draft, result.mask)


def evolution_strip(image: np.ndarray, stages: Sequence[EvolutionStep]) -> np.ndarray:
    """Up to six stages side by side, from the box to the result, each enlarged round the box."""
    window = Window.around(stages[0].outline.box, 0.1, _PANEL_PIXELS, image.shape, finest=0)
    chosen = np.unique(np.linspace(0, len(stages) - 1, _PANELS).round().astype(int))
    return np.hstack([panel(image, window, *stages[index]) for index in chosen])


def panel(image: np.ndarray, window: Window, outline: Outline, projection: Outline | None = None) -> np.ndarray:
    """The image on a window, with a contour in yellow over its projection in white."""
    canvas = canvas_of(window.crop(image))
    if projection:
        draw_contours(canvas, map(window.to_grid, projection.contours()), PROJECTION)
    draw_contours(canvas, map(window.to_grid, outline.contours()), colour_of(3), 2)
    return canvas
