import csv
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from files.media import contents, discs, save, write_video
from phitrack.batch import read_jobs, run_batch
from phitrack.batch.work import do_job
from phitrack.errors import InputError
from phitrack.io import read_labels
from phitrack.metrics import jaccard
from phitrack.pipeline import track
from phitrack.scenes.heart import Heart

IMAGES, TRUTH = discs(150)
OFTEN = "outputs.checkpoint_frames=10"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    write_video(folder / "clip.mp4", IMAGES)
    save(folder / "masks/first.png", TRUTH[0])
    save(folder / "still.png", IMAGES[0])
    track(folder / "clip.mp4", folder / "unbroken", init=folder / "masks/first.png", overrides=[OFTEN])
    (folder / "long.csv").write_text(f"name,source,init,set\nlong,clip.mp4,masks/first.png,{OFTEN}\n")
    return folder


def summary(out):
    with (out / "summary.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def jobs_in(folder, text):
    (folder / "jobs.csv").write_bytes(text.encode())
    return read_jobs(folder / "jobs.csv")


def wait_for(path, running):
    while running() and not path.exists():
        time.sleep(0.005)


@pytest.mark.parametrize(
    "text",
    [
        'source,box,end\nä b.mp4,"1,2,3,4",5\n',
        "\ufeffSource;BOX;End\r\nä b.mp4;1,2,3,4;5\r\n;;\r\n",
        "sep=;\nMy jobs, May;;\n\n Source ; Box ; End ;\n\n ä b.mp4 ; 1,2,3,4 ; 5 ;",
        "video\tbox\t--end\rä b.mp4\t1,2,3,4\t5\r",
        '"source", "box", "end"\n# a comment\n"ä b.mp4", "1,2,3,4", "5"\n',
    ],
)
def test_a_job_list_reads_the_same_however_it_was_saved(tmp_path, text):
    [job] = jobs_in(tmp_path, text)
    assert (job.name, job.command, job.fault) == ("ä b", "track", None)
    assert job.options == {"source": "ä b.mp4", "box": "1,2,3,4", "end": "5"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,init\na,b\n", "no header row"),
        (b"source,init\n", "no job"),
        (b"source,modle\na,b\n", "modle .* model"),
        (b"source,Source\na,b\n", "two columns"),
        ("source\nä.mp4\n".encode("cp1252"), "CSV UTF-8"),
        ("source\na.mp4\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_list_that_cannot_be_understood_gets_one_line(tmp_path, content, cause):
    (tmp_path / "jobs.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_jobs(tmp_path / "jobs.csv")


def test_each_job_gets_a_folder_of_its_own_inside_the_batchs(tmp_path):
    rows = [",p1/dicom", ",C:\\data\\p2\\dicom", ",a.mp4", ",A.mov", "x,a", "X,b", "../up,c", "y,", "z,a,1,2,3,4"]
    jobs = jobs_in(tmp_path, "\n".join(["name,source,box", *rows]))
    assert [job.name for job in jobs if not job.fault] == ["p1_dicom", "p2_dicom", "a", "A-2", "x"]
    faults = [job.fault for job in jobs if job.fault]
    assert [fault.split(":")[0] for fault in faults] == ["line 7", "line 8", "line 9", "line 10"]
    assert "in quotes" in faults[-1]


def test_a_mixed_batch_goes_past_bad_jobs_and_a_rerun_skips_what_is_finished(inputs, tmp_path, cli):
    heart = Heart(slices=4, phases=10)
    heart.save(inputs / "study")
    (inputs / "jobs.csv").write_text(
        "name;command;source;init;box;point;end;Group\n"
        "=1+1;;clip.mp4;masks\\first.png;;;9;control\n"
        "gone;track;missing.mp4;masks/first.png\n"
        "still;Segment;still.png;;33,3,31,27\n"
        f"heart;cardiac;study;;;{heart.centre[0]:.0f},{heart.centre[1]:.0f};;@treated\n"
        "odd;paint;clip.mp4\n"
    )
    done = cli("batch", inputs / "jobs.csv", "--out", tmp_path, "--workers", 2, fails=True)
    assert "2 failed, 3 finished" in done.stdout
    clip, gone, still, study, odd = summary(tmp_path)
    assert (clip["name"], clip["frames"], clip["group"], study["group"]) == ("'=1+1", "10", "control", "'@treated")
    assert "missing.mp4: no such file" in gone["error"]
    assert "paint" in odd["error"]
    assert float(still["area_px"]) == pytest.approx(TRUTH[0].sum(), rel=0.2)
    assert 20 < float(study["ef_percent"]) < 80
    # The last frames are corrected by a look at the range's end.
    assert contents(tmp_path / "=1+1", "masks/0000[0-3].png").items() <= contents(inputs / "unbroken").items()

    stamp = (tmp_path / "=1+1/shape.csv").stat().st_mtime_ns
    ended = run_batch(inputs / "jobs.csv", tmp_path, workers=1)
    assert [outcome.status for _, outcome in ended] == ["skipped", "failed", "skipped", "skipped", "failed"]
    assert summary(tmp_path)[3]["ef_percent"] == study["ef_percent"]
    assert (tmp_path / "=1+1/shape.csv").stat().st_mtime_ns == stamp


@pytest.mark.parametrize("row", ["track,clip.mp4,48 16,,2", "segment,still.png,48 16; 50 18,5 5,"])
def test_a_job_starts_from_points(inputs, tmp_path, row):
    [job] = jobs_in(inputs, f"config,command,source,point,outside,end\nfast,{row}\n")
    assert do_job(job, tmp_path, "first", force=False).status == "finished"
    mask = read_labels(max((tmp_path / job.name).glob("mask*/*.png"), default=tmp_path / job.name / "mask.png"))
    assert jaccard(mask > 0, TRUTH[2 if job.command == "track" else 0] > 0) > 0.85


def test_a_job_whose_mask_changed_is_neither_skipped_nor_replaced_unasked(inputs, tmp_path):
    save(tmp_path / "a.png", TRUTH[0])
    [job] = jobs_in(tmp_path, f"source,init,end\n{inputs / 'clip.mp4'},a.png,2\n")
    assert do_job(job, tmp_path / "out", "first", force=False).status == "finished"
    save(tmp_path / "a.png", TRUTH[1])
    assert "has changed" in do_job(job, tmp_path / "out", "second", force=False).error
    assert do_job(job, tmp_path / "out", "third", force=True).status == "finished"


def test_a_job_whose_local_worker_is_killed_is_resumed(inputs, tmp_path):
    with ThreadPoolExecutor(1) as thread:
        others = set(multiprocessing.active_children())
        batch = thread.submit(run_batch, inputs / "long.csv", tmp_path, workers=1)
        wait_for(tmp_path / "long/masks/00025.png", lambda: not batch.done())
        [worker] = set(multiprocessing.active_children()) - others
        worker.kill()
        first = (tmp_path / "long/masks/00005.png").stat().st_mtime_ns
        assert batch.result()[0][1].status == "finished"
    assert (tmp_path / "long/masks/00005.png").stat().st_mtime_ns == first
    assert contents(tmp_path / "long", "masks/*") == contents(inputs / "unbroken", "masks/*")


def test_a_cluster_finishes_a_job_whose_worker_is_killed(inputs, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as cluster, ThreadPoolExecutor(1) as thread:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1"]
        workers = {name: subprocess.Popen([*command, "--name", name], stderr=subprocess.DEVNULL) for name in "ab"}
        try:
            batch = thread.submit(
                run_batch, inputs / "long.csv", tmp_path, scheduler=cluster.scheduler_address, force=True
            )
            wait_for(tmp_path / "long/masks/00025.png", lambda: not batch.done())
            [busy] = (worker.name for worker in cluster.scheduler.workers.values() if worker.processing)
            workers[busy].kill()
            first = (tmp_path / "long/masks/00005.png").stat().st_mtime_ns
            assert batch.result(timeout=200)[0][1].status == "finished"
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()
    assert (tmp_path / "long/masks/00005.png").stat().st_mtime_ns == first
    assert contents(tmp_path / "long", "masks/*") == contents(inputs / "unbroken", "masks/*")
    assert summary(tmp_path)[0]["frames"] == "150"
