"""`track`'s own results, exported from a run or a project, and what a run tells of losses and limits."""

import json
import shutil

import numpy as np
import pytest

from files.media import SHAPE, beep_time, contents, discs, save, write_video
from phitrack import InputError, ShapeModel
from phitrack.annotation import Project, export_saved
from phitrack.export import clip_name
from phitrack.io import open_source
from phitrack.io.events import Event, EventLog, describe
from phitrack.io.rows import Row
from phitrack.io.run import Run
from phitrack.metrics import jaccard
from phitrack.pipeline import track

IMAGES, TRUTH = discs(24, labels=(3, 7))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    clip = write_video(folder / "clip.mp4", IMAGES, sound="aac")
    return track(clip, folder / "run", init=save(folder / "first.png", TRUTH[0]), config="fast")


def lines(folder):
    return (folder / "shape.csv").read_text().splitlines()


def test_a_runs_export_is_the_run_again(run, tmp_path):
    out = export_saved(run.folder, "run", tmp_path / "all")
    assert {*contents(out)} - {".phitrack-export"} == {*contents(run.folder)}
    assert contents(out, "masks/*") == contents(run.folder, "masks/*")
    assert [[float(cell) for cell in line.split(",")[4:]] for line in lines(out)[1:]] == [
        [float(cell) for cell in line.split(",")[4:]] for line in lines(run.folder)[1:]
    ]


def test_the_command_exports_a_range_of_one_object(cli, run, tmp_path):
    cli("export", run.folder, "--format", "run", "--out", tmp_path, "--start", 10, "--end", 21, "--object", 7)
    part = Run(tmp_path)
    assert (part.complete, part.labels, list(part.masks)) == (True, [7], list(range(10, 22)))
    assert np.array_equal(part.masks[12], run.masks[12] * (run.masks[12] == 7))
    assert len(open_source(tmp_path / "overlay.mp4")) == 12
    assert beep_time(tmp_path / "overlay.mp4") == pytest.approx(0.2, abs=0.02)
    assert (tmp_path / part.record["source_from_run"]).samefile(part.checked_source())
    whole = {row.frame: row for row in run.rows() if row.label == 7}
    assert [row.pose for row in part.rows()] == [whole[frame].pose for frame in range(10, 22)]
    refusal = cli("export", run.folder, "--format", "overlay", "--object", "dog", fails=True).stderr
    assert "there is no object 'dog'; the objects are 3" in refusal


def test_a_project_gives_a_table_whose_rows_redraw_its_outlines(run, tmp_path):
    with Project.create(tmp_path / "a.phitrack", run.folder) as project:
        project.update_object(3, name="$x^$ ball", colour="#ff0000")
        project.mark_absent(3, 8, 9)
        out = project.export("run", tmp_path / "out", frames=slice(4, 12), objects=["$X^$ ball"])
        rows, model = list(Run(out).rows()), ShapeModel.load(out / "models/3.npz")
        assert [row.status for row in rows] == ["tracked"] * 4 + ["absent"] * 2 + ["tracked"] * 2
        for row in filter(lambda row: row.pose, rows):
            assert jaccard(model.instance(row.coefficients, row.pose, SHAPE), project.mask(3, row.frame)) > 0.9
            assert row.area == pytest.approx(project.mask(3, row.frame).sum(), rel=0.05)
    assert (np.abs(open_source(out / "overlay.mp4")[0].image.astype(int) - (255, 0, 0)).max(axis=2) < 90).sum() > 10
    assert "$x^$ ball" in (export_saved(out, "csv") / "objects.csv").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize(
    ("format", "files"),
    [("overlay", {"overlay.mp4"}), ("shapes", {"shape.csv", "shape.png", "models/3.npz", "models/7.npz"})],
)
def test_outputs_that_were_switched_off_can_be_made_later(run, tmp_path, format, files):
    off = [f"outputs.{name}=false" for name in ("overlay", "table", "plot", "models")]
    bare = track(run.source, tmp_path / "run", init=run.folder, config="fast", overrides=off, end=3)
    assert {*contents(export_saved(bare.folder, format))} == files | {"run.json", ".phitrack-export"}


