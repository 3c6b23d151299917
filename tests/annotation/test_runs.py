"""Runs and projects through `phitrack export`, and into projects."""

import json
import shutil

import numpy as np
import pytest

from phitrack.annotation import Project, Status, export_saved
from phitrack.errors import InputError
from phitrack.export import FORMATS
from phitrack.io import write_labels
from phitrack.metrics import jaccard
from phitrack.pipeline import track
from phitrack_apps.cli.export import FORMAT_NAMES


@pytest.fixture
def init(tmp_path, truth):
    (folder := tmp_path / "init").mkdir()
    for frame in (0, 6, 12):
        write_labels(folder / f"{frame:05}.png", truth[1][frame] * (frame < 12) + 2 * truth[2][frame])
    return folder


@pytest.fixture
def run(clip, init, tmp_path):
    return track(clip, tmp_path / "run", init=init, config="fast", overrides=["solver.iterations=7"])


def test_the_command_exports_a_run(cli, run, tmp_path):
    assert "run-coco" in cli("export", run.folder, "--format", "COCO", "--start", 2, "--end", 4).stdout
    content = json.loads((tmp_path / "run-coco/annotations.json").read_text())
    assert [image["file_name"] for image in content["images"]] == ["00002.jpg", "00003.jpg", "00004.jpg"]
    assert [entry["area"] for entry in content["annotations"][:2]] == np.bincount(run.masks[2].ravel())[1:].tolist()
    assert "--force" in cli("export", run.folder, "--format", "coco", fails=True).stderr
    assert "youtube-vis" in cli("export", run.folder, "--format", "voc", fails=True).stderr


def test_the_command_tracks_a_projects_stale_frames_first(cli, project, truth, tmp_path):
    project.set_keyframe(project.add_object("=1+1"), 5, truth[1][5])
    project.close()
    cli("export", project.path, "--format", "csv", "--out", tmp_path / "table")
    lines = (tmp_path / "table/objects.csv").read_text(encoding="utf-8-sig").splitlines()
    assert len(lines) == 17
    assert lines[6].startswith("5,1,'=1+1,object,keyframe,1.0,")


def test_the_help_names_every_format():
    assert FORMAT_NAMES.replace(" or", ",").split(", ") == list(FORMATS)


def test_a_run_is_exported_without_its_source_but_not_unfinished(run, clip, tmp_path, caplog):
    moved = shutil.move(clip, tmp_path / "moved")
    assert not (export_saved(run.folder, "yolo") / "images").exists()
    assert "no pictures" in caplog.text
    with pytest.raises(InputError, match="`source`"):
        export_saved(run.folder, "cutouts")
    assert len(list(export_saved(run.folder, "cutouts", source=moved).glob("2/*.png"))) == 16
    (run.folder / "run.json").write_text(json.dumps(run.record | {"complete": False}))
    with pytest.raises(InputError, match="--resume"):
        export_saved(run.folder, "coco")


def test_a_run_opens_as_a_project_that_is_up_to_date(run, tmp_path):
    with Project.create(tmp_path / "run.phitrack", run.folder) as project:
        assert all(np.array_equal(project.labels(frame), run.masks[frame]) for frame in range(16))
        assert project.keyframes(2) == [0, 6, 12]
        assert (project.timeline(1).status[12:] == Status.ABSENT).all()
        assert (project.preset, project.overrides) == ("fast", {"solver.iterations": 7})
        assert (project.track(), project.next_undo) == (0, None)


def test_a_project_tracks_as_the_command_does(run, clip, init, tmp_path):
    with Project.create(tmp_path / "a.phitrack", clip, config="fast", overrides=["solver.iterations=7"]) as project:
        assert project.import_keyframes(init) == 5
        project.track()
        assert all(np.array_equal(project.labels(frame), run.masks[frame]) for frame in range(6))
        assert all(jaccard(project.labels(frame) > 0, run.masks[frame] > 0) > 0.95 for frame in range(6, 16))


@pytest.mark.parametrize("format", ["davis", "coco", "cvat", "cvat-polygons", "labelme"])
def test_an_export_comes_back_as_keyframes(tracked, clip, tmp_path, format):
    tracked.update_object(1, category="<b>&", colour="#123456")
    tracked.mark_absent(1, 4, 5)
    out = tracked.export(format, tmp_path / "out")
    with Project.create(tmp_path / "b.phitrack", clip) as project:
        assert project.import_keyframes(out) == 14
        assert project.objects == tracked.objects
        assert project.track() == 0
        for frame in range(16):
            assert np.count_nonzero(project.labels(frame) != tracked.labels(frame)) <= 6 * (
                format in ("labelme", "cvat-polygons")
            )


def test_one_mask_goes_to_the_chosen_object_and_frame(project, truth, tmp_path):
    write_labels(tmp_path / "mask.png", truth[2][3])
    project.add_object()
    project.import_keyframes(tmp_path / "mask.png", project.add_object(), 3)
    assert (project.keyframes(1), project.keyframes(2)) == ([], [3])
