"""`phitrack live`: track on a camera, a stream or a file played at its own pace."""

import os
import signal
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phitrack.errors import InputError
from phitrack.typed import numbers
from phitrack_apps.cli.options import Boxes, ConfigOption, Force, Fps, Model, Points, SetOption, objects_in_order

if TYPE_CHECKING:
    from phitrack.live import Feed, LiveSession


def live(
    context: typer.Context,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[CAMERA_OR_SOURCE]",
            help="A camera's index or device, a stream's URL, or a file. By default, the first camera.",
            envvar="PHITRACK_LIVE_SOURCE",
        ),
    ] = None,
    box: Boxes = None,
    point: Points = None,
    headless: Annotated[bool, typer.Option("--headless", help="No window: print a JSON line per frame.")] = False,
    out: Annotated[Path | None, typer.Option(help="Record into this folder from the start.")] = None,
    list_only: Annotated[bool, typer.Option("--list", help="List the cameras.")] = False,
    size: Annotated[
        str | None, typer.Option(metavar="W,H", help="The resolution to ask a camera for.", show_default="1280,720")
    ] = None,
    fps: Fps = None,
    model: Model = None,
    config: ConfigOption = "webcam",
    overrides: SetOption = None,
    force: Force = False,
) -> None:
    """Track objects live from a camera or a stream. Each box and each point is an object in the first picture."""
    from phitrack.live import LiveSession, list_cameras, open_feed
    from phitrack.live.cameras import CameraFeed
    from phitrack.settings import load_settings
    from phitrack.shape import ShapeModel

    if list_only:
        print("\n".join(f"{index}\t{name}" for index, name in list_cameras().items()) or "No camera is connected.")
        return
    boxes = objects_in_order(context, box, point)
    if headless and not boxes:
        raise InputError("--headless needs an object to track: give --box X,Y,W,H or --point X,Y")
    width, height = map(round, numbers((size or "1280,720").lower().replace("x", ","), "--size", "W,H"))
    settings, prior = load_settings(config, overrides), ShapeModel.load(model) if model else None
    feed = open_feed(source, (width, height), fps)
    if size and headless and not isinstance(feed, CameraFeed):  # In the window, a camera may be chosen later.
        raise InputError(f"--size {size}: only a camera can be asked for a size, and {feed.name} is not one")
    session = LiveSession(feed, prior, settings, boxes, loop=not headless)
    if not headless:
        from phitrack_apps.gui.application import application, run
        from phitrack_apps.gui.live.window import LiveWindow

        application()
    if out:
        session.record(out, force, [model])
    if headless:
        _print_updates(session)
        return

    def new_session(feed: "Feed") -> LiveSession:
        return LiveSession(feed, prior, settings, loop=True)

    run(LiveWindow(session, new_session, out.parent if out else Path(), (width, height)))


def _print_updates(session: "LiveSession") -> None:
    """Until the source ends, Ctrl+C is pressed or the reader goes away; each completes a recording."""
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda *_: session.stop())
    session.say = lambda text: print(f"phitrack: {text}", file=sys.stderr)
    try:
        with closing(session.updates()) as updates:
            for update in updates:
                print(update.json_line(), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails too
