"""The end of a run: its models, and the table and the plot in their basis."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

from phitrack.io import run as layout
from phitrack.io.plot import ShapePlot
from phitrack.io.rows import as_line, header
from phitrack.pipeline.basis import final_rows, find_bases
from phitrack.settings.outputs import OutputSettings
from phitrack.shape import ShapeModel


def write_shapes(out: Path, spool: Path, given: Mapping[int, ShapeModel], wanted: OutputSettings) -> None:
    if not (spool.stat().st_size and (wanted.models or wanted.table or wanted.plot)):
        return
    bases = find_bases(spool, given)
    for label, basis in bases.items() if wanted.models else ():
        (out / layout.MODELS).mkdir(exist_ok=True)
        basis.model.save(out / layout.MODELS / f"{label}.npz")
    modes, plot = max((len(basis.model.modes) for basis in bases.values()), default=0), ShapePlot()
    with open_table(spool.parent if wanted.table else None, modes) as table:
        for row in final_rows(spool, bases) if wanted.table or wanted.plot else ():
            table.write(as_line(row, modes))
            plot.add(row)
    if wanted.table:
        (spool.parent / layout.TABLE).replace(out / layout.TABLE)
    if wanted.plot:
        plot.save(out / layout.PLOT)


def open_table(folder: Path | None, modes: int) -> TextIO:
    """`shape.csv` with its header written. Without a folder, the rows go nowhere."""
    table = (folder / layout.TABLE if folder else Path(os.devnull)).open("w", encoding="utf-8")
    table.write(",".join(header(modes)) + "\n")
    return table
