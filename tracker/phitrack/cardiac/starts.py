"""Contours as users have them: masks named after DICOM files or by slice and phase, and NIfTI label volumes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path

import cv2
import numpy as np

from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT, Outlines, Place, Structure
from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.io import read_labels
from phitrack.io.folders import frame_numbers, list_images
from phitrack.io.masks import Legend
from phitrack.io.medical import Study, read_label_volume
from phitrack.io.medical.reading import is_nifti

PlacedMasks = dict[Place, np.ndarray]

ENCLOSED = 0.6  # the share of a cavity's border that its wall must cover; the right ventricle's is far less
BESIDE = 0.1  # likewise for the right cavity
WHOLE_READING_MM = 50


@dataclass(frozen=True)
class Drawn:
    """Boolean masks by (slice, phase). An empty cavity means that the ventricle is not there."""

    cavities: PlacedMasks
    epicardia: PlacedMasks = field(default_factory=dict)
    right: PlacedMasks = field(default_factory=dict)

    @property
    def by_structure(self) -> dict[Structure, PlacedMasks]:
        """The three sets of masks, by structure."""
        return {CAVITY: self.cavities, EPICARDIUM: self.epicardia, RIGHT: self.right}


def read_contours(paths: Path | Iterable[Path], study: Study, phase: int | None = None) -> Drawn:
    """Read a reader's contours for `study` from `paths`, each a mask, a folder of masks or a NIfTI label volume.

    A mask is of the cavity, or a label map with its wall and the right cavity. `phase` is for a file that names none.
    """
    paths = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    drawn = Drawn({})
    for path, labels in _read_all(paths, study, phase).items():
        cavity, wall, right = roles(list(labels.values()), path)
        walled, sided = ({at for (_, at), each in labels.items() if label and label in each} for label in (wall, right))
        for place, each in labels.items():
            found = {CAVITY: _one_region(each == cavity, path, place)}
            # A structure that is missing from a whole phase was not drawn there, nor is a cavity ever without a wall.
            if place[1] in walled and (wall in each or not found[CAVITY].any()):
                found[EPICARDIUM] = _filled((each == wall) | found[CAVITY])
            if place[1] in sided:
                found[RIGHT] = each == right
            for structure, mask in found.items():
                _put(drawn.by_structure[structure], place, mask, path)
    return drawn


def with_ends_closed(drawn: Outlines, study: Study) -> Outlines:
    """`drawn`, with empty contours beyond the ends of a ventricle of `study` that was contoured from end to end."""
    closed = {structure: dict(outlines) for structure, outlines in drawn.items()}
    positions = np.array(study.positions_mm or range(len(study.slices))) * (1 if study.spacing_mm else 10)
    for outlines in closed.values():
        for phase in {phase for _, phase in outlines}:
            levels = sorted(level for (level, at), each in outlines.items() if at == phase and not each.is_empty)
            if len(levels) > 3 and np.diff(levels).max() <= 2 and np.ptp(positions[levels]) >= WHOLE_READING_MM:
                for level in (*range(levels[0]), *range(levels[-1] + 1, len(study.slices))):
                    outlines.setdefault((level, phase), Outline.empty())
    return closed


def read_epicardia(paths: list[Path], study: Study, phase: int | None = None) -> PlacedMasks:
    """As `read_contours`, for masks of all that lies inside the epicardium, or of the wall alone as a closed ring."""
    masks: PlacedMasks = {}
    for path, labels in _read_all(paths, study, phase).items():
        for place, each in labels.items():
            _put(masks, place, _one_region(each > 0, path, place), path)
    return masks


def mask_name(study: Study, level: int, phase: int) -> str:
    """What the mask of slice `level` and `phase` of `study` is called, in the results and in a start."""
    if names := study.slices[level].names:
        return f"{names[phase]}.png"
    return numbered_mask_name(study, level, phase)


def numbered_mask_name(study: Study, level: int, phase: int) -> str:
    """As `mask_name`, but never after a DICOM file."""
    return f"slice{level:02}_phase{phase:02}.png" if len(study.slices) > 1 else f"{phase:05}.png"


def parse_exclusions(texts: Iterable[str], study: Study) -> set[Place]:
    """The places of `study` that `texts` name: SLICE, or SLICE:PHASES such as 0:5-9,12. A range such as 18-2 wraps."""
    excluded = set()
    for text in texts:
        if not re.fullmatch(r"\d{1,6}(:\d{1,6}(-\d{1,6})?(,\d{1,6}(-\d{1,6})?)*)?", compact := "".join(text.split())):
            raise InputError(f"`exclude` {text}: expected SLICE or SLICE:PHASES, such as 0:5-9")
        level, _, ranges = compact.partition(":")
        for part in (ranges or f"0-{study.phases - 1}").split(","):
            first, last = int(part.split("-")[0]), int(part.split("-")[-1])
            if int(level) >= len(study.slices) or max(first, last) >= study.phases:
                size = f"slices 0 to {len(study.slices) - 1} and phases 0 to {study.phases - 1}"
                raise InputError(f"`exclude` {text}: the study has {size}")
            steps = range((last - first) % study.phases + 1)
            excluded |= {(int(level), (first + step) % study.phases) for step in steps}
    return excluded


def _read_all(paths: list[Path], study: Study, phase: int | None) -> dict[Path, PlacedMasks]:
    """The label maps of each path apart, since each may number its structures in its own way."""
    if phase is not None and not 0 <= phase < study.phases:
        raise InputError(f"`phase` {phase}: the study has phases 0 to {study.phases - 1}")
    labels: dict[Path, PlacedMasks] = {path: {} for path in paths}
    for path, own in labels.items():
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if is_nifti(path):
            own |= _from_volume(path, study, phase)
        else:
            places = _places(path, study, phase)
            legend = Legend([file for file, _ in places])
            for file, place in places:
                _put(own, place, _read_mask(file, study, place[0], legend), file)
    if not any(each.any() for own in labels.values() for each in own.values()):
        raise InputError(f"{paths[0]}: holds no contour")
    return labels


def _put(masks: PlacedMasks, place: Place, mask: np.ndarray, file: Path) -> None:
    if not np.array_equal(masks.setdefault(place, mask), mask):
        raise InputError(f"{file}: a second, different contour for slice {place[0]}, phase {place[1]}")


def _read_mask(file: Path, study: Study, level: int, legend: Legend) -> np.ndarray:
    """A mask has the size of its own image, which may not be the stack's."""
    own = study.slices[level].placement
    labels = read_labels(file, own.shape if own else study.shape, legend)
    return own.to_stack(labels, study.shape) if own else labels


