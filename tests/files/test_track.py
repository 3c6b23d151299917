import csv
import json
import shutil

import av
import nibabel
import numpy as np
import pytest
from PIL import Image

from files.media import SHAPE, beep_time, contents, discs, save, write_video
from phitrack import Pose, ShapeModel
from phitrack.annotation import export_saved
from phitrack.errors import InputError
from phitrack.io import open_source
from phitrack.io.destination import locked
from phitrack.io.overlay import colour_of
from phitrack.io.run import Run
from phitrack.metrics import jaccard
from phitrack.pipeline import track

IMAGES, TRUTH = discs(24, labels=(3, 7))
TIMES = np.cumsum([0] + [0.03, 0.05] * 11 + [0.04])


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Spiel ü 試合")
    write_video(folder / "clip.mp4", IMAGES, times=TIMES, sound="aac")
    save(folder / "first.png", TRUTH[0])
    return folder


@pytest.fixture(scope="module")
def finished(clip, cli):
    done = cli("track", clip / "clip.mp4", "--init", clip / "first.png", "--out", clip / "run")
    assert "2 objects in frames 0 to 23" in done.stdout
    return clip / "run"


def table(run):
    with (run / "shape.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def overlap(run, label):
    return np.mean([jaccard(mask == label, TRUTH[frame] == label) for frame, mask in run.masks.items()])


def test_a_run_holds_its_outputs_and_nothing_else(finished):
    masks = {f"masks/{frame:05}.png" for frame in range(24)}
    others = {"overlay.mp4", "shape.csv", "shape.png", "run.json", "models/3.npz", "models/7.npz"}
    assert set(contents(finished)) == masks | others
    record = json.loads((finished / "run.json").read_text())
    assert (record["complete"], record["format_version"], record["objects"]) == (True, 2, [3, 7])
    assert record["settings"]["outputs"]["masks"] is True
    assert "phitrack" in record["versions"]


def test_masks_keep_their_labels_and_follow_the_objects(finished):
    run = Run(finished)
    assert np.array_equal(run.masks[0], TRUTH[0])
    assert min(overlap(run, 3), overlap(run, 7)) > 0.8


def test_each_row_and_its_model_redraw_the_outline(finished):
    rows = table(finished)
    assert [(row["frame"], row["object"]) for row in rows] == [(str(n), label) for n in range(24) for label in "37"]
    assert [float(row["time_s"]) for row in rows[::2]] == pytest.approx(TIMES)
    assert [row["status"] for row in rows[:3]] == ["keyframe", "keyframe", "tracked"]
    for row in rows:
        model = ShapeModel.load(finished / f"models/{row['object']}.npz")
        pose = Pose(*(float(row[name]) for name in ("x", "y", "scale", "angle_deg")), row["mirrored"] == "1")
        coefficients = [float(value) for name, value in row.items() if name.startswith("lambda_")]
        mask = Run(finished).masks[int(row["frame"])] == int(row["object"])
        assert jaccard(model.instance(coefficients, pose, SHAPE), mask) > 0.9
        assert float(row["area_px"]) == pytest.approx(mask.sum(), rel=0.05)


def test_the_overlay_has_the_sources_timing_and_sound_and_shows_the_contours(finished):
    frames = list(open_source(finished / "overlay.mp4"))
    assert [frame.time for frame in frames] == pytest.approx(TIMES, abs=1e-4)
    assert beep_time(finished / "overlay.mp4") == pytest.approx(0.6, abs=0.02)
    near = np.abs(frames[9].image.astype(int) - colour_of(7)).max(axis=2) < 70
    assert near[32:].sum() > 10


def test_the_plot_shows_each_object(finished):
    colours = np.asarray(Image.open(finished / "shape.png"))[60:].reshape(-1, 3)
    for label in (3, 7):
        assert (np.abs(colours - 0.85 * np.array(colour_of(label))).max(axis=1) < 30).sum() > 500


def test_the_same_input_gives_the_same_output(clip, finished):
    again = track(clip / "clip.mp4", clip / "again", init=clip / "first.png").folder
    for pattern in ("masks/*", "shape.*", "overlay.mp4"):
        assert contents(again, pattern) == contents(finished, pattern)


def test_a_range_is_named_and_timed_as_in_the_source(clip, tmp_path):
    init = save(tmp_path / "any name.png", TRUTH[10])
    run = track(clip / "clip.mp4", tmp_path / "run", init=init, start=10, end=21)
    assert (list(run.masks), run.start, run.stop) == (list(range(10, 22)), 10, 22)
    assert next(run.rows()).time == pytest.approx(TIMES[10])
    assert len(open_source(run.folder / "overlay.mp4")) == 12
    assert beep_time(run.folder / "overlay.mp4") == pytest.approx(0.6 - TIMES[10], abs=0.02)
    assert overlap(run, 3) > 0.8


def test_a_runs_model_is_the_next_runs_prior(clip, finished, tmp_path):
    run = track(clip / "clip.mp4", tmp_path / "run", box=(33, 3, 31, 27), model=finished / "models/3.npz", end=9)
    given, saved = ShapeModel.load(finished / "models/3.npz"), ShapeModel.load(run.model_path(1))
    assert np.array_equal(given.basis, saved.basis)
    for row in run.rows():
        assert jaccard(given.instance(row.coefficients, row.pose, SHAPE), TRUTH[row.frame] == 3) > 0.75


def test_a_keyframe_folder_with_an_absence(clip, tmp_path):
    keys = {2: TRUTH[2], 12: TRUTH[12] * (TRUTH[12] == 3), 20: TRUTH[20]}
    for frame, mask in keys.items():
        save(tmp_path / f"keys/frame_{frame}.png", mask)
    run = track(clip / "clip.mp4", tmp_path / "run", init=tmp_path / "keys")
    assert all(np.array_equal(run.masks[frame], mask) for frame, mask in keys.items())
    assert overlap(run, 3) > 0.8
    absent = next(row for row in run.rows() if (row.frame, row.label) == (12, 7))
    assert (absent.status, absent.pose, absent.area) == ("absent", None, 0)


def test_odd_deep_frames_with_a_given_rate(tmp_path):
    for index, image in enumerate(IMAGES[:6]):
        save(tmp_path / f"frames/t{index}.tif", 30000 + image[:63, :95, 0].astype(np.uint16))
    init = save(tmp_path / "a.png", TRUTH[0][:63, :95] == 3)
    run = track(tmp_path / "frames", tmp_path / "run", init=init, fps=2000)
    assert jaccard(run.masks[5] > 0, TRUTH[5][:63, :95] == 3) > 0.8
    assert open_source(run.folder / "overlay.mp4")[5].time == pytest.approx(5 / 2000)


@pytest.mark.parametrize(
    ("output", "files"),
    [("masks", "masks/"), ("overlay", "overlay"), ("table", "shape.csv"), ("models", "models/"), ("plot", "shape.png")],
)
def test_each_output_can_be_switched_off(clip, tmp_path, output, files):
    track(clip / "clip.mp4", tmp_path, init=clip / "first.png", end=2, overrides=[f"outputs.{output}=false"])
    kinds = {name.split("/")[0] for name in contents(tmp_path)}
    assert len(kinds) == 5
    assert not any(name.startswith(files) for name in contents(tmp_path))


def test_sound_can_be_switched_off(clip, tmp_path):
    track(clip / "clip.mp4", tmp_path, init=clip / "first.png", end=2, overrides=["outputs.sound=false"])
    with av.open(str(tmp_path / "overlay.mp4")) as file:
        assert not file.streams.audio


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"init": None}, "either `init`"),
        ({"box": (1, 1, 9, 9)}, "either `init`"),
        ({"init": None, "box": (500, 500, 9, 9)}, "box"),
        ({"init": None, "point": (500, 5)}, "clip.mp4: the point 500,5"),
        ({"init": "missing.png"}, "missing.png: no such file"),
        ({"start": 24}, "last frame of .* is 23"),
        ({"start": 5, "end": 4}, "`end` 4"),
        ({"fps": 0}, "frame rate"),
        ({"overrides": ["outputs.overlai=false"]}, "unknown setting"),
        ({"model": __file__}, "not a phitrack shape model"),
    ],
)
def test_bad_input_gets_one_line_and_costs_no_earlier_result(clip, finished, tmp_path, options, cause):
    earlier = shutil.copytree(finished, tmp_path / "earlier")
    for out in (earlier, tmp_path / "new"):
        with pytest.raises(InputError, match=cause):
            track(clip / "clip.mp4", out, **{"init": clip / "first.png", "force": True} | options)
    assert contents(earlier) == contents(finished)
    assert not (tmp_path / "new").exists()


