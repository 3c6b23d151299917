"""A batch on one worker and on two, each worker held to one core, beside a shell loop over `phitrack track`.

    python benchmarks/batch.py [--jobs 12] [--frames 300]

Times are by the clock and include the command's start-up, so run it on an idle machine. It needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
from distributed import LocalCluster

from pipeline import make_clip
from tables import PHITRACK, Race, clock_seconds, print_races

CORES = sorted(os.sched_getaffinity(0))[:2]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def held(core: int, *command: object) -> list[str]:
    return ["taskset", "-c", str(core), *map(str, command)]


def local(jobs: Path, out: Path, workers: int) -> float:
    began, pinned = time.perf_counter(), set()
    with psutil.Popen([PHITRACK, "batch", jobs, "--out", out, "--workers", str(workers)], **QUIET) as batch:
        while len(pinned) < workers and batch.poll() is None:
            for child in batch.children():
                with suppress(psutil.Error):
                    if child.pid not in pinned and "--multiprocessing-fork" in child.cmdline():
                        subprocess.run(["taskset", "-apc", str(CORES[len(pinned)]), str(child.pid)], **QUIET)
                        pinned.add(child.pid)
            time.sleep(0.02)
        assert batch.wait() == 0
    return time.perf_counter() - began


def cluster(jobs: Path, out: Path, workers: int) -> float:
    with LocalCluster(n_workers=0, host="127.0.0.1", protocol="tcp://", dashboard_address="127.0.0.1:0") as dask:
        worker = (sys.executable, "-m", "distributed.cli.dask_worker", dask.scheduler_address, "--nthreads", 1)
        private = ("--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")
        started = [subprocess.Popen(held(core, *worker, *private), **QUIET) for core in CORES[:workers]]
        try:
            dask.wait_for_workers(workers, timeout=60)
            return clock_seconds(PHITRACK, "batch", jobs, "--out", out, "--scheduler", dask.scheduler_address)
        finally:
            for process in started:
                process.kill()
                process.wait()


def loop(jobs: Path, out: Path, workers: int) -> float:
    def share(worker: int) -> None:
        for number, line in list(enumerate(jobs.read_text().splitlines()[1:]))[worker::workers]:
            clip, mask = line.split(",")
            command = held(CORES[worker], PHITRACK, "track", clip, "--init", mask, "--out", out / str(number))
            subprocess.run(command, check=True, **QUIET)

    began = time.perf_counter()
    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(share, range(workers)))
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=12)
    parser.add_argument("--frames", type=int, default=300)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        clip, mask = make_clip(folder := Path(name), (480, 854), 1, args.frames)
        (jobs := folder / "jobs.csv").write_text("source,init\n" + f"{clip},{mask}\n" * args.jobs)
        subprocess.run([PHITRACK, "track", clip, "--init", mask, "--end", "2", "--out", folder / "warm"], **QUIET)
        races = []
        for workers, given in ((1, "one worker"), (2, "two workers")):
            theirs = loop(jobs, folder / f"loop{workers}", workers)
            for task, way in (("`batch`", local), ("`batch --scheduler`", cluster)):
                ours = way(jobs, folder / f"{way.__name__}{workers}", workers)
                races.append(Race(task, f"{args.jobs} jobs, {given}", ours, "A loop over `track`", theirs))
    print_races(sorted(races), "s")


if __name__ == "__main__":
    main()
