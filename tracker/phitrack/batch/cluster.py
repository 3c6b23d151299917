"""Jobs on a Dask distributed cluster, whose workers see the same files under the same paths."""

import logging
from collections.abc import Callable

from phitrack.batch.jobs import BatchJob
from phitrack.batch.work import Ends, Outcome, failure
from phitrack.errors import InputError
from phitrack.networks import limit_threads

CONNECT_SECONDS = 10


def run_on_cluster(work: Callable[[BatchJob], Outcome], jobs: dict[int, BatchJob], address: str) -> Ends:
    """Do `work` on each of `jobs` through the scheduler at `address`, which gives a dead worker's job to another."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("`scheduler` needs Dask: install phitrack with its extra, cluster") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"`scheduler` {address}: no Dask scheduler answers there ({error})") from None
    with client:
        if not client.nthreads():
            logging.getLogger("phitrack").warning(f"{address}: the scheduler has no workers yet; waiting for one")
        futures = {client.submit(_on_one_thread, work, job, pure=False): index for index, job in jobs.items()}
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:  # The job killed worker after worker, or the scheduler is gone.
                outcome = failure(error)
            yield futures[future], outcome


def _on_one_thread(work: Callable[[BatchJob], Outcome], job: BatchJob) -> Outcome:
    limit_threads(1)  # The machine's other cores have workers of their own.
    return work(job)
