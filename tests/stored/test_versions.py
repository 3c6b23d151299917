"""What an earlier release stored must open, whole. The folders beside this file were written by those releases."""

import json
import shutil
from pathlib import Path

import pytest

from phitrack import InputError, Pose, ShapeModel, load_settings
from phitrack.annotation import Project, Status, export_saved
from phitrack.batch import run_batch
from phitrack.io import database
from phitrack.io.run import Run
from phitrack.migration import Format
from phitrack.pipeline import track
from phitrack.settings import stored
from phitrack.settings.stored import Converted, Formerly, Removed, Renamed


@pytest.fixture
def version1(tmp_path):
    return shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "stored")


def test_a_model(version1):
    model = ShapeModel.load(version1 / "model.npz")
    assert model.instance([1], Pose(60, 60), (120, 120)).sum() == pytest.approx(577, abs=3)


def test_a_run_opens_and_becomes_a_project(version1):
    run = Run(version1 / "run")
    assert [row.status for row in run.rows()] == ["keyframe", "tracked", "tracked", "tracked"]
    with Project.create(version1 / "new.phitrack", run.folder) as project:
        assert [project.mask(1, frame).sum() for frame in range(4)] == [159, 167, 168, 171]
        assert len(project.prior.modes) == 1


def test_a_project_keeps_its_outlines_settings_and_history(version1):
    with Project.open(version1 / "clip.phitrack") as project:
        assert (project.objects[1].name, project.settings.solver.length) == ("runner", 2)
        assert [project.mask(1, frame).sum() for frame in range(4)] == [159, 167, 167, 0]
        assert project.timeline(1).status.tolist() == [Status.KEYFRAME, Status.TRACKED, Status.TRACKED, Status.ABSENT]
        assert not project.timeline(1).stale.any()
        assert project.undo().label == "Mark absent"


@pytest.fixture
def next_release(monkeypatch):
    """Stands for a release that has renamed, converted and removed settings, and changed a default."""
    changes = [
        Removed("edges"),
        Renamed("solver.length", "solver.stiffness"),
        Removed("solver.step"),
        Renamed("solver.stiffness", "solver.step"),
        Converted("solver.step", lambda length: 10 * length),
        Removed("window.size"),
        Formerly("window.size", 111, "webcam"),
        Formerly("window.size", 99),
    ]
    monkeypatch.setattr(stored, "CHANGES", [*stored.CHANGES, *changes])


def test_a_run_follows_changes_of_the_settings(version1, next_release):
    settings = Run(version1 / "run").settings
    assert (settings["solver"]["step"], settings["window"]["size"], "edges" in settings) == (15, 99, False)
    with Project.create(version1 / "new.phitrack", version1 / "run") as project:
        assert (project.settings.solver.step, project.settings.window.size) == (15, 99)
        assert not project.timeline(1).stale.any()


def test_a_project_follows_changes_of_the_settings_with_nothing_stale(version1, next_release):
    with Project.open(version1 / "clip.phitrack") as project:
        assert (project.settings.solver.step, project.settings.window.size) == (20, 99)
        project.configure(project.preset)
        assert project.next_undo == "Mark absent"
        project.configure("soccer")
        assert (project.settings.solver.step, project.settings.window.size) == (20, load_settings("soccer").window.size)
        assert project.timeline(1).stale.any()
    with Project.open(version1 / "clip.phitrack") as project:
        project.undo()
        assert (project.settings.solver.step, project.settings.window.size) == (20, 99)
        assert not project.timeline(1).stale.any()


def test_an_old_name_can_still_be_typed(tmp_path, next_release):
    (tmp_path / "mine.toml").write_text("[solver]\nStiffness = 7")
    assert load_settings(tmp_path / "mine.toml") == load_settings("default", ["solver.stiffness=7"])
    assert load_settings(tmp_path / "mine.toml").solver.step == 7
    with pytest.raises(InputError, match=r"edges\.gone no longer exists"):
        load_settings("default", ["edges.gone=1"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"solver.edge": 2, "edges.weight": 0, "edges.sigma": 1}, {"edges.weight": 2, "edges.sigma": 0}),
        ({"solver.edge": 0, "edges.weight": 30}, {"edges.weight": 30, "edges.sigma": 1}),
        ({}, {}),
    ],
)
def test_the_two_edge_weights_become_the_one_that_acted(old, new):
    values = stored.upgraded(old, 0, "run.json")
    assert {key: value for key, value in values.items() if "edge" in key} == new


def test_steps_are_chained_from_the_files_own_version():
    notes = Format("note", [lambda text: text + " two", lambda text: text + " three"])
    assert [notes.upgrade("", version, "a.txt") for version in (1, 2, 3)] == [" two three", " three", ""]
    with pytest.raises(InputError, match=r"a\.txt: a note of format 4, which needs a newer phitrack"):
        notes.upgrade("", 4, "a.txt")


@pytest.mark.parametrize("key", ["format_version", "settings_version"])
def test_a_newer_run_is_refused(version1, key):
    path = version1 / "run/run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: 9999}))
    with pytest.raises(InputError, match=r"run\.json: .* a newer phitrack"):
        Run(path)


def test_a_run_knows_its_source_and_its_own_files(version1):
    assert export_saved(version1 / "run", "csv").is_dir()
    mine = shutil.copy(version1 / "run/masks/00003.png", version1 / "run/masks/00004.png")
    track(version1 / "clip.mp4", version1 / "run", init=mine, end=1, force=True)
    assert sorted(path.stem for path in mine.parent.iterdir()) == ["00000", "00001", "00004"]


def test_a_project_is_a_start_and_stays_as_it_was(version1):
    before = (version1 / "clip.phitrack").read_bytes()
    run = track(version1 / "clip.mp4", version1 / "new", init=version1 / "clip.phitrack")
    assert [row.status for row in run.rows()] == ["keyframe", "tracked", "tracked", "absent"]
    assert (version1 / "clip.phitrack").read_bytes() == before


def test_a_failed_step_leaves_a_project_as_it_was(version1, monkeypatch):
    def fail(database):
        raise InputError("no room")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="no room"):
        patch.setattr(database, "FORMAT", Format("project", [*database.FORMAT.steps, fail]))
        Project.open(version1 / "clip.phitrack")
    with Project.open(version1 / "clip.phitrack") as project:
        assert project.keyframes(1) == [0]


def test_a_batch_skips_its_finished_job_and_its_run_has_its_box(version1):
    assert Run(version1 / "batch/box").record["job"]["prompts"] == [[14, 8, 30, 34]]
    [(_, outcome)] = run_batch(version1 / "jobs.csv", version1 / "batch")
    assert outcome.status == "skipped"
