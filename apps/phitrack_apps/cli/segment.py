"""`phitrack segment`"""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from phitrack.typed import numbers
from phitrack_apps.cli.options import Config, Force, Model, Out, Overrides


class OrderedCommand(TyperCommand):
    """Notes the order of all the options, where typer keeps only that of each option's own values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, parameters = self.make_parser(ctx).parse_args(list(args))
        ctx.meta["order"] = [parameter.name for parameter in parameters]
        return super().parse_args(ctx, args)


def segment(
    image: Annotated[Path, typer.Argument(help="A still image.")],
    box: Annotated[str, typer.Option(metavar="X,Y,W,H", help="A loose box round the object, in pixels.")],
    out: Out,
    model: Model = None,
    evolution: Annotated[bool, typer.Option("--evolution", help="Also draw a strip of the evolution.")] = False,
    config: Config = "default",
    overrides: Overrides = None,
    force: Force = False,
) -> None:
    """Outline the object in a box of one image."""
    from phitrack.pipeline.still import segment_file

    where = numbers(box, "--box", "X,Y,W,H")
    result = segment_file(
        image, out, where, model=model, config=config, overrides=overrides, evolution=evolution, force=force
    )
    pose = result.pose
    typer.echo(f"{out}: an object of {result.outline.area:,.0f} pixels at ({pose.x:.1f}, {pose.y:.1f})")