def _places(path: Path, study: Study, phase: int | None) -> list[tuple[Path, Place]]:
    if (path / "report.json").is_file():
        path /= "masks"
    folders = [path, *(each for each in sorted(path.rglob("[!.]*")) if each.is_dir())] if path.is_dir() else []
    files = [file for folder in folders for file in list_images(folder)] if folders else [path]
    known = {name.casefold(): place for name, place in study.files.items()}
    places = {file: _place(file, known, study) for file in files}
    if len(study.slices) == 1 and path.is_file() and (phase is not None or not places[path]):
        return [(path, (0, phase or 0))]
    if len(study.slices) == 1 and not study.files:
        places |= {file: (0, at) for at, file in frame_numbers(files).items() if at < study.phases}
    for file, place in places.items():
        if place is None:
            example = mask_name(study, 0, study.phases - 1)
            raise InputError(f"{file}: names no image of the chosen series; a mask is named like {example}")
    return [(file, place) for file, place in places.items() if place]


def _place(file: Path, known: dict[str, Place], study: Study) -> Place | None:
    stem = re.sub(r"\.(dcm|dicom|ima)$", "", file.stem.casefold())
    folders = [part.casefold() for part in file.absolute().parent.parts]
    for start in range(len(folders) + 1):
        if (name := "/".join([*folders[start:], stem])) in known:
            return known[name]
    if match := re.fullmatch(r"slice[ _-]?(\d+)[ _-]?phase[ _-]?(\d+)", stem):
        level, phase = map(int, match.groups())
        return (level, phase) if level < len(study.slices) and phase < study.phases else None
    return None


