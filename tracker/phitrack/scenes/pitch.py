"""The backdrop: mown grass below a full stand, repeating sideways so that a camera can pan for ever."""

import cv2
import numpy as np

HORIZON = 0.2  # the share of the frame's height above the grass
_ROWS, _COLUMNS = 400, 1200
_SPARE_ROWS = 20  # above and below the frame, for the camera's sway


def mottle(rng: np.random.Generator, shape: tuple[int, int], grain: tuple[float, float]) -> np.ndarray:
    """Smooth noise of `shape` and unit deviation, drawn from `rng`. `grain` is its blur along x and y."""
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), grain[0], sigmaY=grain[1])
    return noise / noise.std()


def paint_pitch(seed: int) -> np.ndarray:
    """The whole backdrop, which differs with `seed`."""
    rng = np.random.default_rng(seed)
    rows, columns = np.ogrid[:_ROWS, :_COLUMNS]
    horizon = _SPARE_ROWS + round(HORIZON * (_ROWS - 2 * _SPARE_ROWS))
    slanted = (columns + 0.45 * rows).astype(np.float32)
    light = 0.92 + 0.16 * rows / _ROWS + 0.06 * np.tanh(8 * np.sin(slanted * 2 * np.pi / 200))
    light += 0.04 * mottle(rng, light.shape, (0.9, 0.7)) + 0.025 * mottle(rng, light.shape, (7, 2.5))
    pitch = light[..., None].astype(np.float32) * np.array([72, 134, 62], np.float32)
    chalk = np.maximum(2 - abs(slanted % 600 - 300), 1.5 - abs(rows - horizon - 14)).clip(0, 0.7)
    pitch += (chalk * (rows > horizon + 12))[..., None] * (np.array([226, 236, 222], np.float32) - pitch)

    coats = np.array([(58, 62, 78), (44, 46, 58), (84, 88, 104), (126, 70, 72), (70, 88, 130), (150, 140, 132)])
    crowd = coats[rng.choice(len(coats), (horizon // 4, _COLUMNS // 3), p=[0.3, 0.3, 0.16, 0.08, 0.08, 0.08])]
    pitch[:horizon] = cv2.resize(crowd.astype(np.float32), (_COLUMNS, horizon))
    hoardings = np.array([(196, 200, 204), (38, 52, 88), (190, 156, 64), (38, 52, 88)])
    pitch[horizon - 16 : horizon] = hoardings[columns // 100 % len(hoardings)]
    return cv2.GaussianBlur(pitch, (0, 0), 0.5).clip(0, 255).astype(np.uint8)


def film_pitch(pitch: np.ndarray, shape: tuple[int, int], camera: np.ndarray) -> np.ndarray:
    """The frame of `shape` that shows `pitch` to a camera that has moved by `camera` pixels."""
    step = (_ROWS - 2 * _SPARE_ROWS) / shape[0]
    to_pitch = np.array([[step, 0, camera[0] * step % _COLUMNS], [0, step, camera[1] * step + _SPARE_ROWS]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pitch, to_pitch, shape[::-1], flags=flags, borderMode=cv2.BORDER_WRAP)
