"""Options that several commands share, and the rule that all keep."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from phitrack.errors import InputError
from phitrack.typed import check_overrides, numbers


class Command(TyperCommand):
    """Refuses a second value for an option that takes one. Typer would keep the last and say nothing.

    It also notes the order of all the options in `ctx.meta["order"]`, where Typer keeps only that of each one's values.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Check `args` before Typer reads them into `ctx`."""
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            harmless = option.multiple or (getattr(option, "is_flag", False) and not option.secondary_opts)
            if given.count(option) > 1 and not harmless:
                raise InputError(f"{' or '.join(option.opts + option.secondary_opts)} may be given only once")
        ctx.meta["order"] = [option.name for option in given]
        check_overrides(values.get("overrides") or ())
        return super().parse_args(ctx, args)


def objects_in_order(context: typer.Context, box: list[str] | None, point: list[str] | None) -> list[tuple[float, ...]]:
    """The numbers of each `box` and each `point`, in the order in which the command in `context` was given them."""
    given = {"box": (iter(box or ()), "X,Y,W,H"), "point": (iter(point or ()), "X,Y")}
    names = [name for name in context.meta["order"] if name in given]
    return [numbers(next(given[name][0]), f"--{name}", given[name][1]) for name in names]


Boxes = Annotated[list[str] | None, typer.Option(metavar="X,Y,W,H", help="A box round an object. Repeat it for more.")]
Points = Annotated[list[str] | None, typer.Option(metavar="X,Y", help="A point on an object. Repeat it for more.")]
ConfigOption = Annotated[
    str,
    typer.Option(
        "--config",
        metavar="PRESET_OR_FILE",
        help="default, fast, accurate, webcam, soccer, cardiac, echo, or a TOML file.",
    ),
]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")]
Model = Annotated[Path | None, typer.Option("--model", help="A shape model to use as the prior.")]
Fps = Annotated[float | None, typer.Option(metavar="RATE", help="The frame rate of a source that has none (else 30).")]
Out = Annotated[Path, typer.Option("--out", help="Where the results go.")]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results.")]
