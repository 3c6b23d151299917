"""What stands on the pitch. Lengths are in player heights, y points down and the ground is at y = 0."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phitrack.scenes.sprite import Colour, PaintedPolygon, ellipse, limb, rectangle

Obstacle = Literal["board", "post", "wall"]


@dataclass(frozen=True)
class Kit:
    """A player's colours."""

    shirt: Colour
    shorts: Colour
    socks: Colour
    skin: Colour = (224, 172, 132)
    hair: Colour = (62, 42, 30)
    boots: Colour = (36, 32, 40)


RED = Kit(shirt=(214, 40, 48), shorts=(240, 240, 236), socks=(206, 38, 46))
BLUE = Kit(shirt=(44, 92, 208), shorts=(26, 36, 92), socks=(240, 210, 70), skin=(156, 108, 76), hair=(28, 24, 24))


def player(phase: float, kit: Kit = RED, stride: float = 1, build: float = 1) -> list[PaintedPolygon]:
    """A figure in `kit` running to the right. `phase` counts gait cycles; `stride` and `build` are factors."""
    turn = 2 * np.pi * phase
    hip = np.array([0, -0.49 + 0.014 * np.cos(2 * turn - 0.6)])
    shoulder = _reach(hip, np.pi - 0.17, 0.3)
    head = _reach(shoulder, np.pi - 0.26, 0.125)
    trunk = [
        (limb(shoulder, 0.028, head, 0.026), _shade(kit.skin, 0.88)),
        (limb(hip, 0.07 * build, _reach(hip, np.pi, 0.04), 0.066 * build), kit.shorts),
        (limb(_reach(hip, np.pi - 0.17, 0.085), 0.067 * build, np.add(shoulder, (0, 0.035)), 0.078 * build), kit.shirt),
        (ellipse(np.add(head, (-0.005, -0.01)), (0.058, 0.06)), kit.hair),
        (ellipse(np.add(head, (0.015, 0.01)), (0.045, 0.053)), kit.skin),
    ]
    far = _arm(shoulder, turn, kit, stride, build) + _leg(hip, turn + np.pi, kit, stride, build)
    near = _leg(hip, turn, kit, stride, build) + _arm(shoulder, turn + np.pi, kit, stride, build)
    return [(polygon, _shade(colour, 0.8)) for polygon, colour in far] + trunk + near


def ball(spin: float) -> list[PaintedPolygon]:
    """A ball one unit across, resting on the ground; `spin` counts turns."""
    centre = np.array([0, -0.5])
    patches = [_reach(centre, 2 * np.pi * (k / 5 - spin), 0.34) for k in range(5)]
    return [(ellipse(centre, 0.5), (250, 246, 236))] + [(ellipse(at, 0.11), (232, 96, 24)) for at in (centre, *patches)]


def obstacle(kind: Obstacle) -> list[PaintedPolygon]:
    """An obstacle of this `kind`: a board hides a player's legs, a post a strip from head to foot, and a wall all."""
    if kind == "post":
        return [(rectangle(-0.06, -9, 0.06, 0), (128, 136, 150)), (rectangle(0.02, -9, 0.06, 0), (98, 106, 120))]
    half, top = (0.5, -0.58) if kind == "board" else (0.7, -1.3)
    arrow = np.array([(-0.08, -0.11), (0, -0.11), (0.08, 0), (0, 0.11), (-0.08, 0.11), (0, 0)])
    return [
        (rectangle(-half, top, half, 0), (24, 62, 96)),
        (rectangle(-half + 0.025, top + 0.025, half - 0.025, -0.025), (34, 104, 150)),
        *[(np.add(arrow, (x, top / 2)), (96, 190, 220)) for x in (-0.22, 0, 0.22)],
    ]


def _leg(hip: np.ndarray, turn: float, kit: Kit, stride: float, build: float) -> list[PaintedPolygon]:
    thigh = 0.2 + 0.62 * stride * np.sin(turn)
    shin = thigh - 0.25 - 1.45 * stride * (0.5 + 0.5 * np.cos(turn + 0.55)) ** 1.5
    knee = _reach(hip, thigh, 0.235)
    ankle = _reach(knee, shin, 0.225)
    return [
        (limb(hip, 0.056 * build, knee, 0.037 * build), kit.skin),
        (limb(knee, 0.035 * build, ankle, 0.022), kit.skin),
        (limb(_reach(knee, shin, 0.07), 0.038 * build, ankle, 0.024), kit.socks),
        (limb(ankle, 0.027, _reach(ankle, shin + 1.3, 0.078), 0.018), kit.boots),
        (limb(hip, 0.066 * build, _reach(hip, thigh, 0.1), 0.056 * build), kit.shorts),
    ]


def _arm(shoulder: np.ndarray, turn: float, kit: Kit, stride: float, build: float) -> list[PaintedPolygon]:
    upper = -0.25 + 0.8 * stride * np.sin(turn)
    joint = np.add(shoulder, (0, 0.02))
    elbow = _reach(joint, upper, 0.155)
    hand = _reach(elbow, upper + 1.5 + 0.25 * np.sin(turn), 0.155)
    return [
        (limb(joint, 0.033 * build, elbow, 0.027 * build), kit.skin),
        (limb(elbow, 0.027 * build, hand, 0.023), kit.skin),
        (limb(joint, 0.042 * build, _reach(joint, upper, 0.07), 0.036 * build), _shade(kit.shirt, 0.9)),
    ]


def _reach(joint: np.ndarray, angle: float, length: float) -> np.ndarray:
    """The far end of a bone, whose angle is measured forwards from straight down."""
    return joint + length * np.array([np.sin(angle), np.cos(angle)])


def _shade(colour: Colour, light: float) -> Colour:
    red, green, blue = (round(light * channel) for channel in colour)
    return red, green, blue
