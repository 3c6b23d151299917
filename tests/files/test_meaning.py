"""Starts, frames and options mean what they say, or are refused."""

import json
import shutil

import av
import cv2
import nibabel
import numpy as np
import pytest
import tifffile

from files.media import discs, save, save_job
from phitrack import Tracker
from phitrack.annotation import ChangedSource, Project, export_saved
from phitrack.batch import run_batch
from phitrack.errors import InputError
from phitrack.evaluation import evaluate
from phitrack.io import ArraySource, open_source
from phitrack.metrics import jaccard
from phitrack.pipeline import track
from phitrack.typed import number_groups

IMAGES, TRUTH = discs(40, labels=(1, 2))
MASK = TRUTH[0] == 1
BOXES = "30,2,36,28", "30,33,36,28"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save_job(tmp_path, IMAGES, TRUTH[0], ".bmp")  # Of one size, whatever they show.


SOFT = {
    "probabilities": MASK * 0.9 + 0.05,
    "half precision": (MASK * 0.9 + 0.05).astype(np.float16),
    "logits": MASK * 20.0 - 10,
    "signs": MASK * 2 - 1,
    "8-bit probabilities": (MASK * 240 + 5).astype(np.uint8),
    "blurred": cv2.GaussianBlur(MASK * np.uint8(255), (0, 0), 1),
    "NaN outside": np.where(MASK, 1, np.nan),
    "a label over 255": MASK / 255,
}


@pytest.mark.parametrize("name", SOFT)
def test_a_soft_start_is_cut_half_way(name):
    assert jaccard(Tracker().start(IMAGES[0], SOFT[name]).mask, MASK) > 0.97
    with Project.create("a.phitrack", "frames") as project:
        project.set_keyframe(project.add_object(), 0, SOFT[name])
        assert jaccard(project.mask(1, 0), MASK) > 0.97


def test_each_box_is_an_object_in_the_command_and_in_a_batch(cli, here):
    cli("track", "frames", "--box", BOXES[0], "--box", BOXES[1], "--end", 3, "--out", "run")
    (here / "jobs.csv").write_text(f'name,source,box,end\na,frames,"{"; ".join(BOXES)}",3\n')
    run_batch("jobs.csv", "batch")
    for out in ("run", "batch/a"):
        scores = evaluate(f"{out}/masks/00003.png", save(here / "truth.png", TRUTH[3]))
        assert [frames["truth"][0] > 0.85 for frames in scores.values()] == [True, True]


def test_a_cell_holds_several_boxes_but_one_with_decimal_commas_is_not_two():
    for text in ("1,2,3,4;5,6,7,8", "1, 2, 3, 4 5, 6, 7, 8", "(1,2,3,4) (5,6,7,8)", "1 2 3 4\n5 6 7 8"):
        assert number_groups(text, "box", "X,Y,W,H") == ((1, 2, 3, 4), (5, 6, 7, 8))
    with pytest.raises(InputError, match="expected the numbers"):
        number_groups("30,5;2,5;36,0;28,0", "box", "X,Y,W,H")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("track frames --init first.png --init first.png --out a", "--init may be given only once"),
        ("track frames --init first.png --out a --set window.size=90 --set window.size=80", "given twice"),
        ("export run --format csv --images --no-images", "only once"),
        ("model build frames --out a.npz --modes 1 --modes 2", "--modes may be given only once"),
        ("model build frames --out a.npz --modes 1 --variance 0.5", "either --variance or --modes"),
        ("live frames --headless --box 1,1,9,9 --size 640,480", "only a camera"),
        ("evaluate nowhere frames", "nowhere: no such file or folder"),
    ],
)
def test_no_typed_value_is_dropped(cli, command, cause):
    assert cause in cli(*command.split(), fails=True).stderr


def test_output_that_is_not_utf8_takes_any_name(cli, monkeypatch, here):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    save(here / "masks/0.png", MASK)
    assert "1 shape" in cli("model", "build", "masks", "--out", "σ.npz").stdout


def test_one_replaced_frame_is_noticed_and_a_stray_file_is_not(here):
    (here / "jobs.csv").write_text("name,source,init,end\na,frames,first.png,2\n")
    run_batch("jobs.csv", "batch")
    Project.create("a.phitrack", "batch/a").close()
    save(here / "frames/preview.png", IMAGES[0])
    assert track("frames", "batch/a", init="first.png", end=2, resume=True).complete
    save(here / "frames/00001.bmp", IMAGES[30])
    with pytest.raises(InputError, match="frames have changed"):
        track("frames", "batch/a", init="first.png", end=2, resume=True)
    with pytest.raises(InputError, match="changed since"):
        export_saved("batch/a", "coco")
    with pytest.raises(ChangedSource):
        export_saved("a.phitrack", "coco")
    assert "has changed" in run_batch("jobs.csv", "batch")[0][1].error


def test_a_project_knows_its_frames_under_other_names(here):
    Project.create("a.phitrack", "frames").close()
    for path in list((here / "frames").iterdir()):
        path.rename(path.with_name(f"take_{path.name}"))
    with Project.open("a.phitrack") as project:
        assert project.source.names[0] == "take_00000"


