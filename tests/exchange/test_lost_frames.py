"""A frame in which an object was lost is no picture of its absence."""

import csv
import json

import pytest

from files.media import discs, save
from phitrack.annotation import Project, Status, export_saved
from phitrack.errors import InputError
from phitrack.evaluation import evaluate
from phitrack.pipeline import track

IMAGES, TRUTH = discs(8)
STATUSES = ["keyframe", "tracked", "absent", "keyframe", "tracked", "tracked", "lost", "lost"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lost")
    for frame, image in enumerate(IMAGES):
        save(folder / f"frames/{frame}.png", image * (frame < 6))
        save(folder / f"truth/{frame}.png", TRUTH[frame])
    for frame in (0, 2, 3):
        save(folder / f"keys/{frame}.png", TRUTH[frame] * (frame != 2))
    track(folder / "frames", folder / "run", init=folder / "keys")
    Project.create(folder / "a.phitrack", folder / "run").close()
    return folder


def pictures(out):
    return sorted(int(path.stem) for path in out.rglob("*.jpg"))


@pytest.mark.parametrize("saved", ["run", "a.phitrack"])
@pytest.mark.parametrize("format", ["coco", "coco-polygons", "yolo", "davis", "mots", "youtube-vis", "labelme"])
def test_a_training_set_leaves_out_lost_frames_and_keeps_absent_ones(folder, tmp_path, caplog, saved, format):
    assert pictures(export_saved(folder / saved, format, tmp_path / "set")) == [0, 1, 2, 3, 4, 5]
    assert "left out 2 of 8 frames" in caplog.text
    assert pictures(export_saved(folder / saved, format, tmp_path / "all", keep_lost=True)) == list(range(8))


def test_youtube_vis_stays_in_step_with_its_frames(folder, tmp_path):
    content = json.loads((export_saved(folder / "run", "youtube-vis", tmp_path / "set") / "instances.json").read_text())
    assert content["videos"][0]["length"] == len(content["videos"][0]["file_names"]) == 6
    assert [bool(area) for area in content["annotations"][0]["areas"]] == [True, True, False, True, True, True]


def test_yolo_has_boxes_for_datumaro_which_must_find_each_frame_once(folder, tmp_path):
    out = export_saved(folder / "run", "yolo", tmp_path / "set")
    box = [float(value) for value in (out / "annotations/00000.txt").read_text().split()]
    assert box == pytest.approx([0, 48.5 / 96, 16.5 / 64, 25 / 96, 21 / 64], abs=1e-6)
    assert ((out / "labels/00002.txt").read_text(), (out / "annotations/00002.txt").exists()) == ("", False)


@pytest.mark.parametrize("saved", ["run", "a.phitrack"])
def test_the_table_has_every_frame_with_its_status(folder, tmp_path, saved):
    with (export_saved(folder / saved, "csv", tmp_path / "table") / "objects.csv").open(encoding="utf-8-sig") as file:
        assert [row["status"] for row in csv.DictReader(file)] == STATUSES


@pytest.mark.parametrize("format", ["cvat", "cvat-polygons", "coco", "davis", None])
def test_lost_frames_do_not_come_back_as_absent(folder, tmp_path, format):
    out = export_saved(folder / "run", format, tmp_path / "set", keep_lost=True) if format else folder / "run"
    assert [row.status for row in track(folder / "frames", tmp_path / "run", init=out).rows()][5:] == [
        *("keyframe", "lost", "lost")
    ]
    with Project.create(tmp_path / "b.phitrack", folder / "frames") as project:
        project.import_keyframes(out)
        assert project.timeline(1).status[[2, 6]].tolist() == [Status.ABSENT, Status.UNTRACKED]


def test_a_run_without_its_table_takes_any_gap_for_a_loss(folder, tmp_path):
    track(folder / "frames", tmp_path / "run", init=folder / "keys", overrides=["outputs.table=false"])
    assert pictures(export_saved(tmp_path / "run", "coco")) == [0, 1, 3, 4, 5]


def test_leaving_frames_out_does_not_raise_the_score(folder, tmp_path):
    scores = [evaluate(each, folder / "truth")[1] for each in (folder / "run", export_saved(folder / "run", "davis"))]
    assert [each[0] for each in scores[0].values()] == [each[0] for each in scores[1].values()]


def test_nothing_but_lost_frames_is_refused(folder, tmp_path):
    with pytest.raises(InputError, match="lost or not tracked in every frame"):
        export_saved(folder / "run", "coco", tmp_path / "set", frames=slice(6, 8))
