"""The learnt region term: the network's probability of each class, on a window round the heart."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from phitrack.cardiac.structures import Structure
from phitrack.geometry import Window
from phitrack.io.medical import Study
from phitrack.networks.heart import HeartNetwork, standardised
from phitrack.terms.images import has_impulses, repair_impulses

HARMONICS = 6.5  # A heartbeat has few beyond the sixth; the network's flicker has them all.
SURE = 0.002  # No pixel is surer than this, so that the prior keeps a say.


@dataclass(frozen=True, eq=False)
class Regions:
    """The network's output for a whole study, on the grid of `window`."""

    window: Window
    shares: np.ndarray
    """[slice, phase, class, row, column]"""

    @classmethod
    def of(cls, study: Study, window: Window, network: HeartNetwork) -> "Regions":
        """Run `network` on the `window` of every image of `study`."""

        def of_slice(level: int) -> np.ndarray:
            images = standardised(greys(study, level, range(study.phases), window))
            # Each phase is shown turned another way, so that the smoothing also averages over the turns.
            shares = np.array([probabilities(network, image, turn) for turn, image in enumerate(images)])
            return _smoothed(shares) if study.cyclic else shares

        with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
            return cls(window, np.array(list(pool.map(of_slice, range(len(study.slices))))))

    def inside(self, structure: Structure) -> np.ndarray:
        """The probability of lying within the contour of `structure`, [slice, phase, row, column]."""
        if structure not in self._inside:
            self._inside[structure] = self.shares[:, :, structure.inside].sum(axis=2)
        return self._inside[structure]

    @cached_property
    def _inside(self) -> dict[Structure, np.ndarray]:
        return {}


def greys(study: Study, level: int, phases: Iterable[int], window: Window) -> np.ndarray:
    """The `phases` of slice `level` of `study` on the `window`, as uint8, free of salt and pepper."""
    flags, size = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, (window.width, window.height)
    blur, crops = 0.4 * np.sqrt(max(window.step**2 - 1.5, 0)), []  # against aliasing, where the pixels are much finer
    for image in (study.slices[level].images[phase] for phase in phases):
        grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        grey = repair_impulses(grey) if has_impulses(grey) else grey
        crops.append(
            cv2.warpAffine(cv2.GaussianBlur(grey, (0, 0), blur) if blur else grey, window.matrix, size, flags=flags)
        )
    return np.array(crops)


def probabilities(network: HeartNetwork, image: np.ndarray, turn: int = 0) -> np.ndarray:
    """What `network` makes of `image`, [class, row, column], shown in symmetry number `turn` of the square's eight."""
    quarters, way = turn % 4, -1 if turn % 8 in (1, 2, 4, 7) else 1
    logits = np.rot90(network(np.rot90(image, quarters)[::way])[:, ::way], -quarters, (1, 2))
    odds = np.exp(logits - logits.max(axis=0))
    return odds / odds.sum(axis=0)


def log_odds(share: np.ndarray) -> np.ndarray:
    """The log-odds of a probability `share`, kept short of certainty."""
    share = np.clip(share, SURE, 1 - SURE)
    return np.log(share / (1 - share))


def _smoothed(shares: np.ndarray) -> np.ndarray:
    """A low-pass round the cycle, which has no lag and leaves the two ends of the beat where they are."""
    count = len(shares)
    gains = 1 / (1 + (np.arange(count // 2 + 1) / HARMONICS) ** 6)
    weights = np.fft.irfft(np.fft.rfft(np.eye(count)) * gains, count).astype(np.float32)
    return np.tensordot(weights, shares, 1).clip(0, 1)