def test_an_export_never_replaces_the_run_that_it_reads(run, tmp_path):
    exported = export_saved(run.folder, "run", tmp_path / "a", frames=slice(2))
    for folder in (shutil.copytree(run.folder, tmp_path / "b"), exported):
        before = contents(folder)
        with pytest.raises(InputError, match=r"in the way|would be replaced"):
            export_saved(folder, "shapes", folder, force=True)
        assert contents(folder) == before


def test_tracking_over_an_exported_run_leaves_nothing_of_it(run, tmp_path):
    export_saved(run.folder, "run", tmp_path, frames=slice(2))
    track(run.source, tmp_path, init=run.folder, config="fast", end=1, force=True)
    assert not (tmp_path / ".phitrack-export").exists()


@pytest.mark.parametrize(
    ("path", "name"),
    [("horse/frames", "horse"), ("horse/raw/Images", "horse"), ("JPEGImages/480p/bear", "bear"), ("a/img1", "a")],
)
def test_a_clip_is_not_named_after_a_folder_called_frames(tmp_path, path, name):
    assert clip_name(save(tmp_path / path / "0.png", IMAGES[0]).parent) == name


def test_nor_is_an_export(tmp_path):
    frames = save(tmp_path / "horse/frames/0.png", IMAGES[0]).parent
    with Project.create(tmp_path / "horse/frames.phitrack", frames, config="fast") as project:
        project.set_keyframe(project.add_object(), 0, TRUTH[0] == 3)
    out = export_saved(project.path, "davis")
    assert (out.name, (out / "ImageSets/2017/val.txt").read_text()) == ("horse-davis", "horse\n")


def test_events_are_spans_of_frames_with_one_reason():
    log = EventLog()
    said = [
        ("tracked", "", 0),
        ("tracked", "it jumped", 3),
        ("lost", "a cut", 0),
        ("lost", "a cut", 0),
        ("tracked", "", -3),
    ]
    for frame, (status, reason, value) in enumerate([*said, ("keyframe", "", 4.2)]):
        log.add(Row(frame, 0, 2, status, 1, 0, 0, None, np.array([0, value]), reason))
    assert [Event.from_stored(event.stored()) for event in log.events()] == log.events()
    assert list(describe(log.events())) == [
        "Object 2 is lost in 2 frames: a cut (2-3)",
        "Object 2 is in doubt in 1 frame: it jumped (1)",
        "Object 2 has a λ at its limit of ±3 in 2 frames: λ2 (1, 4)",
    ]


def test_the_command_and_the_record_say_why_an_object_is_lost_and_when_a_model_is_too_narrow(cli, tmp_path):
    images, truth = discs(9)
    for frame, image in enumerate(images):
        save(tmp_path / f"frames/{frame}.png", image * (frame < 6))
    rows, columns = np.ogrid[-40:40, -40:40]
    ShapeModel.from_masks([np.hypot(rows / 10, columns / width) < 1 for width in (30, 31, 32)]).save(tmp_path / "m.npz")
    options = "--init", save(tmp_path / "a.png", truth[0]), "--model", tmp_path / "m.npz", "--config", "fast"
    done = cli("track", tmp_path / "frames", *options, "--out", tmp_path / "run")
    events = json.loads((tmp_path / "run/run.json").read_text())["events"]
    lost = next(event for event in events if event["kind"] == "lost")
    assert lost["reason"]
    assert f"is lost in 3 frames: {lost['reason']}" in done.stdout or f"; {lost['reason']}" in done.stdout
    assert "at its limit of ±3" in done.stdout
    assert "lambda_1" in {event["reason"] for event in events if event["kind"] == "at_limit"}
    part = Run(export_saved(tmp_path / "run", "shapes", frames=slice(6, 7)))
    assert part.events == [Event(1, "lost", lost["reason"], [range(6, 7)])]
