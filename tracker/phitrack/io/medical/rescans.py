"""A slice that was scanned again, as after a failed breath-hold."""

from collections import defaultdict
from collections.abc import Callable, Hashable

from phitrack.io.medical.headers import Frames, Header, number


def acquired(header: Header) -> tuple[object, ...]:
    """What puts scans in the order in which they were made."""
    dataset = header.dataset
    series, scan, instance = (
        number(dataset.get(key)) or 0 for key in ("SeriesNumber", "AcquisitionNumber", "InstanceNumber")
    )
    return series, _clock(header), scan, instance, header.frame


def scans_of(loop: Frames) -> list[Frames]:
    """The scans among the frames of one position, in the order in which they were made.

    Each begins near the R wave. Scanners tell them apart by a number or by the clock, or else only count on.
    """
    if any(not header.triggered for header in loop):
        return [loop]
    last = max(header.time or 0 for header in loop)
    for scans in (_grouped(loop, lambda h: h.dataset.get("AcquisitionNumber")), _grouped(loop, _clock), _runs(loop)):
        times = [{header.time or 0 for header in scan} for scan in scans]
        if len(scans) > 1 and all(len(each) > 1 and min(each) < last / 4 for each in times):
            return sorted(scans, key=lambda scan: min(map(acquired, scan)))
    return [loop]


def _clock(header: Header) -> str:
    return "".join(str(header.dataset.get(key) or "") for key in ("AcquisitionDate", "AcquisitionTime"))


def _grouped(loop: Frames, key: Callable[[Header], Hashable]) -> list[Frames]:
    groups = defaultdict(list)
    for header in loop:
        groups[key(header)].append(header)
    return list(groups.values())


def _runs(loop: Frames) -> list[Frames]:
    """Stretches of consecutive images in which the time after the R wave does not fall."""
    runs: list[Frames] = []
    for header in sorted(loop, key=lambda h: (number(h.dataset.get("InstanceNumber")) or 0, h.frame)):
        if not runs or (header.time or 0) < (runs[-1][-1].time or 0):
            runs.append([])
        runs[-1].append(header)
    return runs
