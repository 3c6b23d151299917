"""Sort a folder's frames into loops and stacks, and choose the one that is meant."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np

from phitrack.errors import InputError
from phitrack.io.medical.headers import Frames, Header, number
from phitrack.io.medical.rescans import acquired, scans_of
from phitrack.io.medical.study import Plane, SeveralSeries

TOWARDS_APEX = np.array([0.65, -0.6, -0.47])  # A usual heart points left, forward and down.
SAME_PLACE_MM = 0.5
PARALLEL = np.cos(np.radians(2))
STACKABLE = np.cos(np.radians(5))  # A slice that was planned again may be tilted a little.
NEARLY_PARALLEL = np.cos(np.radians(25))


@dataclass(eq=False)
class Series:
    """The frames of one DICOM series that share an orientation and a size, by position."""

    label: str
    loops: list[Frames]
    rescanned: Frames
    """A frame of each loop that stands for several scans of its position."""

    @property
    def first(self) -> Header:
        """A frame that stands for the series."""
        return self.loops[0][0]

    @cached_property
    def phases(self) -> int:
        """The most phases that any position has."""
        return max(len(set(phase_keys(loop))) for loop in self.loops)

    @property
    def description(self) -> str:
        """The scanner's name for the series."""
        return " ".join(str(self.first.dataset.get("SeriesDescription") or "").split())

    @property
    def about(self) -> str:
        """Its name, view and size, for a listing."""
        size = f"{len(self.loops)} x {self.phases} frames"
        return ", ".join(filter(None, [self.description, plane_of(self.first), size]))

    @property
    def kind(self) -> tuple[int, str]:
        """What the series of one cine stack share, unlike a map or a tagged scan of the same slices."""
        return self.phases, re.sub(r"[\W\d_]", "", self.description.casefold())


def cines_in(headers: Frames) -> list[Series]:
    """The series among `headers` that have several phases, or all of them if none has."""
    found = _series(headers)
    return [series for series in found if series.phases > 1] or found


def choose_stack(path: Path, headers: Frames, wanted: str | None) -> tuple[list[Frames], list[str]]:
    """The loops to analyse among the `headers` of `path`, from base to apex, and a note on any image left out.

    They are the `wanted` series, else the only cine or the short-axis stack.
    """
    cines = cines_in(headers) if wanted is None else _select(path, cines_in(headers), wanted)
    stacks: list[list[Series]] = []
    for series in cines:
        if fitting := next((stack for stack in stacks if _stackable(stack[0].first, series.first)), None):
            fitting.append(series)
        else:
            stacks.append([series])
    if len(stacks) > 1 and wanted is None and len({s.first.dataset.get("StudyInstanceUID") for s in cines}) == 1:
        stacks = [stack for stack in stacks if plane_of(stack[0].first) == "short-axis" and _count(stack) > 1]
        stacks = [stack for stack in stacks if 2 * _count(stack) > max(map(_count, stacks))]  # Not the scouts.
    if len(stacks) != 1 or _is_doubled(stack := _without_other_scans(stacks[0])):
        problem = "several series could be meant" if wanted is None else f"`series` {wanted} is not one stack"
        raise SeveralSeries(f"{path}: {problem}; choose with `series` among {_listing(cines)}")

    first = stack[0].first
    scans = sorted((loop for series in stack for loop in series.loops), key=lambda loop: acquired(loop[0]))
    loops = [loop for at, loop in enumerate(scans) if not any(_same_slice(loop, later) for later in scans[at + 1 :])]
    loops.sort(key=lambda loop: depth(loop[0], first))
    repeated = [*([header] for series in stack for header in series.rescanned), *(s for s in scans if s not in loops)]
    notes = [
        f"Slice {level} was scanned more than once, and the last whole scan was taken."
        for level, loop in enumerate(loops)
        if any(_same_slice(loop, other) for other in repeated)
    ]
    if others := [s.label for s in cines if s not in stack and _tilt(s.first, first) > NEARLY_PARALLEL]:
        notes.append(f"Series {', '.join(others)} of a like plane did not fit the stack, and was left out.")
    return loops, notes


def phase_keys(loop: Frames) -> list[tuple[float, ...]]:
    """What puts the frames of `loop` in order. Frames with the same key are the same phase."""
    times = [header.time for header in loop if header.time is not None]
    if len(times) == len(loop) and len(set(times)) > 1:
        return [(time,) for time in times]
    return [(number(header.dataset.get("InstanceNumber")) or 0, header.frame) for header in loop]


def depth(header: Header, reference: Header) -> float:
    """How far the middle of `header` lies towards the apex along the normal of `reference`, in millimetres."""
    if header.middle is None or (normal := reference.normal) is None:
        return 0.0
    return float(header.middle @ normal * (1 if normal @ TOWARDS_APEX >= 0 else -1))


def plane_of(header: Header) -> Plane | None:
    """The view of `header`: as the series' description names it, else by how the plane cuts a usual heart."""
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
        scans = [scans_of(loop) for loop in _by_position(part)]
        name = f"{label}.{seen[label]}" if totals[label] > 1 else str(label)
        found.append(Series(name, list(map(_last_whole, scans)), [each[0][0] for each in scans if len(each) > 1]))
    return found


def _last_whole(scans: list[Frames]) -> Frames:
    """A scan that was broken off has fewer phases."""
    return max(reversed(scans), key=lambda scan: len(set(phase_keys(scan))))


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


def _tilt(a: Header, b: Header) -> float:
    """The cosine of the angle between two planes."""
    return 0.0 if a.normal is None or b.normal is None else float(abs(a.normal @ b.normal))


def _stackable(a: Header, b: Header) -> bool:
    same = a.dataset.get("StudyInstanceUID") == b.dataset.get("StudyInstanceUID")
    placed = a.position is not None and b.position is not None and (a.spacing is None) == (b.spacing is None)
    return same and placed and _tilt(a, b) > STACKABLE


def _same_slice(a: Frames, b: Frames) -> bool:
    return abs(depth(a[0], a[0]) - depth(b[0], a[0])) < max((a[0].thickness or 0) / 2, SAME_PLACE_MM)


def _count(stack: list[Series]) -> int:
    return sum(len(series.loops) for series in stack)


def _without_other_scans(stack: list[Series]) -> list[Series]:
    """Less the series of another kind that show slices which the stack's commonest kind has already."""
    kinds = {series.kind: [each for each in stack if each.kind == series.kind] for series in stack}
    main, *others = sorted(kinds.values(), key=lambda each: (_count(each), each[0].phases), reverse=True)
    loops = [loop for series in main for loop in series.loops]

    def belongs(series: Series) -> bool:
        if series.phases == main[0].phases and main[0].kind[1] in series.kind[1]:  # such as "sax_repeat"
            return True
        return not any(_same_slice(own, loop) for own in series.loops for loop in loops)

    if others and _count(others[0]) == _count(main) and others[0][0].phases == main[0].phases:
        return stack  # Nothing says which of the two is meant.
    return [series for series in stack if series in main or belongs(series)]


def _is_doubled(stack: list[Series]) -> bool:
    """Whether most of the ground is covered twice, as when the whole stack was scanned again."""
    loops = [loop for series in stack for loop in series.loops]
    if 3 * sum(_same_slice(a, b) for a, b in combinations(loops, 2)) > len(loops):
        return True
    spans = [[depth(loop[0], stack[0].first) for loop in series.loops] for series in stack if len(series.loops) > 2]
    return any(sum(min(one) < at < max(one) for at in other) > len(other) / 2 for one, other in combinations(spans, 2))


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
    return "; ".join(f"{series.label} ({series.about})" for series in found)
