"""Sort a folder's frames into loops and stacks, and choose the one that is meant."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np

from phitrack.errors import InputError
from phitrack.io.medical.headers import Header, number
from phitrack.io.medical.study import Plane

TOWARDS_APEX = np.array([0.65, -0.6, -0.47])  # A usual heart points left, forward and down.
SAME_PLACE_MM = 0.5
PARALLEL = np.cos(np.radians(2))

Frames = list[Header]


@dataclass(eq=False)
class Series:
    """The frames of one DICOM series that share an orientation and a size, by position."""

    label: str
    loops: list[Frames]

    @property
    def first(self) -> Header:
        return self.loops[0][0]

    @property
    def phases(self) -> int:
        return max(len(set(phase_keys(loop))) for loop in self.loops)

    def __str__(self) -> str:
        about = [" ".join(str(self.first.dataset.get("SeriesDescription") or "").split()), plane_of(self.first)]
        size = f"{len(self.loops)} x {self.phases} frames"
        return f"{self.label} ({', '.join(filter(None, [*about, size]))})"


def choose_stack(path: Path, headers: Frames, wanted: str | None) -> list[Frames]:
    """The loops to analyse, from base to apex: the wanted series, else the only cine or short-axis stack."""
    found = _series(headers)
    cines = [series for series in found if series.phases > 1] or found
    if wanted is not None:
        cines = _select(path, cines, wanted)
    stacks: list[list[Series]] = []
    for series in cines:
        if stack := next((stack for stack in stacks if _stackable(stack[0].first, series.first)), None):
            stack.append(series)
        else:
            stacks.append([series])
    if len(stacks) > 1 and wanted is None and len({s.first.dataset.get("StudyInstanceUID") for s in cines}) == 1:
        stacks = [
            stack
            for stack in stacks
            if plane_of(stack[0].first) == "short-axis" and sum(len(series.loops) for series in stack) > 1
        ]
    if len(stacks) != 1 or any(_overlap(*pair) for pair in combinations(stacks[0], 2)):
        problem = "several series could be meant" if wanted is None else f"--series {wanted} is not one stack"
        raise InputError(f"{path}: {problem}; choose with --series among {_listing(cines)}")
    loops = [loop for series in stacks[0] for loop in series.loops]
    return sorted(loops, key=lambda loop: depth(loop[0], loops[0][0]))


def phase_keys(loop: Frames) -> list[tuple[float, ...]]:
    """What puts a loop's frames in order. Frames with the same key are the same phase."""
    times = [header.time for header in loop if header.time is not None]
    if len(times) == len(loop) and len(set(times)) > 1:
        return [(time,) for time in times]
    return [(number(header.dataset.get("InstanceNumber")) or 0, header.frame) for header in loop]


def depth(header: Header, reference: Header) -> float:
    """How far a frame lies towards the apex along a stack's normal, in millimetres."""
    if header.position is None or (normal := reference.normal) is None:
        return 0.0
    return float(header.position @ normal * (1 if normal @ TOWARDS_APEX >= 0 else -1))


def plane_of(header: Header) -> Plane | None:
    """The view, from the series' description where that names one, else from how the plane cuts a usual heart."""
    description = str(header.dataset.get("SeriesDescription") or "").lower()
    if re.search(r"(?<![a-z])(sax?|short)(?![a-z])", description):
        return "short-axis"
    if re.search(r"[234][ _-]?ch|(?<![a-z])(lax|hla|vla|lvot|long)(?![a-z])", description):
        return "long-axis"
    if header.normal is None:
        return None
    cosine = abs(header.normal @ TOWARDS_APEX)
    return "short-axis" if cosine > 0.7 else "long-axis" if cosine < 0.4 else None


def _series(headers: Frames) -> list[Series]:
    groups: dict[tuple[str, ...], list[Frames]] = defaultdict(list)
    for header in headers:
        dataset = header.dataset
        key = [dataset.get(keyword) for keyword in ("SeriesInstanceUID", "SeriesNumber", "Rows", "Columns")]
        if header.position is None and (number(dataset.get("NumberOfFrames")) or 1) > 1:
            key.append(dataset.get("SOPInstanceUID", header.path))  # Ultrasound puts all its loops in one series.
        parts = groups[tuple(map(str, key))]
        if part := next((part for part in parts if _parallel(part[0], header)), None):
            part.append(header)
        else:
            parts.append([header])

    def rank(part: Frames) -> tuple[int, ...]:
        return tuple(int(number(part[0].dataset.get(key)) or 0) for key in ("SeriesNumber", "InstanceNumber"))

    parts = sorted((part for parts in groups.values() for part in parts), key=rank)
    totals, seen = Counter(rank(part)[0] for part in parts), Counter[int]()
    found = []
    for part in parts:
        seen[label := rank(part)[0]] += 1
        found.append(Series(f"{label}.{seen[label]}" if totals[label] > 1 else str(label), _by_position(part)))
    return found


def _by_position(frames: Frames) -> list[Frames]:
    placed = sorted(((depth(header, frames[0]), header) for header in frames), key=lambda pair: pair[0])
    loops = [[placed[0][1]]]
    for (before, _), (here, header) in pairwise(placed):
        if here - before > SAME_PLACE_MM:
            loops.append([])
        loops[-1].append(header)
    return loops


def _parallel(a: Header, b: Header) -> bool:
    if a.orientation is None or b.orientation is None:
        return a.orientation is b.orientation
    return bool((np.sum(a.orientation * b.orientation, axis=1) > PARALLEL).all())


def _stackable(a: Header, b: Header) -> bool:
    same = all(a.dataset.get(key) == b.dataset.get(key) for key in ("StudyInstanceUID", "Rows", "Columns"))
    placed = all(header.position is not None and header.orientation is not None for header in (a, b))
    return same and placed and _parallel(a, b) and np.allclose(a.spacing or 0, b.spacing or 0, rtol=1e-3)


def _overlap(a: Series, b: Series) -> bool:
    """Whether two parallel series cover the same ground, as when a slice or a stack was scanned again."""
    one, other = ([depth(loop[0], a.first) for loop in series.loops] for series in (a, b))
    if min(abs(p - q) for p in one for q in other) < max((a.first.thickness or 0) / 2, SAME_PLACE_MM):
        return True
    return min(len(one), len(other)) > 1 and max(min(one), min(other)) < min(max(one), max(other))


def _select(path: Path, found: list[Series], wanted: str) -> list[Series]:
    chosen: set[Series] = set()
    for item in re.sub(r"\s*-\s*", "-", wanted).replace(",", " ").split() or [wanted]:
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", item)
        numbers = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
        matches = {series for series in found if series.label == item or int(float(series.label)) in numbers}
        if not matches:
            raise InputError(f"{path}: no cine series {item}; there are {_listing(found)}")
        chosen |= matches
    return [series for series in found if series in chosen]


def _listing(found: list[Series]) -> str:
    return "; ".join(map(str, found))
