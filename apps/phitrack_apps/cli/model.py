"""`phitrack model build` and `phitrack model show`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from phitrack.errors import InputError
from phitrack_apps.cli.options import Command, Force

if TYPE_CHECKING:
    from phitrack.shape import ShapeModel

_PICTURES = (".png", ".svg", ".pdf")

models = typer.Typer(help="Learn a shape model from masks, and look at one.", no_args_is_help=True)


@models.command(cls=Command)
def build(
    masks: Annotated[Path, typer.Argument(help="A folder of masks, a run, or COCO, CVAT or LabelMe annotations.")],
    out: Annotated[Path, typer.Option(metavar="MODEL.npz", help="Where the model goes.")],
    variance: Annotated[
        float | None, typer.Option(help="Keep enough modes for this share of the variance.", show_default="0.98")
    ] = None,
    modes: Annotated[int | None, typer.Option(help="Keep this many modes instead. 0 is the static prior.")] = None,
    selection: Annotated[
        Literal["pca", "caim"], typer.Option(help="caim then drops each mode that depends on a larger one.")
    ] = "pca",
    alignment: Annotated[
        Literal["registration", "radius"],
        typer.Option(help="Register the distance functions, or match centroid, mean radius and long axis."),
    ] = "registration",
    mirror: Annotated[bool, typer.Option(help="Let registration mirror shapes that face the other way.")] = True,
    category: Annotated[str | None, typer.Option(help="Use only the objects of this class or name.")] = None,
    force: Force = False,
) -> None:
    """Learn a mean shape and its modes of variation."""
    from phitrack.io.destination import writing
    from phitrack.io.exchange import training_masks
    from phitrack.shape import ShapeModel
    from phitrack.shape.selection import caim

    if variance is not None and modes is not None:
        raise InputError("give either --variance or --modes: each decides how many modes are kept")
    variance = 0.98 if variance is None else variance
    _check_out(out, (".npz",), force)
    model = ShapeModel.from_masks(training_masks(masks, category), variance, modes, alignment, mirror)
    if selection == "caim":
        model = caim(model)
    out.parent.mkdir(parents=True, exist_ok=True)
    with writing(out):
        model.save(out)
    typer.echo(f"{out}: {_summary(model)}")


@models.command(cls=Command)
def show(
    model: Annotated[Path, typer.Argument(metavar="MODEL.npz")],
    out: Annotated[
        Path | None, typer.Option(help="The picture: .png, .svg or .pdf.", show_default="MODEL.modes.png")
    ] = None,
    force: Force = False,
) -> None:
    """Draw the aligned training shapes, the variance shares, and the mean with one deviation of each mode."""
    from phitrack.io.destination import replacing
    from phitrack.io.model_figure import model_figure
    from phitrack.shape import ShapeModel

    loaded = ShapeModel.load(model)
    # The default picture is only ever a drawing of this model, so drawing it again loses nothing.
    out, force = (out, force) if out else (model.with_suffix(".modes.png"), True)
    _check_out(out, _PICTURES, force)
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as draft:
        model_figure(loaded).savefig(draft)
    typer.echo(f"{model}: {_summary(loaded)}\nPicture: {out}")


def _check_out(path: Path, suffixes: tuple[str, ...], force: bool) -> None:
    from phitrack.io.destination import check_file

    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"--out {path}: expected the name of a {' or '.join(suffixes)} file")
    check_file(path, force)


def _summary(model: "ShapeModel") -> str:
    shapes, modes = len(model.scores), len(model.modes)
    share = f", holding {model.shares.sum():.1%} of the variance" if modes else " (a static prior)"
    return f"{shapes} shape{'s' * (shapes != 1)}, {modes} mode{'s' * (modes != 1)}{share}"
