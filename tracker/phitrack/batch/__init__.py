"""Many `track`, `segment` and `cardiac` jobs, on this machine's cores or on a Dask cluster."""

from phitrack.batch.jobs import BatchJob, read_jobs
from phitrack.batch.running import run_batch
from phitrack.batch.work import Outcome

__all__ = ["BatchJob", "Outcome", "read_jobs", "run_batch"]