def _from_volume(path: Path, study: Study, phase: int | None) -> PlacedMasks:
    volume, slices = read_label_volume(path, study), len(study.slices)
    planes = volume.size // np.prod(study.shape) if volume.shape[-2:] == study.shape else 0
    if planes == slices * study.phases and len(volume) == study.phases:
        by_phase = dict(enumerate(volume.reshape(study.phases, slices, *study.shape)))
    elif planes == slices and (phase is not None or slices == 1):
        by_phase = {phase or 0: volume.reshape(slices, *study.shape)}
    elif planes == slices:
        raise InputError(f"{path}: holds one phase; say which with `phase`, counting from 0")
    else:
        size = "x".join(map(str, (*study.shape[::-1], slices, study.phases)))
        raise InputError(f"{path}: the labels are {'x'.join(map(str, volume.shape[::-1]))}, but the study is {size}")
    # A phase without any label was not drawn. In one that was, an empty slice has no ventricle.
    return {(level, at): each for at, stack in by_phase.items() if stack.any() for level, each in enumerate(stack)}


def roles(labels: list[np.ndarray], path: Path) -> tuple[int, int | None, int | None]:
    """Which values of `labels`, read from `path`, are the left cavity, its wall and the right cavity.

    Data sets number them differently, but the wall encloses the one cavity and has the other beside it.
    """
    drawn = [each for each in labels if each.any()]
    used = sorted({int(label) for each in drawn for label in np.flatnonzero(np.bincount(each.ravel()))} - {0})
    if len(used) < 2:
        return max(used, default=1), None, None
    neighbours = {label: np.zeros(256) for label in used}
    for each in drawn[:: len(drawn) // 30 + 1]:
        for label, counts in neighbours.items():
            region = (each == label).view(np.uint8)
            counts += np.bincount(each[cv2.dilate(region, np.ones((3, 3))) > region], minlength=256)
    share, cavity, wall = max((neighbours[a][b] / max(neighbours[a].sum(), 1), a, b) for a, b in permutations(used, 2))
    if share < ENCLOSED:
        raise InputError(f"{path}: none of the labels {used} lies inside another; give masks of the cavity alone")
    # Papillary muscles with a label of their own lie in the cavity, not outside the heart.
    outside = (each for each in used if each not in (cavity, wall) and neighbours[each][0] > neighbours[each][cavity])
    right = max(outside, key=lambda label: neighbours[label][wall], default=None)
    return cavity, wall, right if right and neighbours[right][wall] > BESIDE * neighbours[right].sum() else None


def _one_region(mask: np.ndarray, path: Path, place: Place) -> np.ndarray:
    """The mask, filled, and without a brush's stray specks."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats(_filled(mask).view(np.uint8))
    areas, where = stats[1:, cv2.CC_STAT_AREA], f"{path}: at slice {place[0]}, phase {place[1]}, the mask"
    if count == 1:
        return mask
    if areas.max() > 0.9 * mask.size:
        raise InputError(f"{where} fills the image; draw the cavity white on black")
    if np.sum(areas > 0.2 * areas.max()) > 1:
        raise InputError(f"{where} has several parts; draw the left ventricle alone")
    return parts == 1 + areas.argmax()


def _filled(mask: np.ndarray) -> np.ndarray:
    """Without holes: papillary muscles count as cavity, and an outline stands for what it encloses."""
    rims = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), rims, -1, (1,), cv2.FILLED) > 0
