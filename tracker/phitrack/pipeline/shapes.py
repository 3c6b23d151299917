"""The end of a run: its models, and the table, the plot and the events in their basis."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

from phitrack.io import run as layout
from phitrack.io.events import Event, EventLog
from phitrack.io.overlay import Style
from phitrack.io.plot import ShapePlot
from phitrack.io.rows import as_line, header
from phitrack.pipeline.basis import final_rows, find_bases
from phitrack.pipeline.spool import read_spool
from phitrack.settings.outputs import OutputSettings
from phitrack.shape import ShapeModel


def write_shapes(
    out: Path,
    spool: Path,
    given: Mapping[int, ShapeModel],
    wanted: OutputSettings,
    plot: ShapePlot | None,
    styles: Mapping[int, Style] | None,
) -> list[Event]:
    """Write the `wanted` models, table and plot into the folder `out` from the rows in `spool`, and give the events.

    An object without a `given` model gets one learnt from its outlines. `plot` is still empty, and is drawn in these
    `styles`.
    """
    if not spool.stat().st_size:
        return []
    fitted = wanted.table or wanted.plot
    bases = find_bases(spool, given) if fitted or wanted.models else {}
    for label, basis in bases.items() if wanted.models else ():
        (out / layout.MODELS).mkdir(exist_ok=True)
        basis.model.save(layout.model_path(out, label))
    modes, log = max((len(basis.model.modes) for basis in bases.values()), default=0), EventLog()
    with open_table(spool.parent if wanted.table else None, modes) as table:
        for row in final_rows(spool, bases) if fitted else (entry.row for entry in read_spool(spool)):
            table.write(as_line(row, modes))
            log.add(row)
            if plot:
                plot.add(row)
    if wanted.table:
        (spool.parent / layout.TABLE).replace(out / layout.TABLE)
    if plot:
        plot.save(out / layout.PLOT, styles)
    return log.events()


def open_table(folder: Path | None, modes: int) -> TextIO:
    """`shape.csv` in `folder`, with the header for this many `modes` written. Without a folder, the rows go nowhere."""
    table = (folder / layout.TABLE if folder else Path(os.devnull)).open("w", encoding="utf-8")
    table.write(",".join(header(modes)) + "\n")
    return table