def test_frames_of_another_file_type_keep_their_place(here):
    for frame in (10, 11):
        (here / f"frames/{frame:05}.bmp").unlink()
        save(here / f"frames/{frame:05}.png", IMAGES[frame])
    assert np.array_equal([frame.image for frame in open_source("frames")], IMAGES)


def test_frames_of_another_pixel_type_are_refused(here):
    tracker = Tracker()
    tracker.start(IMAGES[0], MASK)
    with pytest.raises(InputError, match="RGB float, but the first was RGB uint8"):
        tracker.step(IMAGES[1] / 255)
    with pytest.raises(InputError, match="grey uint8, but the first was RGB uint8"):
        tracker.step(IMAGES[1][..., 0])
    grey = IMAGES[0][..., 0].astype(np.uint16)
    (here / "mixed").mkdir()
    for frame, image in enumerate(mixed := (grey, grey.astype(np.int16), grey)):
        tifffile.imwrite(f"mixed/{frame}.tif", image)
        tifffile.imwrite("stack.tif", image, append=True)
    for source in (lambda: open_source("mixed"), lambda: open_source("stack.tif"), lambda: ArraySource(mixed)):
        with pytest.raises(InputError, match=r"(1\.tif: this frame|page 1|frame 1) is"):
            list(source())


def test_a_ycgco_video_is_named_with_its_cause():
    with av.open("odd.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, width=96, height=64)
        stream.codec_context.colorspace = 8
        frame = av.VideoFrame.from_ndarray(IMAGES[0], "rgb24").reformat(format="yuv420p")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    with pytest.raises(InputError, match=r"odd\.mp4: .*YCgCo"):
        open_source("odd.mp4")[0]


def test_a_flipped_label_volume_is_laid_by_its_affine():
    loop = np.stack([image[..., 0].T for image in IMAGES[:3]], axis=-1)
    labels = np.stack([TRUTH[0].T, *[TRUTH[0].T * 0] * 2], axis=-1)
    nibabel.save(nibabel.Nifti1Image(loop, np.eye(4)), "loop.nii")
    nibabel.save(nibabel.Nifti1Image(labels, np.eye(4)).slicer[:, ::-1], "labels.nii")
    assert np.array_equal(track("loop.nii", "run", init="labels.nii").masks[0], TRUTH[0])
    with Project.create("a.phitrack", "loop.nii", fps=25) as project:
        assert project.import_keyframes("labels.nii") == 2
        assert np.array_equal(project.labels(0), TRUTH[0])


def test_one_large_track_id_renumbers_no_other_object(here):
    out = export_saved(track("frames", "run", init="first.png", end=0).folder, "coco")
    content = json.loads((out / "annotations.json").read_text())
    content["annotations"][0]["track_id"], content["annotations"][1]["track_id"] = 300, 1
    (here / "ids.json").write_text(json.dumps(content))
    swapped = np.array([0, 2, 1])[TRUTH[0]]
    assert np.array_equal(track("frames", "again", init="ids.json", end=0).masks[0], swapped)
    with Project.create("a.phitrack", "frames") as project:
        project.import_keyframes("ids.json")
        assert np.array_equal(project.labels(0), swapped)


def test_a_run_its_davis_export_and_its_project_score_alike(here):
    track("frames", "run", init="first.png", end=5)
    for frame in range(6):
        save(here / f"truth/{frame:05}.png", TRUTH[frame])
    Project.create("a.phitrack", "run").close()
    scores = evaluate("run", "truth")
    assert evaluate(export_saved("run", "davis"), "truth") == evaluate("a.phitrack", "truth") == scores
    assert evaluate("run", "a.phitrack")[2][5][0] == 1


def test_large_ids_are_matched_between_masks_and_truth(here):
    for frame in range(2):
        save(here / f"truth/{frame}.png", np.array([0, 1001, 1002], np.uint16)[TRUTH[frame]])
        save(here / f"found/{frame}.png", np.array([0, 0, 1002], np.uint16)[TRUTH[frame]])
    assert [frames[0][0] for frames in evaluate("found", "truth").values()] == [0, 1]
    shutil.copy("truth/0.png", "start.png")
    run = track("frames", "run", init="start.png", end=1)
    assert [frames[0][0] for frames in evaluate(run.folder, "truth").values()] == [1, 1]


def test_truth_named_after_frames_that_count_from_one_is_paired_with_those_frames(here):
    for frame in range(3):
        save(here / f"take/{frame + 1:03}.png", IMAGES[10 * frame])
        save(here / f"truth/{frame + 1:03}.png", TRUTH[10 * frame])
    scores = evaluate(track("take", "run", init="truth").folder, "truth")
    assert {frame: each[0] for frame, each in scores[1].items()} == {0: 1, 1: 1, 2: 1}


def test_a_project_that_is_open_is_refused_as_a_start_without_waiting():
    with Project.create("a.phitrack", "frames"), pytest.raises(InputError, match="open in another"):
        track("frames", "run", init="a.phitrack")
