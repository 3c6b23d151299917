"""How a benchmark times and reports."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

PHITRACK = Path(sys.executable).with_name("phitrack")
LEAD = "Times as fast"


class Race(NamedTuple):
    """One job, done by phitrack and by a peer or a stated baseline. The times are in one unit."""

    task: str
    input: str
    ours: float
    peer: str
    theirs: float


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 3) -> None:
    for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
        print("| " + " | ".join(f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
    print(flush=True)


def print_races(races: Iterable[Race], unit: str = "ms") -> None:
    """`run.py` ranks the rows of all these tables by their last column."""
    rows = [
        (task, given, _figure(ours), peer, _figure(theirs), f"{theirs / ours:.1f}")
        for task, given, ours, peer, theirs in races
    ]
    print_table(("Task", "Input", f"phitrack, {unit}", "Beside", unit, LEAD), rows)


def _figure(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 1 else 2}f}"


def cpu_ms(work: Callable[[], object], count: int = 1, passes: int = 3) -> float:
    """Milliseconds of CPU for each of `count` items, in the best pass."""

    def once() -> float:
        began = time.process_time()
        work()
        return time.process_time() - began

    return 1000 * min(once() for _ in range(passes)) / count


def clock_seconds(*command: object, passes: int = 1, env: dict[str, str] | None = None) -> float:
    """A command from start to exit, in the best pass."""

    def once() -> float:
        began = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True, env=env)
        return time.perf_counter() - began

    return min(once() for _ in range(passes))
