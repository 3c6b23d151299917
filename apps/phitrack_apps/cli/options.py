"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from phitrack.errors import InputError

Config = Annotated[
    str,
    typer.Option(
        "--config",
        metavar="PRESET_OR_FILE",
        help="default, accurate, webcam, soccer, cardiac, echo, or a TOML file.",
    ),
]
Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")]
Model = Annotated[Path | None, typer.Option("--model", help="A shape model to use as the prior.")]
Out = Annotated[Path, typer.Option("--out", help="Where the results go.")]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results.")]


def numbers(text: str, option: str, form: str) -> tuple[float, ...]:
    """The numbers of an option such as `--box X,Y,W,H`."""
    try:
        values = tuple(float(part) for part in text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        values = ()
    if len(values) != len(form.split(",")) or not all(abs(value) < 1e9 for value in values):
        raise InputError(f"{option} {text}: expected the numbers {form}")
    return values
