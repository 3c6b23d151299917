"""`phitrack cardiac`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from phitrack.errors import with_options
from phitrack.typed import numbers
from phitrack_apps.cli.options import Force, SetOption
from phitrack_apps.cli.progress import progress_bar

START, STUDY, BIPLANE = "Guidance", "The study", "A second long-axis view"


def _option(panel: str, metavar: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def cardiac(
    study: Annotated[Path, typer.Argument(help="A DICOM folder or file, or a NIfTI file.")],
    out: Annotated[Path | None, typer.Option(help="The folder for the results.", show_default=False)] = None,
    init: Annotated[
        list[Path] | None,
        _option(START, "MASKS", "Masks named after their DICOM files, or a NIfTI label volume. May be repeated."),
    ] = None,
    point: Annotated[str | None, _option(START, "X,Y", "A point in the heart, if the search needs one.")] = None,
    slice: Annotated[int | None, _option(START, "N", "The slice of --point, from 0. Any will do.")] = None,
    phase: Annotated[
        int | None, _option(START, "N", "The phase, from 0, of a mask that does not name its own.")
    ] = None,
    epi: Annotated[list[Path] | None, _option(START, "MASKS", "Masks of the epicardium, named like --init.")] = None,
    series: Annotated[str | None, _option(STUDY, "NUMBERS", "The DICOM series to use: 7, 5,6 or 5-14.")] = None,
    list_series: Annotated[
        bool, typer.Option("--list-series", help="Show the study's cine series, and stop.", rich_help_panel=STUDY)
    ] = False,
    exclude: Annotated[
        list[str] | None, _option(STUDY, "SLICE:PHASES", "Leave a slice out at some phases: 0:5-9. May be repeated.")
    ] = None,
    view: Annotated[
        Literal["short-axis", "long-axis"] | None, _option(STUDY, "short-axis|long-axis", "The view of a single loop.")
    ] = None,
    fps: Annotated[float | None, _option(STUDY, "RATE", "Phases per second, where the files do not say.")] = None,
    height_cm: Annotated[float | None, _option(STUDY, "CM", "For values indexed to body surface.")] = None,
    weight_kg: Annotated[float | None, _option(STUDY, "KG", "For values indexed to body surface.")] = None,
    biplane: Annotated[Path | None, _option(BIPLANE, "STUDY", "Its DICOM folder or file, or NIfTI file.")] = None,
    biplane_init: Annotated[list[Path] | None, _option(BIPLANE, "MASKS", "Its contours, as for --init.")] = None,
    biplane_series: Annotated[str | None, _option(BIPLANE, "NUMBER", "Its DICOM series.")] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="WEIGHTS.npz", help="A network that `phitrack train-heart` has tuned.")
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="PRESET_OR_FILE", help="By default cardiac or echo, as suits the study.")
    ] = None,
    overrides: SetOption = None,
    force: Force = False,
) -> None:
    """Measure the ventricles in a cine MR or ultrasound study. Research software, not a medical device.

    Short-axis MR needs no start. A long-axis view or an echo needs one contour, given with --init.
    """
    if list_series:
        _list_series(study)
        return
    if out is None:
        raise typer.BadParameter("name the folder for the results", param_hint="--out")
    from phitrack.cardiac.record import LABELS, formatted
    from phitrack.cardiac.run import run_study
    from phitrack.cardiac.stored import read_report

    with progress_bar("Tracking", "slices") as progress:
        run_study(
            study,
            out,
            init=init,
            point=None if point is None else numbers(point, "--point", "X,Y"),
            slice=slice,
            phase=phase,
            epi=epi,
            series=series,
            exclude=exclude or (),
            view=view,
            fps=fps,
            height_cm=height_cm,
            weight_kg=weight_kg,
            biplane=biplane,
            biplane_init=biplane_init,
            biplane_series=biplane_series,
            weights=weights,
            config=config,
            overrides=overrides or (),
            force=force,
            progress=progress,
        )
    report = read_report(out)
    for name, value in formatted(report).items():
        label, unit = LABELS[name]
        typer.echo(f"{label:<36}{value:>7} {unit}")
    reasons = [f"Needs review: {reason}" for reason in report["review_reasons"]]
    typer.echo("\n".join(["", *map(with_options, report["notes"]), *reasons, f"Report: {out / 'report.html'}"]))


def _list_series(study: Path) -> None:
    from phitrack.io.medical import list_series

    for number, about in list_series(study).items():
        typer.echo(f"{number:>6}  {about}")
