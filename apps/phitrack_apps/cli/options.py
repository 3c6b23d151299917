"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
Fps = Annotated[float | None, typer.Option(metavar="RATE", help="The frame rate of a source that has none (else 30).")]
Out = Annotated[Path, typer.Option("--out", help="Where the results go.")]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results.")]
