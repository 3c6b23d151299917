import errno
import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pytest

from files.media import contents, discs, save, write_video
from phitrack.errors import InputError
from phitrack.io import open_source
from phitrack.io.run import Run
from phitrack.pipeline import track, writer

FRAMES = 48
IMAGES, TRUTH = discs(FRAMES, labels=(1, 2))
OFTEN = "outputs.checkpoint_frames=7"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """The second object joins late, and the first is corrected, so runs stop in every kind of span."""
    folder = tmp_path_factory.mktemp("resume")
    write_video(folder / "clip.mp4", IMAGES)
    save(folder / "keys/0.png", TRUTH[0] * (TRUTH[0] == 1))
    save(folder / "keys/25.png", TRUTH[25])
    run(folder, folder / "unbroken")
    return folder


def run(clip, out, **options):
    return track(clip / "clip.mp4", out, **{"init": clip / "keys", "overrides": [OFTEN]} | options)


def stop_at(count):
    def progress(done, total):
        if done == count:
            raise KeyboardInterrupt

    return progress


def assert_resumes(clip, out):
    """Gives the number of frames that were not tracked again."""
    assert not json.loads((out / "run.json").read_text())["complete"]
    kept, seen = contents(out, "masks/[0-9]*"), []
    assert kept.items() <= contents(clip / "unbroken").items()
    assert run(clip, out, resume=True, progress=lambda done, total: seen.append(done)).complete
    assert contents(out).keys() == contents(clip / "unbroken").keys()
    for pattern in ("masks/*", "shape.*", "overlay.mp4"):
        assert contents(out, pattern) == contents(clip / "unbroken", pattern)
    return seen[0]


@pytest.mark.parametrize("count", [3, 14, FRAMES])
def test_an_interrupted_run_keeps_its_frames_and_resumes_to_the_same_results(clip, tmp_path, count):
    with pytest.raises(KeyboardInterrupt):
        run(clip, tmp_path, progress=stop_at(count))
    stopped = Run(tmp_path)
    assert len(stopped.masks) == len(list(stopped.rows())) / 2 == len(open_source(tmp_path / "overlay.mp4")) == count
    assert assert_resumes(clip, tmp_path) == count // 7 * 7


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_command_resumes(clip, tmp_path, name):
    options = ["--init", clip / "keys", "--set", OFTEN, "--out", tmp_path]
    command = [Path(sys.executable).with_name("phitrack"), "track", clip / "clip.mp4", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "masks/00009.png").exists():
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
        said = process.communicate()[1]
    assert name == "SIGKILL" or (process.returncode, "--resume" in said, "Traceback" in said) == (130, True, False)
    assert assert_resumes(clip, tmp_path) >= 7


def test_a_full_disk_says_what_to_do_and_resumes(clip, tmp_path, monkeypatch):
    def write_until_full(path, labels):
        if "00020" in path.name:
            path.write_bytes(b"\x89PNG")
            raise OSError(errno.ENOSPC, "No space left on device")
        write_labels(path, labels)

    write_labels = writer.write_labels
    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*`resume=True`"):
        patch.setattr(writer, "write_labels", write_until_full)
        run(clip, tmp_path)
    assert len(Run(tmp_path).masks) == 20
    assert assert_resumes(clip, tmp_path) == 14


def test_only_the_same_job_is_resumed(clip, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(clip, tmp_path / "run", progress=stop_at(8))
    before = contents(tmp_path / "run")
    with pytest.raises(InputError, match="unfinished run; add `resume=True`"):
        run(clip, tmp_path / "run")
    changes = {
        "another `end`": {"end": 30},
        "other outputs settings": {"overrides": []},
        "another `init`": {"init": save(tmp_path / "a.png", TRUTH[0])},
    }
    for cause, change in changes.items():
        with pytest.raises(InputError, match=cause):
            run(clip, tmp_path / "run", resume=True, **change)
    assert contents(tmp_path / "run") == before


def test_resuming_a_finished_run_changes_nothing(clip):
    before = (clip / "unbroken/shape.csv").stat().st_mtime_ns
    assert run(clip, clip / "unbroken", resume=True).complete
    assert (clip / "unbroken/shape.csv").stat().st_mtime_ns == before


def test_a_damaged_checkpoint_gets_one_line(clip, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(clip, tmp_path, progress=stop_at(8))
    (tmp_path / "unfinished/checkpoint.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"checkpoint\.npz: damaged"):
        run(clip, tmp_path, resume=True)


def test_nothing_piles_up_while_tracking(tmp_path):
    images, truth = discs(260)
    held = {}

    def progress(done, total):
        if done == 100:
            tracemalloc.start()
        held[done] = tracemalloc.get_traced_memory()[0]
        if done == total:
            tracemalloc.stop()

    video, init = write_video(tmp_path / "clip.mp4", images), save(tmp_path / "a.png", truth[0])
    track(video, tmp_path / "run", init=init, progress=progress)
    early, late = (min(held[done] for done in range(first, first + 40)) for first in (150, 220))
    assert late - early < 30 * images[0].nbytes


def test_a_run_whose_finished_masks_were_removed_starts_again(clip, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(clip, tmp_path, progress=stop_at(8))
    (tmp_path / "masks/00003.png").unlink()
    assert assert_resumes(clip, tmp_path) == 0
