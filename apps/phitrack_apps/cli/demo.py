"""`phitrack demo`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from phitrack_apps.cli.options import Force
from phitrack_apps.cli.progress import progress_bar


def demo(
    name: Annotated[
        Literal["soccer", "cardiac", "echo"],
        typer.Argument(help="A player behind a board, a cine MR study, or an ultrasound loop."),
    ] = "soccer",
    out: Annotated[Path | None, typer.Option(help="Where the results go.", show_default="phitrack-demo/NAME")] = None,
    force: Force = False,
) -> None:
    """See phitrack at work, with nothing to download."""
    # A demo always gives the same results, so in its own folder it may replace them.
    out, force = (out, force) if out else (Path("phitrack-demo", name), True)
    if name == "soccer":
        _soccer(out, force)
    else:
        _heart(name, out, force)


def _soccer(out: Path, force: bool) -> None:
    typer.echo("Tracking a player who runs behind a board, without and with a shape model.")
    with progress_bar("Tracking") as progress:
        from phitrack.demo import TITLES, demo_soccer

        scores = demo_soccer(out, force, progress)
    typer.echo(f"\n{'Overlap with the truth (J)':28}{'in the clear':>12}{'behind the board':>19}")
    for run, overlap in scores.items():
        typer.echo(f"{TITLES[run]:28}{overlap['clear']:12.2f}{overlap['occluded']:19.2f}")
    typer.echo(f"\nWatch {out / 'side_by_side.mp4'}. To make the second run yourself, in {out}:")
    typer.echo("  phitrack track clip.mp4 --init first_mask.png --model model.npz --config fast --out my_run")


def _heart(name: str, out: Path, force: bool) -> None:
    from phitrack.cardiac.demo import demo_cardiac, demo_echo

    measures = (demo_cardiac if name == "cardiac" else demo_echo)(out, force)
    truth = f" (the generated heart's is {measures['true_ef_percent']:.1f}%)" if name == "cardiac" else ""
    typer.echo(f"Ejection fraction: {measures['ef_percent']:.1f}%{truth}")
    typer.echo(f"Open {out / 'report.html'}, and watch {out / 'overlay.mp4'}.")
