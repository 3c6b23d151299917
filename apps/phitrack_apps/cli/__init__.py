"""The `phitrack` command. Each module here imports the library inside its command, so `--help` is instant."""

import atexit
import gc
import sys

import typer

from phitrack.errors import InputError
from phitrack_apps.cli import annotate, batch, cardiac, demo, evaluate, export, live, model, segment, track

app = typer.Typer(
    help="Follow an object's exact outline through video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)

for _command in (demo, track, segment, annotate, live, cardiac, export, evaluate, batch, model):
    _command.register(app)


def main() -> None:
    # Imports make many objects and no garbage; collecting them, then and at exit, costs half a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app()
    except InputError as error:
        sys.exit(f"phitrack: {error}")
    except OSError as error:
        sys.exit(f"phitrack: {error.filename}: {error.strerror}" if error.filename else f"phitrack: {error}")
