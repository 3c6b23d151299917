"""A progress bar on the terminal, and the library's warnings above it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(doing: str, unit: str = "frames") -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the work done and the work in all.

    Only a terminal shows the bar, and only from the first call, so that it does not hide the bar of a download.
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        *(progress.SpinnerColumn(finished_text=" "), "{task.description}", progress.BarColumn()),
        *(progress.MofNCompleteColumn(), unit, progress.TimeRemainingColumn()),
    )
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5)
    task = bar.add_task(doing, total=None)

    def report(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total, description=doing if done < total else "Finishing")
        bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
