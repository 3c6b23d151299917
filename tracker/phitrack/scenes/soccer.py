"""Soccer clips. Shapes are (rows, columns), and objects are labelled from 1."""

import numpy as np

from phitrack.scenes import figures
from phitrack.scenes.figures import BLUE, RED, Obstacle
from phitrack.scenes.pitch import HORIZON
from phitrack.scenes.scene import Prop, Scene
from phitrack.scenes.sprite import Sprite, placed

SHAPE = (240, 426)
GAIT_FRAMES = 20  # two steps
PACE = 0.06  # player heights per frame


def runner(
    frames: int = 60,
    shape: tuple[int, int] = SHAPE,
    height: float | None = None,
    obstacle: Obstacle | None = None,
    *,
    noise: float = 3,
    exposure: float = 0,
    seed: int = 0,
) -> Scene:
    """One player, followed by the camera, who is behind `obstacle` half way through the clip.

    It has `frames` frames of `shape`, and the player is `height` pixels tall. `noise`, `exposure` and `seed` are as in
    `Scene`.
    """
    size = height or 0.5 * shape[0]
    start, ground, pace = 0.38 * shape[1], 0.6 * shape[0] + size / 2, PACE * size

    def props(n: int) -> list[Prop]:
        player = Prop(1, figures.player(0.2 + n / GAIT_FRAMES), (start + pace * n, ground), size)
        if obstacle is None:
            return [player]
        return [player, Prop(0, figures.obstacle(obstacle), (start + pace * frames / 2, ground + 0.16 * size), size)]

    return Scene(
        frames,
        shape,
        props,
        pan=pace - min(0.24 * shape[1] / frames, pace / 2),
        noise=noise,
        exposure=exposure,
        seed=seed,
    )


def match(
    players: int = 22,
    frames: int = 60,
    shape: tuple[int, int] = (720, 1280),
    height: float | None = None,
    *,
    noise: float = 3,
    exposure: float = 0,
    seed: int = 0,
) -> Scene:
    """`players` in two teams, who start apart and stay in view, each weaving round a place of their own.

    `frames`, `shape`, `height`, `noise`, `exposure` and `seed` are as for `runner`.
    """
    rng = np.random.default_rng(seed)
    rows = max(1, round(np.sqrt(players * shape[0] / shape[1])))
    columns = -(-players // rows)
    cell = np.array([0.9 * shape[1] / columns, (0.95 - HORIZON) * shape[0] / rows])
    size = height or 0.6 * min(cell)
    places = [
        (0.05 * shape[1], HORIZON * shape[0]) + cell * (k % columns + 0.5, k // columns + 0.5) for k in range(players)
    ]
    rates, phases = rng.uniform(0.03, 0.06, (players, 2)) * rng.choice([-1, 1], (players, 2)), rng.random(players)
    reach, pan = np.minimum(cell * (0.4, 0.2), size), 0.5 * PACE * size

    def props(n: int) -> list[Prop]:
        feet = places + reach * np.sin(rates * n) + (pan * n, size / 2)
        return [
            Prop(k + 1, figures.player(phases[k] + n / GAIT_FRAMES, (RED, BLUE)[k % 2]), tuple(feet[k]), size)
            for k in range(players)
        ]

    return Scene(frames, shape, props, pan, noise=noise, exposure=exposure, seed=seed)


def crossing(
    frames: int = 50,
    shape: tuple[int, int] = SHAPE,
    height: float | None = None,
    same_kit: bool = True,
    *,
    noise: float = 3,
    exposure: float = 0,
    seed: int = 0,
) -> Scene:
    """Player 1 runs right and passes behind player 2 half way through. With `same_kit`, they are dressed alike.

    `frames`, `shape`, `height`, `noise`, `exposure` and `seed` are as for `runner`.
    """
    size = height or 0.4 * shape[0]
    ground, pace = 0.58 * shape[0] + size / 2, min(0.6 * shape[1] / frames, PACE * size)

    def props(n: int) -> list[Prop]:
        gait, offset = n / GAIT_FRAMES, pace * (n - frames / 2)
        other = figures.player(0.65 + gait, RED if same_kit else BLUE)
        return [
            Prop(1, figures.player(0.2 + gait), (shape[1] / 2 + offset, ground), size),
            Prop(2, other, (shape[1] / 2 - offset, ground + 0.1 * size), size, mirrored=True),
        ]

    return Scene(frames, shape, props, pan=0, noise=noise, exposure=exposure, seed=seed)


def leaving(
    frames: int = 80,
    shape: tuple[int, int] = SHAPE,
    height: float | None = None,
    *,
    noise: float = 3,
    exposure: float = 0,
    seed: int = 0,
) -> Scene:
    """One player runs out to the right, is gone for about the middle quarter of the clip, and runs back in.

    `frames`, `shape`, `height`, `noise`, `exposure` and `seed` are as for `runner`.
    """
    size = height or 0.4 * shape[0]
    farthest = shape[1] + size

    def props(n: int) -> list[Prop]:
        foot = (farthest - 2.8 * size * abs(2 * n / frames - 1), 0.58 * shape[0] + size / 2)
        return [Prop(1, figures.player(0.2 + n / GAIT_FRAMES), foot, size, mirrored=n > frames / 2)]

    return Scene(frames, shape, props, pan=0, noise=noise, exposure=exposure, seed=seed)


def fast_ball(
    frames: int = 20,
    shape: tuple[int, int] = (180, 854),
    height: float = 20,
    *,
    noise: float = 3,
    exposure: float = 0,
    seed: int = 0,
) -> Scene:
    """A ball gathers speed from rest across the whole frame: by default, to four times its size per frame.

    `frames`, `shape`, `height`, `noise`, `exposure` and `seed` are as for `runner`.
    """

    def props(n: int) -> list[Prop]:
        x = 2 * height + (shape[1] - 4 * height) * (n / max(frames - 1, 1)) ** 2
        return [Prop(1, figures.ball(n / 9), (x, 0.65 * shape[0]), height)]

    return Scene(frames, shape, props, pan=0, noise=noise, exposure=exposure, seed=seed)


def runner_masks(count: int = 40, height: float = 120, seed: int = 0) -> list[np.ndarray]:
    """A training set of `count` silhouettes `height` pixels tall, through one gait cycle.

    The players differ a little in build and stride, at random from `seed`.
    """
    rng, side = np.random.default_rng(seed), round(1.3 * height)
    masks = []
    for phase in (np.arange(count) + rng.random()) / count:
        parts = figures.player(phase, stride=rng.uniform(0.92, 1.08), build=rng.uniform(0.94, 1.06))
        masks.append(Sprite.draw(placed(parts, (side / 2, 0.88 * side), height), (side, side)).mask((side, side)))
    return masks