def test_points_and_boxes_are_objects_in_the_order_typed(clip, tmp_path, cli):
    starts = "--point", "48,47", "--box", "33,3,31,27"
    cli("track", clip / "clip.mp4", *starts, "--end", 5, "--config", "fast", "--out", tmp_path)
    for frame in (0, 5):
        labels = np.array(Image.open(tmp_path / f"masks/{frame:05}.png"))
        assert jaccard(labels == 1, TRUTH[frame] == 7) > 0.85 and jaccard(labels == 2, TRUTH[frame] == 3) > 0.85


def test_keyframes_outside_the_clip_or_the_range_are_refused(clip, tmp_path):
    save(tmp_path / "keys/00000.png", TRUTH[0])
    with pytest.raises(InputError, match="no keyframe shows an object in frames 5 to 23"):
        track(clip / "clip.mp4", tmp_path / "run", init=tmp_path / "keys", start=5)
    save(tmp_path / "keys/00024.png", TRUTH[0])
    with pytest.raises(InputError, match=r"00024\.png: this is for frame 24"):
        track(clip / "clip.mp4", tmp_path / "run", init=tmp_path / "keys")


def test_earlier_results_need_force_which_replaces_only_them(clip, finished, tmp_path, cli):
    out = shutil.copytree(finished, tmp_path / "run")
    (out / "masks/notes.txt").write_text("mine")
    done = cli("track", clip / "clip.mp4", "--init", clip / "first.png", "--out", out, fails=True)
    assert done.stderr.count("\n") == 1
    assert "--force" in done.stderr
    run = track(clip / "clip.mp4", out, init=save(tmp_path / "a.png", TRUTH[0] == 3), end=3, force=True)
    assert (list(run.masks), set(contents(out, "models/*"))) == ([0, 1, 2, 3], {"models/1.npz"})
    assert (out / "masks/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "option", [{"init": "masks/00000.png"}, {"init": "masks"}, {"init": ""}, {"model": "models/3.npz"}]
)
def test_force_never_replaces_an_input(clip, finished, tmp_path, option):
    out = shutil.copytree(finished, tmp_path / "run")
    inputs = {"init": clip / "first.png"} | {name: out / path for name, path in option.items()}
    with pytest.raises(InputError, match="this input would be replaced"):
        track(clip / "clip.mp4", out, force=True, **inputs)
    assert contents(out) == contents(finished)


