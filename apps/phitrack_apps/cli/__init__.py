"""The `phitrack` command. Each module here imports the library inside its command, so `--help` is instant."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated

import typer

from phitrack.errors import InputError, with_options
from phitrack_apps.cli.analyse import analyse
from phitrack_apps.cli.annotate import annotate
from phitrack_apps.cli.batch import batch
from phitrack_apps.cli.cardiac import cardiac
from phitrack_apps.cli.demo import demo
from phitrack_apps.cli.evaluate import evaluate
from phitrack_apps.cli.export import export
from phitrack_apps.cli.live import live
from phitrack_apps.cli.model import models
from phitrack_apps.cli.options import Command
from phitrack_apps.cli.segment import segment
from phitrack_apps.cli.track import track
from phitrack_apps.cli.train_heart import train_heart

app = typer.Typer(
    help="Follow an object's exact outline through video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (demo, track, segment, annotate, live, cardiac, export, analyse, evaluate, batch, train_heart):
    app.command(cls=Command)(command)
app.add_typer(models, name="model")


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    if version:
        from importlib import metadata

        typer.echo(f"phitrack {metadata.version('phitrack')}")
        raise typer.Exit


def _name_options(record: logging.LogRecord) -> bool:
    record.msg = with_options(record.msg)
    return True


def main() -> None:
    """Run the command. Bad input ends it with one line and a non-zero exit."""
    # Imports make many objects and no garbage; collecting them, then and at exit, costs half a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Redirected on Windows, it lacks σ and many letters of file names.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger("phitrack").addFilter(_name_options)
    try:
        app()
    except InputError as error:
        sys.exit(f"phitrack: {with_options(error)}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"phitrack: {with_options(cause)}")
