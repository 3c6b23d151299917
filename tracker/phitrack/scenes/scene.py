"""A clip whose frames are drawn on demand, each with its truth."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from phitrack.io import write_labels
from phitrack.io.video_writer import VideoWriter
from phitrack.scenes.pitch import film_pitch, paint_pitch
from phitrack.scenes.sprite import PaintedPolygon, Sprite, ellipse, placed

FPS = 25


class Prop(NamedTuple):
    """One thing in one frame. Of two, the one whose foot is lower is in front."""

    label: int  # 0 for an obstacle
    parts: list[PaintedPolygon]
    foot: tuple[float, float]  # in pixels of the pitch, which are the frame's until the camera moves
    size: float
    mirrored: bool = False


@dataclass(frozen=True)
class Shot:
    """One generated frame with its truth."""

    image: np.ndarray  # RGB, uint8
    labels: np.ndarray  # what can be seen of each object, uint8
    time: float
    sprites: dict[int, Sprite]

    def visible(self, label: int = 1) -> np.ndarray:
        """What can be seen of object `label`."""
        return self.labels == label

    def whole(self, label: int = 1) -> np.ndarray:
        """The mask of object `label` as if nothing stood in front of it."""
        return self.sprites[label].mask(self.labels.shape)


@dataclass(frozen=True)
class Scene:
    """`scene[n]` and iteration draw a `Shot` each time; the lists are drawn once and kept."""

    length: int
    shape: tuple[int, int]
    props: Callable[[int], Sequence[Prop]]  # of a frame number
    pan: float  # the camera's pixels per frame
    sway: float = 0.01  # of the camera, in frame heights
    noise: float = 3  # the sensor's deviation, in grey levels
    exposure: float = 0  # how many stops the light swings up and then down over the clip
    seed: int = 0

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Shot]:
        return (self[index] for index in range(self.length))

    def __getitem__(self, index: int) -> Shot:
        index = range(self.length)[index]
        camera = self.sway * self.shape[0] * np.sin([index / 7, index / 11]) + (self.pan * index, 0)
        image, labels = film_pitch(self._pitch, self.shape, camera), np.zeros(self.shape, np.uint8)
        sprites = {}
        props = sorted(self.props(index), key=lambda prop: prop.foot[1])
        for prop in props:
            if prop.label:
                shadow = ellipse(prop.foot - camera, (0.26 * prop.size, 0.035 * prop.size))
                Sprite.draw([(shadow, (0, 0, 0))], self.shape).paste(image, opacity=0.2)
        for prop in props:
            size = (-prop.size if prop.mirrored else prop.size, prop.size)
            sprite = sprites[prop.label] = Sprite.draw(placed(prop.parts, prop.foot - camera, size), self.shape)
            sprite.paste(image)
            sprite.stamp(labels, prop.label)
        return Shot(self._develop(image, index), labels, index / FPS, sprites)

    @cached_property
    def shots(self) -> list[Shot]:
        """Every frame with its truth."""
        return list(self)

    @property
    def images(self) -> list[np.ndarray]:
        """Every frame's picture."""
        return [shot.image for shot in self.shots]

    def visible(self, label: int = 1) -> list[np.ndarray]:
        """What can be seen of object `label` in each frame."""
        return [shot.visible(label) for shot in self.shots]

    def whole(self, label: int = 1) -> list[np.ndarray]:
        """The whole of object `label` in each frame."""
        return [shot.whole(label) for shot in self.shots]

    def save(self, video: str | Path, truth: str | Path | None = None, crf: int = 18) -> None:
        """Write `video` as H.264 of quality `crf` and, into the folder `truth`, each frame's labels as 00000.png, ...

        The sides should be even, as the video's will be.
        """
        with VideoWriter(video, self.shape, FPS, crf=crf) as writer:
            for index, shot in enumerate(self):
                writer.write(shot.image)
                if truth:
                    Path(truth).mkdir(parents=True, exist_ok=True)
                    write_labels(Path(truth, f"{index:05}.png"), shot.labels)

    @cached_property
    def _pitch(self) -> np.ndarray:
        return paint_pitch(self.seed)

    @cached_property
    def _grain(self) -> np.ndarray:
        """Twice a frame of noise: cutting each frame's from a random place is far faster than drawing it anew."""
        count = 2 * 3 * self.shape[0] * self.shape[1]
        return (self.noise * np.random.default_rng(self.seed).standard_normal(count, np.float32)).round().astype("i2")

    def _develop(self, image: np.ndarray, index: int) -> np.ndarray:
        """Apply the exposure and the sensor's noise."""
        gain = 2 ** (self.exposure * np.sin(2 * np.pi * index / self.length))
        start = np.random.default_rng([self.seed, index]).integers(image.size)
        grain = self._grain[start : start + image.size].reshape(image.shape)
        return cv2.addWeighted(image, gain, grain, 1, 0, dtype=cv2.CV_8U)
