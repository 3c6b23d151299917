"""`phitrack segment`"""

from pathlib import Path
from typing import Annotated

import typer

from phitrack.typed import numbers
from phitrack_apps.cli.options import ConfigOption, Force, Model, Out, SetOption


def segment(
    context: typer.Context,
    image: Annotated[Path, typer.Argument(help="A still image.")],
    out: Out,
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="A loose box round the object.")] = None,
    point: Annotated[list[str] | None, typer.Option(metavar="X,Y", help="A point on the object.")] = None,
    outside: Annotated[list[str] | None, typer.Option(metavar="X,Y", help="A point that is not on it.")] = None,
    model: Model = None,
    evolution: Annotated[bool, typer.Option("--evolution", help="Also draw a strip of the evolution.")] = False,
    config: ConfigOption = "default",
    overrides: SetOption = None,
    force: Force = False,
) -> None:
    """Outline one object in an image, from a box or points. Each point corrects what those before it give."""
    from phitrack.pipeline.still import segment_file
    from phitrack.segmentation import Prompt

    prompt = Prompt.of(None if box is None else numbers(box, "--box", "X,Y,W,H"))
    clicks = {"point": iter(point or ()), "outside": iter(outside or ())}
    for name in filter(clicks.__contains__, context.meta["order"]):
        x, y = numbers(next(clicks[name]), f"--{name}", "X,Y")
        prompt = prompt.clicked(x, y, inside=name == "point")
    result = segment_file(
        image, out, prompt, model=model, config=config, overrides=overrides, evolution=evolution, force=force
    )
    pose = result.pose
    typer.echo(f"{out}: an object of {result.outline.area:,.0f} pixels at ({pose.x:.1f}, {pose.y:.1f})")
