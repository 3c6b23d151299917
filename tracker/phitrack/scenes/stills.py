"""The subjects of the papers' experiments, as families of drawings: each seed gives another member."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from phitrack.scenes import figures
from phitrack.scenes.pitch import film_pitch, mottle, paint_pitch
from phitrack.scenes.sprite import Colour, PaintedPolygon, Sprite, ellipse, limb, placed

Family = Literal["aeroplane", "zebra", "body", "ear", "face"]
Vary = Callable[[float], float]  # a random amount, up to this much either way

SHAPE = (180, 240)
_SKIN, _HAIR = (222, 168, 136), (74, 52, 38)


@dataclass(frozen=True)
class Still:
    """A generated picture with its truth."""

    image: np.ndarray
    mask: np.ndarray  # the whole object, whatever covers it

    @property
    def box(self) -> tuple[int, int, int, int]:
        """A loose box round the object, as a person might draw it."""
        x, y, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return x - width // 12, y - height // 20, width + width // 12 + width // 20, height + height // 8

    def noisy(self, share: float, seed: int = 0) -> "Still":
        """With this `share` of its pixels turned black or white, as `seed` picks them."""
        return replace(self, image=salt_and_pepper(self.image, share, np.random.default_rng(seed)))

    def blurred(self, sigma: float) -> "Still":
        """Blurred by a Gaussian of deviation `sigma`."""
        return replace(self, image=cv2.GaussianBlur(self.image, (0, 0), sigma))

    def covered(self, position: float = 0.7, share: float = 0.2, colour: Colour = (84, 98, 122)) -> "Still":
        """Behind a slanting bar of `colour`, which crosses the object at `position` of its height and hides `share`."""
        x, y, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        middle, along = np.array([x + width / 2, y + position * height]), np.array([1, -0.2]) * len(self.mask[0])
        image, radius = self.image.copy(), share * height / 2
        Sprite.draw([(limb(middle - along, radius, middle + along, radius), colour)], self.mask.shape).paste(image)
        return replace(self, image=image)


def salt_and_pepper(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """`image` with this `share` of its pixels, picked by `rng`, turned black or white."""
    draw, noisy = rng.random(image.shape[:2]), image.copy()
    noisy[draw < share] = 255
    noisy[draw < share / 2] = 0
    return noisy


def still(subject: Family, seed: int = 0) -> Still:
    """The member `seed` of the family `subject`, before its backdrop."""
    rng = np.random.default_rng([seed, 0])
    sprite = _member(subject, rng)
    image, mask = _BACKDROPS[subject](rng).clip(0, 255).astype(np.uint8), sprite.mask(SHAPE)
    sprite.paste(image)
    light = 1 + 0.04 * mottle(rng, SHAPE, (12, 12))
    if subject == "zebra":
        rows, columns = np.indices(SHAPE)
        light[mask] *= 1 + 0.7 * np.tanh(2 * np.sin(columns + rows / 3 + mottle(rng, SHAPE, (9, 9))))[mask]
    return Still((image * light[..., None] + rng.normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8), mask)


def silhouettes(subject: Family, count: int = 40) -> list[np.ndarray]:
    """A training set of `count` masks of `subject`. No `still` shows one of them."""
    return [_member(subject, np.random.default_rng([index, 1])).mask(SHAPE) for index in range(count)]


def _member(subject: Family, rng: np.random.Generator) -> Sprite:
    def vary(amount: float) -> float:
        return rng.uniform(-amount, amount)

    draw, size, tilt = _DRAWINGS[subject]
    centre = (SHAPE[1] / 2 + vary(5), SHAPE[0] / 2 + vary(3))
    return Sprite.draw(placed(draw(vary), centre, size * (1 + vary(0.06)), vary(tilt)), SHAPE)


def _aeroplane(vary: Vary) -> list[PaintedPolygon]:
    span, sweep, girth = 0.4 + vary(0.05), 0.17 + vary(0.09), 0.048 + vary(0.008)
    wing = np.array([(0.16, 0), (0.04 - sweep, span), (-0.03 - sweep, span), (-0.09, 0)])
    half = [
        (limb((0.11 - sweep / 3, 0.17), 0.026, (0.03 - sweep / 3, 0.17), 0.022), (58, 62, 72)),
        (wing, (150, 158, 172)),
        (wing * 0.42 - (0.41, 0), (170, 60, 56)),
    ]
    body = [limb((0.44, 0), 0.7 * girth, (0.3, 0), girth), limb((0.3, 0), girth, (-0.46, 0), 0.55 * girth)]
    return half + placed(half, (0, 0), (1, -1)) + [(polygon, (92, 100, 118)) for polygon in body]


def _zebra(vary: Vary) -> list[PaintedPolygon]:
    poll = np.array([0.37 + vary(0.04), -0.27 + vary(0.05)])
    shapes = [
        limb((-0.24, -0.05), 0.135 + vary(0.01), (0.14, -0.05), 0.125),
        limb((0.17, -0.08), 0.1, poll, 0.055),
        limb(poll, 0.06, np.add(poll, (0.11 + vary(0.02), 0.11)), 0.036),
        limb(poll, 0.03, np.add(poll, (-0.02, -0.09)), 0.012),
        limb((-0.35, -0.11), 0.02, (-0.44 + vary(0.02), 0.1), 0.02),
    ]
    for x, lean in ((-0.29, -0.03), (-0.2, 0.03), (0.1, -0.02), (0.18, 0.04)):
        knee = (x + lean + vary(0.025), 0.19)
        shapes += [limb((x, 0), 0.062, knee, 0.03), limb(knee, 0.03, (knee[0] + lean + vary(0.02), 0.34), 0.026)]
    return [(polygon, (136, 136, 130)) for polygon in shapes]


def _body(vary: Vary) -> list[PaintedPolygon]:
    return placed(figures.player(vary(0.5), stride=0.9 + vary(0.1), build=1.15 + vary(0.1)), (0, 0.5), 1)


def _ear(vary: Vary) -> list[PaintedPolygon]:
    top, width, lobe = (0.02, -0.18), 0.3 + vary(0.04), np.array([-0.08 + vary(0.05), 0.36 + vary(0.04)])
    return [
        (limb(top, width, lobe, 0.13 + vary(0.025)), (226, 156, 132)),
        (limb(top, width - 0.07, 0.55 * lobe, 0.1), (190, 116, 98)),
        (limb((0.02, -0.14), width - 0.13, 0.55 * lobe, 0.09), (228, 164, 138)),
        (ellipse((-0.08, 0.03), (0.1, 0.14)), (150, 84, 72)),
        (ellipse((-0.12, 0.06), (0.045, 0.07)), (78, 42, 40)),
    ]


def _face(vary: Vary) -> list[PaintedPolygon]:
    jaw, chin = 0.26 + vary(0.04), 0.47 + vary(0.04)
    points = [ellipse((0, -0.13), (0.35 + vary(0.025), 0.36)), ellipse((0, 0.17), (jaw, 0.2))]
    outline = cv2.convexHull(np.concatenate([*points, ellipse((0, chin - 0.12), 0.12)]).astype(np.float32))
    eye = [
        (limb((0.07, -0.17), 0.014, (0.23, -0.17), 0.01), _HAIR),
        (ellipse((0.15, -0.08), (0.065, 0.032)), (240, 236, 230)),
        (ellipse((0.15, -0.08), 0.03), (60, 70, 84)),
    ]
    nose, mouth = limb((0, -0.02), 0.015, (0, 0.11), 0.04), ellipse((0, 0.26), (0.11, 0.03))
    return [
        (outline[:, 0], _SKIN),
        *eye,
        *placed(eye, (0, 0), (-1, 1)),
        (nose, (200, 142, 114)),
        (mouth, (176, 86, 84)),
    ]


def _blend(first: Colour, second: Colour, amount: np.ndarray) -> np.ndarray:
    return first + np.subtract(second, first) * amount.clip(0, 1)[..., None]


def _sky(rng: np.random.Generator) -> np.ndarray:
    clouds = 0.35 + 0.35 * mottle(rng, SHAPE, (20, 11)) + 0.1 * mottle(rng, SHAPE, (4, 3))
    return _blend((112, 156, 212), (232, 234, 240), clouds)


def _savanna(rng: np.random.Generator) -> np.ndarray:
    """Nearly the zebra's mean grey, with a tuft of grass at its feet that is striped much as it is."""
    rows, columns = np.indices(SHAPE)
    tuft = np.exp(-(((rows - 160) / 24) ** 4) - ((columns - rng.uniform(80, 160)) / 40) ** 4)
    grain = 0.12 * mottle(rng, SHAPE, (5, 1.2)) + 0.9 * tuft * mottle(rng, SHAPE, (0.6, 6))
    return _blend((44, 46, 38), (226, 226, 210), 0.5 + grain)


