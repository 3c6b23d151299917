"""The plain way to do each command's job: `scripts.py NAME ARGUMENTS`. Each imports only what it needs."""

import sys
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np


def grabcut(image: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    cv2.setRNGSeed(0)
    x, y, width, height = box
    rows, columns = image.shape[:2]
    x, y, right, bottom = max(x, 1), max(y, 1), min(x + width, columns - 1), min(y + height, rows - 1)
    return cv2.grabCut(image, None, (x, y, right - x, bottom - y), None, None, 5, cv2.GC_INIT_WITH_RECT)[0] % 2


def unregistered_modes(masks: Iterable[np.ndarray]) -> np.ndarray:
    """PCA of the distance functions of masks that are only cut to their boxes, on a grid the size of phitrack's."""
    from scipy.ndimage import distance_transform_edt

    fields = []
    for mask in masks:
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        inside = np.pad(cv2.resize(mask.view(np.uint8)[y : y + height, x : x + width], (80, 80)) > 0, 8)
        fields.append((distance_transform_edt(inside) - distance_transform_edt(~inside)).astype(np.float32).ravel())
    centred = fields - np.mean(fields, axis=0)
    return np.linalg.eigh(centred @ centred.T)[1][:, -30:].T @ centred


def chan_vese_step(before: np.ndarray, image: np.ndarray, share: np.ndarray) -> np.ndarray:
    from skimage.segmentation import morphological_chan_vese

    return morphological_chan_vese(image, 5, share > 0.5)


def optical_flow_step(before: np.ndarray, image: np.ndarray, share: np.ndarray) -> np.ndarray:
    from skimage.registration import optical_flow_ilk

    rows, columns = np.indices(image.shape, np.float32) + optical_flow_ilk(image, before, radius=4, num_warp=3)
    return cv2.remap(share, columns, rows, cv2.INTER_LINEAR)


def round_the_cycle(images: np.ndarray, mask: np.ndarray, step: Callable = chan_vese_step) -> list[np.ndarray]:
    """Once round, each phase started from the last, in a window round the ventricle."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    pad = round(0.3 * (width * height) ** 0.5)
    window = np.s_[max(y - pad, 0) : y + height + pad, max(x - pad, 0) : x + width + pad]
    masks, share = [mask], mask[window].astype(np.float32)
    for before, image in pairwise(images):
        share = step(before[window], image[window], share)
        masks.append(np.zeros_like(mask))
        masks[-1][window] = share > 0.5
    return masks


def _masks(folder: str) -> Iterable[np.ndarray]:
    return (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(Path(folder).glob("*.png")))


def segment(image: str, box: str) -> None:
    cv2.imwrite("grabcut.png", 255 * grabcut(cv2.imread(image), tuple(map(int, box.split(",")))))


def model(folder: str) -> None:
    np.savez_compressed("modes.npz", unregistered_modes(mask > 0 for mask in _masks(folder)))


def evaluate(found: str, true: str) -> None:
    """J and F, by dilating the boundaries as the DAVIS toolkit does."""
    for ours, theirs in zip(_masks(found), _masks(true), strict=True):
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(0.008 * np.hypot(*theirs.shape)) + 1,) * 2)
        for label in np.unique(theirs[theirs > 0]):
            a, b = (ours == label).view(np.uint8), (theirs == label).view(np.uint8)
            edges = [each - cv2.erode(each, None) for each in (a, b)]
            near = [np.count_nonzero(one & cv2.dilate(other, disc)) for one, other in (edges, edges[::-1])]
            print(np.count_nonzero(a & b) / np.count_nonzero(a | b), near)


def cardiac(study: str, starts: str, phases: str) -> None:
    import pydicom

    Path("cavities").mkdir(exist_ok=True)
    for start in Path(starts).iterdir():
        numbers = range(int(start.stem), int(start.stem) + int(phases))
        images = np.array([pydicom.dcmread(f"{study}/{number}.dcm").pixel_array for number in numbers])
        for number, mask in zip(numbers, round_the_cycle(images, cv2.imread(str(start), 0) > 0), strict=True):
            cv2.imwrite(f"cavities/{number}.png", mask * np.uint8(255))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
