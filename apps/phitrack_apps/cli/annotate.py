"""`phitrack annotate`: the desktop editor."""

from pathlib import Path
from typing import Annotated

import typer

from phitrack.errors import InputError
from phitrack_apps.cli.options import ConfigOption, Fps, Model, SetOption


def annotate(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[SOURCE_OR_PROJECT]", help="A video, frames, a cardiac study, results or a project."),
    ] = None,
    project: Annotated[Path | None, typer.Option(help="The project's file. By default, SOURCE.phitrack.")] = None,
    study: Annotated[bool, typer.Option("--study", help="Open a single loop as a cardiac study.")] = False,
    series: Annotated[str | None, typer.Option(help="The series to open, in a study that has several.")] = None,
    fps: Fps = None,
    model: Model = None,
    config: ConfigOption = "",
    overrides: SetOption = None,
) -> None:
    """Outline, track, correct and export in a window."""
    from phitrack.annotation import SUFFIX, Project
    from phitrack.settings import load_settings
    from phitrack.shape import ShapeModel
    from phitrack_apps.gui.application import application, run
    from phitrack_apps.gui.editor.opening import open_project, project_file
    from phitrack_apps.gui.editor.welcome import Desk

    if source is None and any((project, study, series, fps, model, config, overrides)):
        raise InputError("these options need a source or a project to apply to")
    if source and source.suffix.lower() == SUFFIX and (project or series):
        raise InputError(f"{source}: this is a project already, so --project and --series have nothing to choose")
    if fps and (study or series):
        raise InputError("--fps is for a video or frames: a cardiac study in the editor keeps its own timing")
    load_settings(config or "default", overrides)  # refuse a bad option before a project is made
    prior = ShapeModel.load(model) if model else None
    application()
    if source is None:
        desk = Desk(None)
        run(desk.window)
        return
    if series and not project:
        project = project_file(source, series)

    def create(file: Path, source: Path) -> Project:
        return Project.create_study(file, source, series) if study or series else Project.create(file, source, fps=fps)

    if (opened := open_project(source, project, create)) is None:
        return
    with opened:
        if (fps and fps != opened.fps) or (study and not opened.phases) or (series and series != opened.series):
            raise InputError(f"{opened.path}: has another --fps, --study or --series; name a new one with --project")
        with opened.edit("Command-line settings"):
            if config or overrides:
                kept = [] if config else [f"{key}={value}" for key, value in opened.overrides.items()]
                opened.configure(config or None, [*kept, *(overrides or ())])
            if prior:
                opened.set_prior(prior)
        desk = Desk(opened)
        run(desk.window)