def _side_of_head(rng: np.random.Generator) -> np.ndarray:
    rows, columns = np.indices(SHAPE)
    hairline = (columns - 1.1 * rows - 50) / 12 + 0.6 * mottle(rng, SHAPE, (1, 7))
    return _blend((214, 160, 130), _HAIR, hairline)


def _room(rng: np.random.Generator) -> np.ndarray:
    """A wall not far from the colour of skin, and the hair, neck and shoulders that go with a face."""
    image = _blend((196, 170, 140), (130, 136, 140), 0.5 + 0.4 * mottle(rng, SHAPE, (14, 40))).astype(np.uint8)
    bust = [
        (ellipse((120, 72), (56, 62)), _HAIR),
        (limb((120, 130), 23, (120, 176), 25), (204, 150, 120)),
        (ellipse((120, 196), (88, 28)), (52, 84, 128)),
    ]
    Sprite.draw(bust, SHAPE).paste(image)
    return image


# The drawing, its size in pixels, and how many degrees it may tilt.
_DRAWINGS = {
    "aeroplane": (_aeroplane, 150, 25),
    "zebra": (_zebra, 185, 3),
    "body": (_body, 145, 4),
    "ear": (_ear, 125, 14),
    "face": (_face, 125, 7),
}
_BACKDROPS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "aeroplane": _sky,
    "zebra": _savanna,
    "body": lambda rng: film_pitch(paint_pitch(0), SHAPE, np.array([rng.uniform(0, 600), 0])),
    "ear": _side_of_head,
    "face": _room,
}
