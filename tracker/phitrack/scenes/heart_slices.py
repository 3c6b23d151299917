"""Random short-axis MR slices with their labels, from above the valves to beyond the apex, to train a network on.

They supply what contoured studies lack: atria and great vessels, an apex of muscle alone, and walls and right
ventricles of every size. Lengths are in millimetres. The left ventricle is at the origin, the right one lies towards
−x, and the front wall towards −y. A signal is complex, because fat is out of phase with water: that draws the dark
line round fat in steady-state images.
"""

from dataclasses import dataclass

import cv2
import numpy as np

SIZE, PIXEL_MM = 160, 1.4
LEFT, WALL, RIGHT = 1, 2, 3

ORIGIN = np.array([SIZE / 2 + 8, SIZE / 2], np.float32)
_Y, _X = (np.indices((SIZE, SIZE), np.float32) - ORIGIN[::-1, None, None]) * np.float32(PIXEL_MM)
_BEARINGS = np.linspace(-np.pi, np.pi, 180, endpoint=False)


def random_slice(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A noiseless image, in which blood is about 1, and its labels."""
    heart = _Anatomy(rng)
    chest = _chest(rng, heart)
    # A slice is a tenth of the ventricle thick, which blurs the walls that cross it obliquely.
    reach = rng.uniform(0.015, 0.045)
    layers = [heart.cut(chest.copy(), heart.height + offset) for offset in (-reach, 0, reach)]
    return np.abs(sum(image for image, _ in layers) / 3).astype(np.float32), layers[1][1]


@dataclass(frozen=True)
class _Tissues:
    muscle: np.ndarray
    fat: np.ndarray
    left_blood: np.ndarray
    right_blood: np.ndarray
    lung: float


class _Anatomy:
    """One heart at one moment. A height is 0 at the mitral plane and 1 at the cavity's apex."""

    def __init__(self, rng: np.random.Generator) -> None:
        u = rng.uniform
        self.height = float(rng.choice([u(-0.2, 0.14), u(0.05, 0.75), u(0.7, 1.2)], p=[0.36, 0.36, 0.28]))
        thick = rng.random() < 0.25
        self.radius = u(19, 29) if thick else u(21, 39)
        self.squeeze = 0 if rng.random() < 0.4 else u(0.05, 0.78 if thick else 0.85 - self.radius / 60)
        self.wall = (u(9, 16) if thick else u(4.5, 9.5)) * np.exp(_waves(rng, 0.1, 4))
        self.wall *= 1 + _bump(np.pi + u(-0.6, 0.6), 0.8) * u(0, 0.7 if thick else 0.25)
        scar = _bump(u(-np.pi, np.pi), u(0.5, 1.1)) * (u(0.3, 0.65) if rng.random() < 0.25 else 0)
        self.wall *= 1 - scar
        self.squeezes = self.squeeze * (1 - 1.3 * scar) * (1 + _waves(rng, 0.08, 4))
        self.form = 1 + _waves(rng, 0.035, 4) - _bump(np.pi, 0.6) * u(0, 0.25) * (rng.random() < 0.35)
        self.taper, self.cap, self.drift = u(1.8, 3), u(0.05, 0.13), rng.normal(0, 12, 2)
        self.tilt = ((_X * u(0, 0.004) + _Y * u(-0.002, 0.003)) + 0.012 * _noise(rng, 14)).astype(np.float32)

        dilated = self.radius < 30 and rng.random() < 0.3  # Such a right ventricle may form the apex.
        self.right_width = (u(42, 72) if dilated else u(16, 48)) * (1 - u(0.3, 1.1) * self.squeeze)
        self.right_apex = (u(1.05, 1.5) if dilated else u(0.88, 1.2)) - 0.2 * self.squeeze
        self.right_base = u(-0.06, 0.09) + 0.15 * self.squeeze  # The tricuspid valve descends further than the mitral.
        self.right_wall = u(1, 3) * (1 + 2 * self.squeeze)
        self.right_form = u(-1, 1, 10)
        self.vessels = u(-1, 1, (6, 4))

        self.fine, self.coarse = _noise(rng, u(1.3, 2.6)), _noise(rng, u(9, 18))
        self.strands = cv2.blur(_noise(rng, u(1.3, 2.6)), (4, 1) if rng.random() < 0.6 else (1, 3)) * 1.3
        self.lining = u(0, 1) ** 0.7
        self.papillaries = [
            (side + rng.normal(0, 0.3), u(0.55, 0.95), u(0.08, 0.22), u(0.6, 1.6))
            for side in (-0.75, 1.0)
            for _ in range(rng.integers(1, 4))
        ]
        self.fat_depth = u(-4, 6) + u(1, 4) * _noise(rng, 16)
        self.apical_fat = u(0, 25)
        self.sac, self.fluid = u(0, 2), u(1, 7) * (rng.random() < 0.08)
        flow = u(0.02, 0.1) + u(0, 0.14) * (self.height < 0.25)
        muscle = u(0.42, 0.75) if rng.random() < 0.22 else u(0.12, 0.42)  # It is bright after contrast agent.
        self.tissues = _Tissues(
            muscle=muscle * (1 + u(0.03, 0.14) * _noise(rng, u(2, 9))),
            fat=u(0.6, 1.6) * np.exp(1j * u(1.2, np.pi)).astype(np.complex64) * (1 + 0.12 * _noise(rng, u(2, 8))),
            left_blood=1 + flow * _noise(rng, u(2.5, 10)),
            right_blood=u(0.7, 1.12) * (1 + flow * _noise(rng, u(2.5, 10))),
            lung=u(0.01, 0.12),
        )

    def radii(self, height: float) -> tuple[np.ndarray, np.ndarray]:
        """Of the endocardium and the epicardium, at each bearing. The wall thickens as the cavity shrinks."""

        def profile(apex: float) -> float:
            along = max(height - 0.25, 0) / (apex - 0.25)
            return float(np.sqrt(max(1 - along**self.taper, 0)) * (1 - 1.3 * max(0.25 - height, 0) ** 2))

        rest = self.radius * self.form * profile(1)
        outer = (self.radius * self.form + self.wall) * profile(1 + self.cap)
        inner = rest * (1 - self.squeezes * np.interp(height, [0, 0.3, 1], [0.55, 1, 1.25])).clip(0)
        return inner, np.sqrt(inner**2 + (outer**2 - rest**2) * (1 + 0.3 * self.squeeze))

    def cut(self, image: np.ndarray, height: float) -> tuple[np.ndarray, np.ndarray]:
        tissues, (inner, outer) = self.tissues, self.radii(height)
        x, y = (
            axis - np.float32(drift * (height - self.height)) for axis, drift in zip((_X, _Y), self.drift, strict=True)
        )
        distance = np.hypot(x, y)
        bearing = ((np.arctan2(y, x) + np.pi) * (len(_BEARINGS) / (2 * np.pi))).astype(int) % len(_BEARINGS)
        cavity, muscle = (
            radii.astype(np.float32)[bearing] - distance - (radii.max() == 0) * 3 for radii in (inner, outer)
        )
        size = max(float(outer.mean()), 12)
        right = self._right(height, size)
        # Where the tilted valve plane lies below this cut, the ventricle's wall has given way to the atrium's.
        atrial = ((0.015 - height - self.tilt) / 0.03).clip(0, 1)
        vessels = self._vessels(height, size, float(inner.mean()))

        whole = np.maximum.reduce([muscle, right + self.right_wall, *(each + 1.5 for each in vessels)])
        grooves = np.minimum(muscle, right) + 9 + 3 * self.coarse
        fat = np.maximum(whole + self.fat_depth + 25 * max(0.1 - height, 0), np.minimum(grooves, whole + 7))
        fat = fat + self.apical_fat * max(height - 0.6, 0) + 50 * min(max(height - 1, 0), 0.12)
        _paint(image, fat + self.fluid + self.sac, 0.6 * tissues.muscle)
        _paint(image, fat + self.fluid, 1.2 if self.fluid else tissues.fat)
        _paint(image, fat, tissues.fat)

        _paint(image, right + self.right_wall, tissues.muscle)
        _paint(image, right, tissues.right_blood)
        crowding = self.lining * (0.2 + 1.4 * height) + self.squeeze
        strands = self.strands - 2 + crowding * (0.7 + 1.1 * np.exp(-right.clip(0) / 5))
        _paint(image, np.minimum(1.2 * strands, right), 0.7 * tissues.muscle + 0.3 * tissues.right_blood)
        muscle = muscle + atrial * (cavity + 1.5 - muscle)
        _paint(image, muscle, tissues.muscle)
        for vessel in vessels:
            vessel = np.minimum(vessel, -muscle - 1 + 40 * atrial)
            _paint(image, vessel + 1.2 + 0.6 * self.coarse, tissues.muscle)
            _paint(image, vessel, tissues.right_blood)
        if height < 0.1:  # The outflow tract draws the cavity out towards the aorta.
            reach = float(np.interp(height, [-0.02, 0.1], [1.05, 0.35])) * (1 + 0.25 * self.vessels[5, 0])
            towards = _direction(-2.6 + 0.3 * self.vessels[5, 1]) * inner.mean() * reach
            tract = _ellipse(towards, 12 + 2 * self.vessels[5, 2], 11, 0)
            _paint(image, tract + 2, tissues.muscle)
            cavity = np.logaddexp(cavity / 3, tract / 3) * 3 if height > -0.04 else cavity
            muscle = np.maximum(muscle, cavity + 2)
        if height < 0:
            cavity = cavity + min(-height * 30, 3) * self.coarse
        _paint(image, cavity, tissues.left_blood)
        self._trabeculate(image, cavity, height, inner)

        labels = np.zeros(image.shape, np.uint8)
        if height > self.right_base:
            labels[(right > 0) & (np.maximum.reduce([muscle, *vessels]) < 0)] = RIGHT
        if atrial[np.abs(cavity) < 2].sum() <= 0.5 * np.sum(np.abs(cavity) < 2) and height > -0.04:
            labels[muscle > 0], labels[cavity > 0] = WALL, LEFT
        return image, labels

    def _trabeculate(self, image: np.ndarray, cavity: np.ndarray, height: float, inner: np.ndarray) -> None:
        """Papillary muscles and trabeculae look like the wall, and count as cavity."""
        tissues, radius = self.tissues, float(inner.mean())
        if height < 0.1:
            leaflets = 0.9 - np.abs(cavity - radius * (0.5 + 0.3 * self.coarse))
            _paint(image, np.minimum(leaflets + 0.5 * self.fine - 0.6, cavity), 0.55)
            return
        lining = self.lining * float(np.interp(height, [0.1, 0.7], [0.3, 1.3])) + 0.7 * self.squeeze
        free_wall = (0.75 + _X / (2.5 * radius + 1)).clip(0.3, 1.1)
        strands = self.fine - 2.3 + 2.6 * lining * free_wall * np.exp(-cavity.clip(0) / (2 + 0.12 * radius))
        _paint(image, np.minimum(strands, cavity + 1), 0.78 * tissues.muscle + 0.22)
        girth = float(np.interp(height, [0.15, 0.4, 0.65, 0.9], [0, 1, 1, 0])) * self.radius * (1 + 0.2 * self.squeeze)
        for bearing, out, share, stretch in self.papillaries if girth else ():
            size = min(share * girth, 0.42 * radius + 0.1)
            muscle = _ellipse(_direction(bearing) * radius * out, size * stretch, size / stretch, bearing)
            _paint(image, np.minimum(muscle + 0.6 * self.fine, cavity + 1), 0.92 * tissues.muscle + 0.08)

    def _right(self, height: float, size: float) -> np.ndarray:
        """A crescent with a corner on the diaphragm, which at the base rises into the outflow tract."""
        form, along = self.right_form, max(height - 0.15, 0) / (self.right_apex - 0.15)
        if along >= 1:
            return np.full((SIZE, SIZE), -99, np.float32)
        width, basal = self.right_width * (1 - along**1.8), max(1 - height / 0.35, 0) * (1 + 0.6 * form[0])
        front, back = -1.85 + 0.3 * form[1] - 0.55 * along**2, 2.05 + 0.25 * form[2] + 0.2 * along
        corners = [
            _direction(front) * size * 0.6,
            _direction(front + 0.2) * (size + (0.25 + 0.15 * form[3]) * width + 16 * basal),
            _direction(front - 0.35) * (size + (0.65 + 0.25 * form[4]) * width + 20 * basal),
            _direction(np.pi + 0.2 + 0.15 * form[5]) * (size + (0.85 + 0.2 * form[6]) * width),
            *[_direction(2.6 + 0.2 * form[7]) * (size + (1.1 + 0.3 * form[8]) * width)] * (1 + (form[9] > 0.4)),
            _direction(back) * (size + 0.2 * width),
            _direction(back) * size * 0.6,
        ]
        above = max(self.right_base - height, 0)
        return _polygon(np.array(corners)) + 0.9 * self.coarse + 0.25 * self.fine + 1 - 70 * float(above)

    def _vessels(self, height: float, size: float, radius: float) -> list[np.ndarray]:
        """The pulmonary trunk, the right atrium, the aorta, the left appendage and the coronary sinus."""
        places = [
            (self.right_base + 0.03, -1.95, size + 20, 14, 13),
            (self.right_base + 0.02, 2.55, size + 0.45 * self.right_width, 24, 18),
            (-0.03, -2.65, radius + 9, 15, 14),
            (-0.03, -0.8, radius + 9, 13, 7),
            (0.0, 1.3, radius + 9, 15, 4),
        ]
        return [
            _ellipse(
                _direction(bearing + 0.2 * a) * (out + 3 * b),
                long * (1 + 0.2 * c),
                short * (1 + 0.2 * d),
                bearing + 1.57,
            )
            + 0.8 * self.coarse
            for (below, bearing, out, long, short), (a, b, c, d) in zip(places, self.vessels, strict=False)
            if height < below
        ]


def _chest(rng: np.random.Generator, heart: _Anatomy) -> np.ndarray:
    """Lung with its vessels, the organs below the diaphragm, and the chest wall."""
    u, tissues = rng.uniform, heart.tissues
    size = float(heart.radii(min(heart.height, 1))[1].mean())
    image = np.full((SIZE, SIZE), tissues.lung, np.complex64)
    _paint(image, _noise(rng, u(1.5, 3)) - u(2, 3.2), u(0.3, 1))

    def signal() -> np.ndarray:
        plain = float(rng.choice([u(0.12, 0.55), u(0.5, 1.3), tissues.lung], p=[0.6, 0.25, 0.15]))
        return plain * (1 + u(0.02, 0.25) * _noise(rng, u(2, 9)))

    def beyond(bearing: float, distance: float) -> np.ndarray:
        dx, dy = _direction(bearing).tolist()
        return _X * dx + _Y * dy - distance + u(-0.004, 0.002) * (_X * dy - _Y * dx) ** 2 + u(0, 4) * _noise(rng, 30)

    if heart.height < 0.15 or rng.random() < 0.25:
        _paint(image, _ellipse(rng.normal(0, 15, 2), u(40, 75), u(40, 75), 0) + 6 * _noise(rng, 14), tissues.fat)
    belly = beyond(u(1.1, 1.9), size + u(-6, 10))
    _paint(image, belly, tissues.muscle)
    _paint(image, belly - u(0, 4), tissues.fat if rng.random() < 0.6 else signal())
    liver = np.minimum(belly - u(-2, 5), u(-30, 50) - _X + 8 * _noise(rng, 25))
    _paint(image, liver, u(0.18, 0.55) * (1 + 0.06 * _noise(rng, 3)))
    _paint(image, np.minimum(liver, _noise(rng, 3) - 2.3), 0.9)
    for _ in range(rng.integers(2, 8)):  # The stomach, the bowel and the aorta can pass for a ventricle.
        long = u(6, 30)
        place = _direction(u(-0.2, 2) if rng.random() < 0.8 else u(-np.pi, np.pi)) * (size + long + u(0, 45))
        organ = _ellipse(place, long, long * u(0.45, 1), u(0, np.pi)) + u(0, 3) * _noise(rng, 9)
        _paint(image, organ + u(1, 5), tissues.muscle)
        _paint(image, organ, signal())
    ribs = beyond(np.pi + u(0, 0.9), size + heart.right_width * max(0.9 - heart.height, 0) * u(0.6, 1.1) + u(0, 14))
    for layer in range(5):
        _paint(image, ribs, tissues.muscle if layer % 2 else tissues.fat if layer < 4 else 0.02)
        ribs = ribs - u(2, 16) + u(0, 3) * _noise(rng, 10)
    return image


def _paint(image: np.ndarray, depth: np.ndarray, signal: np.ndarray | float) -> None:
    image += (depth / PIXEL_MM + 0.5).clip(0, 1) * (signal - image)


def _noise(rng: np.random.Generator, grain: float) -> np.ndarray:
    """A smooth random field of about unit deviation."""
    side = int(SIZE * PIXEL_MM / (1.5 * grain)) + 2
    return 1.15 * cv2.resize(rng.standard_normal((side, side), np.float32), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)


def _waves(rng: np.random.Generator, size: float, harmonics: int) -> np.ndarray:
    orders = np.arange(1, harmonics + 1)[:, None]
    amplitudes, shifts = rng.normal(0, size, (harmonics, 1)), rng.uniform(0, 2 * np.pi, (harmonics, 1))
    return np.sum(amplitudes * np.minimum(2 / orders, 1) ** 2 * np.cos(orders * _BEARINGS + shifts), axis=0)


def _bump(bearing: float, width: float) -> np.ndarray:
    return np.exp((np.cos(_BEARINGS - bearing) - 1) / width**2)


def _direction(bearing: float) -> np.ndarray:
    return np.array([np.cos(bearing), np.sin(bearing)])


def _ellipse(centre: np.ndarray, long: float, short: float, bearing: float) -> np.ndarray:
    """Roughly, the depth inside it."""
    (x, y), (dx, dy), long, short = centre.tolist(), _direction(bearing).tolist(), float(long), float(short)
    along, across = ((_X - x) * dx + (_Y - y) * dy) / long, ((_Y - y) * dx - (_X - x) * dy) / short
    return (1 - np.sqrt(along**2 + across**2)) * min(long, short)


def _polygon(corners: np.ndarray) -> np.ndarray:
    """The depth inside a polygon whose corners are rounded by cutting them three times."""
    for _ in range(3):
        following = np.roll(corners, -1, axis=0)
        corners = np.stack([0.75 * corners + 0.25 * following, 0.25 * corners + 0.75 * following], 1).reshape(-1, 2)
    inside = np.zeros((SIZE, SIZE), np.uint8)
    cv2.fillPoly(inside, [((corners / PIXEL_MM + ORIGIN) * 16).astype(np.int32)], (1,), shift=4)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3)
    return cv2.GaussianBlur(depth, (5, 5), 1) * PIXEL_MM