def test_force_never_replaces_masks_that_are_not_a_runs(clip, tmp_path):
    save(tmp_path / "masks/00000.png", TRUTH[0])
    with pytest.raises(InputError, match="not from an earlier run"):
        track(clip / "clip.mp4", tmp_path, init=clip / "first.png", force=True)
    (tmp_path / "run.json").write_text('{"format": "another tool"}')
    with pytest.raises(InputError, match="not the record of a phitrack run"):
        track(clip / "clip.mp4", tmp_path, init=clip / "first.png", force=True)


def test_two_runs_cannot_share_a_folder(clip, tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="another process"):
        track(clip / "clip.mp4", tmp_path, init=clip / "first.png")


def test_a_run_finds_its_source_after_both_are_moved(clip, tmp_path):
    (tmp_path / "old").mkdir()
    track(shutil.copy(clip / "clip.mp4", tmp_path / "old"), tmp_path / "old/run", init=clip / "first.png", end=1)
    (tmp_path / "old").rename(tmp_path / "new")
    assert len(Run(tmp_path / "new/run").open_source()) == 24


@pytest.mark.parametrize("kind", ["coco", "cvat", "labelme"])
def test_another_tools_annotations_are_keyframes(clip, finished, tmp_path, kind):
    export_saved(finished, kind, tmp_path / "export")
    run = track(clip / "clip.mp4", tmp_path / "run", init=tmp_path / "export", end=3)
    assert {row.status for row in run.rows()} == {"keyframe"}
    assert jaccard(run.masks[3] > 0, Run(finished).masks[3] > 0) > 0.95
    assert len(run.labels) == 2


def test_a_nifti_loop_starts_from_its_label_volume(tmp_path):
    labels = np.array(TRUTH[:6]) * (np.arange(6) == 2)[:, None, None].astype(np.uint8)
    for name, volume in (("loop", np.array(IMAGES[:6])[..., 1]), ("labels", labels)):
        nibabel.save(nibabel.Nifti1Image(volume.T, np.eye(4)), tmp_path / f"{name}.nii.gz")
    run = track(tmp_path / "loop.nii.gz", tmp_path / "run", init=tmp_path / "labels.nii.gz")
    assert np.array_equal(run.masks[2], TRUTH[2])
    assert overlap(run, 3) > 0.8
