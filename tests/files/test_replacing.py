"""`--force` removes what phitrack wrote, and nothing that is the user's or that the new job reads."""

import errno
import json
import os
import shutil
import subprocess
import sys

import pytest

from files.media import contents, discs, save, save_job
from phitrack.annotation import Project, export_saved
from phitrack.batch import run_batch, running
from phitrack.errors import InputError
from phitrack.export.drafts import draft_for
from phitrack.io.destination import Destination
from phitrack.io.exchange import coco
from phitrack.live import LiveSession, open_feed
from phitrack.pipeline import track

IMAGES, TRUTH = discs(4)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save_job(tmp_path, IMAGES, TRUTH[0])


def run(out="run", **options):
    return track(options.pop("source", "frames"), out, **{"init": "first.png"} | options)


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"mine")
    return dict.fromkeys(names, b"mine")


def test_the_users_files_in_a_run_survive_and_do_not_spoil_it(here):
    run()
    names = "masks/00002_corrected.png", "masks/00002 (1).png", "masks/00090.png", "masks/reader2/00001.png"
    mine = put(here / "run", *names, "models/1_good.npz", "models/2.npz", "unfinished/todo.txt")
    assert list(run(force=True, end=2).masks) == [0, 1, 2]
    assert mine.items() <= contents(here / "run").items()
    assert export_saved("run", "csv").is_dir()


@pytest.mark.parametrize("name", ["masks/00003.png", "overlay.mp4"])
def test_a_file_that_the_earlier_run_did_not_write_is_not_overwritten(here, name):
    run(end=1, overrides=["outputs.overlay=false"])
    put(here / "run", name)
    before = contents(here / "run")
    with pytest.raises(InputError, match=f"{name}: this file is in the way"):
        run(force=True)
    assert contents(here / "run") == before


def test_keyframes_that_are_links_into_the_run_are_not_replaced(here):
    run()
    (here / "keys").mkdir()
    (here / "keys/00002.png").symlink_to(here / "run/masks/00002.png")
    before = contents(here / "run")
    with pytest.raises(InputError, match=r"00002\.png: this input would be replaced"):
        run(init="keys", force=True)
    assert contents(here / "run") == before


def test_a_correction_kept_among_the_masks_can_start_the_next_run(here):
    run()
    assert run(init=save(here / "run/masks/00000_fixed.png", TRUTH[0]), force=True).complete


def test_a_recording_spares_its_model_and_the_users_video(here):
    run()
    with pytest.raises(InputError, match="this input would be replaced"):
        LiveSession(open_feed("frames")).record(here / "run", True, [here / "run/models/1.npz"])
    put(here / "run", "recorded.mp4")
    with pytest.raises(InputError, match=r"recorded\.mp4: this file is in the way"):
        LiveSession(open_feed("frames")).record(here / "run", True)


def test_results_beside_the_frames_stay_usable(here):
    assert run("frames").record["notes"] == run("frames", force=True).record["notes"] == []
    assert run("frames", resume=True).complete
    assert len(list(export_saved("frames", "coco").glob("images/*"))) == 4
    with Project.create("a.phitrack", "frames") as project:
        assert project.count == 4
    with pytest.raises(InputError, match="among these frames"):
        export_saved("frames", "labelme", "frames")


def test_an_export_does_not_replace_the_frames_that_were_tracked(here):
    export_saved(run().folder, "coco", "set")
    before = contents(here / "set")
    run("second", source="set/images")
    Project.create("a.phitrack", "second").close()
    for saved in ("second", "a.phitrack"):
        with pytest.raises(InputError, match="this input would be replaced"):
            export_saved(saved, "csv", "set", force=True)
    assert contents(here / "set") == before


def test_the_draft_of_a_killed_export_is_removed_and_one_in_use_is_not(here):
    run()
    killed = "import os, phitrack.annotation as a; a.export_saved('run', 'coco', progress=lambda *_: os._exit(1))"
    subprocess.run([sys.executable, "-c", killed])
    assert list(here.glob(".exporting-*"))
    with draft_for(here / "other") as in_use:
        export_saved("run", "coco")
        assert list(here.glob(".*")) == [in_use.parent]


def test_a_full_disk_names_the_export(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(coco, "_header", full)
    with pytest.raises(OSError, match="No space left on device: 'set'"):
        export_saved(run().folder, "coco", "set")


def test_a_list_of_results_decides_what_goes_and_cannot_lead_out_of_its_folder(here):
    out = here / "out"
    Destination(out, "test").prepare(["a.png", "masks/b.png"])
    put(out, "a.png", "masks/b.png", "masks/c.png")
    with pytest.raises(InputError, match="add `force=True`"):
        Destination(out, "test").check()
    with pytest.raises(InputError, match=r"c\.png: this file is in the way"):
        Destination(out, "test", force=True).check(["masks/c.png"])
    (out / ".phitrack-test").write_text(json.dumps(["a.png", "masks/b.png", "../first.png", str(here / "first.png")]))
    Destination(out, "test", force=True).prepare(["a.png"])
    assert set(contents(out)) == {".phitrack-test", "masks/c.png"}
    assert (here / "first.png").exists()


def test_a_batch_spares_what_another_job_reads_and_a_table_that_is_not_its_own(here):
    (here / "jobs.csv").write_text("name,source,init\na,frames,first.png\n")
    run_batch("jobs.csv", "out")
    (here / "jobs.csv").write_text("name,source,init\na,frames,first.png\nb,frames,out/a/masks/00000.png\n")
    with pytest.raises(InputError, match="b reads this"):
        run_batch("jobs.csv", "out", force=True)
    shutil.copy("jobs.csv", "out/summary.csv")
    with pytest.raises(InputError, match="not a batch's summary"):
        run_batch("jobs.csv", "out", force=True)


def test_a_summary_held_open_does_not_end_a_batch(here, monkeypatch):
    def replace(draft, path, real=os.replace):
        if os.fspath(path).endswith("summary.csv"):
            raise PermissionError(errno.EACCES, "Access is denied", os.fspath(draft))
        real(draft, path)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(running, "_SUMMARY_SECONDS", -1)
    (here / "jobs.csv").write_text("name,source,init\na,frames,first.png\nb,frames,first.png\n")
    assert [outcome.status for _, outcome in run_batch("jobs.csv", "out", workers=1)] == ["finished"] * 2
    assert (here / "out/summary (2).csv").read_text().count("finished") == 2
