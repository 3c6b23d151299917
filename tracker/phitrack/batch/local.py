"""Jobs on this machine's cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.connection import Connection

import cv2

from phitrack.batch.jobs import BatchJob
from phitrack.batch.work import Ends, Outcome
from phitrack.networks import limit_threads

ATTEMPTS = 2


def run_locally(work: Callable[[BatchJob], Outcome], jobs: dict[int, BatchJob], workers: int | None) -> Ends:
    """Do `work` on each of `jobs`, in so many `workers`.

    Each worker is a pool of its own: in a shared one, a process that dies takes every job with it.
    """
    workers = workers or cv2.getNumberOfCPUs()  # It heeds affinity and a container's quota.
    threads = cv2.getNumberOfCPUs() // min(workers, len(jobs) or 1)
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    waiting = [(index, 1) for index in reversed(jobs)]
    running: dict[Future[Outcome], tuple[int, int, ProcessPoolExecutor]] = {}
    idle: list[ProcessPoolExecutor] = []
    with lifeline, held:
        while waiting or running:
            while waiting and len(running) < workers:
                index, attempt = waiting.pop()
                pool = idle.pop() if idle else ProcessPoolExecutor(1, context, _start_worker, (lifeline, threads))
                try:
                    running[pool.submit(work, jobs[index])] = index, attempt, pool
                except BrokenProcessPool:  # It died between two jobs.
                    waiting.append((index, attempt))
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, attempt, pool = running.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    idle.append(pool)
                    yield index, future.result()
                elif attempt < ATTEMPTS:
                    waiting.append((index, attempt + 1))
                else:
                    yield index, Outcome("failed", error="its process died twice, perhaps for lack of memory")


def _start_worker(lifeline: Connection, threads: int) -> None:
    """A worker ends with the batch, however that ends. Its job is safe to cut off."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    cv2.setNumThreads(1)  # The other cores have workers of their own.
    limit_threads(threads)
